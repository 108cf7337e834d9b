"""The budget bar: all that one call of a coding agent holds, against its window."""

from itertools import compress

import ipywidgets as widgets
from markupsafe import Markup

from contextlab import names
from contextlab.teaching import agent
from contextlab.views.amount import Amount
from contextlab.views.base import View, labelled, row
from contextlab.views.markup import PALETTE, badge, bar, faint, key, note, stats, table

_WINDOWS = (4096, 8192, 32_768, 128_000, 200_000, 1_000_000)
_YOURS, _REPLY = "your message", "thinking and reply"


class BudgetBar(View):
    def __init__(self, question: str, window: int = 128_000) -> None:
        self._scales = agent.Scales(names.meter("gpt-4o"))
        self.text = widgets.Textarea(question, rows=2, **labelled("Your message", "100%"))
        self.boxes = [
            widgets.Checkbox(True, indent=False, **labelled(f"{name} ({tokens:,})"))
            for name, tokens in self._scales.choices.items()
        ]
        self.files = Amount("Files read", 0, 0, 30, width="24em")
        self.logs = Amount("Logs read", 0, 0, 6, width="24em")
        self.reply = Amount("Thinking and reply", 4000, 0, 32_000, step=500, width="32em")
        sizes = [(f"{size:,}", size) for size in sorted({*_WINDOWS, window})]
        self.window = widgets.Dropdown(options=sizes, value=window, **labelled("Window"))
        work, room = (self.files, self.logs), (self.reply, self.window)
        super().__init__(
            self.text,
            row(*self.boxes),
            row(*work),
            row(*room),
            watch=[self.text, *self.boxes, *work, *room],
        )

    def _weigh(self) -> tuple[dict[str, int], str]:
        chosen = list(compress(self._scales.choices, (box.value for box in self.boxes)))
        asked = self._scales.ask(self.text.value)
        parts = self._scales.parts(chosen, self.files.value, self.logs.value)
        return parts | {_YOURS: asked.tokens, _REPLY: self.reply.value}, asked.read_as

    def _verdict(self, total: int) -> str:
        spare = self.window.value - total
        if spare >= 0:
            return f"It fits, with {spare:,} tokens to spare."
        if -spare <= self.reply.value:
            return f"{-spare:,} tokens over: the request fits, but its reply does not."
        over = -spare - self.reply.value
        return f"{-spare:,} tokens over: the request does not fit, by {over:,} even with no reply."

    def draw(self) -> Markup:
        parts, read_as = self._weigh()
        total, window = sum(parts.values()), self.window.value
        sent = total - parts[_REPLY]
        colours = dict(zip(parts, PALETTE, strict=True))
        held = {name: tokens for name, tokens in parts.items() if tokens}
        rows = [(name, tokens, f"{tokens / window:.2%}") for name, tokens in held.items()]
        framed = f"Any list of tools costs {self._scales.framing} more than its boxes."
        return (
            stats({"tokens sent": sent, "of them yours": f"{parts[_YOURS] / sent:.2%}"})
            + bar([(name, size, colours[name]) for name, size in held.items()], window, "window")
            + key({name: colours[name] for name in held})
            + note("good" if total <= window else "bad", self._verdict(total))
            + table(["part", "tokens", "of the window"], rows)
            + faint(f"Your text is counted as {read_as}. {framed}")
            + badge(agent.SOURCE)
        )

    def describe(self) -> str:
        parts, _ = self._weigh()
        return f"{parts} in a window of {self.window.value:,}. {self._verdict(sum(parts.values()))}"
