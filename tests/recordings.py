"""Responses files of simulated models, for tests of the release gate."""

import json
from pathlib import Path

LABELS = "ABCD"
ASKED = "arabic-instruction"
VARIANTS = (ASKED, "english-instruction", "strict-output", "normalized-orthography", "arabic-labels")
ROTATIONS = tuple(f"correct_{label}" for label in LABELS)


def likeliest(label, top=-0.7):
    return [top if i == label else top - 1.5 for i in range(4)]


def recording(n, wrong=lambda i, variant: False, variants=("",), likelihoods=False, **columns):
    """`columns` are values, or functions of the question's number."""
    rows = []
    for i in range(n):
        for variant in variants:
            key = LABELS.index(variant[-1]) if variant in ROTATIONS else i % 4
            chosen = (key + bool(wrong(i, variant))) % 4
            row = {"id": f"q{i}", "variant": variant, "answer": LABELS[key], "response": LABELS[chosen]}
            row |= {"logprobs": likeliest(chosen)} if likelihoods else {}
            rows.append(
                row | {name: value(i) if callable(value) else value for name, value in columns.items()}
            )
    return rows


def first(count, *variants):
    """Wrong on the first questions, under these variants or all."""
    return lambda i, variant: i < count and (variant in variants or not variants)


def changed(rows, where, **cells):
    """`cells` are values, or functions of the row."""
    return [
        row | {name: value(row) if callable(value) else value for name, value in cells.items()}
        if where(int(row["id"][1:]), row["variant"])
        else row
        for row in rows
    ]


def save(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
