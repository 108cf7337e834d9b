"""Make an array fit a budget without breaking it, or refuse."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from numbers import Integral
from typing import Any, Literal

from contextlab.context.count import as_dicts, fixed_parts, system_turn
from contextlab.context.fit.clip import clip, shortest
from contextlab.context.fit.draft import Draft
from contextlab.context.fit.summary import Summariser, extractive, summarise, transcript
from contextlab.context.messages import (
    GAP,
    SUMMARY_HEADING,
    Message,
    kind_of,
    readable,
    result_texts,
    rewrite_results,
)
from contextlab.context.meter import Meter
from contextlab.context.shapes import instructions_of, rebuilt, view, written_like
from contextlab.errors import BadInput, ContextOverflow

STRATEGIES = ("refuse", "truncate", "clip", "summarise")

_SHORTEST_SUMMARY = 16
_LONGEST_SUMMARY = 1000


@dataclass(frozen=True)
class Event:
    """One change. `indices` are positions in the caller's array."""

    kind: Literal[
        "drop", "clip", "summary", "summary_failed", "thinking", "bridge", "cut", "clear",
        "incomplete",
    ]  # fmt: skip
    indices: Sequence[int]
    detail: str

    def __repr__(self) -> str:
        return self.detail


@dataclass(frozen=True)
class Fit:
    """`origins` holds each message's position in the caller's array, and None for a new one."""

    messages: list[Any]
    tokens: int
    events: list[Event]
    origins: Sequence[int | None]

    def __repr__(self) -> str:
        changes = "; ".join(map(repr, self.events)) or "unchanged"
        return f"{len(self.messages):,} messages, {self.tokens:,} tokens: {changes}"


def fit(
    messages: Iterable[Any],
    budget: int,
    meter: Meter,
    tools: Iterable[Any] | None = None,
    system: Any = None,
    pinned: Iterable[Any] = (),
    summariser: Summariser | None = None,
    strategy: str | Sequence[str] = "refuse",
) -> Fit:
    steps = _steps(strategy)
    budget = whole_budget(budget)
    given = list(messages) if hasattr(messages, "__next__") else messages
    plain = as_dicts(given, "message")
    originals = given if isinstance(given, list) else list(given)
    defined = as_dicts(tools, "tool")
    meter = meter.for_request(defined)
    fixed = fixed_tokens(meter, defined, [system, instructions_of(originals)])
    draft = Draft(plain, meter, fixed, pinned_positions(pinned, originals))
    fitting = _Fitting(draft, budget, steps, summariser or extractive(meter.count_text))
    fitting.run()

    kept = draft.kept()
    origins: list[int | None] = list(kept)
    fitted = [originals[at] for at in kept]
    for at in {*draft.clipped, *draft.without_thinking}:
        if at >= draft.tail or at in draft.protected:
            edited = draft.clipped.get(at) or draft.messages[at]
            fitted[bisect_left(kept, at)] = rebuilt(originals[at], edited)
    examples = originals[:1] + originals[-1:]
    if draft.summary:
        # It stands where the last of what it replaces stood.
        place = bisect_left(kept, max(draft.dropped()[-1].start, draft.task + 1))
        fitted.insert(place, written_like(examples, "user", draft.summary["content"]))
        origins.insert(place, None)
    tokens, events = draft.total(), fitting.events()
    sent = ((at, draft.summary or {} if at is None else plain[at]) for at in origins)
    for place, role in reversed(draft.rules.bridges(sent).items() if events else ()):
        fitted.insert(place, written_like(examples, role, GAP))
        origins.insert(place, None)
        tokens += meter.message({"role": role, "content": GAP})
        events.append(
            Event("bridge", [], f"marked a gap as the {role}, to keep the turns in order")
        )
    read = ((at, plain[at]) for at in kept if at not in draft.unread)
    return Fit(fitted, tokens, events + incomplete(meter, defined, read, draft.turn), origins)


def incomplete(
    meter: Meter, tools: Sequence[Message], sent: Iterable[tuple[int, Message]], turn: int
) -> list[Event]:
    """An event, if the model will read something that could not be counted."""
    unseen = dict.fromkeys(meter.unseen_beside(tools))
    places = []
    for at, message in sent:
        if found := dict.fromkeys(meter.unseen_in(message, at < turn)):
            unseen |= found
            places.append(at)
    detail = f"the count is incomplete, so it may not fit. Not seen: {'; '.join(unseen)}"
    return [Event("incomplete", places, detail)] if unseen else []


def whole_budget(budget: Any) -> int:
    if not isinstance(budget, Integral) or isinstance(budget, bool):
        raise BadInput(f"The budget must be a whole number of tokens, not {budget!r}.")
    return int(budget)


