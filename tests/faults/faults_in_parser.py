"""Faults in reading an answer from its text."""

import re

from fault_planting import choice_fault, patch


@choice_fault("labels_are_never_read_inside_words", "'Answer: Depends' is read as A")
def parser_takes_letters_from_inside_words():
    @patch("choice.parser:read_answer")
    def first_capital(_, text, *args, **more):
        return next((ord(letter) - ord("A") for letter in re.findall("[A-D]", text)), "no label")
