"""Recall as curves: ours with their intervals, and the published ones."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from contextlab.provenance import Source
from contextlab.teaching.lockers import DEPTHS
from contextlab.teaching.recall import Recalled, Results
from contextlab.teaching.recall_scores import grouped, score
from contextlab.views import plots
from contextlab.views.markup import RED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DASHED = ("s--", "^--", "d--")


def plot_scores(
    axes: "Axes", trials: list[Recalled], by: str, style: str, label: str, colour: str | None = None
) -> None:
    """The share right at each "depth" or number of "lines", inside a band for its interval."""
    scores = {x: score(group) for x, group in grouped(trials, by).items()}
    shares = [100 * scored.share for scored in scores.values()]
    [line] = axes.plot(list(scores), shares, style, label=label, color=colour)
    low, high = ([100 * scored.interval[end] for scored in scores.values()] for end in (0, 1))
    axes.fill_between(list(scores), low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.set(xticks=list(scores), ylim=(0, 104))


def beside_published(finding: str, published: Mapping[str, Any], ours: Results) -> None:
    """A panel for each of the two published tasks, with our longest lists in the second."""
    reported = Source("reported", published["source"])
    left = plots.axes(finding, "depth (%)", "right (%)", reported, ours.source, height=4.2)
    panels = left.figure.add_gridspec(1, 2)
    left.set_subplotspec(panels[0])
    right = left.figure.add_subplot(panels[1], xlabel="depth (%)")
    for axes, task in [(left, "20 passages"), (right, "140 key-value pairs")]:
        places, curves = published[task]["places"], published[task]["right"]
        for (model, curve), style in zip(curves.items(), _DASHED, strict=False):
            axes.plot([100 * at / places[-1] for at in places], curve, style, label=model)
        axes.set(title=task, ylim=(0, 104), xticks=DEPTHS)
    lines, longest = grouped(ours.trials, "lines").popitem()
    plot_scores(right, longest, "depth", "o-", f"ours, on {lines} lockers", RED)
    left.legend(handles=[*left.lines, right.lines[-1]], loc="lower left")
