import json
import weakref

from harness.choice import score
from harness.choice.options import ChoiceOptions


def test_one_run_of_a_file_is_freed_before_the_next_is_scored(tmp_path, monkeypatch):
    path, seen, alive = tmp_path / "responses.jsonl", [], []
    rows = [
        {"model": model, "data": "d", "audit": "recorded", "id": id, "answer": "A", "response": "B"}
        for model in "abc"
        for id in range(1000)
    ]
    path.write_text("\n".join(map(json.dumps, rows)))

    def watch(answers):
        alive.extend(earlier() is not None for earlier in seen)
        seen.append(weakref.ref(answers))

    monkeypatch.setattr(score, "predictions", watch)
    score.score_file(path, None, ChoiceOptions())
    assert alive == [False] * 3
