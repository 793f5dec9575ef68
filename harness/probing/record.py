"""The measurement record: everything that a probe score belongs to."""

from typing import Any

from harness.probing import controls, ridge, splits
from harness.probing.analysis import Analysis
from harness.probing.options import RANDOM
from harness.probing.prompts import shown_before
from harness.stats.bootstrap import RESAMPLES


def method(analysis: Analysis) -> dict[str, Any]:
    design, data, bundle = analysis.design, analysis.design.data, analysis.bundle
    interfaces = {
        name: {
            "prompt": one.prompt,
            "site": "the prompt's last token" if one.site == "prompt-final" else "the target's tokens",
            "pooling": "mean" if one.site == "target-mean" else "last token",
            "shown_before_site": shown_before(
                design.axes.prompts[one.prompt], whole=one.site == "prompt-final"
            ),
        }
        for name, one in design.interfaces.items()
    }
    return {
        "data_checksum": data.checksum,
        "n_rows": len(data.rows),
        "limit": data.limit,
        "prompts": {name: design.axes.prompts[name].text for name in design.targets},
        "chat_template": None,
        "alignment": {
            "rule": "tokens whose character offsets overlap the template's {target}",
            "aligned": {
                prompt: sum(not example.misalignment() for example in bundle.examples(prompt))
                for prompt in design.targets
            },
        },
        "interfaces": interfaces,
        "tasks": {name: list(task.classes) for name, task in design.tasks.items()},
        "splits": {split: _grouping(split) for split in design.splits},
        "folds": {"count": splits.N_FOLDS, "checksum": design.folds_checksum},
        "development": "the first fold of the same splitter over each outer training part",
        "estimator": f"StandardScaler + RidgeClassifier(alpha={ridge.ALPHA})",
        "layer_selection": (
            "among blocks, by development accuracy, then macro-F1, then the lower; "
            "refitted on train and development"
        ),
        "metric": "macro-F1 over the classes in a fold's gold labels or predictions, as a mean over folds",
        "majority_baseline": "the commonest class of train and development",
        "intervals": (
            f"95% percentile cluster bootstrap, {RESAMPLES} resamples, conditional on the fitted probes"
        ),
        "seeds": {"random_split": splits.SEED, "controls": controls.SEED, "bootstrap": 0},
        "bundle": {"checksum": bundle.checksum, "weights_required": False},
    }


def _grouping(split: str) -> str:
    if split == RANDOM:
        return f"KFold(shuffle=True, random_state={splits.SEED})"
    return f"unshuffled GroupKFold on the NFC {splits.column_of(split)}"
