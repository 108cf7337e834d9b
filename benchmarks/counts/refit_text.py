"""Fit what each o200k token costs in Claude's two tokenizers and in Gemini's, and save the costs.

    peers/bin/python benchmarks/counts/refit_text.py

Claude's counts are Anthropic's own where ctok's tests recorded them, and otherwise ctok's, which
rebuilds both tokenizers and is close to exact but slow. Those are also written into the estimate's
corpus. Gemini shares its tokenizer with Gemma 3, whose counts are there.
"""

import gzip
import json
import re
from functools import cache

import ctok
import numpy as np
from programme import least_overshoot
from samples import PLAIN, claudes_texts, collected_samples
from scipy import sparse

from contextlab.context.count import as_dicts, system_turn
from contextlab.context.hosted import wording
from contextlab.context.load.bodies import from_request
from contextlab.context.messages import pieces
from contextlab.context.tools import unpacked
from contextlab.files import write_atomically
from contextlab.tokens import openai, stand_in
from contextlab.tokens.estimate import characters
from contextlab.tokens.estimate.calibrate import CORPUS

CTOK_VERSIONS = {"claude-3": "3.0", "claude": "4.8"}
RECORDED = {"claude-opus-4-5": ("claude-3", 7), "claude-opus-4-7": ("claude", 11)}
SHORTFALL = 4
RARE = (6000, 25_000)  # A vocabulary is in order of frequency, so an id says how rare a word is.

_SPLITTER = openai.shipped(stand_in.SPLIT_BY)
_VOCABULARY = [
    _SPLITTER.encoding.decode_single_token_bytes(token)
    for token in range(len(_SPLITTER.encoding.token_byte_values()))
]
_RUN = re.compile(rb"[A-Za-z\x80-\xff]+|\d+|[\r\n]+|\t+|[^\w\s\x80-\xff]+|_+")
_SCRIPTS = len(characters.CLASSES) + len(characters.UNFITTED_BYTES)


@cache
def claude(text, name):
    """Without the framing of a message, which is what a one-token text costs, less one."""
    version = CTOK_VERSIONS[name]
    return ctok.token_count(text, version) - ctok.token_count("the", version) + 1


def alone(text, name):
    """Claude's tokens for one of o200k's. It marks the edges of words, so neighbours are added."""
    before = "" if text[0].isalpha() else "the"
    after = "the" if text[-1].isspace() else ""
    return max(claude(before + text + after, name) - bool(before) - bool(after), 0)


def traits(token, data, name):
    """The numbers of which a token's cost is a weighted sum."""
    text = data.decode(errors="ignore")
    letters, digits, capitals = (len(re.findall(p, data)) for p in (b"[A-Za-z]", rb"\d", b"[A-Z]"))
    is_whole, is_word = text.encode() == data, letters or not data.isascii()
    sort = 5 if not is_whole else 4 if not is_word else 2 * data.isascii() + (data[0] == 32)
    split = 0 if name not in CTOK_VERSIONS else alone(text, name) if is_whole else len(data.strip())
    found = np.zeros(12 + _SCRIPTS)
    found[[sort, 6 + sort]] = 1, max(split - 1, 0)
    np.add.at(found, [12 + script for script in characters.features(text.encode())[2]], 1)
    return [
        *found,
        max(digits - 1, 0),
        max(len(_RUN.findall(data)) - 1, 0),
        *(letters > 2 and token > rank for rank in RARE),
        max(letters - 7, 0),
        capitals > 0,
        max(capitals - 1, 0),
        data.isspace(),
        b"\n" in data,
        # Long runs of one mark or of white space are single tokens in o200k.
        0 if is_word else max(len(data) - 8, 0),
    ]


def agents_texts():
    """Real prompts, results and tools, since the corpus has little English and no Markdown."""
    texts = set()
    for sample in collected_samples():
        if not sample.is_held_out and sample.category in PLAIN:
            request = from_request(sample.request)
            for message in system_turn(request.system) + as_dicts(request.messages, "message"):
                texts |= {p.text for p in pieces(message) if p.kind == "text" and p.text.strip()}
            texts |= set(map(wording.as_json, unpacked(request.tools or ())))
    return sorted(text for text in texts if len(text) < 5000)


def labelled(part):
    path = CORPUS / f"{part}.jsonl"
    with path.open(encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    rows = [row | {name: claude(row["text"], name) for name in CTOK_VERSIONS} for row in rows]
    written = (json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in rows)
    write_atomically(path, "\n".join(written) + "\n")
    return rows


def costs(name, counts):
    by_token = np.array(
        [traits(token, data, name) for token, data in enumerate(_VOCABULARY)], float
    )
    columns = np.array([by_token[_SPLITTER.encode(text)].sum(axis=0) for text in counts])
    # No token is free, and a trait that no text shows is charged in full.
    least = np.where(columns.any(axis=0), 0.0, 1.0) * by_token.any(axis=0)
    least[:6] = 0.3
    wanted = np.array(list(counts.values()))
    weights = least_overshoot(sparse.csr_array(columns), 0, wanted, least, SHORTFALL, slack=10)
    return np.round(by_token @ weights * stand_in.UNIT).astype("<u2")


if __name__ == "__main__":
    corpus = {part: labelled(part) for part in ("fit", "noise", "test", "unseen")}
    rows = corpus["fit"] + corpus["noise"]
    texts = [row["text"] for row in rows] + agents_texts()
    known = {name: {text: claude(text, name) for text in texts} for name in CTOK_VERSIONS}
    for held in claudes_texts():
        if not held.is_held_out:
            for model, (name, framing) in RECORDED.items():
                known[name][held.text] = held.tokens[model] - framing
    # The corpus was counted by an Ollama that splits runs of spaces, as Gemini does not.
    known["gemini"] = {row["text"]: row["gemma"] for row in rows if "  " not in row["text"]}
    for name, counts in known.items():
        table = gzip.compress(costs(name, counts).tobytes(), mtime=0)
        write_atomically(stand_in.COSTS / f"{name}.gz", table)
