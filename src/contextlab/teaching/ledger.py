"""What one agent's loop held and read, exchange by exchange."""

from itertools import accumulate
from typing import NamedTuple

from contextlab import names
from contextlab.context.messages import Message
from contextlab.teaching.code_tree import FAILED, truncated_at
from contextlab.teaching.subagents import called


class Line(NamedTuple):
    label: str
    tokens: int
    text: str
    gap: str = ""  # "truncated" or "failed"


class Ledger(NamedTuple):
    lines: list[Line]  # the opening, then each call with its result, then the answer
    rounds: int  # calls to the model
    messages: int  # in the last round's request
    held: int  # tokens in the last round's request
    read: int  # tokens in all the requests together


def ledger(transcript: list[Message]) -> Ledger:
    """The account of a finished loop, whose last message is its answer."""
    meter = names.meter("gpt-4o")
    sizes = [meter.message(message) for message in transcript]
    lines = [Line("the task", meter.framing.once + sum(sizes[:2]), transcript[1]["content"])]
    for at in range(2, len(transcript) - 1, 2):
        call, text = called(transcript[at]), transcript[at + 1]["content"]
        path, after = call["arguments"].get("path"), call["arguments"].get("after")
        label = f"{path} after line {after}" if after else path or "the hand-off"
        gap = "failed" if text.startswith(FAILED) else "truncated" if truncated_at(text) else ""
        lines.append(Line(label, sizes[at] + sizes[at + 1], text, gap))
    requests = list(accumulate(line.tokens for line in lines))
    lines.append(Line("its answer (output)", sizes[-1], transcript[-1]["content"]))
    return Ledger(lines, len(requests), len(transcript) - 1, requests[-1], sum(requests))
