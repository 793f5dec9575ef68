"""How an OpenCompass run generated, from the configuration that it dumps to configs/. That is never run."""

import ast
from pathlib import Path
from typing import Any

from harness.data import limits
from harness.data.logs.records import DEFAULT, Json
from harness.runtime.files import cached_by_file

_CONFIG = limits.Limit(
    8 * 2**20, "bytes in a configuration", "Keep only OpenCompass's own dumps in configs/."
)


def settings_of(run: Path, model: str, task: str) -> Json:
    """The columns for a model's settings on a task; none if no configuration of the run has the two.

    Each --reuse dumps one more. Where they differ, any may have made a reply, so all values are given.
    """
    found = [
        _columns(own, data.get("infer_cfg", {}).get("inferencer", {}))
        for path in sorted((run / "configs").glob("[!.]*.py"))
        for group in _groups(path)
        for own in group.get("models", ())
        if isinstance(own, dict) and _is_model(own, model)
        for data in group.get("datasets", ())
        if _task(data) == task
    ]
    return (
        {name: " or ".join(sorted({str(one[name]) for one in found})) for name in found[0]} if found else {}
    )


def _is_model(config: Json, name: str) -> bool:
    """Whether the model's folders have this name: its `abbr`, or else its type and the end of its path."""
    if "abbr" in config:
        return bool(config["abbr"] == name)
    return name.startswith(f"{config['type']}_") and name.endswith("_".join(Path(config["path"]).parts[-2:]))


def _task(config: Json) -> str:
    unnamed = "_".join(str(config[part]) for part in ("path", "name") if part in config)
    return str(config.get("abbr", unnamed.replace("/", "_")))


def _columns(model: Json, inferencer: Json) -> Json:
    own = _flattened(model)
    # The usual inferencer passes its token limit on to the model, and nothing else.
    settings = own if str(inferencer.get("type")).endswith("GenInferencer") else own | _flattened(inferencer)
    temperature, sampled = settings.get("temperature", DEFAULT), settings.get("do_sample")
    is_greedy = temperature == 0 or settings.get("top_k") == 1 or sampled is False
    return {
        "temperature": temperature,
        "greedy": is_greedy or (DEFAULT if sampled is None else False),
        "max_tokens": own.get("max_tokens")
        or inferencer.get("max_out_len")
        or own.get("max_out_len", DEFAULT),
        "thinking": settings.get("reasoning_effort", settings.get("enable_thinking", DEFAULT)),
    }


def _flattened(config: Json) -> Json:
    """A configuration's settings at every depth. Those in `generation_kwargs` and the like override."""
    found = {name: value for name, value in config.items() if value is not None}
    for value in config.values():
        found |= _flattened(value) if isinstance(value, dict) else {}
    return found


def _read_groups(path: Path) -> list[Json]:
    """The groups of models and data sets that a configuration runs."""
    _CONFIG.check(path.stat().st_size, path)
    try:
        statements = ast.parse(path.read_bytes()).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # OpenCompass stops at such a dump too.
        return []
    config = {
        ast.unparse(one.targets[0]): _value(one.value) for one in statements if isinstance(one, ast.Assign)
    }
    return list(config.get("model_dataset_combinations") or [config])


_groups = cached_by_file(_read_groups, most=8)


def _value(node: ast.expr) -> Any:
    """A value as mmengine writes it, with `dict(...)` for an object. Any other code stays text."""
    match node:
        case ast.Call(func=ast.Name(id="dict"), args=args, keywords=keywords):
            given = [pair for one in map(_value, args) if isinstance(one, dict) for pair in one.items()]
            return dict(given) | {keyword.arg: _value(keyword.value) for keyword in keywords}
        case ast.Dict(keys=keys, values=values):
            return {key and str(_value(key)): _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return list(map(_value, items))
        case ast.Constant(value=value):
            return value
    return ast.unparse(node)
