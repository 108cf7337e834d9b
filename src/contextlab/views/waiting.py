"""Something to watch while a live model works."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import ipywidgets as widgets
from IPython.display import display
from markupsafe import escape

T = TypeVar("T")


@contextmanager
def waiting(label: str, steps: int = 0) -> Iterator[widgets.IntProgress]:
    """Shows the seconds that have passed, and a bar if there are steps to count."""
    bar = widgets.IntProgress(max=steps or 1, layout={} if steps else {"display": "none"})
    text, started, finished = widgets.HTML(), time.monotonic(), threading.Event()

    def write(state: str) -> None:
        done = f"{bar.value} of {steps}, " if steps else ""
        text.value = f"{escape(label)}{state} {done}{time.monotonic() - started:.0f} s"

    def tick() -> None:
        while not finished.wait(0.5):
            write("…")

    write("…")
    display(widgets.HBox([bar, text]))
    clock = threading.Thread(target=tick, daemon=True)
    clock.start()
    try:
        yield bar
    finally:
        finished.set()
        clock.join()
        write(":")


def tracked(items: Sequence[T], label: str) -> Iterator[T]:
    with waiting(label, len(items)) as bar:
        for item in items:
            yield item
            bar.value += 1
