"""When a learner's value counts as the one wanted."""

import math
from collections import deque
from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

from contextlab.files import digest

_SEQUENCE = (list, tuple, deque, range)
_NUMBER = (Real, Decimal)


def _unboxed(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's."""
    return value.tolist() if type(value).__module__ == "numpy" else value


def alike(yours: Any, wanted: Any) -> bool:
    """Equal, but for rounding in floats and the kind of sequence, mapping or number.

    The answer's own `==` is never asked, since it could agree with anything.
    """
    yours = _unboxed(yours)
    if isinstance(yours, _SEQUENCE) and isinstance(wanted, _SEQUENCE):
        # Not `all(map(...))`, which takes an answer's StopIteration for the end of the items.
        pairs = zip(yours, wanted, strict=True)
        return len(yours) == len(wanted) and all(alike(one, other) for one, other in pairs)
    if isinstance(yours, Mapping) and isinstance(wanted, Mapping):
        return set(yours) == set(wanted) and all(alike(yours[key], wanted[key]) for key in wanted)
    if type(yours) is int and type(wanted) is int:
        return yours == wanted
    if isinstance(yours, _NUMBER) and isinstance(wanted, _NUMBER):
        return math.isclose(yours, wanted, rel_tol=1e-9, abs_tol=1e-12)
    return isinstance(yours, type(wanted)) and wanted.__eq__(yours) is True


def seal(value: object) -> str:
    """A digest of a number, a string or a list of them, which a visible check can hold."""
    value = _unboxed(value)
    if isinstance(value, _SEQUENCE):
        value = [seal(item) for item in value]
    elif isinstance(value, _NUMBER):
        value = f"{float(value):.9g}"
    return digest(str(value).strip(), 10)
