"""What a logged call cost, and the rates that it paid."""

from collections import Counter
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from contextlab.context.catalogue import listing
from contextlab.context.cost import Price, Rates
from contextlab.context.load.logs.log import Call
from contextlab.inspection.logs.results import Bill

# Anthropic's price for a cache write that lasts an hour, over that of plain input.
_FOR_AN_HOUR = 2
# Where a log gives a cost for a model that is not listed, it is split in these proportions.
_USUAL = Rates(1, 5, 0.1, 1.25)


class Tariff(NamedTuple):
    """Dollars for one token. `fresh` is the mean for the input that was not in the cache."""

    cached: float = 0
    fresh: float = 0
    output: float = 0

    def dollars(self, read: float, cached: float, written: float = 0) -> float:
        return cached * self.cached + (read - cached) * self.fresh + written * self.output

    def of(self, call: Call) -> float:
        return self.dollars(call.input, call.cached, call.output)


class Tariffs:
    """The user's price comes first, then the log's own cost, then the list on the call's day."""

    def __init__(self, price: Price | None = None, model: str | None = None) -> None:
        self._price, self._model = price, model
        self._listed: dict[tuple[str, str], Price | None] = {}
        self._sources: dict[str, None] = {}

    @property
    def sources(self) -> list[str]:
        return list(self._sources)

    def at(self, call: Call) -> Tariff | None:
        price = self._price or self._look_up(call)
        if call.dollars is None or self._price or self._model:
            if not price:
                return None
            self._sources[price.source] = None
            return _tariff(_rates(price, call), call)
        self._sources["the log's own figures"] = None
        tariff = _tariff(_rates(price, call), call) if price else Tariff()
        tariff = tariff if tariff.of(call) else _tariff(_USUAL, call)
        return Tariff(*(rate * call.dollars / tariff.of(call) for rate in tariff))

    def dollars(self, call: Call) -> float | None:
        tariff = self.at(call)
        return tariff.of(call) if tariff else None

    def bill(self, calls: Iterable[Call]) -> Bill:
        return bill_of([(call, self.dollars(call)) for call in calls])

    def _look_up(self, call: Call) -> Price | None:
        key = self._model or call.model, call.stamp[:10]
        if key not in self._listed:
            day: date | None = call.time.date() if call.time else None
            price = listing(key[0], day).price if key[0] else None
            source = price.source.partition(", as of")[0] if price else ""
            when = "on the day of each call" if day else "today"
            self._listed[key] = price and Price(price.rates, f"{source}, {when}", price.tiers)
        return self._listed[key]


def bill_of(priced: list[tuple[Call, float | None]]) -> Bill:
    known = [dollars for _, dollars in priced if dollars is not None]
    return Bill(
        calls=len(priced),
        read=sum(call.input for call, _ in priced),
        cached=sum(call.cached for call, _ in priced),
        stored=sum(call.stored for call, _ in priced),
        written=sum(call.output for call, _ in priced),
        dollars=round(sum(known), 9) if known else None,
        unpriced=len(priced) - len(known),
    )


def unpriced_notes(priced: Iterable[tuple[Call, float | None]]) -> list[str]:
    models = Counter(call.model for call, dollars in priced if dollars is None)
    return [
        f"No price is known for {model[:60] or 'a model that the log does not name'}, so the "
        f"dollars leave out its calls ({calls:,}). Give `contextlab inspect` "
        "--price INPUT,OUTPUT,CACHE_READ or --model."
        for model, calls in models.most_common()
    ]


def _rates(price: Price, call: Call) -> Rates:
    rates = price.rates
    for size, dearer in price.tiers:
        if call.input > size:
            rates = dearer
    return rates


def _tariff(rates: Rates, call: Call) -> Tariff:
    reading = rates.input if rates.cache_read is None else rates.cache_read
    fresh = rates.input
    if call.stored and rates.cache_write is not None:
        briefly = call.stored - call.stored_for_an_hour
        storing = briefly * rates.cache_write + call.stored_for_an_hour * fresh * _FOR_AN_HOUR
        uncached = call.input - call.cached
        fresh = (storing + (uncached - call.stored) * fresh) / uncached
    return Tariff(reading / 1e6, fresh / 1e6, rates.output / 1e6)
