"""A served model behind the store."""

import pytest
from fake_server import error, request

from harness.errors import InputError
from harness.models.options import ModelEntry, ModelOptions
from harness.models.served import ServedModel
from harness.store.shelves import Store


def test_a_wrong_name_is_found_by_one_request(fake, tmp_path):
    model = ServedModel(ModelEntry(source="x", base_url=fake.url), ModelOptions(), Store(tmp_path))
    fake.script(error(404, "no such model"))
    with pytest.raises(InputError, match="no such model"):
        model.check([request("1"), request("2")])
    assert len([call for call in fake.calls if call.body]) == 1
