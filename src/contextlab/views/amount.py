"""A whole number that can be slid to, or typed as people write it."""

import re

import ipywidgets as widgets

from contextlab.views.base import labelled

LARGEST = 100_000_000

_GROUPED = re.compile(r"\d+|\d{1,3}([,._' \u00a0\u202f])\d{3}(\1\d{3})*")
_SHORT = re.compile(r"(\d+(?:\.\d+)?) ?([km])", re.IGNORECASE)
_UNITS = {"k": 1000, "m": 1_000_000}


def whole_number(text: str) -> int | None:
    """4500, from "4500", "4,500", "4 500" or "4.5k". None if the text is no whole number."""
    text = text.strip()[:30]
    if short := _SHORT.fullmatch(text):
        return round(float(short[1]) * _UNITS[short[2].lower()])
    return int(re.sub(r"\D", "", text)) if _GROUPED.fullmatch(text) else None


class Amount(widgets.HBox, widgets.ValueWidget):
    """A slider and a box. A typed number is kept exactly, and stretches the slider if need be.

    A slider's own readout shows "4,500", but reads that as 4, and rounds it to a step.
    """

    value: int

    def __init__(
        self, label: str, value: int, least: int, most: int, step: int = 1, width: str = "auto"
    ) -> None:
        self._least, self._moving = least, False
        self.slider = widgets.IntSlider(readout=False, **labelled(label))
        self.slider.layout.flex = "1 1 0"
        self.box = widgets.Text(
            continuous_update=False,
            tooltip=f"{label}, as a number",
            layout={"width": "7em", "flex": "none"},
        )
        self.hint = widgets.Label(layout={"display": "none"})
        super().__init__([self.slider, self.box, self.hint], layout={"width": width})
        self.add_class("cl-amount")
        self.value = value
        self.span(most, step)
        self.observe(self._show, "value")
        self.slider.observe(self._slid, "value")
        self.box.observe(self._typed, "value")

    def span(self, most: int, step: int = 1) -> None:
        """Set how far the slider goes."""
        self._most, self._step = most, step
        self._show()

    def _nearest_step(self) -> int:
        return round(self.value / self._step) * self._step

    def _show(self, _change: object = None) -> None:
        slider, step, nearest = self.slider, self._step, self._nearest_step()
        self._moving = True
        self._most = most = max(self._most // step * step, nearest, step)
        # One change at a time, and each allows the value that the browser then has. Otherwise
        # its slider corrects that value, and sends it back as if the learner had slid to it.
        if (slider.max, slider.step) != (most, step):
            slider.step, slider.max = 1, max(slider.max, most)
        slider.value = nearest
        slider.max, slider.step = most, step
        self.box.value, self.hint.layout.display = f"{self.value:,}", "none"
        self._moving = False

    def _slid(self, _change: object) -> None:
        if not self._moving and self.slider.value != self._nearest_step():
            self.value = max(self.slider.value, self._least)

    def _typed(self, _change: object) -> None:
        if self._moving:
            return
        number = whole_number(self.box.value)
        if number is not None and self._least <= number <= LARGEST:
            self.value = number
            self._show()
        else:
            self.hint.value = f"✗ Type {self._least:,} to {LARGEST:,}. Still {self.value:,}."
            self.hint.layout.display = None
