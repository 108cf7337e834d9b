"""The ways in which one text can be stored."""

import re
import unicodedata
from collections.abc import Callable
from functools import partial

# Only the accents of Latin, Greek and Cyrillic: in Hindi or Thai a combining mark is a vowel.
_ACCENTS = re.compile("[\u0300-\u036f]")


def without_diacritics(text: str) -> str:
    """Vietnamese đ is a letter of its own, so taking the accents away would miss it."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", bare).replace("đ", "d").replace("Đ", "D")


SPELLINGS: dict[str, Callable[[str], str]] = {
    "as typed": str,
    "NFC": partial(unicodedata.normalize, "NFC"),
    "NFD": partial(unicodedata.normalize, "NFD"),
    "no diacritics": without_diacritics,
}
