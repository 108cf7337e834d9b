"""What a conversation costs when each call sends all that came before it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import NamedTuple

from contextlab.context.messages import Message, kind_of
from contextlab.errors import BadInput

# Vendors cache nothing shorter than this, and some models need more.
SHORTEST_CACHED = 1024

_MILLION = 1_000_000
_REPLIES = ("assistant", "call", "reasoning")


class Rates(NamedTuple):
    """US dollars for a million tokens. A model without a cache has no price for one."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


class Call(NamedTuple):
    """One request. Its first `repeated` tokens are those that the request before it began with."""

    read: int
    written: int
    repeated: int = 0


@dataclass(frozen=True)
class Price:
    """A call that reads more than a tier's size pays that tier's rates on all its tokens."""

    rates: Rates
    source: str = "your own figures"
    tiers: tuple[tuple[int, Rates], ...] = ()

    def dollars(self, call: Call, caching: bool = False) -> float:
        """With `caching`, the best case: the cache is in use and has not expired."""
        rates = self.rates
        for size, dearer in self.tiers:
            if call.read > size:
                rates = dearer
        reading = call.read * rates.input
        if caching and rates.cache_read is not None and call.read >= SHORTEST_CACHED:
            hit = call.repeated if call.repeated >= SHORTEST_CACHED else 0
            storing = rates.input if rates.cache_write is None else rates.cache_write
            reading = hit * rates.cache_read + (call.read - hit) * storing
        return (reading + call.written * rates.output) / _MILLION

    def total(self, calls: Iterable[Call], caching: bool = False) -> float:
        return sum(self.dollars(call, caching) for call in calls)


def parse_price(text: str) -> Price:
    """From `INPUT,OUTPUT[,CACHE_READ[,CACHE_WRITE]]`."""
    try:
        figures = [float(figure.strip().removeprefix("$")) for figure in text.split(",")]
    except ValueError:
        figures = []
    if not 2 <= len(figures) <= 4 or not all(isfinite(f) and f >= 0 for f in figures):
        raise BadInput(
            f"{text!r} is not a price. Give dollars for a million tokens, with a decimal point, "
            "as INPUT,OUTPUT or INPUT,OUTPUT,CACHE_READ[,CACHE_WRITE]: for example 2.5,10,1.25."
        )
    return Price(Rates(*figures))


def calls_of(
    messages: Sequence[Message], sizes: Sequence[int], fixed: int, framing: int = 0
) -> list[Call]:
    """One call for each reply, and a last one with nothing written if a reply is still due.

    `fixed` tokens go with every call. `framing` tokens of each size are the template's, which
    the model reads later but does not write.
    """
    calls: list[Call] = []
    sent, before, asked = fixed, 0, False
    for message, size in zip(messages, sizes, strict=True):
        kind = kind_of(message)
        if kind not in _REPLIES:
            asked = asked or kind != "system" or not calls
        elif asked:
            calls.append(Call(sent, size - framing, before))
            before, asked = sent, False
        elif calls:  # One reply may be several items. A greeting before any request cost no call.
            calls[-1] = calls[-1]._replace(written=calls[-1].written + size - framing)
        sent += size
    return [*calls, Call(sent, 0, before)] if asked else calls


def in_dollars(amount: float) -> str:
    """Cents for large sums, and two significant figures for small ones."""
    places = next((places for places in range(2, 8) if amount >= 10 ** (1 - places)), 2)
    return f"${amount:,.{places}f}"
