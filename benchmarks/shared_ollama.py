"""Times 10 learners who share one Ollama, with and without the hub's queue.

Each learner sends a prompt twice. With two windows, the first call reads it whole and the second
cuts it, as in lessons 0 and 7. Prints a Markdown table. Name "same" or "own" to run half of it.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from contextlab.classroom.hub_queue import SERVER_SETTINGS
from contextlab.errors import Unavailable
from contextlab.files import home
from contextlab.models import reference
from contextlab.models.client import Client
from contextlab.models.cut import predict_cut
from contextlab.models.server import free_port, private_server, stop

LEARNERS, SECONDS_APART, WORDS = 10, 0.5, 540
LARGE, SMALL = 1024, 512
FILLER = ["apple", "pear", "plum", "fig", "lime", "date", "lemon", "peach", "grape", "melon"]


def ask(client, prompt, window):
    began = time.perf_counter()
    question = [{"role": "user", "content": prompt}]
    options = {"num_ctx": window, "num_predict": 1, "temperature": 0}
    reply = client.chat(reference.GEMMA, question, think=False, options=options)
    return reply.prompt_eval_count, time.perf_counter() - began


def loads():
    return (home() / "ollama.log").read_text(encoding="utf-8").count("runner started in")


@contextmanager
def queue(upstream):
    port = free_port()
    command = ["-m", "contextlab.classroom.hub_queue", "--port", str(port), "--upstream", upstream]
    process = subprocess.Popen([sys.executable, *command])
    try:
        client = Client(f"127.0.0.1:{port}")
        while process.poll() is None:
            with suppress(Unavailable):
                client.installed()
                break
            time.sleep(0.1)
        yield client
    finally:
        stop(process)


def measure(client, prompts, windows):
    def learner(number):
        time.sleep(number * SECONDS_APART)
        return [ask(client, prompts[number], window) for window in windows]

    ask(client, "Hi", LARGE)
    before, began = loads(), time.perf_counter()
    with ThreadPoolExecutor(LEARNERS) as pool:
        calls = list(pool.map(learner, range(LEARNERS)))
    elapsed = time.perf_counter() - began
    waits = [wait for pair in calls for _, wait in pair]
    right = sum(
        whole > WORDS and second == predict_cut(whole, windows[1], client.version).read
        for (whole, _), (second, _) in calls
    )
    return (
        f"{loads() - before} | {elapsed:.0f} s | {statistics.median(waits):.1f} s | "
        f"{max(waits):.1f} s | {right} of {LEARNERS}"
    )


def main(chosen):
    own = [f"{word} " * WORDS for word in FILLER]
    with private_server(reference.store(), SERVER_SETTINGS) as host, queue(host) as queued:
        direct = Client(host)
        reference.ensure(reference.GEMMA, direct)
        print(f"{reference.GEMMA}, Ollama {direct.version}, {os.cpu_count()} cores\n")
        print(
            "| Prompts | Windows | Route | Reloads | Whole class | Median wait | Longest wait "
            "| Counts as predicted |\n|---|---|---|--:|--:|--:|--:|--:|"
        )
        for kind in chosen:
            prompts = {"same": own[:1] * LEARNERS, "own": own}[kind]
            for windows, route, client in [
                ((LARGE, LARGE), "direct", direct),
                ((LARGE, SMALL), "direct", direct),
                ((LARGE, SMALL), "queue", queued),
            ]:
                row = measure(client, prompts, windows)
                print(f"| {kind} | {len(set(windows))} | {route} | {row} |", flush=True)
        ask(direct, "Hi", LARGE)
        reloads = [ask(direct, "Hi", window)[1] for window in (SMALL, LARGE, SMALL)]
        warm = ask(direct, "Hi", SMALL)[1]
        print(f"\nAlone, a change of window adds {statistics.median(reloads) - warm:.1f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CONTEXTLAB_HOME"] = scratch
        main(sys.argv[1:] or ["same", "own"])
