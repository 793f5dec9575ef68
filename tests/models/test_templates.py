"""BOS, thinking and dates follow the model's own files. Each template is the skeleton of a real one."""

import copy

import pytest
import tiny
import torch
from tokenizers import processors

from harness.choice.parser import read_answer
from harness.core.errors import InputError
from harness.data.examples import Target
from harness.data.requests import Request
from harness.models.local.answering import answer
from harness.models.local.engine import Engine
from harness.models.local.tokenization import Tokenizer

LABELS = (("A", " A"), ("B", " B"))
TURNS = "{% for m in messages %}[{{ m.role }}]{{ m.content }}[end]{% endfor %}"
ASK = "{% if add_generation_prompt %}[assistant]{% endif %}"
HARMONY = (
    "{% for m in messages %}<|start|>{{ m.role }}{{ '<|channel|>final' if m.role == 'assistant' }}<|message|>"
    "{{ m.content }}{{ '<|return|>' if loop.last and m.role == 'assistant' else '<|end|>' }}{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant{% endif %}"
)
LLAMA_2 = (
    "{% for m in messages %}"
    "{{ bos_token + '[INST]' + m.content + '[/INST]' if m.role == 'user' else ' ' + m.content + eos_token }}"
    "{% endfor %}"
)
MARKERS = [
    *("<|start|>", "<|channel|>", "<|message|>", "<|end|>", "<|return|>", "<|channel>", "<channel|>"),
    *("[THINK]", "[/THINK]", "<think>", "</think>", "<seed:think>", "</seed:think>", "<|a|>", "<|z|>"),
    *("<|START_THINKING|>", "<|END_THINKING|>", "[gMASK]", "<sop>"),
]


@pytest.fixture
def wrapped(tokenizer):
    """A tokenizer that adds no BOS, and has the markers as special tokens."""

    def wrapped(template):
        raw = copy.deepcopy(tokenizer)
        raw.backend_tokenizer.post_processor = processors.ByteLevel(trim_offsets=False)
        raw.add_tokens(MARKERS, special_tokens=True)
        raw.chat_template = template
        raw.response_template = {"fields": {"reasoning_content": {"open": "<|a|>", "close": "<|z|>"}}}
        return Tokenizer(raw, "tiny", None)

    return wrapped


def prompt_of(tokenizer, **request):
    (query,) = tokenizer.queries([Request(id="q", text="يد", **request)])
    return tokenizer.raw.decode(query.prompt)


def reply_of(tokenizer, script, **request):
    """From a model that writes `script`, and then its end token."""
    (query,) = tokenizer.queries([Request(**{"id": "q", "text": "يد", "max_tokens": 90} | request)])
    tokens = iter([*tokenizer.raw.encode(script), tokenizer.raw.eos_token_id])
    engine = Engine(
        tiny.tiny_model(vocab_size=len(tokenizer.raw), num_hidden_layers=1), packed=True, threads=1
    )
    engine.stem = lambda _prompts: (None, 0)
    engine.logits = lambda _layout, keep: torch.eye(len(tokenizer.raw))[[next(tokens)] * len(keep)]
    (group,) = answer(engine, tokenizer, [query])
    return group[0]


@pytest.mark.parametrize(
    ("template", "start"),
    [
        ("{{ bos_token }}" + TURNS + ASK, "<s>"),
        (LLAMA_2, "<s>"),
        ("[gMASK]<sop>" + TURNS + ASK, "[gMASK]<sop>"),
        (
            "{% for m in messages %}{{ bos_token + m.role + m.content }}{% endfor %}{{ bos_token }}assistant",
            "",
        ),
        (TURNS + ASK, ""),
        (None, ""),
    ],
    ids=["gemma-4", "llama-2", "glm", "smollm2", "qwen", "none"],
)
def test_plain_text_gets_the_start_that_the_template_writes(wrapped, template, start):
    tokenizer = wrapped(template)

    (example,) = tokenizer.examples([Target(prompt="يد قلم", start=0, end=2)])

    assert tokenizer.raw.decode(example.encoding.ids) == start + "يد قلم"
    assert tokenizer.raw.decode([example.encoding.ids[index] for index in example.tokens]) == "يد"
    assert prompt_of(tokenizer, chat=False) == start + "يد"
    assert prompt_of(tokenizer, chat=False, labels=LABELS, max_tokens=0) == start + "يد"
    assert not start or prompt_of(tokenizer).count(start) == 1
    assert tokenizer.facts["start"] == start


