import pytest
from fake_server import FakeServer

from harness.models.server import http as server_http
from harness.runtime import progress
from harness.store.models import Store


@pytest.fixture
def fake(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("MIQYAS_API_KEY", raising=False)
    monkeypatch.setattr(server_http, "PAUSES", (0.001,) * len(server_http.PAUSES))
    monkeypatch.setattr(progress, "stream", None)
    with FakeServer() as server:
        yield server


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")
