"""A check is a function of a `Trial` and of the names that the learner must define."""

import hashlib
import linecache
import math
import os
import random
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NoReturn

from contextlab.teaching.check_result import CheckFailed, Feedback
from contextlab.teaching.check_show import shorten, show, show_call
from contextlab.teaching.check_watch import Stopped, Watch, in_notebook

SEED_VARIABLE = "CONTEXTLAB_SEED"

Check = Callable[..., None]
# "label: message" explains any wrong result; (value, "label: message") explains that one.
Slip = str | tuple[object, str]

_DIFFERS = "wrong-result: Your result differs from the one wanted. Work this input through by hand."
_NO_RETURN = "no-return: Your function returned `None`. Printing a result does not `return` it."


def alike(one: Any, other: Any) -> bool:
    """Equal, but for rounding in floats and the choice between a list and a tuple."""
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(alike, one, other))
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(alike(one[key], other[key]) for key in one)
    if isinstance(one, float | int) and isinstance(other, float | int):
        return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-12)
    return bool(one == other)


def seal(value: object) -> str:
    """A digest of a number, a string or a list of them, which a visible check can hold."""
    if isinstance(value, list | tuple):
        value = [seal(item) for item in value]
    elif isinstance(value, float | int):
        value = f"{value:.9g}"
    return hashlib.sha256(str(value).strip().encode()).hexdigest()[:10]


class Trial:
    """What a check asks questions with. A failure is reported with the last call it made."""

    def __init__(self, check: Check) -> None:
        self.rng = random.Random(f"{os.environ.get(SEED_VARIABLE) or 0}:{check.__name__}")
        self.calls = 0
        self._check_file = check.__code__.co_filename
        self._watch = Watch(check.__code__)
        self._call: Callable[[], str] = str
        self._result: object = ...
        self._expected: tuple[type[Exception], ...] = ()

    def same(self, yours: object, wanted: object, *slips: Slip) -> None:
        if not alike(yours, wanted):
            self._fail(_explain(yours, slips), yours=show(yours), wanted=show(wanted))

    def holds(self, condition: object, slip: str, wanted: str = "") -> None:
        """A property of the last result. `wanted` says it in words."""
        if not condition:
            self._fail(slip, yours="" if self._result is ... else show(self._result), wanted=wanted)

    def sealed(self, yours: object, digest: str, *slips: Slip) -> None:
        """Like `same`, for a prediction: neither the check nor its feedback gives the answer."""
        if seal(yours) != digest:
            otherwise = "wrong-value: That is not it. Write out each step, or open a hint."
            self._fail(_explain(yours, (*slips, otherwise)), yours=show(yours))

    def error(self, kind: type[Exception], function: Check, *args: object) -> Exception | None:
        """The error of this kind that the learner's function raises, if it raises one."""
        with self._expecting(kind):
            try:
                function(*args)
            except kind as raised:
                self._result = _Said(f"raised {type(raised).__name__}: {raised}".rstrip(": "))
                return raised
        return None

    def raises(self, kind: type[Exception], function: Check, *args: object, slip: str) -> Any:
        raised = self.error(kind, function, *args)
        if raised is None:
            self._fail(
                slip, yours=f"returned {show(self._result)}", wanted=f"raise {kind.__name__}"
            )
        return raised

    def judge(self, test: Check, right: list[Check], wrong: Mapping[str, Check]) -> None:
        """A learner's test must pass each right function, and fail each wrong one (by its slip)."""
        alarm = "false-alarm: Your test fails a function that keeps the contract."
        for function in right:
            self.holds(not self.error(AssertionError, test, function), alarm, "no error")
        for slip, function in wrong.items():
            if not self.error(AssertionError, test, function):
                self._fail(slip, yours="every assert passed", wanted="an assert that fails")
            # Asked again after each, so that a test cannot pass by counting its calls.
            for _ in range(self.rng.randint(0, 1)):
                self.holds(not self.error(AssertionError, test, right[0]), alarm, "no error")

    def allow(self, *prefixes: str) -> None:
        """Let the answer call these modules of contextlab."""
        self._watch.allowed += prefixes

    def forbid(self, *prefixes: str) -> None:
        """Treat a call into these modules, of any package, as a shortcut."""
        self._watch.forbidden += prefixes

    def watched(self, name: str, answer: Any, story: list[Callable[[], str]] | None = None) -> Any:
        """The learner's function or class, with each call to it watched; a value as it is."""
        return partial(self._run, name, answer, story) if callable(answer) else answer

    def wrong_shape(self) -> NoReturn:
        shape = "wrong-shape: Your result is not the kind of value that the task describes."
        self._fail(shape, yours="" if self._result is ... else show(self._result))

    def _run(
        self,
        name: str,
        function: Callable[..., Any],
        story: list[Callable[[], str]] | None,
        *args: Any,
        **options: Any,
    ) -> Any:
        is_class = isinstance(function, type)
        steps = [] if story is None else story
        steps.append(partial(show_call, f"it = {name}" if is_class else name, args, options))
        self._call = lambda: "\n".join(step() for step in steps)
        self._result = ...
        self.calls += 1
        given = [arg for arg in args if isinstance(arg, list | dict | set)]
        before = repr(given)
        try:
            result = self._watch.run(partial(function, *args, **options))
        except Stopped as stopped:
            self._fail(f"{stopped.label}: {stopped.message}")
        except self._expected:
            raise
        except (Exception, SystemExit) as error:
            self._crashed(name.removeprefix("it."), error)
        if repr(given) != before:
            self._call = lambda: f"{name}(...) on {shorten(before[1:-1])}"
            self._fail(
                "changed-input: Your code changed what it was given, which the caller still needs. "
                "Build a new list or dict.",
                yours=f"left it as {shorten(repr(given)[1:-1])}",
            )
        self._result = result
        return _Instance(self, result, steps) if is_class else result

    def _crashed(self, name: str, error: BaseException) -> NoReturn:
        line, function = "", name
        for frame, number in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_filename == self._check_file:
                break  # what follows is the check's code, which may be hidden
            if in_notebook(frame):
                line = linecache.getline(frame.f_code.co_filename, number).strip()
                function = frame.f_code.co_name
        if isinstance(error, NotImplementedError):
            message = f"`{function}` still raises `NotImplementedError`. Put your code in its "
            message += "place, run that cell, then run this one again."
            raise CheckFailed(Feedback("not started", "blank", message))
        raised = shorten(f"raised {type(error).__name__}: {error}".rstrip(": "))
        slip = f"raised-{type(error).__name__}: Your code stopped with an error on this input."
        self._fail(slip, yours=raised, line=line)

    @contextmanager
    def _expecting(self, kind: type[Exception]) -> Iterator[None]:
        self._expected = (kind,)
        try:
            yield
        finally:
            self._expected = ()

    def _fail(self, slip: str, **evidence: str) -> NoReturn:
        if evidence.get("yours") == "None" and self._result is None and "-none" not in slip:
            slip = _NO_RETURN
        label, _, message = slip.partition(": ")
        printed = self._watch.printed
        found = Feedback("not yet", label, message, self._call(), printed=printed, **evidence)
        raise CheckFailed(found)


