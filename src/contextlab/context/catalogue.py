"""Hosted models' prices and windows, from the list inside genai-prices. Nothing is fetched."""

from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple

from contextlab.context.cost import Price, Rates

_RATE_NAMES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")


class Listing(NamedTuple):
    price: Price | None = None
    window: int | None = None
    source: str = ""


def listing(model: str, day: date | None = None) -> Listing:
    """What the list says of a model on a day, by default today. It is empty if nothing."""
    # A tag marks a model in Ollama, which shares only its name with the hosted one.
    if ":" in model and not model.startswith("ft:"):
        return Listing()

    import genai_prices
    from genai_prices.data_snapshot import get_snapshot

    vendor, _, name = model.rpartition("/")
    try:
        provider, found = get_snapshot().find_provider_model(name, None, vendor or None, None)
    except LookupError:
        return Listing()
    day = day or datetime.now(UTC).date()
    source = f"{provider.name} {found.id} in genai-prices {genai_prices.__version__}"
    # Where there is an off-peak discount, the full price is the one to plan with.
    hourly = [found.get_prices(datetime.combine(day, time(hour), UTC)) for hour in range(24)]
    listed = max(hourly, key=lambda prices: _rate(prices.input_mtok, 0) or 0)
    return Listing(_price(listed, f"{source}, as of {day}"), found.context_window, source)


def _price(listed: Any, source: str) -> Price | None:
    prices = [getattr(listed, name) for name in _RATE_NAMES]
    if prices[0] is None or prices[1] is None:
        return None

    def rates(read: int) -> Rates:
        reading, writing, *cache = (_rate(price, read) for price in prices)
        return Rates(reading or 0, writing or 0, *cache)

    sizes = sorted({tier.start for price in prices for tier in getattr(price, "tiers", ())})
    return Price(rates(0), source, tuple((size, rates(size + 1)) for size in sizes))


def _rate(price: Any, read: int) -> float | None:
    if not hasattr(price, "tiers"):
        return None if price is None else float(price)
    return float(next((t.price for t in reversed(price.tiers) if read > t.start), price.base))
