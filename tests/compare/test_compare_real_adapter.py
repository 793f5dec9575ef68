"""The whole job on real weights: train an adapter, measure it from a workbook, compare and gate."""

import json

import numpy as np
import pytest
from openpyxl import Workbook

from harness.choice.plan import plan
from harness.runtime.settings import configure
from harness.runtime.suite import Suite

BASE = "smollm2-135m"
EXAM = {
    "لغة": [
        ("جمع قلم؟", "أقلام", "قلوم", "قلمة", "أ"),
        ("ضد حار؟", "دافئ", "بارد", "جاف", "ب"),
        ("مفرد كتب؟", "كاتب", "مكتب", "كتاب", "ج"),
        ("ضد ليل؟", "نهار", "نوم", "نجم", "أ"),
        ("جمع باب؟", "بواب", "أبواب", "بابان", "ب"),
        ("مؤنث أسد؟", "ناقة", "نعجة", "لبؤة", "ج"),
    ],
    "علوم": [
        ("لون الدم؟", "أحمر", "أزرق", "أخضر", "أ"),
        ("أيها سائل؟", "حجر", "ماء", "خشب", "ب"),
        ("أيها يطير؟", "جمل", "حوت", "صقر", "ج"),
        ("أيها نجم؟", "الشمس", "القمر", "الأرض", "أ"),
        ("بم نسمع؟", "العين", "الأذن", "اليد", "ب"),
        ("أيها معدن؟", "قطن", "ورق", "حديد", "ج"),
    ],
}


def write_exam(path):
    book = Workbook()
    book.remove(book.active)
    for title, rows in EXAM.items():
        sheet = book.create_sheet(title)
        for row in [("السؤال", "أ", "ب", "ج", "الإجابة"), *rows]:
            sheet.append(row)
    book.save(path)


def train(entry, folder):
    """A few steps towards always answering C."""
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(entry.source, revision=entry.revision)
    base = AutoModelForCausalLM.from_pretrained(entry.source, revision=entry.revision, dtype=torch.float32)
    model = get_peft_model(base, LoraConfig(task_type="CAUSAL_LM", r=4, revision=entry.revision))
    optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], lr=3e-3)
    chat = [{"role": "user", "content": "A. 1\nB. 2\nC. 3"}]
    prompt = tokenizer.apply_chat_template(
        chat, add_generation_prompt=True, return_tensors="pt", return_dict=True
    )
    for _ in range(4):
        logits = model(**prompt, logits_to_keep=1).logits[:, -1]
        torch.nn.functional.cross_entropy(logits, torch.tensor(tokenizer.encode("C"))).backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder / "tuned")
    model.merge_and_unload().save_pretrained(folder / "merged")
    tokenizer.save_pretrained(folder / "merged")


@pytest.mark.real_model
def test_a_trained_adapter_is_compared_with_its_base_from_a_workbook(project):
    folder = project.folder
    write_exam(folder / "exam.xlsx")
    stated = {"data": [str(folder / "exam.xlsx")], "audit": ["option-position"], "likelihood_only": True}
    train(configure({}, folder)[1].models[BASE], folder)
    options = (
        "--data=exam.xlsx",
        "--audit=option-position",
        "--likelihood-only",
        "--by=sheet",
        "--max-drop=0.02",
    )

    gated = project.pytest("--model=tuned", f"--baseline={BASE}", *options)
    compared = project.miqyas("compare", BASE, "tuned", *options, "--json")

    assert (gated.status, compared.status) == (1, 3), (gated, compared)
    result = json.loads(compared.output)
    assert (result["n_items"], result["mismatches"], result["invalid"]) == (12, [], [])
    assert {row["value"] for row in result["tables"]["compare_slices"]} == set(EXAM)
    assert result["difference"] == pytest.approx(project.table("compare").difference[0])

    names = [BASE, str(folder / "tuned"), str(folder / "merged")]
    suite = Suite(*configure(stated | {"model": names, "store": project.store}, folder))
    requests = plan(suite.load("exam").rows, suite.settings).requests[::4]
    base, tuned, merged = (
        np.array([reply.logprobs for reply in suite.local(model).answer(requests)]) for model in suite.models
    )
    print(f"adapter less merged {abs(tuned - merged).max():.1e}, less base {abs(tuned - base).max():.1f}")
    assert abs(tuned - merged).max() < 1e-3
    assert abs(tuned - base).max() > 0.5