def test_the_official_prompt_has_only_what_the_tokenizer_adds_as_in_lm_eval(wrapped, tokenizer):
    official = {"chat": False, "labels": ((" A",), (" B",)), "max_tokens": 0}
    by_template, by_itself = wrapped(tiny.CHAT), Tokenizer(tokenizer, "tiny", None)

    assert (prompt_of(by_template, **official), by_template.facts["official_start"]) == ("يد", "")
    assert (prompt_of(by_itself, **official), by_itself.facts["official_start"]) == ("<s>يد", "<s>")
    assert by_template.start_left_out([Request(id="q", text="يد", **official)]) == "<s>"


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<think>", "</think>"),
        ("[THINK]", "[/THINK]"),
        ("<|channel>thought\n", "<channel|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("<seed:think>", "</seed:think>"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("<|a|>", "<|z|>"),
    ],
)
def test_only_the_answer_after_the_thinking_is_read(wrapped, opening, closing):
    tokenizer, script = wrapped(TURNS + ASK), f"{opening}The answer is A. No, wait.{closing}B"

    whole = reply_of(tokenizer, script, thinking=True)
    cut = reply_of(tokenizer, script, thinking=True, max_tokens=len(tokenizer.raw.encode(opening)) + 18)

    assert (read_answer(whole.text, 4, "unambiguous"), whole.cut_off) == (1, False)
    assert whole.text.endswith("</think>B")
    assert (read_answer(cut.text, 4, "unambiguous"), cut.cut_off) == ("cut off", True)


@pytest.mark.parametrize(
    ("template", "ending"),
    [
        (TURNS + ASK + "{{ '<think>\n' }}", "[assistant]<think>\n\n</think>\n\n"),
        (TURNS + ASK + "[THINK]", "[assistant][THINK][/THINK]"),
        (TURNS + ASK + "{{ '<|channel>thought\n' }}", "[assistant]<|channel>thought\n<channel|>"),
        (HARMONY, "<|start|>assistant<|channel|>final<|message|>"),
        (TURNS + ASK + "<think>{{ '' if enable_thinking else '</think>' }}", "[assistant]<think></think>"),
        (TURNS + ASK + "{{ '<think>' if thinking | default(true) }}", "[assistant]"),
        (TURNS.replace("]{{ m.content", "] {{ m.content") + ASK, "[assistant]"),
    ],
    ids=["r1", "bracketed", "channel", "gpt-oss", "qwen3", "other-switch", "space"],
)
def test_likelihoods_are_read_where_the_answer_starts(wrapped, template, ending):
    tokenizer = wrapped(template)

    reply = reply_of(tokenizer, "B", labels=LABELS)

    assert prompt_of(tokenizer).endswith(ending)
    assert reply.text == "B"
    assert reply.logprobs[1] > reply.logprobs[0]


def test_thinking_that_the_template_opens_is_left_open_when_asked_for(wrapped):
    reply = reply_of(wrapped(TURNS + ASK + "[THINK]"), "A?[/THINK]B", thinking=True)

    assert reply.text == "<think>A?</think>B"
    assert prompt_of(wrapped(HARMONY), thinking=True).endswith("<|start|>assistant")


