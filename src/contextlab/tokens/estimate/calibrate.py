"""Fit an estimate's weights to texts whose counts are known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contextlab.errors import BadInput, Unavailable
from contextlab.files import DATA
from contextlab.tokens.estimate.accuracy import Accuracy, accuracy
from contextlab.tokens.estimate.characters import CLASSES, SHAPES, features
from contextlab.tokens.estimate.pairs import Pair, read
from contextlab.tokens.estimate.weights import CLASS_UNIT, PAIR_UNIT, UNFITTED, Weights

Array = NDArray[np.float64]

CORPUS = DATA / "estimates"
FEWEST_PAIRS = 50
# Text from a new source differs more than held-out text does. So the margin aims at a third of
# the 1% that may be too low, and then gains an allowance.
_TOO_LOW = 0.003
_NEW_SOURCE = 0.05
_SHORTFALL_COST = 4  # a token too few costs this much more than a token too many
_FOLDS = 5
_ROOTS = np.arange(8, 31) / 10

# The columns: 256 pairs of shapes, 256 of letters, the classes, and the sizes of the unfitted.
_UNITS = np.array([PAIR_UNIT] * 512 + [CLASS_UNIT] * (len(CLASSES) + len(UNFITTED)))
_COLUMNS = (256, 256, len(CLASSES) + len(UNFITTED))
# How firmly a weight is held near its starting value, and the least it may be: no run is free.
_PULL = np.repeat([4.0, 30.0, 1.0], _COLUMNS)
_LEAST = np.repeat([0.06, 0.0, 0.0], _COLUMNS)
_LEAST[[512 + CLASSES.index(name) for name in ("emoji", "emoji face", "emoji recent")]] = 1.0
_CONTROL = list(SHAPES).index("control")
_BESIDE_CONTROL = [pair for pair in range(256) if _CONTROL in divmod(pair, 16)]
_FIXED = np.zeros(len(_UNITS), dtype=bool)
_FIXED[_BESIDE_CONTROL] = _FIXED[-len(UNFITTED) :] = True

# With no evidence a weight stays here, which is high. A control character is a token by itself.
NOTHING_KNOWN = Weights(
    bytes(PAIR_UNIT if pair in _BESIDE_CONTROL else 60 for pair in range(256)),
    bytes([10]) * 256,
    bytes([3 * CLASS_UNIT // 2]) * len(CLASSES),
)


class Calibration(NamedTuple):
    weights: Weights
    held_out: Accuracy  # each text estimated by weights that were fitted without it


def calibrate(
    pairs: Sequence[Pair], start: Weights = NOTHING_KNOWN, noise: Sequence[Pair] = ()
) -> Calibration:
    """Weights near `start` that fit the pairs, with the margin that held-out pairs call for.

    `noise` teaches the weights of rare pairs of characters, and has no say in the margin.
    """
    # A repeated text would vouch for itself when held out. Sorting keeps its highest count.
    pairs = list({pair.text: pair for pair in sorted(pairs)}.values())
    if len(pairs) < FEWEST_PAIRS:
        raise BadInput(
            f"{len(pairs)} different texts are too few to set a margin. "
            f"Give at least {FEWEST_PAIRS}, and several hundred if you can."
        )
    seen = np.array([_row(pair.utf8) for pair in (*pairs, *noise)])
    counts = np.array([pair.count for pair in (*pairs, *noise)], dtype=float)
    prior = np.array([*start.shapes, *start.letters, *start.classes, *UNFITTED]) / _UNITS
    # A dearer tokenizer is dearer on the kinds of text that the pairs do not show, too.
    prior[~_FIXED] *= max(1.0, float(np.median(counts / np.maximum(seen @ prior, 1))))

    sums = np.empty(len(pairs))
    for fold in range(_FOLDS):
        held = np.arange(fold, len(pairs), _FOLDS)
        others = _fit(np.delete(seen, held, axis=0), np.delete(counts, held), prior)
        sums[held] = seen[held] @ (others / _UNITS)
    scale, root = _margin(sums, counts[: len(pairs)])
    estimates = np.minimum(
        np.ceil(scale * sums + root * np.sqrt(sums)), [len(p.utf8) for p in pairs]
    )

    fitted = bytes(_fit(seen, counts, prior).astype(np.uint8))
    tables = fitted[:256], fitted[256:512], fitted[512 : -len(UNFITTED)]
    return Calibration(Weights(*tables, scale, root), accuracy(pairs, estimates))


def refit(family: str) -> Calibration:
    """A shipped estimate, fitted again from the course's corpus."""
    pairs, noise = (
        read(CORPUS / f"{part}.jsonl", "text", family, family) for part in ("fit", "noise")
    )
    return calibrate(pairs, noise=noise)


def _row(utf8: bytes) -> Array:
    parts = zip(features(utf8), _COLUMNS, strict=True)
    tallies = [np.bincount(np.frombuffer(part, np.uint8), minlength=size) for part, size in parts]
    return np.concatenate(tallies).astype(float)


def _fit(seen: Array, counts: Array, prior: Array) -> Array:
    """Non-negative least squares in which a shortfall costs more. It has one best answer."""
    try:
        from scipy.linalg import cholesky, solve_triangular
        from scipy.optimize import nnls
    except ImportError:
        raise Unavailable("Fitting needs scipy. Run `python -m pip install scipy`.") from None

    free = ~_FIXED & seen.any(axis=0)
    columns, rest = seen[:, free], counts - seen @ np.where(free, _LEAST, prior)
    # The error of a sum grows as the root of its size, so its square is divided by the count.
    columns, rest = columns / np.sqrt(counts)[:, None], rest / np.sqrt(counts)
    gram = columns.T @ columns + np.diag(_PULL[free])
    moment = columns.T @ rest + (_PULL * (prior - _LEAST))[free]
    weights, short = prior.copy(), np.zeros(len(counts), dtype=bool)
    for _ in range(30):
        again = columns[short]
        upper = cholesky(gram + (_SHORTFALL_COST - 1) * (again.T @ again))
        target = moment + (_SHORTFALL_COST - 1) * (again.T @ rest[short])
        weights[free] = _LEAST[free] + nnls(upper, solve_triangular(upper, target, trans="T"))[0]
        was_short, short = short, seen @ weights < counts
        if (short == was_short).all():
            break
    return np.minimum(np.round(weights * _UNITS), 255)


def _margin(sums: Array, counts: Array) -> tuple[float, float]:
    """The scale and root that waste least while leaving few enough estimates too low."""
    allowed = max(int(_TOO_LOW * (len(counts) + 1)) - 1, 0)
    choices = []
    for root in _ROOTS:
        # Estimates are rounded up, so it is enough to pass the count less one.
        needed = np.sort((counts - 1 - root * np.sqrt(sums)) / sums)[-1 - allowed]
        scale = max(1.0, np.floor(needed * 100 + 1) / 100)
        waste = np.sum(scale * sums + root * np.sqrt(sums))
        choices.append((float(waste), float(scale), float(root)))
    _, best_scale, best_root = min(choices)
    return round(best_scale + _NEW_SOURCE, 2), best_root
