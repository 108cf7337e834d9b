"""A caller's context beside its subagent's."""

import ipywidgets as widgets
from markupsafe import Markup

from contextlab.inspection.logs.wording import some
from contextlab.teaching.code_tree import Tree
from contextlab.teaching.ledger import Ledger, Line, ledger
from contextlab.teaching.subagents import SCRIPTED, Search, Settings, as_typed, investigate
from contextlab.views.amount import Amount
from contextlab.views.base import View, labelled, row
from contextlab.views.markup import badge, note, scrolling, stats, tag

_NAMES = 8
_SIGNS = {"truncated": "✂ truncated", "failed": "✗ failed", "": ""}


class TwoLedgers(View):
    """Opens on a search that was run or, given only files, on the lesson's search of them."""

    sheets = ("ledgers.css",)

    def __init__(self, shown: Search | Tree) -> None:
        start = shown.settings if isinstance(shown, Search) else Settings(shown)
        self.tree = start.tree
        self.gaps = widgets.Checkbox(
            start.gaps, indent=False, **labelled("The hand-off reports its gaps")
        )
        self.limit = Amount("Read limit, in lines", start.limit, 1, 200, width="32em")
        self.words = widgets.Text(as_typed(start.words), **labelled("Look for", "22em"))
        files = [("no file", ""), *((path, path) for path in start.tree)]
        self.broken = widgets.Dropdown(
            options=files, value=start.failing or "", **labelled("Reading fails for")
        )
        controls = [self.limit, self.gaps, self.words, self.broken]
        super().__init__(row(*controls[:2]), row(*controls[2:]), watch=controls)

    def run(self) -> Search:
        words, failing = self.words.value, self.broken.value or None
        return investigate(self.tree, words, self.limit.value, self.gaps.value, failing)

    def draw(self) -> Markup:
        run = self.run()
        outer, inner = ledger(run.caller), ledger(run.subagent)
        scale = max(line.tokens for line in outer.lines + inner.lines)
        told = tag("p", tag("b", "All that the caller was told")) + tag("pre", outer.lines[1].text)
        told += tag("p", tag("b", "What the user is told")) + tag("pre", outer.lines[-1].text)
        sides = (
            tag("div", _account("The caller's context, which stays", outer, scale), told),
            tag("div", _account("The subagent's context, which is thrown away", inner, scale)),
        )
        verdict = note("bad" if run.missed else "good" if run.truth else "info", _verdict(run))
        return verdict + tag("div", *sides, cls="cl-ledgers") + badge(SCRIPTED)

    def describe(self) -> str:
        run = self.run()
        outer, inner = ledger(run.caller), ledger(run.subagent)
        return f"caller {outer.held:,} tokens, subagent {inner.held:,}. {_verdict(run)}"


def _verdict(run: Search) -> str:
    if not run.truth:
        return "No file has these words, so there is nothing to find or to miss."
    files = some(len(run.truth), "file")
    score = f"The answer names {len(run.found)} of the {files} with these words."
    more = f" and {len(run.missed) - _NAMES} more" if len(run.missed) > _NAMES else ""
    return score + (f" It misses {', '.join(run.missed[:_NAMES])}{more}." if run.missed else "")


def _account(title: str, account: Ledger, scale: int) -> Markup:
    figures = {"tokens held": account.held, "messages": account.messages, "rounds": account.rounds}
    lines = tag("div", *(_line(line, scale) for line in account.lines), cls="cl-lines")
    return tag("p", tag("b", title)) + stats(figures) + scrolling(lines, height="570px")


def _line(line: Line, scale: int) -> Markup:
    label = tag("span", line.label, " ", tag("b", _SIGNS[line.gap]))
    size = tag("i", style=f"width:{line.tokens / scale:.1%}")
    return tag(
        "div", size, label, tag("span", f"{line.tokens:,}"), cls="cl-gap" if line.gap else ""
    )
