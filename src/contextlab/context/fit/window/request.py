"""The request as it stands: what the last cut left, and all that has come since."""

from collections import deque
from typing import Any

from contextlab.context.fit.window.cut import Layout
from contextlab.context.fit.window.history import Held, History, in_place, reads_alike
from contextlab.context.fit.window.memory import Memory
from contextlab.context.messages import Message, ids, is_standing, is_user_turn, kind_of
from contextlab.context.meter import Meter

_LAYOUTS_KEPT = 8  # A branch from further back is cut afresh.


class Request:
    def __init__(self, meter: Meter) -> None:
        self.meter, self.history, self.memory = meter, History(), Memory()
        self.held: list[Held] = []
        self._layouts: deque[Layout] = deque(maxlen=_LAYOUTS_KEPT)
        self._length = 0  # of the history that `held` stands for
        self._forgets_thinking = False

    @property
    def layout(self) -> Layout:
        return self._layouts[-1] if self._layouts else Layout()

    def origins(self) -> list[int]:
        return [held.origin for held in self.held if held.origin is not None]

    def sent_whole(self) -> set[int | None]:
        return {held.origin for held in self.held if held.made is None}

    def adopt(self, layout: Layout) -> None:
        self._layouts.append(layout)
        self.held = list(layout.held)

    def follow(self, given: list[Any]) -> None:
        """Catch up with the history, from the last cut that still holds."""
        known = self._length
        former = self.history.follow(given, [*self.origins(), *self.layout.quoted])
        if former or len(given) < known:
            if self._unchanged(former, len(given)) < known:
                # Messages that had gone may now come back, so none is taken on trust.
                former = self.history.follow(given, range(len(given))) | former
            self._go_back(former, self._unchanged(former, len(given)))
            self._add(self.layout.length, reprice=True)
        else:
            self._add(known, reprice=False)

    def _edited(self, former: dict[int, Message]) -> list[int]:
        views = self.history.views
        return [at for at, view in former.items() if not reads_alike(view, views[at])]

    def _unchanged(self, former: dict[int, Message], length: int) -> int:
        """How far a cut still holds. What is sent whole, like a dated prompt, is just swapped."""
        whole, views = self.sent_whole(), self.history.views
        stale = (
            at
            for at in self._edited(former)
            if at not in whole or _outline(former[at]) != _outline(views[at])
        )
        return min([length, *stale])

    def _go_back(self, former: dict[int, Message], unchanged: int) -> None:
        misread = (at for at in self._edited(former) if kind_of(former[at]) != "system")
        if min([unchanged, *misread]) < self.memory.read_to:
            self.memory = Memory()
        while self.layout.length > unchanged:
            self._layouts.pop()
        self.held = [
            self._as_given(held.origin) if held.made is None and held.origin is not None else held
            for held in self.layout.held
        ]

    def _add(self, start: int, reprice: bool) -> None:
        arrived = [self._as_given(at) for at in range(start, len(self.history.views))]
        self.held, self._length = self.held + arrived, len(self.history.views)
        if reprice or any(self._moves_prices(held.view) for held in arrived):
            self.held = in_place(self.held, self.meter)

    def _as_given(self, at: int) -> Held:
        view, meter = self.history.views[at], self.meter.at(self.history.views, at)
        tokens = meter.message(view)
        self._forgets_thinking |= tokens != meter.message(view, earlier=True)
        return Held(at, view, tokens)

    def _moves_prices(self, view: Message) -> bool:
        """A compaction hides what precedes it, and a user's turn may hide earlier thinking."""
        return is_standing(view) or (self._forgets_thinking and is_user_turn(view))


def _outline(message: Message) -> object:
    return kind_of(message), ids(message, "call"), ids(message, "result")
