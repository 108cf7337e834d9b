"""Recall by depth and length, with the answers behind each cell."""

from collections.abc import Mapping

import ipywidgets as widgets
from markupsafe import Markup

from contextlab.teaching.lockers import DEPTHS
from contextlab.teaching.recall import Recalled, Results
from contextlab.teaching.recall_scores import grouped, kind_of_answer, score, taken_from
from contextlab.views.base import View, labelled, row
from contextlab.views.markup import badge, faint, scrolling, table, tag

_PLACES = {0: "top", 50: "middle", 100: "bottom"}


class HeatMap(View):
    """Named runs to choose from. Fewer lists can be counted, to see what chance alone does."""

    sheets = ("heat_map.css",)

    def __init__(self, runs: Mapping[str, Results]) -> None:
        self.runs = runs
        self.run = widgets.Dropdown(options=list(runs), **labelled("Run"))
        self.repeats = widgets.IntSlider(1, min=1, **labelled("Lists counted", "22em"))
        self.lines = widgets.Dropdown(**labelled("Answers for"))
        self.depth = widgets.Dropdown(options=[(f"{d}%", d) for d in DEPTHS], **labelled("at"))
        self.depth.value = DEPTHS[len(DEPTHS) // 2]
        self._fit_controls()
        above, below = [self.run, self.repeats], [self.lines, self.depth]
        self.answers = widgets.HTML()
        super().__init__(
            row(*above), watch=[self.repeats, *below], below=[row(*below), self.answers]
        )
        self.run.observe(self._change_run, "value")

    @property
    def results(self) -> Results:
        return self.runs[self.run.value]

    def _fit_controls(self) -> None:
        self.repeats.max = self.repeats.value = len(grouped(self.results.trials, "seed"))
        lengths = list(grouped(self.results.trials, "lines"))
        self.lines.options = [(f"{lines} lines", lines) for lines in lengths]
        self.lines.value = lengths[-1]

    def _change_run(self, _change: object) -> None:
        with self.changing():
            self._fit_controls()

    def _rows(self) -> dict[int, list[Recalled]]:
        counted = (t for t in self.results.trials if t.question.seed < self.repeats.value)
        return grouped(counted, "lines")

    def draw(self) -> Markup:
        rows = self._rows()
        self.answers.value = str(self._answers(rows))
        names = (f"{depth}% {_PLACES.get(depth, '')}" for depth in DEPTHS)
        head = tag("tr", tag("th", "length \\ depth"), *(tag("th", n) for n in [*names, "all"]))
        body = (self._row(lines, trials) for lines, trials in rows.items())
        everything = self._row(None, [trial for trials in rows.values() for trial in trials])
        grid = tag("table", tag("thead", head), tag("tbody", *body, everything), cls="cl-heat")
        legend = faint(
            "Each cell: the share of right answers, and its 95% interval. Darker is better."
        )
        return grid + legend + badge(self.results.source)

    def _row(self, lines: int | None, trials: list[Recalled]) -> Markup:
        longest = tag("small", f"{max((t.read for t in trials), default=0):,} tokens")
        label = tag("th", f"{lines} lines", longest) if lines else tag("th", "all")
        chosen = self.depth.value if lines == self.lines.value else None
        cells = (_cell(held, depth == chosen) for depth, held in grouped(trials, "depth").items())
        return tag("tr", label, *cells, _cell(trials, False))

    def _answers(self, rows: dict[int, list[Recalled]]) -> Markup:
        trials = grouped(rows.get(self.lines.value, []), "depth").get(self.depth.value, [])
        shown = [
            (
                f"{t.question.wanted.name}, line {t.question.at + 1}",
                t.question.wanted.locker,
                *_said(t),
            )
            for t in trials
        ]
        listed = table(["asked about", "locker", "the reply", "which is"], shown)
        right = sum(trial.right for trial in trials)
        return faint(f"Right: {right} of the {len(trials)} in the outlined cell.") + scrolling(
            listed
        )

    def describe(self) -> str:
        lines = (
            f"{lines} lines: {[score(held).right for held in grouped(trials, 'depth').values()]}"
            f" right of {len(trials) // len(DEPTHS)} at each depth"
            for lines, trials in self._rows().items()
        )
        return "\n".join([self.run.value, *lines, repr(self.results.source)])


def _cell(trials: list[Recalled], chosen: bool) -> Markup:
    scored = score(trials)
    low, high = scored.interval
    # From white to a blue that is still pale enough for black text.
    style = f"background:color-mix(in srgb, #2f9be0 {scored.share:.0%}, white)"
    figures = tag("b", f"{scored.share:.0%}"), tag("small", f"{low * 100:.0f} to {high * 100:.0f}")
    return tag("td", *figures, cls="cl-chosen" if chosen else "", style=style, title=repr(scored))


def _said(trial: Recalled) -> tuple[str, str]:
    if trial.right:
        return trial.reply, "✓ right"
    if (at := taken_from(trial)) is not None:
        return trial.reply, f"✗ {trial.question.entries[at].name}'s, from line {at + 1}"
    return trial.reply, f"✗ {kind_of_answer(trial)}"
