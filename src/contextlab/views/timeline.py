"""The timeline: a coding agent's window, call by call."""

import os
from collections.abc import Callable
from pathlib import Path

import ipywidgets as widgets
from markupsafe import Markup

from contextlab.errors import ContextlabError
from contextlab.inspection.logs import chart
from contextlab.inspection.logs.results import LogReport, Miss
from contextlab.inspection.logs.wording import Figure, Section, money, percent, sections, some
from contextlab.provenance import Source
from contextlab.teaching import agent_logs
from contextlab.views.base import View, button, labelled, row
from contextlab.views.markup import badge, faint, figure, join, note, prose, scrolling, stats, tag
from contextlab.views.transfer import Upload

_THIS_CALL = "This call"
_ROWS, _CAVEATS = 200, 8
_SECRETS = (
    "Logs hold secrets. Do not upload one to a shared server, or share a notebook that shows one."
)
_YOURS = Source("recorded", "your own log, read on this machine")


class Timeline(View):
    """Of a report, or of the log at a path."""

    def __init__(self, run: LogReport | str | os.PathLike[str], source: Source = _YOURS) -> None:
        self.call = widgets.IntSlider(1, min=1, **labelled("Call", "26em"))
        self.next_event = button("Next compaction or miss", self._go_to_next_event)
        self.question = widgets.Dropdown(**labelled("Show"))
        self.path = widgets.Text(
            placeholder="its path, then Enter",
            continuous_update=False,
            **labelled("Open a log", "26em"),
        )
        self.upload = Upload(self._uploaded, "Upload one", "Type its path instead.")
        self.status = widgets.HTML()
        self.path.observe(self._typed, "value")
        if isinstance(run, LogReport):
            self._use(run, source)
        else:
            self._use_own(agent_logs.open_log(run), os.fspath(run))
        super().__init__(
            row(self.call, self.next_event, self.question),
            watch=[self.call, self.question],
            below=[row(self.path, self.upload), self.status, widgets.HTML(str(faint(_SECRETS)))],
        )

    def _use(self, report: LogReport, source: Source) -> None:
        self.report, self._source = report, source
        self._sections = {section.heading: section for section in sections(report)}
        self._events = sorted(
            {c.call for c in report.compactions} | {m.call for m in report.misses}
        )
        self.call.max = len(report.calls)
        self.call.value = max(report.calls, key=lambda call: call.input).number
        self.question.options = [_THIS_CALL, *self._sections]
        self.question.value = _THIS_CALL
        self.next_event.disabled = not self._events

    def _use_own(self, report: LogReport, name: str) -> None:
        self._use(report, _YOURS)
        opened = note("good", f"Opened {Path(name).name}, a run of {report.agent}.")
        left_out = [f"Left out: {what} ({count:,})." for what, count in report.left_out.items()]
        caveats = (note("warn", prose(line)) for line in [*report.notes, *left_out][:_CAVEATS])
        self.status.value = str(opened + join(caveats))
        self.path.value = ""  # so that the same path opens again, once its log has grown

    def _go_to_next_event(self) -> None:
        later = (at for at in self._events if self.call.value < at <= self.call.max)
        with self.changing():
            self.call.value, self.question.value = next(later, self._events[0]), _THIS_CALL

    def _typed(self, _change: object) -> None:
        if path := self.path.value.strip().strip("\"'"):
            self._open(lambda: agent_logs.open_log(path), path)

    def _uploaded(self, content: bytes, name: str) -> None:
        self._open(lambda: agent_logs.from_bytes(content, name), name)

    def _open(self, read: Callable[[], LogReport], name: str) -> None:
        self.status.value = str(note("info", "Reading..."))
        try:
            report = read()
        except ContextlabError as error:
            self.status.value = str(note("bad", prose(str(error))))
            return
        with self.changing():
            self._use_own(report, name)

    def draw(self) -> Markup:
        report = self.report
        section = self._sections.get(self.question.value) or self._this_call()
        figures = {"calls": len(report.calls), "at the peak": report.tokens}
        cost = {} if report.cost.dollars is None else {"in all": money(report.cost.dollars)}
        return (
            stats(figures | {"tokens read": report.main.read} | cost)
            + chart.timeline(report, self.call.value)
            + _drawn(section)
            + badge(self._source)
        )

    def _this_call(self) -> Section:
        report = self.report
        call = report.calls[self.call.value - 1]
        cost = "" if call.dollars is None else f", for {money(call.dollars)}"
        lines = [
            f"Call {call.number} read {call.input:,} tokens, {percent(call.cached, call.input)} "
            f"of them from the cache, and wrote {call.output:,}{cost}."
        ]
        lines += [
            f"Just before it, a compaction dropped about {sum(one.dropped.values()):,} tokens."
            for one in report.compactions
            if one.call == call.number
        ]
        lines += [_missed(miss) for miss in report.misses if miss.call == call.number]
        held = sorted(call.sources.items(), key=lambda source: -source[1])
        rows = [[tokens, percent(tokens, call.input), name] for name, tokens in held]
        return Section(_THIS_CALL, lines, ["tokens", "share", "source (estimated)"], rows)

    def still(self) -> Markup:
        return faint(f"Showing: {self.question.value}") + super().still()

    def describe(self) -> str:
        return f"{some(len(self.report.calls), 'call')}. {' '.join(self._this_call().lines)}"


def _missed(miss: Miss) -> str:
    who = "This call" if miss.thread == "main" else "The call that summarised"
    link = "and" if miss.cause == "unknown" else "probably because"
    return f"{who} missed {miss.tokens:,} tokens of the cache, {link} {miss.why}."


def _drawn(section: Section) -> Markup:
    shown = section.rows[:_ROWS]

    def line(name: str, cells: list[object]) -> Markup:
        right = ("cl-number" if isinstance(cell, int | Figure) else "" for cell in shown[0])
        return tag("tr", *(tag(name, figure(c), cls=r) for c, r in zip(cells, right, strict=True)))

    body = join(tag("p", prose(text)) for text in section.lines)
    if shown:
        head = tag("thead", line("th", list(section.header)))
        rows = tag("tbody", *(line("td", list(cells)) for cells in shown))
        body += scrolling(tag("table", head, rows))
    more = len(section.rows) - len(shown)
    remark = f"And {more:,} more. {section.remark}" if more else section.remark
    return tag("div", body, faint(remark) if remark else None, style="margin-top:0.7em")