@pytest.mark.parametrize("max_tokens", [0, 4])
@pytest.mark.parametrize("opening", ["<think>", "[THINK]", "<|channel>"])
def test_likelihoods_are_withheld_when_the_model_starts_to_think_unasked(wrapped, opening, max_tokens):
    reply = reply_of(wrapped(TURNS + ASK), opening + "A or B", labels=LABELS, max_tokens=max_tokens)

    assert reply.logprobs is None
    assert "--thinking" in reply.note


def test_what_precedes_an_answers_header_is_reasoning(wrapped):
    tokenizer = wrapped(HARMONY.replace("<|channel|>final", " to=user"))
    thought = " to=self<|message|>A?"

    whole = reply_of(tokenizer, thought + "<|end|><|start|>assistant to=user<|message|>B", thinking=True)

    assert whole.text == "<think> to=selfA?assistant </think>B"
    assert reply_of(tokenizer, thought, thinking=True).text == "<think> to=selfA?"


def test_an_answer_ends_at_the_token_that_the_template_ends_it_with(wrapped):
    reply = reply_of(wrapped(HARMONY), "B<|return|>A")

    assert (reply.text, reply.cut_off) == ("B", False)


def test_a_template_that_writes_the_day_gets_a_fixed_one(wrapped):
    dated = "{% macro today() %}{{ strftime_now('%Y-%m-%d') }}{% endmacro %}{{ today() }}"

    assert prompt_of(wrapped(dated + TURNS + ASK)).startswith("2024-07-26[user]")


def test_a_template_that_takes_only_parts_gets_the_question(wrapped):
    parts = "{% for m in messages %}{% for part in m.content %}{{ part.text }}{% endfor %}{% endfor %}"

    assert prompt_of(wrapped(parts + ASK)) == "يد[assistant]"


SHOTS = (("one", "A"), ("two", "B"))


def turns_of(messages):
    return TURNS.replace("in messages", f"in {messages}") + ASK


@pytest.mark.parametrize(
    ("template", "asked", "message"),
    [
        (turns_of("messages if m.role != 'system'"), {"system": "يد"}, "the system prompt.*--system"),
        (turns_of("messages if m.role != 'assistant'"), {"shots": SHOTS}, "solved examples.*--shots"),
        (turns_of("messages[-1:]"), {"shots": SHOTS}, "solved examples"),
        (turns_of("messages[-3:]"), {"shots": SHOTS}, "solved examples"),
        (turns_of("messages[-5:]"), {"system": "s", "shots": SHOTS}, "the system prompt"),
        (turns_of("messages[:1]"), {"system": "s"}, "the question"),
        ("{{ raise_exception('no system') if messages[1] }}" + TURNS, {"system": "s"}, "refuses.*no system"),
    ],
)
def test_a_template_that_drops_part_of_a_prompt_is_refused(wrapped, template, asked, message):
    requests = [Request(id="plain", text="يد", chat=False, **asked), Request(id="q", text="يد", **asked)]

    with pytest.raises(InputError, match=message):
        wrapped(template).check(requests)
    assert prompt_of(wrapped(template))


def test_a_template_may_move_or_rewrite_the_system_prompt(wrapped):
    template = "[user]{{ messages | map(attribute='content') | map('trim') | join('|') | upper }}" + ASK

    prompt = prompt_of(wrapped(template), system=" be brief ", shots=SHOTS)

    assert prompt == "[user]BE BRIEF|ONE|A|TWO|B|يد[assistant]"


def test_a_dropped_system_prompt_is_refused_for_a_stored_model_too(local, tmp_path, tokenizer):
    (raw := copy.deepcopy(tokenizer)).chat_template = turns_of("messages if m.role != 'system'")
    folder = tiny.save(tmp_path / "model", tokenizer=raw)
    local(folder).answer([Request(id="q", text="يد")])

    with pytest.raises(InputError, match="leaves out the system prompt"):
        local(folder).check([Request(id="q", text="يد", system="s")])
