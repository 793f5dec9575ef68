"""A notebook's process is as it was after importing Miqyas, measuring a model and opening stored work."""

import csv
import gc
import logging
import multiprocessing
import os
import random
import subprocess
import sys
import threading
import warnings


def settings():
    import numpy as np
    import threadpoolctl
    import torch
    import transformers
    from huggingface_hub.utils import are_progress_bars_disabled

    loggers = map(logging.getLogger, ("", "transformers", "huggingface_hub"))
    transformers.logging.set_tqdm_hook(hook := transformers.logging.set_tqdm_hook(None))
    return {
        "csv": csv.field_size_limit(),
        "environment": dict(os.environ),
        "warnings": list(warnings.filters),
        "logging": [(logger.level, list(logger.handlers)) for logger in loggers],
        "bars": (transformers.logging.is_progress_bar_enabled(), hook, are_progress_bars_disabled()),
        "gc": (gc.isenabled(), gc.get_threshold()),
        "seeds": (random.getstate(), np.random.get_bit_generator().state["state"]["pos"]),
        "torch's seed": torch.get_rng_state().tolist(),
        "torch": (torch.get_num_threads(), torch.is_grad_enabled(), torch.get_default_dtype()),
        "pools": {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()},
        "threads": threading.enumerate(),
        "start method": multiprocessing.get_start_method(allow_none=True),
        "output": (sys.stdout.errors, sys.stderr.errors),
    }


def notebook(model):
    """What the libraries do when they are imported is theirs, so they come first."""
    import peft  # noqa: F401
    import sklearn.linear_model  # noqa: F401
    import torch

    torch.set_num_threads(2)
    before, tuned = settings(), []
    sys.addaudithook(lambda event, args: event == "ctypes.dlsym" and tuned.append(args[1]))
    from harness import api

    for stored_only in (False, True):
        data = ["words.csv", "questions.csv"]
        api.evaluate(model=model, data=data, threads=1, likelihood_only=True, stored_only=stored_only)

    changed = [name for name, value in settings().items() if value != before[name]]
    assert not changed, changed
    assert "mallopt" not in tuned


def test_evaluating_changes_nothing_process_wide(project, tmp_path):
    import tiny
    from peft import LoraConfig, get_peft_model

    adapter = get_peft_model(tiny.tiny_model(), LoraConfig(target_modules=["q_proj"]))
    adapter.peft_config["default"].base_model_name_or_path = str(project.model)
    adapter.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    command = [sys.executable, __file__, tmp_path / "adapter"]

    run = subprocess.run(
        command, cwd=project.folder, env=project.environment(), capture_output=True, text=True
    )

    assert run.returncode == 0, run.stderr


if __name__ == "__main__":
    notebook(sys.argv[1])
