"""The letters that name options."""

from string import ascii_uppercase

LATIN = tuple(ascii_uppercase)
ARABIC = ("أ", "ب", "ج", "د", "هـ")
"""The sixth would be و, which cannot be told from "and"."""
