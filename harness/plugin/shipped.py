"""The claims that come with Miqyas, for suites outside its checkout."""

import runpy
from collections.abc import Callable
from functools import cache

from harness.paths import EVALS


@cache
def shipped_claims() -> dict[str, Callable[..., None]]:
    """Every test function in evals/, by name."""
    modules = [runpy.run_path(str(path)) for path in sorted(EVALS.glob("test_*.py"))]
    return {name: value for module in modules for name, value in module.items() if name.startswith("test_")}
