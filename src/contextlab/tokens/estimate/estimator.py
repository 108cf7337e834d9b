"""Estimate a text's tokens without a tokenizer. data/estimates/README.md has the method."""

from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

from contextlab.errors import BadInput, UnknownModel
from contextlab.tokens.estimate import weights
from contextlab.tokens.estimate.characters import Features, features

PUBLIC = ("o200k_base", "cl100k_base", "gemma")
CLAUDES = ("claude-3", "claude")  # up to 4.6, and from Opus 4.7 on
FITTED = (*PUBLIC, *CLAUDES)
FAMILIES = (*FITTED, "any")
SHIPPED = Path(__file__).with_name("fitted")


def estimate(text: str, family: str) -> int:
    """Tokens, with a margin. `family` is one of FAMILIES, or the path of a file of weights."""
    if not isinstance(text, str):
        raise BadInput(f"Expected text, got {type(text).__name__}. Pass a str.")
    utf8 = text.encode("utf-8", "surrogatepass")
    tokens = _load(family)(features(utf8))
    if utf8.count(b" ") >= tokens > 0 and family in FAMILIES:  # No token spans two words.
        *words, _ = utf8.split(b" ")
        tokens = max(tokens, sum(map(bool, words)) + 1)
    # No token is shorter than a byte, but for those with which Claude marks capitals and words.
    return tokens if family in CLAUDES else min(tokens, len(utf8))


def is_weights_file(name: str) -> bool:
    return name.lower().endswith(".json")


@cache
def shipped(family: str) -> weights.Weights:
    return weights.read(SHIPPED / f"{family}.json")


def _any(seen: Features) -> int:
    return max([shipped(family).tokens(seen) for family in PUBLIC])


def _load(family: str) -> Callable[[Features], int]:
    if family in FAMILIES:
        return _any if family == "any" else shipped(family).tokens
    if not is_weights_file(family):
        raise UnknownModel(f"No estimate is fitted for {family!r}. Use one of {FAMILIES}.")
    path = Path(family).expanduser()
    try:
        status = path.stat()
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return _own(path, (status.st_ino, status.st_mtime_ns)).tokens


@lru_cache(maxsize=8)
def _own(path: Path, _version: object) -> weights.Weights:
    """A file is read again once it has been fitted again."""
    return weights.read(path)
