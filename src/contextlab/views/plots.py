"""The course's one plot style, and a text form for figures that follows their data."""

import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

from contextlab.files import digest
from contextlab.provenance import Source
from contextlab.views.markup import PALETTE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def axes(finding: str, x: str, y: str, *sources: Source, height: float = 3.4) -> "Axes":
    """New axes, titled with the finding, and with where the data came from beneath."""
    import matplotlib.pyplot as plt

    plt.switch_backend(plt.get_backend())  # The notebook's backend resets the style as it loads.
    plt.rcParams.update(_style())
    _describe_figures_by_their_data()
    figure, made = plt.subplots(figsize=(7.6, height), layout="constrained")
    figure.suptitle(finding, x=0.01, ha="left", fontweight="bold", fontsize=11.5)
    made.set(xlabel=x, ylabel=y)
    if sources:
        credit = "\n".join(map(repr, sources))
        figure.supxlabel(credit, x=0.01, ha="left", fontsize=8.5, color="#555555")
    return made


def show() -> None:
    """Ends a plot's cell. A semicolon would do in JupyterLab, but nbval ignores one."""
    import matplotlib.pyplot as plt

    plt.show()


def drawable(text: str, width: int = 34) -> str:
    """A learner's text as a label: short, with a name for each run that the font cannot draw."""
    from matplotlib.font_manager import findfont, get_font

    known = get_font(findfont("DejaVu Sans")).get_charmap()

    def lacking(character: str) -> str:
        if ord(character) in known:
            return ""
        is_letter = unicodedata.category(character)[0] in "LM"
        return unicodedata.name(character, "letter").split()[0].lower() if is_letter else "symbol"

    runs = groupby(" ".join(text.split()), lacking)
    label = "".join(f"({name})" if name else "".join(run) for name, run in runs)
    return label if len(label) <= width else f"{label[: width - 1]}…"


def _style() -> dict[Any, Any]:
    from cycler import cycler

    return {
        "axes.prop_cycle": cycler(color=PALETTE),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#e6e6e6",
        "figure.facecolor": "white",  # so that it can be read in the dark theme too
        "figure.dpi": 100,
        "font.size": 10,
        "legend.frameon": False,
        "lines.linewidth": 2,
        "text.parse_math": False,  # prices have dollar signs
    }


def describe(figure: "Figure") -> str:
    """nbval compares this text and never the picture, so it must change when the data does."""
    data = repr([list(_plotted(held)) for held in figure.axes])
    return f"<Figure: {figure.get_suptitle()} (data {digest(data, 12)})>"


def _plotted(held: "Axes") -> Iterator[object]:
    import numpy as np

    shapes: list[Any] = [line.get_xydata() for line in held.lines]
    shapes += [p.get_patch_transform().transform(p.get_path().vertices) for p in held.patches]
    shapes += [image.get_array() for image in held.images]
    for collection in held.collections:
        shapes += [collection.get_offsets(), collection.get_array()]
        shapes += [path.vertices for path in collection.get_paths()]
    for shape in shapes:
        if shape is not None:
            # Six figures, so that the last bits of a float do not differ between machines.
            yield [f"{value + 0:.6g}" for value in np.asarray(shape, dtype=float).ravel()]
    yield [text.get_text() for text in held.texts], held.get_legend_handles_labels()[1]


def _describe_figures_by_their_data() -> None:
    from IPython.core.getipython import get_ipython
    from matplotlib.figure import Figure

    if (shell := get_ipython()) and shell.display_formatter:
        plain = shell.display_formatter.formatters["text/plain"]
        plain.for_type(Figure, lambda figure, printer, _: printer.text(describe(figure)))
