"""The estimate's errors and speed, as Markdown tables.

    python benchmarks/estimates.py [FILE.jsonl ...]

A file's lines have `text`, `kind` and a count under o200k_base or another fitted estimate's name.
"""

import json
import sys
import timeit
from math import ceil
from pathlib import Path

import contextlab as cl
from contextlab.files import DATA
from contextlab.tokens.estimate.accuracy import LONG, accuracy
from contextlab.tokens.estimate.estimator import FITTED
from contextlab.tokens.estimate.pairs import Pair


def rows_of(path):
    with Path(path).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def families(rows):
    return [family for family in FITTED if family in rows[0]]


def errors(label, rows, estimator=cl.estimate):
    cells = [label, f"{len(rows):,}"]
    for family in families(rows):
        pairs = [Pair(row["text"], row[family]) for row in rows]
        found = accuracy(pairs, [estimator(pair.text, family) for pair in pairs])
        cells.append(f"{found.too_low / found.texts:.1%}, {found.median:.2f}")
    return cells


def by_kind(rows):
    yield errors("**All**", rows)
    kinds = sorted({row["kind"] for row in rows})
    for kind in kinds * (len(kinds) > 1):
        yield errors(kind, [row for row in rows if row["kind"] == kind])
    yield errors(f"Under {LONG} characters", [row for row in rows if len(row["text"]) < LONG])


def accuracy_tables(paths):
    for path in paths:
        print(f"{path}\n")
        table(["Texts", "Number", *families(rows := rows_of(path))], by_kind(rows))
    if not paths:
        header = ["Texts", "Number", *FITTED]
        test, unseen = (rows_of(DATA / "estimates" / f"{n}.jsonl") for n in ("test", "unseen"))
        english = errors("English", [row for row in test if row["language"] == "English"])
        rules = [
            errors(f"All, by characters / {n}", test, lambda text, _, n=n: ceil(len(text) / n))
            for n in (4, 3, 2.5)
        ]
        table(header, [*by_kind(test), english, *rules])
        table(header, [errors("Unseen languages", unseen)])


def speed_table():
    """Against encode_ordinary, tiktoken's fastest call, with its vocabulary already loaded."""
    encode = cl.tokenizer("o200k_base").encoding.encode_ordinary
    test = rows_of(DATA / "estimates" / "test.jsonl")
    udhr = json.loads((DATA / "texts" / "udhr.json").read_text(encoding="utf-8"))
    mixed = "\n".join(row["text"] for row in test)
    workloads = {
        "Under 40 characters": [row["text"] for row in test if len(row["text"]) < 40],
        "Chat messages": [row["text"] for row in test if row["kind"] == "chat"],
        **{f"{name} prose": ["\n".join(udhr[name])] for name in ("English", "Russian", "Chinese")},
        "All kinds, joined": [mixed],
        "The same, 40 times": [mixed * 40],
    }

    def microseconds(function, texts):
        number = max(1, 300_000 // sum(map(len, texts)))
        runs = timeit.repeat(lambda: [*map(function, texts)], number=number, repeat=5)
        return min(runs) / number / len(texts) * 1e6

    rows = []
    for label, texts in workloads.items():
        ours, theirs = microseconds(cl.estimate, texts), microseconds(encode, texts)
        size = sum(map(len, texts)) // len(texts)
        rows.append([label, f"{size:,}", f"{ours:,.1f}", f"{theirs:,.1f}", f"{theirs / ours:.1f}"])
    table(["Text", "Characters", "cl.estimate, µs", "tiktoken, µs", "Times faster"], rows)


if __name__ == "__main__":
    accuracy_tables(sys.argv[1:])
    if not sys.argv[1:]:
        speed_table()
