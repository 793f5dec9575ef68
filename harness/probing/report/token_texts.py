"""A tokenizer's pieces as the text that they stand for."""

import re
from collections.abc import Sequence

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTES = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(256 + index): byte for index, byte in enumerate(sorted(set(range(256)) - set(_PRINTABLE)))
}
"""GPT-2's alphabet, which gives every byte a printable character."""
_ONE_BYTE = re.compile("<0x([0-9A-Fa-f]{2})>")


def token_texts(pieces: Sequence[str], word: str) -> list[str]:
    """The text of each of a word's tokens, for byte-level BPE, SentencePiece and WordPiece.

    A space is shown as ␣. A letter that is split between tokens is shown in each, numbered: ض¹ and ض².
    """
    encoded = _bytes_of(pieces, word)
    owners = [index for index, own in enumerate(encoded) for _ in own]
    texts, start = [""] * len(pieces), 0
    for character in b"".join(encoded).decode(errors="surrogateescape"):
        end = start + len(character.encode(errors="surrogateescape"))
        sharing = list(dict.fromkeys(owners[start:end]))
        shown = "␣" if character == " " else "\ufffd" if "\udc80" <= character <= "\udcff" else character
        for index, number in zip(sharing, "¹²³⁴", strict=False):
            texts[index] += shown + number * (len(sharing) > 1)
        start = end
    return texts


def _bytes_of(pieces: Sequence[str], word: str) -> list[bytes]:
    if all(character in _BYTES for piece in pieces for character in piece):
        encoded = [bytes(map(_BYTES.__getitem__, piece)) for piece in pieces]
        # Another tokenizer's é is in that alphabet too, but is not how that alphabet would spell it.
        text, spelt = b"".join(encoded).decode(errors="replace"), "".join(pieces)
        if text != spelt and (word in text or (text.isprintable() and "\ufffd" not in text)):
            return encoded
    return [
        bytes.fromhex(byte[1])
        if (byte := _ONE_BYTE.fullmatch(piece))
        else (piece.removeprefix("##") or piece).replace("▁", " ").encode()
        for piece in pieces
    ]
