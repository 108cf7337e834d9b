"""Raw material from which the labs' checks generate their inputs."""

import json
import unicodedata
from functools import cache
from random import Random

from contextlab.files import DATA

_WORDS = (
    "order refund parcel the a my is was where late total invoice please thanks tracking address "
    "warehouse cancellation unrecognisable Bestellung reembolso Kowalczyk 1042 7731 20261027"
)
WORDS = tuple(_WORDS.split())


def words(rng: Random, number: int) -> str:
    """Some words of a support desk, with single spaces between them."""
    return " ".join(rng.choices(WORDS, k=number))


@cache
def declaration() -> dict[str, list[str]]:
    """Articles 1 to 30 of the Universal Declaration of Human Rights, by language."""
    articles: dict[str, list[str]] = json.loads((DATA / "texts" / "udhr.json").read_bytes())
    return articles


def passage(rng: Random, length: int, language: str = "") -> str:
    """`length` characters of the Declaration in NFC, in this language or in any."""
    articles = declaration()[language or rng.choice(list(declaration()))]
    text = " ".join(rng.sample(articles, 2 + length // 20 if length < 500 else 30))
    text = unicodedata.normalize("NFC", text)
    start = rng.randrange(max(len(text) - length, 1))
    return text[start : start + length]