class _Said(str):
    """An outcome in words, shown without quotes."""

    def __repr__(self) -> str:
        return str(self)


class _Instance:
    """An object of the learner's class. Feedback lists every call that was made on it."""

    def __init__(self, trial: Trial, made: object, story: list[Callable[[], str]]) -> None:
        self._trial, self._made, self._story = trial, made, story

    def __getattr__(self, name: str) -> Any:
        if not hasattr(self._made, name):
            message = f"Your class has no `{name}`. Check the spelling against the task."
            raise CheckFailed(Feedback("not yet", "missing-method", message))
        return self._trial.watched(f"it.{name}", getattr(self._made, name), self._story)


def _explain(yours: object, slips: tuple[Slip, ...]) -> str:
    known = (slip[1] for slip in slips if isinstance(slip, tuple) and alike(yours, slip[0]))
    return next(known, next((slip for slip in slips if isinstance(slip, str)), _DIFFERS))


def run_check(check: Check) -> int:
    """Run a check on the answers in its notebook. Raises CheckFailed, or counts the calls made."""
    trial, answers = Trial(check), []
    for name in check.__code__.co_varnames[1 : check.__code__.co_argcount]:
        if name not in check.__globals__:
            message = f"`{name}` is not defined. Run the cell that defines it, then this one again."
            raise CheckFailed(Feedback("not started", "undefined", message))
        if (answer := check.__globals__[name]) is ...:
            message = (
                f"`{name}` is still `...`. Put your answer there, run that cell, then this one."
            )
            raise CheckFailed(Feedback("not started", "blank", message))
        answers.append(trial.watched(name, answer))
    try:
        check(trial, *answers)
    except CheckFailed:
        raise
    except Exception:
        trial.wrong_shape()
    return trial.calls
