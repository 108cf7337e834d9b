"""Policies racing over one real run, call by call; and a contest's entry beside the others."""

from collections.abc import Iterable, Mapping
from functools import cache

import ipywidgets as widgets
from markupsafe import Markup

from contextlab.teaching import contest, long_runs
from contextlab.teaching.long_runs import Policy, Reader, Replay
from contextlab.views import plots
from contextlab.views.base import View, labelled, row
from contextlab.views.markup import BLUE, GREY, RED, badge, faint, join, note, tag

WINDOW = "cl.Window"

_HEIGHT, _BUDGET_AT, _MARKS = 40, 32, 9  # a lane's height, its budget's, and the row of marks
_STRIDE = 3  # calls in each frame of the race


class Race(View):
    """Each of `policies` is a policy, or a policy and the function that reads things back."""

    sheets = ("race.css",)

    def __init__(
        self,
        policies: Mapping[str, Policy | tuple[Policy, Reader]],
        budget: int = 32_000,
        run: str = "pi",
    ) -> None:
        long_runs.load(run)  # which refuses an unknown name, with the remedy
        self._policies, self._replays = dict(policies), cache(self._replayed)
        budgets = [(f"{size:,}", size) for size in sorted({*long_runs.BUDGETS, budget})]
        self.run = widgets.Dropdown(options=list(long_runs.RUNS), value=run, **labelled("Run"))
        self.budget = widgets.Dropdown(options=budgets, value=budget, **labelled("Budget"))
        self.call = widgets.IntSlider(1, min=1, **labelled("Call", "26em"))
        self.play = widgets.Play(step=_STRIDE, interval=150, show_repeat=False)
        self._to_the_end()
        widgets.jslink((self.play, "value"), (self.call, "value"))
        self.run.observe(self._change_run, "value")
        controls = row(self.run, self.budget, self.play, self.call)
        super().__init__(controls, watch=[self.budget, self.call])

    def _to_the_end(self) -> None:
        calls = sum(step.kind != "user" for step in long_runs.load(self.run.value))
        self.call.max = self.play.max = calls
        self.play.min = (calls - 1) % _STRIDE + 1  # so that its last stride ends on the last call
        self.call.value = self.play.value = calls

    def _change_run(self, _change: object) -> None:
        with self.changing():
            self._to_the_end()

    def _replayed(self, name: str, budget: int) -> dict[str, Replay]:
        replays = {}
        for label, given in self._policies.items():
            policy, read = given if isinstance(given, tuple) else (given, None)
            replays[label] = long_runs.replay(long_runs.load(name), policy, budget, read)
        recorded = long_runs.by_window(name, budget)
        return replays | ({WINDOW: recorded} if recorded else {})

    def _so_far(self) -> dict[str, Replay]:
        replays = self._replays(self.run.value, self.budget.value)
        return {label: replay.upto(self.call.value) for label, replay in replays.items()}

    def draw(self) -> Markup:
        whole = self._replays(self.run.value, self.budget.value)
        dearest = max((replay.bill for replay in whole.values()), default=1)
        heads = [
            "",
            "Tokens sent on each call",
            "Bill so far, millions",
            "Words, names, lines lost",
        ]
        cells = [tag("b", head) for head in heads]
        for label, replay in self._so_far().items():
            over = tag("small", f"! over budget {replay.over} times") if replay.over else None
            bar = tag("i", style=f"width:{0.72 * replay.bill / dearest:.1%}")
            lost = (tag("span", f"{share:.0f}%") for share in replay.lost.values())
            cells += [
                tag("div", label, over),
                _lane(label, replay, self.call.max),
                tag("div", bar, f"{replay.bill:.2f}", cls="cl-bill"),
                tag("div", *lost, cls="cl-lost"),
            ]
        legend = (
            "Faint blue is read from the cache, at 0.1 a token; strong blue is written to it, at "
            "1.25. The dashed line is the budget, and a lane is cut off just above it. A mark "
            "below is a call that lacked a name or a line."
        )
        unrecorded = note("info", f"{WINDOW} was not recorded at this budget.")
        return join(
            [
                tag("div", *cells, cls="cl-race"),
                faint(legend),
                None if WINDOW in whole else unrecorded,
                badge(long_runs.source(self.run.value)),
            ]
        )

    def _where(self) -> str:
        return f"{self.run.value} at {self.budget.value:,}, after call {self.call.value}"

    def still(self) -> Markup:
        return faint(self._where()) + super().still()

    def describe(self) -> str:
        standing = (f"{label}: {replay}" for label, replay in self._so_far().items())
        return "\n".join([self._where(), *standing])


def _lane(label: str, replay: Replay, length: int) -> Markup:
    def area(sizes: Iterable[int], cls: str) -> Markup:
        path, level = [f"M0 {_HEIGHT}"], _HEIGHT
        for at, tokens in enumerate(sizes):
            if (top := max(_HEIGHT - round(_BUDGET_AT * tokens / replay.budget), 0)) != level:
                path.append(f"H{at}V{(level := top)}")
        return tag("path", d=f"{''.join(path)}H{len(replay.calls)}V{_HEIGHT}Z", cls=cls)

    lacking = (at for at, call in enumerate(replay.calls) if call.names_lost or call.lines_lost)
    return tag(
        "svg",
        area((call.tokens for call in replay.calls), "cl-read"),
        area((call.tokens - call.cached for call in replay.calls), "cl-written"),
        tag("path", d=f"M0 {_HEIGHT - _BUDGET_AT}H{length}", cls="cl-limit"),
        tag("path", d="".join(f"M{at}.5 {_HEIGHT + 2}v{_MARKS}" for at in lacking), cls="cl-lack"),
        viewBox=f"0 0 {length} {_HEIGHT + _MARKS}",
        preserveAspectRatio="none",
        role="img",
        aria_label=f"{label}: {replay}",
    )


def standings(entry: Policy) -> None:
    """Plot a contest's entry on bill and loss. One that is blank or invalid is left out."""
    yours, finding = contest.entered(entry)
    ours = long_runs.by_window("pi", contest.BUDGET)
    assert ours
    if yours:
        finding = f"Your entry scores {yours.score:.3f} and {WINDOW} {ours.score:.3f}; lower wins"
    axes = plots.axes(finding, "bill, millions", "loss, points", long_runs.source("pi"), height=4.6)
    goal = f"earns the points: bill up to {contest.MOST_BILL}, loss up to {contest.MOST_LOSS}"
    axes.fill_between([0, contest.MOST_BILL], contest.MOST_LOSS, color=GREY, alpha=0.25, label=goal)
    level = [ours.score, 0], [0, ours.score / long_runs.PER_POINT]
    axes.plot(*level, "--", color=BLUE, linewidth=1, label=f"below this line beats {WINDOW}")
    for label, replay, marker, colour, size in [
        (WINDOW, ours, "o", BLUE, 8),
        ("yours", yours, "*", RED, 14),
    ]:
        if replay:
            label += f": bill {replay.bill:.2f}, loss {replay.loss:.1f}"
            axes.plot(replay.bill, replay.loss, marker, color=colour, ms=size, label=label)
    # Close in on the goal, since good entries differ by little.
    bill, loss = (yours.bill, yours.loss) if yours else (0, 0)
    axes.set_xlim(0, 1.25 * max(bill, contest.MOST_BILL))
    axes.set_ylim(0, 1.25 * max(loss, contest.MOST_LOSS))
    axes.legend(loc="upper left", bbox_to_anchor=(0, -0.15), ncols=2)
    plots.show()
