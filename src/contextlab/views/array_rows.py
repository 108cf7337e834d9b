"""One row of the live array: a message, or the system prompt or tools that travel beside them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import ipywidgets as widgets

from contextlab.context.messages import Message, kind_of
from contextlab.errors import BadInput
from contextlab.teaching.editing import Part, Place, bounded, parts_of
from contextlab.teaching.request import Request
from contextlab.tokens.base import well_formed
from contextlab.views.array_drawing import clipped_drawing, row_label
from contextlab.views.base import button, labelled
from contextlab.views.markup import faint, note

Edit = Callable[[Place, Any], None]

_MOST_PARTS = 60
_MOST_LINES = 25  # The style shows two of them, until tall boxes are asked for.
_LINE = 60  # characters, about


class _Field(widgets.VBox):
    def __init__(self, edit: Edit) -> None:
        self._edit = edit
        self._part: Part | None = None
        self.text = widgets.Textarea(placeholder="Type here")
        self.remark = widgets.HTML()
        self.text.observe(self._typed, "value")
        super().__init__([self.text, self.remark])

    def fill(self, part: Part, where: str) -> None:
        self._part, box, text = None, self.text, well_formed(part.text)
        with box.hold_sync():
            box.value, box.description, box.disabled = text, part.label, bool(part.locked)
            lines = text.split("\n", _MOST_LINES)
            box.rows = min(sum(len(line) // _LINE + 1 for line in lines), _MOST_LINES)
            box.tooltip = f"The {part.label} of {where}"
        self._part, self.remark.value = part, str(faint(part.locked)) if part.locked else ""

    def _typed(self, _change: object) -> None:
        if self._part is None or self._part.locked:
            return
        try:
            value = self._part.read(self.text.value)
        except BadInput as error:
            self.remark.value = str(note("warn", str(error)))
        else:
            self.remark.value = ""
            self._edit(self._part.place, value)


class _Row(widgets.HBox):
    def __init__(self, edit: Edit, *controls: widgets.Widget) -> None:
        self._edit = edit
        self.fields: list[_Field] = []
        self.label = widgets.HTML().add_class("cl-label")
        self._more, self.left = widgets.HTML(), widgets.HTML()
        self._parts = widgets.VBox().add_class("cl-parts")
        super().__init__([self.label, self._parts, widgets.HBox(controls).add_class("cl-actions")])
        self.add_class("cl-message")

    def _hold(self, parts: Sequence[Part], within: Place, where: str) -> None:
        shown, rest = parts[:_MOST_PARTS], len(parts) - _MOST_PARTS
        while len(self.fields) < len(shown):
            self.fields.append(_Field(self._edit))
        for field, part in zip(self.fields, shown, strict=False):
            field.fill(replace(part, place=within + part.place), where)
        self._more.value = (
            str(faint(f"… and {rest:,} more parts, all counted.")) if rest > 0 else ""
        )
        self._parts.children = [*self.fields[: len(shown)], self._more, self.left]


class OutsideRow(_Row):
    """`name` is "system" or "tools". No strategy touches these, so they need no pin."""

    def __init__(self, name: str, edit: Edit, remove: Callable[[str], None]) -> None:
        self.name, self._key = name, ""
        self.delete = button("Delete", lambda: remove(self._key))
        super().__init__(edit, self.delete)

    def fill(self, key: str, held: Any) -> None:
        self._key = key
        if self.name == "tools":
            self._hold([bounded(Part("JSON", (), held))], (key,), "the tools")
        else:
            parts = parts_of({"text": held})
            self._hold([replace(p, place=p.place[1:]) for p in parts], (key,), "the system prompt")

    def show(self, size: int, fate: str) -> None:
        self.label.value = str(row_label(self.name, size, fate))


class MessageRow(_Row):
    def __init__(
        self,
        edit: Edit,
        pin: Callable[[int, bool], None],
        add: Callable[[int], None],
        delete: Callable[[int], None],
    ) -> None:
        self.at, self._pin = 0, pin
        self.pin = widgets.Checkbox(indent=False, **labelled("Pin"))
        self.pin.observe(self._pinned, "value")
        self.add = button("Add below", lambda: add(self.at + 1))
        self.delete = button("Delete", lambda: delete(self.at))
        super().__init__(edit, self.pin, self.add, self.delete)

    def _pinned(self, _change: object) -> None:
        self._pin(self.at, self.pin.value)

    def fill(self, request: Request, at: int) -> None:
        self.at = at
        self._hold(parts_of(request.messages[at]), (request.api.messages, at), f"message {at}")
        self.pin.unobserve(self._pinned, "value")
        self.pin.value = at in request.pinned
        self.pin.observe(self._pinned, "value")

    def focus_text(self) -> None:
        self.fields[0].text.focus()

    def show(self, message: Message, size: int, fate: str, left: str) -> None:
        """`left` is the text that is sent, if the message was clipped."""
        self.left.value = str(clipped_drawing(left)) if left else ""
        self.label.value = str(row_label(f"{self.at} {kind_of(message)}", size, fate))
        is_gone = fate in ("dropped", "summarised")
        (self.add_class if is_gone else self.remove_class)("cl-gone")
