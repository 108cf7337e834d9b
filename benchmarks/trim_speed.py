"""Time `fit` beside other trimmers, in one run, on text that no cache has seen."""

import gc
import json
import random
import statistics
import time
from itertools import count

from trimmers import TRIMMERS, as_langchain, langchain_cached

from contextlab.files import DATA

WORDS = " ".join(json.loads((DATA / "texts/udhr.json").read_bytes())["English"]).split()
PATIENCE = 20  # seconds; a trimmer that needs more for one size is not given the next
seeds = count()


def conversation(length):
    """An agent's rounds: a question, a call, its result and an answer, all freshly worded."""
    chance = random.Random(next(seeds))

    def words(low, high):
        return " ".join(chance.choices(WORDS, k=chance.randint(low, high)))

    messages = [{"role": "system", "content": words(80, 120)}]
    while len(messages) < length:
        call_id = f"call_{chance.getrandbits(64):x}"
        function = {"name": "search", "arguments": json.dumps({"query": words(2, 6)})}
        call = {"id": call_id, "type": "function", "function": function}
        found = [{"id": chance.randrange(10**6), "text": words(10, 40)} for _ in range(4)]
        messages += [
            {"role": "user", "content": words(10, 80)},
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call_id, "content": json.dumps(found)},
            {"role": "assistant", "content": words(30, 200)},
        ]
    return messages[:length]  # For a multiple of four, that ends on a tool result.


def timed(work):
    gc.collect()
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def one_call(prepare, trim, length, budget):
    times = []
    while len(times) < 9 and sum(times) < 3:
        messages = prepare(conversation(length))
        times.append(timed(lambda messages=messages: trim(messages, budget)))
    return statistics.median(times)


def two_hundred_turns(prepare, trim):
    """Each turn appends a question and an answer, and fits the whole history."""
    times = []
    while len(times) < 5 and sum(times) < 3:
        history = prepare(conversation(1000))
        later = prepare([m for m in conversation(810) if m["role"] != "tool" and m["content"]])[1:]

        def loop(history=history, later=later):
            for turn in range(200):
                history.extend(later[2 * turn + 1 : 2 * turn + 3])
                trim(history, 8000)

        times.append(timed(loop))
    return statistics.median(times)


def row(label, seconds):
    ours = seconds["contextlab"]
    cells = [
        f"{seconds[name] * 1000:,.1f} ({seconds[name] / ours:,.1f}x)"
        if name in seconds
        else "not run"
        for name in TRIMMERS
    ]
    print(f"| {label} | {ours * 1000:,.1f} | {' | '.join(cells[1:])} |", flush=True)


if __name__ == "__main__":
    for prepare, trim in TRIMMERS.values():
        trim(prepare(conversation(20)), 500)  # loads each vocabulary
    print(f"| Milliseconds | {' | '.join(TRIMMERS)} |\n{'|---' * (len(TRIMMERS) + 1)}|")
    patient = dict(TRIMMERS)
    for length, budget in [(100, 8000), (1000, 8000), (10_000, 8000), (10_000, 128_000)]:
        seconds = {name: one_call(*trimmer, length, budget) for name, trimmer in patient.items()}
        row(f"{length:,} messages, budget {budget:,}", seconds)
        patient = {name: patient[name] for name in patient if seconds[name] < PATIENCE}
    looped = {"contextlab": TRIMMERS["contextlab"], "LangChain": (as_langchain, langchain_cached)}
    seconds = {name: two_hundred_turns(*trimmer) for name, trimmer in looped.items()}
    row("200 turns from 1,000 messages, LangChain's counter cached", seconds)
