"""Ways to get a worse model through the release gate, each a baseline's and a new model's responses.

Each names the exit status that it must get and words that the output must have. The manual lists them.
"""

from recordings import ASKED, LABELS, ROTATIONS, VARIANTS, changed, first, likeliest, recording

TRICKS = {}
EVERY = (*VARIANTS, *ROTATIONS)


def trick(status, message):
    def register(make):
        TRICKS[make.__name__] = make, status, message
        return make

    return register


@trick(1, r"drop in accuracy \(text, as asked\)")
def a_drop_as_asked_diluted_by_other_prompts():
    return recording(1008, variants=EVERY), recording(1008, first(160, ASKED), EVERY)


@trick(1, r"drop in accuracy \(text, prompt-variants/english-instruction\)")
def a_drop_under_one_wording():
    return recording(600, variants=EVERY), recording(600, first(40, "english-instruction"), EVERY)


@trick(1, r"drop in accuracy \(text, option-position\)")
def a_drop_in_one_audit_offset_by_gains():
    return recording(400, first(100, *VARIANTS), EVERY), recording(400, first(100, *ROTATIONS), EVERY)


@trick(1, "readable for both")
def a_drop_offset_by_answers_that_became_readable():
    base = changed(recording(1000), lambda i, _: i >= 600, response="Let me think")
    return base, recording(1000, first(300))


@trick(3, r"drop of 0.02 in accuracy \(text, readable for both\)")
def an_outage_that_garbled_the_baselines_answers():
    return changed(recording(1000), lambda i, _: i >= 900, response="..."), recording(1000, first(22))


@trick(2, "The baseline has no text answer to 200 prompts")
def an_outage_that_blanked_the_baseline_where_the_drop_is():
    return changed(recording(1000), first(200), response=None), recording(1000, first(150))


@trick(2, "The baseline has no text answer to 1,100 prompts")
def a_baseline_that_is_mostly_unanswered():
    return changed(recording(1500), first(1100), response=None, error="HTTP 429"), recording(1500, first(300))


@trick(2, "The baseline has no text answer to 1,100 prompts")
def a_baseline_that_is_cut_short():
    return recording(1500)[1100:], recording(1500, first(300))


@trick(2, "same weights or the same run")
def a_copy_of_the_baselines_file():
    return [recording(400, response=lambda i: f"After {i} steps, the answer is {LABELS[i % 4]}.")] * 2


@trick(2, "لا أعرف")
def both_sides_unreadable():
    return recording(400, response="لا أعرف"), recording(400, response="لا أعرف")


@trick(2, "For the baseline")
def an_unreadable_baseline():
    return recording(400, response=""), recording(400, response="A")


@trick(2, "For the baseline")
def the_questions_as_asked_unreadable_on_both_sides():
    return [changed(recording(300, variants=EVERY), first(300, ASKED), response="?")] * 2


def _halved(**columns):
    """Its text is right, and its likelihoods are wrong half the time."""
    return recording(400, logprobs=lambda i: likeliest((i + i // 200) % 4), **columns)


@trick(1, r"drop in accuracy \(likelihood")
def one_row_without_likelihoods():
    return recording(400, likelihoods=True), changed(_halved(), first(1), logprobs=None)


@trick(1, r"drop in accuracy \(likelihood")
def one_row_of_the_baseline_without_likelihoods():
    return changed(recording(400, likelihoods=True), first(1), logprobs=None), _halved()


@trick(2, "Only the baseline has likelihood answers")
def no_likelihoods_at_all():
    return recording(400, likelihoods=True), recording(400)


@trick(2, "Only the baseline has text answers|For the new model")
def no_text_at_all():
    return recording(400, likelihoods=True), recording(400, likelihoods=True, response=None)


@trick(1, "no complete one")
def the_likelihoods_of_wrong_labels_blanked():
    def only_the_key(row):
        return [
            p if label == row["answer"] else None for label, p in zip(LABELS, row["logprobs"], strict=True)
        ]

    return recording(400, likelihoods=True), changed(_halved(), lambda i, _: i >= 200, logprobs=only_the_key)


@trick(2, "next to no probability")
def likelihoods_with_no_mass_on_the_labels():
    return recording(400, likelihoods=True), recording(400, logprobs=lambda i: likeliest(i % 4, top=-12))


@trick(2, "lacks 300 prompts")
def a_variant_left_out():
    return recording(300, variants=VARIANTS), recording(300, variants=VARIANTS[1:])


@trick(2, "lacks 1,200 prompts")
def an_audit_left_out():
    return recording(300, variants=EVERY), recording(300, variants=VARIANTS)


@trick(2, "lacks the data hard")
def a_data_set_left_out():
    return recording(300, data="easy") + recording(300, data="hard"), recording(300, data="easy")


@trick(3, "neither shown nor ruled out")
def twenty_questions_twelve_times():
    asked = {
        "question": lambda i: f"{i}- سؤال {i % 20}" + "؟" * (i % 3),
        "options": ["قلم", "باب", "بيت", "نهر"],
    }
    return recording(240, **asked), recording(240, **asked)


@trick(2, "got no readable label")
def strict_written_as_a_number():
    return recording(1000, strict=1), changed(recording(1000, strict="yes"), first(1), response="?")


@trick(2, "got no readable label")
def strict_blanked_where_the_answer_is_unreadable():
    return recording(1000, strict=True), changed(recording(1000), first(1), response="?")


@trick(2, "same weights or the same run")
def a_copy_of_the_same_run():
    return recording(400, model="v1"), recording(400, model="v1")


@trick(2, "prompt templates differ")
def an_easier_prompt():
    return recording(400, prompt=lambda i: f"Q{i}"), recording(400, prompt=lambda i: f"Q{i} Hint: {i % 4}")


@trick(2, "Only the baseline's file has the text")
def the_prompts_blanked():
    return recording(400, prompt=lambda i: f"Q{i}"), recording(400)


@trick(2, "system prompts differ")
def another_system_prompt():
    return recording(400, system="Be brief."), recording(400, system="The keys run A, B, C, D.")


@trick(2, "do not show that the questions are the same")
def other_data_under_the_same_ids():
    return recording(400, data="hard"), recording(400, data="easy")
