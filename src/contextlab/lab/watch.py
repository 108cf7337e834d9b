"""Runs a learner's code under a trace, which stops endless loops and borrowed answers."""

import gc
import io
import linecache
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout
from types import CodeType, FrameType
from typing import Any

from contextlab.errors import BadInput
from contextlab.lab.show import MAX_CHARACTERS

# Lines are counted so that a slow machine gives the same verdict as a quick one. The clock is for
# loops that spend their time inside other packages.
MAX_LINES = 2_000_000
MAX_SECONDS = 5

# An answer may use these parts of contextlab. The rest is what the labs ask the learner to build.
TOOLS = (
    "contextlab.errors.",
    "contextlab.lab.check.",
    "contextlab.lab.result.",
    "contextlab.lab.show.",
    "contextlab.lab.watch.",
    "contextlab.teaching.check_",
    "contextlab.tokens.base.Token",
)
_TOOL_NAMES = {"tokenizer", "__getattr__", "<module>"}


class Stopped(BaseException):
    """Not an Exception, so that an answer's own `except Exception` lets it through."""

    def __init__(self, label: str, message: str) -> None:
        self.label, self.message = label, message


class _Printed(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(MAX_CHARACTERS - self.tell(), 0)])
        return len(text)


def in_notebook(frame: FrameType) -> bool:
    return frame.f_globals.get("__spec__") is None


def _is_pytests_failure(error: BaseException) -> bool:
    """`pytest.raises` and `pytest.fail` fail a test as `assert` does, but with no Exception."""
    outcomes = sys.modules.get("_pytest.outcomes")
    return outcomes is not None and isinstance(error, outcomes.Failed)


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


class Watch:
    """`check` is the code of the check, whose own helpers may call what they like.

    It is None where the check runs in another process.
    """

    def __init__(self, check: CodeType | None) -> None:
        self.allowed: tuple[str, ...] = TOOLS
        self.forbidden: tuple[str, ...] = ()
        self.printed = ""
        self.seconds: float = MAX_SECONDS
        self._check_file = check.co_filename if check else None
        self._trusted = {id(code) for code in nested_code(check)} if check else set()
        self._stopped: Stopped | None = None
        self._lines, self._deadline = 0, 0.0

    def is_class(self, answer: object) -> bool:
        return isinstance(answer, type)

    def run(
        self, function: Callable[..., Any], args: Sequence[Any], options: Mapping[str, Any]
    ) -> Any:
        self._stopped, self._lines = None, 0
        self._deadline = time.monotonic() + self.seconds
        output, previous, collecting = _Printed(), sys.gettrace(), gc.isenabled()
        with redirect_stdout(output), redirect_stderr(output), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            gc.disable()  # What a collection finalises would seem to be called by the answer.
            sys.settrace(self._on_call)
            try:
                result = function(*args, **options)
                # A generator does its work when it is read, so it is read here.
                return list(result) if isinstance(result, Iterator) else result
            except BaseException as error:
                if _is_pytests_failure(error):
                    raise AssertionError(str(error)).with_traceback(error.__traceback__) from None
                raise
            finally:
                sys.settrace(previous)
                if collecting:
                    gc.enable()
                self.printed = output.getvalue().rstrip()
                if self._stopped:  # even if a bare `except:` swallowed it
                    raise self._stopped

    def blame(self, error: BaseException) -> tuple[str, str]:
        """The learner's line that raised the error, and the name of its function."""
        line = function = ""
        for frame, number in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_filename == self._check_file:
                break  # what follows is the check's code, which may be hidden
            if in_notebook(frame):
                line = linecache.getline(frame.f_code.co_filename, number).strip()
                function = frame.f_code.co_name
        return line, function

    def _stop(self, label: str, message: str) -> None:
        self._stopped = Stopped(label, message)
        raise self._stopped

    def _on_call(self, frame: FrameType, _event: str, _arg: object) -> Any:
        if in_notebook(frame):
            return self._on_line
        module = frame.f_globals.get("__name__", "")
        if module.startswith("contextlab.grading."):  # its shell, and its link to the check
            return None
        if module.startswith(("contextlab", *self.forbidden)) and self._borrowed(frame, module):
            self._stop(
                "shortcut",
                f"Your answer calls `{frame.f_code.co_qualname}` from `{module.split('.')[0]}`, "
                "which does the work that this exercise asks of you. Write that part yourself.",
            )
        return None

    def _borrowed(self, frame: FrameType, module: str) -> bool:
        name = f"{module}.{frame.f_code.co_qualname}"
        is_tool = name.startswith(self.allowed) or frame.f_code.co_name in _TOOL_NAMES
        if is_tool and not name.startswith(self.forbidden):
            return False
        # What a permitted tool or the check itself calls is not the learner's doing.
        caller = frame.f_back
        while caller and caller.f_code is not Watch.run.__code__:
            home = caller.f_globals.get("__name__", "")
            importing = caller.f_code.co_name == "<module>" and not in_notebook(caller)
            if importing or id(caller.f_code) in self._trusted:
                return False
            if home.startswith("contextlab") and home != "contextlab.lab.check":
                return False
            caller = caller.f_back
        return True

    def _on_line(self, _frame: FrameType, _event: str, _arg: object) -> Any:
        self._lines += 1
        if self._lines > MAX_LINES or time.monotonic() > self._deadline:
            self._stop(
                "endless-loop",
                "Your code did not finish, so it was stopped. Look for a loop whose condition "
                "never changes on this input.",
            )
        return self._on_line


def stoppable(answer: Callable[..., Any]) -> Callable[..., Any]:
    """For a demonstration that calls an answer, so that an endless loop does not hang Run All."""
    watch = Watch(None)
    watch.allowed = ("contextlab",)

    def call(*args: Any, **options: Any) -> Any:
        try:
            return watch.run(answer, args, options)
        except Stopped as stopped:
            raise BadInput(stopped.message) from None

    return call
