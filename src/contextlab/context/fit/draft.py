"""An array on its way to fitting: what must stay, what is kept so far, and what it costs."""

from collections.abc import Sequence

from contextlab.context.exchanges import Exchanges
from contextlab.context.fit.rules import (
    has_thinking,
    rules_for,
    thinking_that_opens_the_turn,
    without_thinking,
)
from contextlab.context.messages import GAP, Message, is_user_turn, kind_of
from contextlab.context.meter import Meter
from contextlab.context.placement import Placement


class Draft:
    """Keeps the `protected` messages and all from `tail` on."""

    def __init__(self, messages: list[Message], meter: Meter, fixed: int, pinned: set[int]) -> None:
        self.messages, self.meter, self.pinned = messages, meter, pinned
        self.fixed = fixed  # the template's own tokens, the tools and a separate system prompt
        self.tail = 0
        self.clipped: dict[int, Message] = {}
        self.summary: Message | None = None
        self._costs: dict[int, int] = {}
        self._exchanges = Exchanges(messages)
        self.rules = rules_for(meter.name)
        self.without_thinking: list[int] = []
        where = Placement(messages)
        standing, latest = where.standing, where.latest
        self.read_from, self.turn, self.unread = where.read_from, where.turn, where.unread
        self.protected = {at for at in standing if kind_of(messages[at]) == "system"}

        everything = range(len(messages))
        spoken = (at for at in everything if is_user_turn(messages[at]))
        self.task = next(spoken, 0)
        # The last exchange is the last that is not a trailing instruction.
        last = next((at for at in reversed(everything) if kind_of(messages[at]) != "system"), 0)
        wanted = pinned | {last} | (set(standing) - self.protected)
        if latest is not None:
            for turn in (self.task, latest):
                # Words beside a tool's result stay with that result's call.
                (self.protected if kind_of(messages[turn]) == "user" else wanted).add(turn)
            if not self.rules.binds_thinking:
                asked = next(
                    (at for at in range(latest, -1, -1) if kind_of(messages[at]) == "user"), 0
                )
                wanted.add(thinking_that_opens_the_turn(messages, asked) or last)
        oldest = min(wanted)
        for exchange in self._exchanges.newest_first(len(messages)):
            if not wanted.isdisjoint(exchange):
                self.protected.update(exchange)
            if exchange.start <= oldest:
                break

    def drop_thinking(self) -> None:
        """Before any change, for a model that would refuse the thinking that follows one."""
        self.messages = list(self.messages)
        for at in range(self.read_from, len(self.messages)):
            if has_thinking(self.messages[at]):
                self.messages[at] = without_thinking(self.messages[at])
                self.without_thinking.append(at)
                self._costs.pop(at, None)

    def cost(self, at: int) -> int:
        if at not in self._costs:
            self._costs[at] = self.price(at, self.messages[at])
        return self._costs[at]

    def bridge_cost(self) -> int:
        """The tokens of one bridge, or 0 where no gap in this array could need one."""
        later = (self.messages[at] for at in self.protected if at > self.task)
        may_need = self.rules.alternates or (
            self.rules.places_system and any(kind_of(message) == "system" for message in later)
        )
        return self.meter.message({"role": "assistant", "content": GAP}) if may_need else 0

    def replace(self, at: int, clipped: Message) -> None:
        self.clipped[at] = clipped
        self._costs[at] = self.price(at, clipped)

    def meter_at(self, at: int) -> Meter:
        return self.meter.at(self.messages, at)

    def price(self, at: int, message: Message) -> int:
        """What this message would cost in that place."""
        return 0 if at in self.unread else self.meter_at(at).message(message, at < self.turn)

    def kept(self) -> Sequence[int]:
        early = sorted(at for at in self.protected if at < self.tail)
        return [*early, *range(self.tail, len(self.messages))]

    def dropped(self) -> list[range]:
        """The runs of messages that are not kept."""
        edges = [-1, *sorted(at for at in self.protected if at < self.tail), self.tail]
        return [run for i in range(1, len(edges)) if (run := range(edges[i - 1] + 1, edges[i]))]

    def overhead(self) -> int:
        return self.fixed + (self.meter.message(self.summary) if self.summary else 0)

    def total(self) -> int:
        return self.overhead() + sum(map(self.cost, self.kept()))

    def least(self) -> int:
        """The total with everything dropped that may be."""
        return self.overhead() + sum(map(self.cost, self.protected))

    def fits(self, budget: int) -> bool:
        """Stops at the first token over, so a long history is never priced whole."""
        room = budget - self.least()
        for at in range(len(self.messages) - 1, self.tail - 1, -1):
            if room < 0:
                break
            if at not in self.protected:
                room -= self.cost(at)
        return room >= 0

    def keep_newest(self, budget: int) -> None:
        """Keep whole exchanges, newest first, up to the first that does not fit."""
        room = budget - self.least()
        cost, protected = self.cost, self.protected
        self.tail = len(self.messages)
        for exchange in self._exchanges.newest_first(self.tail):
            for at in exchange:
                if at not in protected:
                    room -= cost(at)
            # Whatever came before the task would open the array with something not a user turn.
            if room < 0 or exchange.start < self.task:
                break
            self.tail = exchange.start
