"""Where a result came from."""

from typing import Literal, NamedTuple

Kind = Literal["live", "recorded", "predicted", "reported", "illustration"]


class Source(NamedTuple):
    """Live: run just now. Recorded: a real run, replayed. Predicted: our calculation.
    Reported: measured by someone else. Illustration: written by hand, or scripted.
    """

    kind: Kind
    detail: str

    def __repr__(self) -> str:
        return f"{self.kind}: {self.detail}"
