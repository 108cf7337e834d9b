"""The rules and constants for each family of hosted models: profiles.toml under fitted.json."""

import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

STATED = Path(__file__).with_name("profiles.toml")
FITTED = Path(__file__).with_name("fitted.json")

_TABLES = ("tokens", "built_in", "on_server")
_NOT_INHERITED = ("names", "extends", "fit", "more")


@dataclass(frozen=True)
class Profile:
    """profiles.toml says what each field means."""

    name: str
    maker: str
    encoding: str
    wording: str
    output_schema: str
    reads_again: str
    seal: int
    call_names: int
    quotes_parallel_results: bool
    image: Mapping[str, Any]
    margin: float
    spare: int
    tokens: Mapping[str, float]
    built_in: Mapping[str, int]
    on_server: Mapping[str, int]  # the least that a request with such a tool was seen to add


@cache
def stated() -> dict[str, dict[str, Any]]:
    read = tomllib.loads(STATED.read_text(encoding="utf-8"))
    return {name: table for name, table in read.items() if isinstance(table, dict)}


@cache
def fitted() -> dict[str, Any]:
    return dict(json.loads(FITTED.read_bytes())["profiles"])


@lru_cache(maxsize=256)
def family_of(bare_name: str) -> str | None:
    # A deployment is often named for its model, with a word of its own in front.
    bare_name = re.sub(r".*[-_](?=gpt-[3-9])", "", bare_name)
    patterns = ((name, table.get("names")) for name, table in stated().items())
    return next((name for name, found in patterns if found and re.search(found, bare_name)), None)


def profile(family: str, fits: Mapping[str, Any] | None = None) -> Profile:
    return Profile(family, **_fields(family, fitted() if fits is None else fits))


def _fields(family: str, fits: Mapping[str, Any]) -> dict[str, Any]:
    own = stated()[family]
    found = _fields(own["extends"], fits) if "extends" in own else {key: {} for key in _TABLES}
    for name, tokens in own.get("more", {}).items():
        found["tokens"][name] += tokens
    for layer in (own, fits.get(family, {})):
        for key, value in layer.items():
            if key not in _NOT_INHERITED:
                found[key] = found[key] | value if key in _TABLES else value
    return found
