"""The probing tables equal their snapshots."""

import pytest


@pytest.mark.frozen
@pytest.mark.parametrize("table", ["probing", "deltas", "baselines"])
def test_probing_table_is_unchanged(probing, table, freeze):
    """No score has moved by more than the tolerance since it was frozen."""
    freeze(probing, table)
