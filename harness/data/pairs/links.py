"""Agreement links in a treebank: a controller, the word that agrees with it, and their sentence's tree."""

from collections.abc import Iterator
from dataclasses import dataclass

from harness.data.formats.conllu import Sentence, Token

NOUN_ADJECTIVE, SUBJECT_VERB, VERB_SUBJECT = "noun-adjective", "subject-verb", "verb-subject"
NOMINALS = ("NOUN", "PROPN", "X", "NUM")
"""The tags of words that an adjective could belong to. The Prague treebank tags most names X."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Link:
    """A controller, the target that agrees with it, and all the words of their sentence."""

    construction: str
    words: list[Token]
    controller: Token
    target: Token

    def head_of(self, word: Token) -> Token | None:
        return self.words[word.head - 1] if 0 < word.head <= len(self.words) else None

    def dependents(self, word: Token, *relations: str) -> list[Token]:
        """The word's dependents by any of these relations, or by one of their subtypes."""
        return [one for one in self.words if one.head == word.number and relation_of(one) in relations]

    def between(self) -> list[Token]:
        first, last = sorted((self.controller.number, self.target.number))
        return self.words[first : last - 1]

    def phrase_heads(self) -> list[Token]:
        """The nouns that the controller is a part of, innermost first: `manager` in `manager of the firm`."""
        heads = [self.controller]
        while relation_of(heads[-1]) in ("nmod", "appos", "conj", "flat", "compound"):
            head = self.head_of(heads[-1])
            if not head or head.upos == "VERB" or head in heads:
                break
            heads.append(head)
        return heads[1:]


def relation_of(word: Token) -> str:
    """Its relation without any subtype. Version 1 of UD has other names for two of them."""
    relation = word.relation.partition(":")[0]
    return {"nsubjpass": "nsubj", "dobj": "obj", "auxpass": "aux"}.get(relation, relation)


def links_in(sentence: Sentence) -> Iterator[Link]:
    """Each common noun with its adjectives, and with the finite verb whose subject it is."""
    words = sentence.words()
    for word in words:
        if not 0 < word.head <= len(words):
            continue
        head, relation = words[word.head - 1], relation_of(word)
        if (head.upos, relation, word.upos) == ("NOUN", "amod", "ADJ"):
            yield Link(construction=NOUN_ADJECTIVE, words=words, controller=head, target=word)
        elif (head.upos, relation, word.upos) == ("VERB", "nsubj", "NOUN"):
            order = SUBJECT_VERB if word.number < head.number else VERB_SUBJECT
            yield Link(construction=order, words=words, controller=word, target=head)
