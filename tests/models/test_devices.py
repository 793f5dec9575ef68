"""Choosing a device and estimating memory, against a mock of CUDA."""

import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
import tiny
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from harness.core.errors import InputError
from harness.core.precision import precision
from harness.models.local import placement
from harness.models.local.loading import Loader
from harness.models.local.placement import weight_bytes
from harness.probing import bundle_checks, torch_ridge
from harness.runtime import gpus
from harness.runtime.machine import Machine
from harness.runtime.threads import in_order


@pytest.fixture
def free(monkeypatch):
    """Two GPUs of 100 bytes, and what is free on each."""
    free = {"cuda:0": 100, "cuda:1": 100}
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(total_memory=100))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda gpu: (free[gpu], 100))
    monkeypatch.setattr("shutil.which", lambda name: name)
    return free


def place(size, machine, asked="auto"):
    with placement.placed("model", size, asked, machine) as device:
        return device


def test_each_worker_gets_its_own_gpu_and_a_large_model_gets_all(free, tmp_path):
    machine = Machine(locks=tmp_path)

    with placement.placed("a", 50, "auto", machine) as first:
        assert (first, place(50, machine)) == ("cuda:0", "cuda:1")
    assert place(120, machine) == "auto"
    with pytest.raises(InputError, match="GPU memory"):
        place(200, machine)


def test_the_gpu_is_chosen_by_free_memory(free):
    free["cuda:0"] = 40

    assert place(50, Machine()) == place(10, Machine()) == Machine(device="auto").gpus()[0] == "cuda:1"
    with pytest.raises(InputError, match="GPU memory"):
        place(50, Machine(), "cuda:0")
    free["cuda:1"] = 40
    assert place(50, Machine()) == "auto"


def test_a_worker_waits_for_the_gpu_that_another_will_free(free, tmp_path):
    machine, found = Machine(locks=tmp_path), []
    waiting = threading.Thread(target=lambda: found.append(place(50, machine)))
    with machine.turn(["cuda:1"]):
        free.update({"cuda:0": 5, "cuda:1": 10})
        waiting.start()
        time.sleep(0.2)
        free["cuda:1"] = 100
    waiting.join()

    assert found == ["cuda:1"]


@pytest.mark.parametrize("device", ["cuda:7", "mps"])
def test_an_absent_device_is_refused(free, device, monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)

    with pytest.raises(InputError, match="no such device"):
        placement.device_kind(device)


def test_a_driver_that_is_too_old_means_the_cpu_throughout(free, monkeypatch, said):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    gpus._report_unusable_gpu.cache_clear()

    assert (place(1, Machine()), Machine(device="auto").gpus()) == ("cpu", [])
    assert said.getvalue().count("driver may be too old") == 1
    with pytest.raises(InputError, match="no such device"):
        placement.device_kind("cuda")


def test_only_one_thread_makes_the_first_call_of_a_solver(monkeypatch):
    cholesky, loading, loaded = torch.linalg.cholesky, threading.Lock(), threading.Event()

    def lazy(matrix):
        if not loaded.is_set():
            assert loading.acquire(blocking=False), "lazy wrapper should be called at most once"
            time.sleep(0.1)
            loaded.set()
        return cholesky(matrix)

    def solve(_layer):
        ridge = torch_ridge.TorchRidge(np.eye(2), np.arange(2), device="cpu")
        return ridge._solve(ridge._cholesky(torch.eye(2) * 2), torch.ones(1, 2)).sum().item()

    monkeypatch.setattr(torch.linalg, "cholesky", lazy)
    torch_ridge._load_linear_algebra.cache_clear()

    assert list(in_order(solve, range(4), 4)) == pytest.approx([1] * 4)


LINEAR, OTHER = 2 * (4 * 256 * 256 + 3 * 256 * 512), 2 * 8000 * 256 + 5 * 256


@pytest.mark.parametrize(
    ("quantization", "capability", "bits"),
    [
        ({}, (9, 0), 16),
        ({"quant_method": "bitsandbytes", "load_in_4bit": True}, (9, 0), 4.5),
        ({"quant_method": "bitsandbytes", "load_in_8bit": True}, (9, 0), 8),
        ({"quant_method": "awq", "bits": 4}, (9, 0), 4.5),
        ({"quant_method": "fp8"}, (9, 0), 8),
        ({"quant_method": "fp8"}, (8, 0), 16),
        ({"quant_method": "fp8"}, None, 16),
        ({"quant_method": "fp8", "modules_to_not_convert": ["model.layers.1"]}, (9, 0), 12),
        (
            {"quant_method": "compressed-tensors", "config_groups": {"0": {"weights": {"num_bits": 8}}}},
            (9, 0),
            8.5,
        ),
        ({"quant_method": "unheard-of"}, (9, 0), 16),
    ],
)
def test_only_linear_layers_are_counted_as_quantized(quantization, capability, bits, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    shape = {"hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 2, "vocab_size": 8000}
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model("llama", **shape))

    estimate = weight_bytes(model, "bfloat16", quantization, "cuda" if capability else "cpu")

    assert estimate == LINEAR * bits / 8 + OTHER * 2


def test_running_out_of_memory_while_loading_is_one_message(local, states_of, tiny_folder, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(Loader, "_pretrained", full)

    with pytest.raises(InputError, match=r"ran out of memory while .* --quantize=4bit"):
        states_of(local(tiny_folder), ["يد"])


def test_a_checkpoint_that_comes_quantized_has_the_coarse_tolerance(local, tmp_path, tokenizer):
    model = tiny.tiny_model()
    model.config.quantization_config = {"quant_method": "fp8"}
    quantized = local(tiny.save(tmp_path / "fp8", model, tokenizer))

    assert precision(quantized.record()) == "bfloat16"
    assert bundle_checks._tolerance(SimpleNamespace(model=quantized._stored_model())) == 0.25
