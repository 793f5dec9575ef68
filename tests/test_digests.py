import pytest

from harness.core.digests import digest, list_digest


@pytest.mark.parametrize("count", [0, 1, 1000, 2001])
def test_a_list_has_the_same_digest_in_pieces(count):
    items = [("نص", number, ()) for number in range(count)]
    assert list_digest(items) == digest(items)
