"""A DataFrame as a table that is easy to read."""

from typing import Any

from markupsafe import Markup
from pandas.api.types import infer_dtype

_SENTENCE = 30  # characters


def frame_table(frame: Any) -> Markup:
    """Whole, so that no row or cell is hidden from the learner or from nbval."""
    columns = [column for _, column in frame.items()]
    formats = ["{:,}".format if infer_dtype(column) == "integer" else None for column in columns]
    wordy = [any(len(str(cell)) > _SENTENCE for cell in column) for column in columns]
    style = "cl-ends-in-words" if any(wordy) and not any(wordy[:-1]) else None
    return Markup(frame.to_html(border=0, na_rep="", formatters=formats, classes=style))
