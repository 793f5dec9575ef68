"""A real llama-server on loopback, running the same weights as a transformers model beside it."""

import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest
from gguf_file import write_gguf
from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
KEY = "made-up-key-0123456789"
FLAGS = [
    *("--host", "127.0.0.1", "--threads", "1", "--parallel", "2", "--ctx-size", "1024", "--api-key", KEY),
    # float32 throughout, so that the comparison can be tight.
    *("--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off"),
    # Defaults that a request has to override to be greedy and not to think.
    *("--chat-template-file", Path(__file__).with_name("thinking.jinja")),
    *("--temp", "2", "--repeat-penalty", "3", "--presence-penalty", "2"),
]


@pytest.fixture(scope="session")
def checkpoint():
    files = ["config.json", "generation_config.json", "model.safetensors", "tokenizer*.json", "vocab.json"]
    return Path(snapshot_download(MODEL, revision=REVISION, allow_patterns=files))


@pytest.fixture(scope="session")
def llama_url(checkpoint, tmp_path_factory):
    program = shutil.which("llama-server") or pytest.fail("put llama-server on PATH (see docs/servers.md)")
    folder = tmp_path_factory.mktemp("llama")
    weights, log = folder / "smollm2.gguf", folder / "server.log"
    write_gguf(checkpoint, weights)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "--model", weights, "--port", str(port), *FLAGS]
    with (
        pytest.MonkeyPatch.context() as patch,
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as process,
    ):
        patch.setenv("MIQYAS_API_KEY", KEY)
        patch.setenv("no_proxy", "127.0.0.1")
        try:
            assert becomes_ready(process, port), log.read_text()
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()
            weights.unlink()


def becomes_ready(process, port):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if httpx2.get(f"http://127.0.0.1:{port}/health").status_code == 200:
                return True
        time.sleep(0.2)
    return False