def fixed_tokens(meter: Meter, tools: Sequence[Message], systems: Iterable[Any]) -> int:
    """What a request costs with no messages."""
    instructions = chain.from_iterable(map(system_turn, systems))
    return sum(fixed_parts(meter, tools, instructions).values())


class _Fitting:
    def __init__(self, draft: Draft, budget: int, steps: list[str], writer: Summariser) -> None:
        self.draft, self.budget, self.steps, self.writer = draft, budget, steps, writer
        self.failure: Exception | None = None
        self.summary_was_clipped = False

    def run(self) -> None:
        draft, budget = self.draft, self.budget
        if draft.fits(budget):
            return
        if self.steps[0] != "refuse" and draft.rules.binds_thinking:
            draft.drop_thinking()
            if draft.fits(budget):
                return
        reserve = self._for_bridges()
        self.budget = budget = budget - reserve
        for done, step in enumerate(self.steps):
            if step == "refuse":
                break
            if step == "truncate":
                draft.keep_newest(budget)
            elif step == "clip":
                self._clip()
            else:
                self._summarise(clip_follows="clip" in self.steps[done:])
            if draft.total() <= budget:
                return
        needed = draft.total() + reserve
        raise ContextOverflow(needed, budget + reserve, self._remedy(needed)) from self.failure

    def _for_bridges(self) -> int:
        """Room for a bridge at each gap among what must stay, and at the tail and the summary."""
        draft = self.draft
        if {"truncate", "summarise"}.isdisjoint(self.steps) or not (each := draft.bridge_cost()):
            return 0
        gaps = draft.rules.bridges((at, draft.messages[at]) for at in sorted(draft.protected))
        more = 2 if "summarise" in self.steps else 1
        return (len(gaps) + more) * each

    def _clippable(self, among: Iterable[int]) -> dict[int, list[tuple[int, int]]]:
        """For each tool result, the present and the least size of each text in it."""
        draft, found = self.draft, dict[int, list[tuple[int, int]]]()
        for at in among:
            is_open = at not in draft.pinned and at >= draft.read_from
            if is_open and kind_of(draft.messages[at]) == "result":
                texts, tokens = result_texts(draft.messages[at]), draft.meter_at(at).text
                sizes = ((tokens(text), tokens(shortest(text))) for text in texts)
                found[at] = [(size, min(size, least)) for size, least in sizes]
        return found

    def _clip(self) -> None:
        """Bring the largest tool results down to one common size: the greatest that fits."""
        draft = self.draft
        clippable = self._clippable(draft.kept())
        sizes = list(chain.from_iterable(clippable.values()))
        excess = draft.total() - self.budget

        def saving(cap: int) -> int:
            return sum(max(size - max(cap, least), 0) for size, least in sizes)

        largest = max((size for size, _ in sizes), default=0)
        cap = bisect_left(range(1, largest + 1), True, key=lambda cap: saving(cap) < excess)
        # A clip ends on a whole item, and what it leaves unused passes to the next, newer result.
        spare = max(saving(cap) - excess, 0)

        def shorten(meter: Meter, text: str) -> str:
            nonlocal spare
            size = meter.text(text)
            if size <= cap:
                return text
            allowed = min(size, max(cap, meter.text(shortest(text)))) + spare
            kept = text if size <= allowed else clip(text, allowed, meter.count_text)
            spare = allowed - meter.text(kept)
            return kept

        for at in clippable:
            clipped = rewrite_results(draft.messages[at], partial(shorten, draft.meter_at(at)))
            if clipped != draft.messages[at]:
                draft.replace(at, clipped)
        if draft.tail and draft.total() <= self.budget:
            self._put_back()

    def _summarise(self, clip_follows: bool) -> None:
        draft, meter = self.draft, self.draft.meter
        heading = meter.message(_summary_message(""))
        room = self.budget - draft.least() - heading
        wanted = min(max(self.budget // 5, 4 * _SHORTEST_SUMMARY), _LONGEST_SUMMARY)
        if room < _SHORTEST_SUMMARY and clip_follows:
            sizes = chain.from_iterable(
                self._clippable(draft.protected - draft.clipped.keys()).values()
            )
            room = min(room + sum(size - least for size, least in sizes), wanted)
        if room < _SHORTEST_SUMMARY:
            return
        wanted, untouched = min(wanted, room), draft.tail
        draft.keep_newest(self.budget - heading - wanted)
        dropped = chain.from_iterable(draft.dropped())
        text = transcript(draft.messages[at] for at in dropped if at >= draft.read_from)
        if not text:
            draft.tail = untouched
            return
        try:
            summary = summarise(text, wanted, self.writer, meter.count_text)
        except Exception as error:
            draft.tail, self.failure = untouched, error
            return
        room = max(self.budget - draft.total(), heading + wanted)

        def cost(summary: str) -> int:
            return meter.message(_summary_message(summary))

        self.summary_was_clipped = cost(summary) > room
        if self.summary_was_clipped:
            summary = clip(summary, room, cost)
        draft.summary = _summary_message(summary)
        if draft.total() <= self.budget:
            self._put_back()

    def _put_back(self) -> None:
        """A clip or a summary may leave room to spare, which the newest dropped exchanges get."""
        self.draft.keep_newest(self.budget)
        if not self.draft.dropped():
            self.draft.summary = None

    def events(self) -> list[Event]:
        draft = self.draft
        runs = draft.dropped()
        events = [Event("drop", run, f"dropped {_named(run)}") for run in runs]
        for at in draft.clipped:
            if at >= draft.tail or at in draft.protected:
                sizes = f"{draft.price(at, draft.messages[at]):,} to {draft.cost(at):,}"
                events.append(Event("clip", [at], f"clipped message {at} from {sizes} tokens"))
        if bare := [
            at for at in draft.without_thinking if at >= draft.tail or at in draft.protected
        ]:
            detail = f"removed the thinking of {len(bare):,} messages, which a change would void"
            events.append(Event("thinking", bare, detail))
        if draft.summary:
            replaced = list(chain.from_iterable(runs))
            size = draft.meter.message(draft.summary)
            detail = f"summarised what was dropped in {size:,} tokens ({self.writer.name})"
            events.append(Event("summary", replaced, detail))
            if self.summary_was_clipped:
                events.append(Event("clip", [], "clipped the summary, which was too long"))
        if self.failure:
            events.append(Event("summary_failed", [], f"the summariser failed: {self.failure}"))
        return events

    def _remedy(self, needed: int) -> str:
        draft = self.draft
        larger = f"raise the budget to {needed:,}"
        if self.failure:
            return (
                f"The summariser failed ({self.failure!r}), so nothing was changed. "
                f'Mend it, fall back with strategy=["summarise", "truncate"], or {larger}.'
            )
        if draft.least() <= self.budget:
            return f'Drop old exchanges with strategy="truncate", or {larger}.'
        largest = max(draft.protected, key=draft.cost, default=None)
        if largest is None or draft.cost(largest) < draft.fixed:
            fixed = f"{draft.fixed:,} tokens, with the template"
            return f"Shorten the tools and the system prompt ({fixed}), or {larger}."
        can_clip = "clip" not in self.steps and kind_of(draft.messages[largest]) == "result"
        how = 'Add "clip" to the strategy to shorten' if can_clip else "Shorten"
        size = draft.cost(largest)
        return f"{how} message {largest} ({size:,} tokens), which must stay, or {larger}."


def _summary_message(summary: str) -> Message:
    # Every format takes this shape, and it gives tool output no system prompt's authority.
    return {"role": "user", "content": SUMMARY_HEADING + summary}


def _named(run: range) -> str:
    return f"message {run[0]}" if len(run) == 1 else f"messages {run[0]} to {run[-1]}"


def _steps(strategy: str | Sequence[str]) -> list[str]:
    named = list(strategy) if isinstance(strategy, list | tuple) else [strategy]
    steps = ["summarise" if step == "summarize" else step for step in named]
    if not steps or any(step not in STRATEGIES for step in steps):
        raise BadInput(f"Unknown strategy {strategy!r}. Use one or a list of {STRATEGIES}.")
    return list(dict.fromkeys(map(str, steps)))


def pinned_positions(pinned: Iterable[Any], messages: list[Any]) -> set[int]:
    """Pins are positions, or the messages themselves."""
    if isinstance(pinned, str | dict) or not isinstance(pinned, Iterable):
        raise BadInput(f"pinned must be a list of positions or messages, such as [{pinned!r:.40}].")
    positions = set()

    @cache
    def places(key: Callable[[Any], object]) -> dict[object, list[int]]:
        found = defaultdict(list)
        for at, message in enumerate(messages):
            found[key(message)].append(at)
        return found

    def text(message: Any) -> str:
        return readable(view(message))

    for pin in pinned:
        if isinstance(pin, Integral):
            found = [int(pin) % len(messages)] if -len(messages) <= int(pin) < len(messages) else []
        else:
            found = places(id).get(id(pin)) or [
                at for at in places(text).get(text(pin), []) if messages[at] == pin
            ]
        if not found:
            raise BadInput(f"Cannot pin {pin!r:.60}: it is not among the {len(messages)} messages.")
        positions.update(found)
    return positions
