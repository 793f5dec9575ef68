"""GGUF files, for transformers' loader. It unpacks the weights, but skips the scaling of positions."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from transformers.integrations.gguf import read_gguf_metadata

from harness.core.errors import InputError

_FACTORS = "rope_freqs.weight"
"""Llama 3's divisor of each rotary frequency."""


class GgufFile:
    def __init__(self, source: str) -> None:
        self.path = Path(source).absolute()
        self._metadata, self._tensors = read_gguf_metadata(str(self.path))
        if self._metadata.get("split.count", 1) > 1:
            raise InputError(
                f"{source} is one part of a split file. Join them with `llama-gguf-split --merge`."
            )
        # transformers is given a folder, and would also read any other model's files that lie in it.
        self.folder = TemporaryDirectory(prefix="miqyas-")
        Path(self.folder.name, self.path.name).symlink_to(self.path)

    @property
    def file_type(self) -> str:
        """The quantization's name, such as Q8_0."""
        from gguf import LlamaFileType

        names = {kind.value: kind.name.partition("_")[2] for kind in LlamaFileType}
        return names.get(self._metadata.get("general.file_type", -1), "unstated")

    def scale_positions(self, config: Any) -> None:
        prefix = f"{self._metadata['general.architecture']}.rope.scaling"
        kind = self._metadata.get(f"{prefix}.type", "none")
        if kind not in ("none", "linear") or "rope_factors_long.weight" in self._tensors:
            raise InputError(
                f"{self.path} scales its positions (YaRN or long RoPE) in a way that transformers "
                "does not read from a GGUF file. Run the original checkpoint, or serve this "
                "one and pass --base-url."
            )
        if kind == "linear":
            rope = config.rope_parameters.get("full_attention", config.rope_parameters)
            rope |= {"rope_type": "linear", "factor": self._metadata[f"{prefix}.factor"]}

    def scale_frequencies(self, model: Any) -> None:
        rope = getattr(model.config, "rope_parameters", None) or {}
        if _FACTORS in self._tensors and rope.get("rope_type") == "default":
            from gguf import GGUFReader

            (factors,) = (one.data for one in GGUFReader(self.path).tensors if one.name == _FACTORS)
            frequencies = model.get_decoder().rotary_emb.inv_freq
            frequencies /= torch.tensor(factors, device=frequencies.device)
