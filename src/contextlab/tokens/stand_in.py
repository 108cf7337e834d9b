"""Count for a tokenizer that is not public: split as o200k does, and add up each token's cost.

docs/counts.md says how the costs are fitted.
"""

import gzip
from array import array
from functools import cache
from pathlib import Path

from contextlab.tokens import openai

SPLIT_BY = "o200k_base"
COSTS = Path(__file__).with_name("costs")
UNIT = 100  # A cost is two bytes, in hundredths of a token.


@cache
def _costs(name: str) -> "array[int]":
    return array("H", gzip.decompress((COSTS / f"{name}.gz").read_bytes()))


def tokens(text: str, name: str) -> float:
    """`name` is "claude", "claude-3" (which lasted until 4.6) or "gemini"."""
    return sum(map(_costs(name).__getitem__, openai.shipped(SPLIT_BY).encode(text))) / UNIT
