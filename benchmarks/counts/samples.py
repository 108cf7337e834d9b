"""Real requests and runs with their providers' own counts, and which of them are held out.

docs/counts.md says where the folder's files come from.
"""

import gzip
import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from collect import HELD_OUT, collected

from contextlab.context.hosted import profiles
from contextlab.context.model_names import parse

PLAIN = ("text", "tools", "output schema")
FITTED_RUN = "pi-large-session"
_OWN_HOSTS = ("openai.com", "openai.azure.com", "anthropic.com", "googleapis.com")


class Sample(NamedTuple):
    source: str
    host: str
    model: str
    category: str
    request: dict
    tokens: int
    is_held_out: bool

    @property
    def lot(self):
        """The same for all requests from one file, since those are much alike."""
        return _lot(self.source)

    @property
    def family(self):
        return profiles.family_of(parse(self.model).bare)

    @property
    def maker(self):
        """OpenAI, Claude or Gemini where the maker answered itself, and otherwise Others."""
        maker = self.family and profiles.profile(self.family).maker
        return maker if maker and self.host.endswith(_OWN_HOSTS) else "Others"


class Text(NamedTuple):
    corpus: str
    name: str
    text: str
    tokens: dict  # by model, with the framing of one message

    @property
    def is_held_out(self):
        is_split = self.corpus == "udhr"
        return _lot(self.name) % 3 == 0 if is_split else self.corpus != "rosetta"


class Run(NamedTuple):
    name: str
    model: str
    messages: list
    tokens: dict  # the provider's count of all before each of these positions


def _lot(name):
    return hashlib.sha256(name.encode()).digest()[0]


def _lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def _samples(folder):
    held_out = {pinned.partition("==")[0] for pinned in HELD_OUT}
    return [
        Sample(
            f"{row['repo']}/{row['path']}",
            row["provider"],
            row["model"],
            row["category"],
            row["request"],
            row["input_tokens"],
            row["repo"] in held_out,
        )
        for row in _lines(Path(folder, "provider_counts.jsonl.gz"))
    ]


def collected_samples():
    return _samples(collected())


def samples(folder):
    """Those of the folder, which are all fitted to, and those collected from packages."""
    return _samples(folder) + collected_samples()


def claudes_texts():
    return [Text(**row) for row in _lines(collected() / "claude_texts.jsonl.gz")]


def runs(folder):
    for row in _lines(Path(folder, "long_runs", "coding.jsonl.gz")):
        tokens = {int(at): count for at, count in row["input_tokens"].items()}
        yield Run(row["name"], row["model"], row["messages"], tokens)
    for path in sorted(Path(folder, "agent_logs", "codex").glob("*.jsonl")):
        yield _codex(path)


def _codex(path):
    """A count follows the reply that it was made for, so it is of all that preceded that reply."""
    model, items, tokens, asked = "gpt-5", [], {}, 0
    for row in _lines(path):
        held = row.get("payload", {})
        if row["type"] == "turn_context":
            model = held["model"]
        elif row["type"] == "response_item" and held["type"] != "ghost_snapshot":
            is_reply = held.get("role") == "assistant" or held["type"] == "reasoning"
            is_reply = is_reply or held["type"].endswith("_call")
            last = items[-1] if items else {}
            if is_reply and (last.get("role") == "user" or last["type"].endswith("_output")):
                asked = len(items)
            items.append(held)
        elif held.get("type") == "token_count" and held.get("info"):
            tokens.setdefault(asked, held["info"]["last_token_usage"]["input_tokens"])
    return Run(path.stem, model, items, tokens)
