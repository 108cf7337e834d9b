"""Time the public functions at a usual size and at ten times that, and the quick commands."""

import json
import logging
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import contextlab as cl
from contextlab.files import DATA

ARTICLES = json.loads((DATA / "texts/udhr.json").read_bytes())
WORDS = " ".join(" ".join(ARTICLES[name]) for name in ("English", "German", "Russian")).split()
chance = random.Random(0)


def text(words):
    return " ".join(chance.choices(WORDS, k=words))


def messages(length):
    made = [{"role": "user", "content": text(40)}]
    for n in range(length // 2):
        call = {
            "id": f"c{n}",
            "function": {"name": "find", "arguments": json.dumps({"q": text(3)})},
        }
        rows = json.dumps([{"id": row, "text": text(20)} for row in range(6)], ensure_ascii=False)
        made += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{n}", "content": rows},
        ]
    return made


def saved(length, folder):
    path = Path(folder, "conversation.json")
    path.write_text(json.dumps(messages(length)), encoding="utf-8")
    return path


def fitting(strategy):
    return lambda given: cl.fit(given, 60 * len(given), strategy=strategy)


def milliseconds(work, make=lambda: None):
    times = []
    for _ in range(5):
        given = make()
        started = time.perf_counter()
        work(given)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def functions(folder):
    tokenizer = cl.tokenizer("gpt-4o")
    timed = {
        "`tokenizer.count`, 1,000 words": (tokenizer.count, text, 1000),
        "`tokenizer.pieces`, 1,000 words": (tokenizer.pieces, text, 1000),
        "`estimate`, 1,000 words": (cl.estimate, text, 1000),
        "`load`, 200 messages": (cl.load, lambda n: saved(n, folder), 200),
        "`count`, 200 messages": (cl.count, messages, 200),
        "`fit` by truncating, 200 messages": (fitting("truncate"), messages, 200),
        "`fit` by clipping, 200 messages": (fitting("clip"), messages, 200),
        "`fit` by extracting a summary, 200 messages": (fitting("summarise"), messages, 200),
    }
    print("| Function | ms | At ten times the size, ms |\n|---|---|---|")
    for label, (work, make, size) in timed.items():
        pair = (milliseconds(work, lambda n=n, make=make: make(n)) for n in (size, 10 * size))
        print(f"| {label} | {' | '.join(f'{ms:,.1f}' for ms in pair)} |", flush=True)


def commands(folder):
    timed = {
        "python -c pass": ["-c", "pass"],
        'python -c "import contextlab"': ["-c", "import contextlab"],
    }
    for words in ["--help", "init . --with-solutions", "setup", "guide", "build", "doctor"]:
        timed[f"contextlab {words}"] = ["-m", "contextlab", *words.split()]
    print("\n| Command | ms |\n|---|---|")
    for label, arguments in timed.items():

        def run(_, arguments=arguments):
            subprocess.run(
                [sys.executable, *arguments], cwd=folder, capture_output=True, check=True
            )

        print(f"| `{label}` | {milliseconds(run):,.0f} |", flush=True)


if __name__ == "__main__":
    logging.getLogger("contextlab").addHandler(logging.NullHandler())
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CONTEXTLAB_STATE"] = scratch
        functions(scratch)
        commands(scratch)
