"""The editable rows of the live array, a page at a time, with every change open to undoing."""

from collections import deque
from collections.abc import Callable
from functools import partial
from math import ceil
from typing import Any

import ipywidgets as widgets

from contextlab.teaching.editing import Place
from contextlab.teaching.making_room import Outcome
from contextlab.teaching.request import Request, Sizes
from contextlab.views.array_rows import MessageRow, OutsideRow
from contextlab.views.base import button, labelled, row

_ROWS = 10
_UNDOABLE = 200


class Editor(widgets.VBox):
    """Holds the request, and calls `changed` after each change."""

    def __init__(self, request: Request, reset: Callable[[], None]) -> None:
        self.request = request
        self.changed: Callable[[], None] = lambda: None
        self._history: deque[tuple[str, Callable[[], None]]] = deque(maxlen=_UNDOABLE)
        self._typing_at: Place = ()
        self.outside: dict[str, OutsideRow] = {}
        self.rows: list[MessageRow] = []
        self._list = widgets.VBox()
        self.undo = button("Undo", self._undo, disabled=True)
        self.role = widgets.Dropdown(options=request.roles, **labelled("Add as"))
        self.page = widgets.BoundedIntText(1, min=1, **labelled("Page", "11em"))
        self.page.observe(self._turn, "value")
        adding = (
            button("Add first", lambda: self.add(0)),
            button("Add last", lambda: self.add(len(self.request.messages))),
        )
        self.tall = widgets.Checkbox(indent=False, **labelled("Tall boxes"))
        self.tall.observe(self._resize, "value")
        resetting = button("Reset", reset, tooltip="Back to the cell's conversation and settings")
        tools = row(self.undo, resetting, self.role, *adding, self.tall, self.page)
        super().__init__([tools, self._list])

    def _resize(self, _change: object) -> None:
        (self.add_class if self.tall.value else self.remove_class)("cl-tall")

    def load(self, request: Request, page: int = 1) -> None:
        """Show this request, at this page or the nearest that there is."""
        self.request, self._typing_at = request, ()
        self.role.options = request.roles
        pages = max(ceil(len(request.messages) / _ROWS), 1)
        self.page.unobserve(self._turn, "value")
        self.page.max, self.page.description = pages, f"Page (of {pages:,})"
        self.page.value = min(page, pages)
        self.page.observe(self._turn, "value")
        self.page.layout.display = None if pages > 1 else "none"
        self._list.children = [*self._outside_rows(), *self._message_rows()]
        self.changed()

    def _turn(self, _change: object) -> None:
        self.load(self.request, self.page.value)

    def _outside_rows(self) -> list[OutsideRow]:
        held = self.request.outside if self.page.value == 1 else {}
        for name, key in held.items():
            if name not in self.outside:
                self.outside[name] = OutsideRow(name, self.edit, self.remove)
            self.outside[name].fill(key, self.request.body[key])
        return [self.outside[name] for name in held]

    def _message_rows(self) -> list[MessageRow]:
        """Rows are reused from page to page, so a long array needs no more than a short one."""
        shown = range(len(self.request.messages))[(self.page.value - 1) * _ROWS :][:_ROWS]
        while len(self.rows) < len(shown):
            self.rows.append(MessageRow(self.edit, self.pin, self.add, self.delete))
        for message_row, at in zip(self.rows, shown, strict=False):
            message_row.fill(self.request, at)
        return self.rows[: len(shown)]

    def remember(self, what: str, restore: Callable[[], None] | None = None) -> None:
        """Call this before a change. By default, to undo it is to put the request back."""
        self._history.append((what, restore or partial(self.load, self.request, self.page.value)))
        self._typing_at = ()
        self._offer_undo()

    def _undo(self) -> None:
        if self._history:
            self._history.pop()[1]()
            self._offer_undo()

    def _offer_undo(self) -> None:
        self.undo.disabled = not self._history
        self.undo.description = f"Undo {self._history[-1][0]}" if self._history else "Undo"

    def add(self, at: int) -> None:
        self.remember("adding")
        self.load(self.request.inserted(at, self.role.value), at // _ROWS + 1)
        self.rows[at % _ROWS].focus_text()

    def delete(self, at: int) -> None:
        if at < len(self.request.messages):  # A second click may come before the row has gone.
            self.remember(f"deleting {at}")
            self.load(self.request.deleted(at), self.page.value)

    def remove(self, key: str) -> None:
        self.remember(f"deleting {key}")
        self.load(self.request.without(key))

    def edit(self, place: Place, value: Any) -> None:
        if place != self._typing_at:
            self.remember("typing")
        self.request, self._typing_at = self.request.edited(place, value), place
        self.changed()

    def pin(self, at: int, pinned: bool) -> None:
        self.remember("pinning" if pinned else "unpinning")
        self.request = self.request.pinning(at, pinned)
        self.changed()

    def label(self, sizes: Sizes | None, outcome: Outcome | None) -> None:
        """There are no sizes if the request cannot be read, and no outcome until room is made."""
        many = len(self.request.messages)
        fates = outcome.fates(many) if outcome else ["not sent"] * many
        for shown in self._list.children:
            if sizes is None:
                shown.label.value = "Not counted"
            elif isinstance(shown, OutsideRow):
                shown.show(
                    getattr(sizes, shown.name), "sent" if outcome and outcome.sent else "not sent"
                )
            else:
                at = shown.at
                left = outcome.text_sent_of(at) if outcome and fates[at] == "clipped" else ""
                shown.show(self.request.views[at], sizes.messages[at], fates[at], left)
