"""The task of the recall experiment: find one person's locker in a list of them."""

import random
import re
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from contextlab.errors import BadInput

_FIRST = (
    "Ada Ben Cleo Dev Eva Finn Gus Hana Ivan Jo Kai Lena Max Nina Omar "
    "Pia Raj Sara Tom Uma Vera Will Yuki Zoe Ali Bea Carl Dora Eli Fay"
)
_LAST = (
    "Adams Baker Chen Diaz Evans Fox Green Hall Ito Jones Khan Lee Moss Novak Ortiz "
    "Park Reed Shah Turner Wood Young Bell Costa Dunn Ford Gray Hunt King Lopez Nash"
)
NAMES = [" ".join(pair) for pair in product(_FIRST.split(), _LAST.split())]
DEPTHS = (0, 25, 50, 75, 100)  # per cent of the way down the list
NEIGHBOURS = 3  # lines asked about at each depth of one list


class Entry(NamedTuple):
    name: str
    locker: int


@lru_cache(maxsize=256)
def locker_list(lines: int, seed: int) -> tuple[Entry, ...]:
    """Different people with different lockers: the same for a seed on every machine."""
    if not 1 <= lines <= len(NAMES):
        raise BadInput(f"A list has 1 to {len(NAMES)} lines, not {lines}. Choose another length.")
    # Python promises the same numbers in every version for random() alone, not for sample().
    draw = random.Random(f"{lines} lines, list {seed}").random
    names = sorted(NAMES, key=lambda _: draw())
    lockers = sorted(range(100, 1000), key=lambda _: draw())
    return tuple(map(Entry, names[:lines], lockers))


def prompt(entries: tuple[Entry, ...], name: str) -> str:
    """The question comes last, so that the server can keep the list cached between questions."""
    listed = "\n".join(f"{entry.name} has locker {entry.locker}." for entry in entries)
    return f"{listed}\n\nWhich locker does {name} have? Reply with the number only."


def lines_at(depth: int, lines: int) -> range:
    """The places, from 0, of the lines nearest to a depth."""
    if lines < (least := NEIGHBOURS * len(DEPTHS)):
        raise BadInput(f"{lines} lines are too few to tell the depths apart. Use {least} or more.")
    first = (lines - NEIGHBOURS) * depth // 100
    return range(first, first + NEIGHBOURS)


def numbers_in(reply: str) -> set[int]:
    return {int(digits) for digits in re.findall(r"\d+", reply)}


def is_right(reply: str, locker: int) -> bool:
    """The locker and no other number, so that a reply gains nothing by listing several."""
    return numbers_in(reply) == {locker}
