"""What each way of making room does to one request: what is sent, what went, and why it breaks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from contextlab.context.count import as_dicts, system_turn
from contextlab.context.exchanges import problems
from contextlab.context.fit.fitting import Event, Fit, fit
from contextlab.context.fit.summary import Summariser, transcript
from contextlab.context.messages import SUMMARY_HEADING, Message, kind_of, readable
from contextlab.context.meter import Meter
from contextlab.errors import ContextOverflow, NotRecorded
from contextlab.models.chat import Chat
from contextlab.teaching.request import Request

_STAYS = (
    "The system prompt, the tools, the first and the latest user message, the last exchange and "
    "what is pinned always stay."
)
# Each strategy, and what it may do.
CHOICES = {
    "refuse": "Refuse sends the whole request, or nothing.",
    "drop oldest": "Single messages go from the front, all but system and pinned ones.",
    "truncate": f"Truncate drops whole exchanges, oldest first. {_STAYS}",
    "clip": "Clip drops no message. It cuts the middle out of long tool results, unless pinned.",
    "summarise": f"Summarise puts a summary in place of the oldest exchanges. {_STAYS}",
    "truncate, then clip": f"Old exchanges go, and then tool results are clipped. {_STAYS}",
}

_ABOVE = "Above is a conversation between a user, an assistant and its tools."
_FINISH = "Write the assistant's final answer to the user, in three sentences at most."
_ANSWER = "Answer this question about it in one short sentence:"
_FATES = {"thinking": "thinking cut", "drop": "dropped", "clip": "clipped", "summary": "summarised"}


@dataclass(frozen=True)
class Outcome:
    """`sent` is None if it was refused. Every message's number is that in the request as given."""

    sent: Fit | None
    refusal: str = ""
    problems: list[str] = field(default_factory=list)
    needed: int = 0  # the budget that would have done, if it was refused

    @property
    def messages(self) -> list[Message]:
        return self.sent.messages if self.sent else []

    @property
    def changes(self) -> list[Event]:
        events = self.sent.events if self.sent else []
        return [event for event in events if event.kind != "incomplete"]

    @property
    def summary(self) -> str:
        """The one that this trim wrote, if it did."""
        placed = zip(self.messages, self.sent.origins if self.sent else (), strict=True)
        new = as_dicts([message for message, origin in placed if origin is None], "message")
        return next((text for text in map(readable, new) if text.startswith(SUMMARY_HEADING)), "")

    def text_sent_of(self, at: int) -> str:
        assert self.sent
        [view] = as_dicts([self.messages[list(self.sent.origins).index(at)]], "message")
        return readable(view)

    def fates(self, how_many: int) -> list[str]:
        """What became of each message of the original array."""
        if self.sent is None:
            return ["not sent"] * how_many
        fates = ["sent"] * how_many
        for event in self.changes:
            for at in event.indices:
                fates[at] = _FATES[event.kind]
        return fates


def strategy_of(choice: str) -> str | list[str]:
    return choice.split(", then ") if ", then " in choice else choice


def drop_oldest(request: Request, budget: int, meter: Meter) -> Fit:
    """The counter-example: it spares system and pinned messages, and knows nothing of the rest."""
    sizes, kept = request.sizes(meter), []
    total = sizes.whole.total
    for at, message in enumerate(request.views):
        if total > budget and kind_of(message) != "system" and at not in request.pinned:
            total -= sizes.messages[at]
        else:
            kept.append(at)
    if total > budget:
        raise ContextOverflow(total, budget, "Unpin or shorten what must stay.")
    dropped = sorted(set(range(len(request.messages))).difference(kept))
    detail = f"dropped the oldest {len(dropped):,} message{('s' if len(dropped) > 1 else '')}"
    events = [Event("drop", dropped, detail)] if dropped else []
    return Fit([request.messages[at] for at in kept], total, events, kept)


def make_room(
    request: Request, budget: int, choice: str, meter: Meter, summariser: Summariser | None = None
) -> Outcome:
    """Where a summary has neither a model nor a recording, it is extracted, and says so."""
    try:
        if choice == "drop oldest":
            sent = drop_oldest(request, budget, meter)
        else:
            given = (request.beside.tools, request.beside.system, request.pinned, summariser)
            meter = request.informing(meter)
            sent = fit(request.messages, budget, meter, *given, strategy_of(choice))
    except ContextOverflow as overflow:
        if isinstance(overflow.__cause__, NotRecorded):
            return make_room(request, budget, choice, meter)
        return Outcome(None, str(overflow), needed=overflow.needed)
    return Outcome(sent, problems=_problems(request.holding(sent.messages), sent.origins))


def tight_budget(request: Request, meter: Meter) -> int:
    """Room for three quarters of the messages, or for more if no strategy can go that low."""
    sizes = request.sizes(meter)
    budget = sizes.whole.total - sum(sizes.messages) // 4
    floor = make_room(request, budget, "truncate, then clip", meter).needed
    return floor if budget < floor < sizes.whole.total else budget


def _problems(sent: Request, origins: Sequence[int | None]) -> list[str]:
    def renumbered(named: re.Match[str]) -> str:
        return f"message {origins[int(named[1])]}"

    found = problems(sent.views) or _faults_of_editing(sent.views) + sent.faults()
    return [re.sub(r"message (\d+)", renumbered, problem) for problem in dict.fromkeys(found)]


def _faults_of_editing(messages: Sequence[Message]) -> list[str]:
    """No trim causes these, but adding or deleting a message does."""
    kinds = [kind_of(message) for message in messages]
    found = [
        f"message {at} stands between a tool call and its result"
        for at, (kind, following) in enumerate(pairwise(kinds))
        if following == "result" and kind not in ("call", "result") and "role" in messages[at + 1]
    ]
    if kinds[-1:] == ["call"]:
        found.append(f"message {len(kinds) - 1} is a tool call that still waits for its result")
    return found


def ask(chat: Chat, messages: Sequence[Message], system: Any = None, question: str = "") -> str:
    """The model's answer to a question, or else to the user, from these messages alone.

    They go as one transcript, so that a broken array, or a model without tools, can be tried too.
    """
    said = transcript(system_turn(system) + as_dicts(messages, "message"))
    task = f"{_ANSWER} {question}" if question else _FINISH
    reply = chat.send([{"role": "user", "content": f"{said}\n\n{_ABOVE} {task}"}])
    return (reply.message.content or "").strip() + (" […]" if reply.done_reason == "length" else "")
