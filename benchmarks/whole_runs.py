"""`python -m benchmarks.whole_runs [NAME ...]` times commands with no model in the loop, at two sizes.

Each runs in a process of its own, on inputs that are made from the public files under $MIQYAS_DATA.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks import simulated
from benchmarks.simulated import DATA, copies, write_lines

Command = list[str]
PYTEST = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
MIQYAS = [sys.executable, "-c", "import sys; from harness.cli import main; sys.exit(main())"]
_SKILLS = {"base": 1.0, "tuned": 1.05}
_ARABICMMLU = 14_455


@dataclass(frozen=True, slots=True)
class Case:
    prepare: Callable[[Path, int], Command]
    """Makes the input of this size in a folder that all cases share, and gives the command to time."""
    sizes: Sequence[int]
    unit: str = "questions"


def questions_file(folder: Path, size: int, suffix: str = ".csv") -> Path:
    import pandas as pd

    if not (path := folder / f"questions-{size}{suffix}").exists():
        table = pd.DataFrame(simulated.questions(size))
        if suffix:
            {".csv": table.to_csv, ".parquet": table.to_parquet, ".xlsx": table.to_excel}[suffix](
                path, index=False
            )
        else:
            path.mkdir()
            for subject, rows in table.groupby("Subject"):
                rows.to_csv(path / f"{subject}.csv", index=False)
    return path


def stored(folder: Path, size: int, models: Sequence[str], **options: Any) -> list[str]:
    """The flags that find these simulated models' replies, once they are stored."""
    flags = [
        f"--{name}={value}"
        for name, values in options.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    data, store = questions_file(folder, size), folder / "-".join(["store", str(size), *flags])
    if not store.exists():
        simulated.answer_questions(store, data, {name: _SKILLS[name] for name in models}, **options)
    return [f"--data={data}", f"--store={store}", *flags]


def audit(folder: Path, size: int, model: str = "base", **options: Any) -> Command:
    flags = stored(folder, size, ["base"] if options else list(_SKILLS), **options)
    results = folder / "-".join([model, str(size), *options.get("audit", ())])
    return [*PYTEST, "--stored-only", f"--model={model}", *flags, f"--results={results}"]


def results_of(folder: Path, size: int, model: str = "base") -> Path:
    if not (results := folder / f"{model}-{size}").exists():
        subprocess.run(audit(folder, size, model), check=True, capture_output=True)
    return results


def compare_files(folder: Path, size: int) -> Command:
    files = (str(results_of(folder, size, model) / "responses.jsonl") for model in _SKILLS)
    return [*MIQYAS, "compare", *files, "--max-drop=0.1"]


def compare_stored(folder: Path, size: int) -> Command:
    return [*MIQYAS, "compare", *_SKILLS, *stored(folder, size, list(_SKILLS)), "--max-drop=0.1"]


def report(folder: Path, size: int) -> Command:
    return [*MIQYAS, "report", str(results_of(folder, size))]


def score_saved(folder: Path, size: int) -> Command:
    """Every prompt of a full-size run's first questions."""
    with (results_of(folder, _ARABICMMLU) / "responses.jsonl").open("rb") as file:
        lines = sorted(file, key=lambda line: int(json.loads(line)["id"]))
    last = json.loads(lines[size])["id"]
    path = folder / f"saved-{size}.jsonl"
    path.write_bytes(b"".join(line for line in lines[:size] if json.loads(line)["id"] != last))
    return [*MIQYAS, "score", str(path)]


def read(folder: Path, size: int, suffix: str) -> Command:
    return [*MIQYAS, "data", "check", str(questions_file(folder, size, suffix))]


def parallel(folder: Path, size: int) -> Command:
    rows = (
        row | {"cluster": str(number // 5), "dialect": "vwxyz"[number % 5]}
        for number, row in enumerate(simulated.plain_responses(size))
    )
    return [*MIQYAS, "score", str(write_lines(folder / f"parallel-{size}.jsonl", rows)), "--by=dialect"]


def rank(folder: Path, size: int) -> Command:
    files = [
        write_lines(folder / f"model-{seed}.jsonl", simulated.plain_responses(_ARABICMMLU, seed))
        for seed in range(size)
    ]
    return [*MIQYAS, "rank", *map(str, files)]


def rank_reasoning(_folder: Path, size: int) -> Command:
    return [*MIQYAS, "rank", *map(str, islice(sorted(DATA.glob("results/mmlu-pro/*.zip")), size))]


def lm_eval_log(folder: Path, size: int) -> Command:
    (source,) = DATA.glob("lm-eval-samples/samples_openbookqa_*.jsonl")
    rows = []
    for number, line, word in copies(source.read_text("utf-8").splitlines(), size):
        stem = json.loads(line)["doc"]["question_stem"]
        rows.append(json.loads(line.replace(stem, stem + word)) | {"doc_id": number})
    (folder / f"lm-eval-{size}").mkdir(exist_ok=True)
    return [*MIQYAS, "score", str(write_lines(folder / f"lm-eval-{size}" / source.name, rows))]


def inspect_log(folder: Path, size: int) -> Command:
    path = folder / f"inspect-{size}.eval"
    with zipfile.ZipFile(DATA / "results/inspect_mmlu.eval") as source, zipfile.ZipFile(path, "w") as packed:
        packed.writestr("header.json", source.read("header.json"))
        for number, text, word in copies([source.read("samples/1_epoch_1.json").decode()], size):
            stem = json.loads(text)["input"]
            sample = json.loads(text.replace(stem, stem + word)) | {"id": number}
            packed.writestr(f"samples/{number}_epoch_1.json", json.dumps(sample), zipfile.ZIP_DEFLATED)
    return [*MIQYAS, "score", str(path)]


def build_pairs(folder: Path, size: int) -> Command:
    sentences = (DATA / "treebanks/ar_pud-ud-test.conllu").read_text("utf-8").strip().split("\n\n")
    path = folder / f"ar_pud-{size}.conllu"
    own = (text.replace("# sent_id = ", f"# sent_id = {n}-") for n, text, _ in copies(sentences, size))
    path.write_text("\n\n".join(own) + "\n\n", "utf-8")
    output = path.with_suffix(".jsonl")
    output.unlink(missing_ok=True)
    return [*MIQYAS, "data", "build", str(path), "--pairs", "-o", str(output)]


def minimal_pairs(folder: Path, size: int) -> Command:
    lines = [line for path in sorted(DATA.glob("blimp/*.jsonl")) for line in path.read_text().splitlines()]
    rows = (
        {name: word.lstrip() + " " * bool(word) + row[name] for name in ("sentence_good", "sentence_bad")}
        | {"paradigm": row["UID"] + word}
        for _, row, word in copies(list(map(json.loads, lines)), size)
    )
    data, store = write_lines(folder / f"pairs-{size}.jsonl", rows), folder / f"store-pairs-{size}"
    simulated.score_pairs(store, data, "base")
    flags = [f"--data={data}", f"--store={store}", f"--results={data.with_suffix('')}"]
    return [*PYTEST, "--stored-only", "--model=base", *flags]


def probing(folder: Path, size: int, options: Sequence[str] = ()) -> Command:
    """From the stored states of a random model with 4 blocks of width 576."""
    from transformers import LlamaConfig

    data, store = folder / f"words-{size}.jsonl", folder / f"store-words-{size}"
    flags = [f"--data={data}", f"--store={store}"]
    if not store.exists():
        write_lines(data, simulated.words(size))
        shape = {"hidden_size": 576, "intermediate_size": 576, "num_attention_heads": 9}
        simulated.save_untrained(
            LlamaConfig(vocab_size=49_152, num_hidden_layers=4, **shape), folder / "random"
        )
        subprocess.run([*MIQYAS, "extract", f"--model={folder / 'random'}", *flags], check=True)
    for cached in store.glob("**/analyses"):
        shutil.rmtree(cached)
    return [*PYTEST, "--stored-only", "--model=random", *flags, *options, f"--results={data.with_suffix('')}"]


_WORDS = (4_700, 47_000)
_FURTHER = ["--transfer=gender:masc:fem", "--analysis=root-and-pattern", "--analysis=code-length"]
_TO_FULL, _FROM_FULL = (1_445, _ARABICMMLU), (_ARABICMMLU, 10 * _ARABICMMLU)
CASES = {
    "audit": Case(audit, _TO_FULL),
    "compare-files": Case(compare_files, _TO_FULL),
    "compare-stored": Case(compare_stored, _TO_FULL),
    "report": Case(report, _TO_FULL),
    "score-saved": Case(score_saved, (10_000, 100_000), "responses"),
    "cloze": Case(partial(audit, audit=["cloze", "as-asked"]), _TO_FULL),
    "sampling": Case(partial(audit, audit=["as-asked"], temperature=1, samples=5), _TO_FULL),
    "parallel": Case(parallel, (4_500, 45_000)),
    "read-folder": Case(partial(read, suffix=""), _FROM_FULL),
    "read-parquet": Case(partial(read, suffix=".parquet"), _FROM_FULL),
    "read-workbook": Case(partial(read, suffix=".xlsx"), _TO_FULL),
    "lm-eval-log": Case(lm_eval_log, _TO_FULL),
    "inspect-log": Case(inspect_log, _TO_FULL),
    "rank": Case(rank, (2, 20), "files of 14,455 answers"),
    "rank-reasoning": Case(rank_reasoning, (4,), "MMLU-Pro files"),
    "build-pairs": Case(build_pairs, (1_000, 10_000), "sentences"),
    "minimal-pairs": Case(minimal_pairs, (4_000, 40_000), "pairs"),
    "probing": Case(probing, _WORDS, "words"),
    "probing-further": Case(partial(probing, options=_FURTHER), _WORDS, "words"),
    "probing-robustness": Case(partial(probing, options=["--robustness"]), _WORDS, "words"),
}


def measured(command: Command) -> str:
    """What the command cost. It must succeed."""
    with tempfile.TemporaryFile() as output:
        start, process = time.perf_counter(), subprocess.Popen(command, stdout=output, stderr=output)
        _, status, used = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(output.read().decode())
    return f"{seconds:.1f} s, {used.ru_utime + used.ru_stime:.1f} s of CPU, {used.ru_maxrss / 2**20:.2f} GiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(CASES))
    parser.add_argument("--keep", type=Path, help="Make the inputs in this folder, and use those it has.")
    args = parser.parse_args()
    if unknown := set(args.names) - set(CASES):
        parser.error(f"no benchmark {', '.join(unknown)}")
    # A child's peak memory starts at its parent's, so the inputs are made in another process.
    with tempfile.TemporaryDirectory() as temporary, ProcessPoolExecutor(1) as maker:
        (folder := (args.keep or Path(temporary)).resolve()).mkdir(exist_ok=True)
        for name in args.names or CASES:
            case = CASES[name]
            for size in case.sizes:
                command = maker.submit(case.prepare, folder, size).result()
                print(f"{name}, {size:,} {case.unit}: {measured(command)}", flush=True)


if __name__ == "__main__":
    main()
