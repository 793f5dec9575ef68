"""Faults in reading states and replies from a model."""

from dataclasses import replace

import numpy as np
from fault_planting import choice_fault, fault, patch

ALIGNMENT = "alignment_covers_span_contiguously"
BUNDLE = "bundle_has_its_identity_order_shapes_and_finite_values"
TARGET = "target_states_do_not_depend_on_what_follows"
FINAL = "final_states_equal_a_plain_forward"


@fault(ALIGNMENT, "but those that overlap the target are", after="nothing")
def target_index_off_by_one():
    @patch("models.local.tokenization:align")
    def forget_bos(align, *args):
        example = align(*args)
        return replace(example, tokens=tuple(token - 1 for token in example.tokens))


@fault(ALIGNMENT, "the span holds", after="nothing")
def span_includes_the_space_before():
    patch("core.templates:Template.start_of")(lambda start_of, *args: start_of(*args) - 1)


@fault(ALIGNMENT, "the template put it at", after="nothing")
def target_found_by_text_search():
    @patch("probing.prompts:_target")
    def search(make, template, word):
        target = make(template, word)
        start = target.prompt.index(target.text)
        return replace(target, start=start, end=start + len(target.text))


@fault(FINAL, "Packing or padding changed", after="nothing")
def last_index_of_a_padded_batch():
    patch("models.local.loading:can_pack")(lambda *_, **__: False)

    @patch("models.local.layouts:Padded.index")
    def minus_one(index, layout, sequence, position):
        last = position == len(layout._sequences[sequence]) - 1
        return index(layout, sequence, layout._width - 1 if last else position)


@fault(TARGET, "not those of the target's own prefix", after="nothing")
def packed_positions_run_on():
    @patch("models.local.layouts:Trie.inputs")
    def default_positions(inputs, *args):
        made = inputs(*args)
        return made | {
            "position_ids": made["position_ids"].new_ones(made["position_ids"].shape).cumsum(1) - 1
        }


@fault(FINAL, "at layer 3", after="nothing")
def states_after_the_final_norm():
    @patch("models.local.engine:Engine.states")
    def like_hidden_states(states, engine, *args):
        read = states(engine, *args).clone()
        read[-1] = engine.model.get_decoder().norm(read[-1]).detach()
        return read


@fault(BUNDLE, "order: .* hold another row's", after="nothing", analysed=False)
def rows_reordered_in_a_bundle():
    @patch("store.bundles:write_document")
    def in_order_of_extraction(write, path, manifest):
        for places in manifest["places"].values():
            places.sort()
        write(path, manifest)


@fault("every_state_belongs_to_its_own_token", "different embeddings", after="nothing")
def one_pass_stored_in_another_order():
    passes = iter(range(1000))

    @patch("models.local.engine:Engine.states")
    def second_reversed(states, *args):
        return states(*args).flip(1) if next(passes) == 1 else states(*args)


@fault(BUNDLE, "values: .* NaN", after="nothing", analysed=False)
def nan_in_a_shard():
    @patch("models.local.extraction:write_shard")
    def spoil(write, stored, examples, rows, states, **more):
        states = states.copy()
        states[2, -1, 5] = np.nan
        return write(stored, examples, rows, states, **more)


def _find_by_name():
    from harness.models.local.lookup import Lookup

    Lookup.candidates = property(
        lambda model: [stored for stored in model._store.models() if model._entry.id in stored.names]
    )


@fault("states_come_from_the_weights_asked_for", "stale:\n.* have the revision")
def stale_bundle_from_another_revision():
    _find_by_name()


@fault("states_come_from_the_weights_asked_for", "have the dtype float32", args=("--dtype=bfloat16",))
def stale_bundle_in_another_dtype():
    _find_by_name()


# Replies

LIKELIHOODS = "likelihoods_equal_a_plain_forward"


@choice_fault("strict_prompts_get_a_readable_label", "got no readable label: ''", after="nothing")
def first_generated_token_cut_off():
    patch("models.local.tokenization:Tokenizer.decode")(
        lambda decode, tokenizer, ids: decode(tokenizer, ids[1:])
    )


@choice_fault(LIKELIHOODS, "when run alone", after="nothing")
def likelihoods_read_one_position_early():
    patch("models.local.layouts:Trie.index")(lambda index, trie, sequence, at: index(trie, sequence, at - 1))


@choice_fault(LIKELIHOODS, "when run alone")
def replies_given_to_the_wrong_prompts():
    @patch("models.local.model:stored_replies")
    def in_order_of_length(read, stored, requests):
        return read(stored, sorted(requests, key=lambda request: -len(request.text)))


@choice_fault("replies_come_from_the_weights_asked_for", "stale:\n.* have the revision")
def stale_replies_from_another_revision():
    _find_by_name()
