"""Mistakes that a probing or multiple-choice pipeline could really have, each patched into a whole run.

Each names the claim that must fail and words that its message must have. docs/claims.md has the same table.
"""

from importlib import import_module
from pathlib import Path

from fault_planting import FAULTS

__all__ = ["FAULTS"]

for path in sorted(Path(__file__).parent.glob("faults_in_*.py")):
    import_module(path.stem)
