"""An inspection's report, drawn in a terminal. Whatever came from a file stays text."""

import shutil
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import singledispatch
from pathlib import Path

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from contextlab.context.anatomy import Loss
from contextlab.context.cost import in_dollars
from contextlab.inspection.logs.results import Findings
from contextlab.inspection.logs.wording import Figure, sections, some
from contextlab.inspection.results import (
    ConversationReport,
    Cost,
    Overview,
    Report,
    Settings,
    TextReport,
    Verdict,
)

_ROWS = 10
_BAR = 24
_NARROWEST = 72
_JOINERS = "\u200c\u200d"  # part of the spelling of Persian, of Indic scripts and of emoji
_UNSAFE = ("Cc", "Cf", "Cs", "Zl", "Zp")


def plain(text: str) -> str:
    """Text that cannot move the cursor, turn a line round or start a new one."""
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in _UNSAFE and c not in _JOINERS else c
        for c in text
    )


def show(path: Path, report: Report | Findings) -> None:
    console = Console(width=max(shutil.get_terminal_size().columns, _NARROWEST))
    for part in (_line(str(path), "bold"), *_drawn(report)):
        console.print(part, soft_wrap=isinstance(part, Text))


@singledispatch
def _drawn(report: Report | Findings) -> Iterator[RenderableType]:
    raise TypeError(f"Nothing draws a report of the kind {report.kind!r}.")


@_drawn.register
def _conversation(report: ConversationReport) -> Iterator[RenderableType]:
    which = f"Conversation {report.number:,} of {report.of:,}: " if report.of > 1 else ""
    yield _line(f"{which}{some(report.messages, 'message')}, {some(report.tools, 'tool')}")
    if which:
        yield _line(f"Title: {report.title}")
    yield from _verdict(report, report.tokens)
    yield from _parts(report)
    yield _heading("Largest messages (numbered from 0)")
    rows = ([m.position, m.kind, m.tokens, m.begins] for m in report.largest)
    yield _table(["message", "kind", "tokens", "begins"], rows, cut=True)
    if report.fits is not None:
        yield _heading("What each strategy would lose")
    if report.fits:
        yield _line("  Nothing, since it fits. Try a smaller --window.")
    elif report.strategies:
        lost = ([" + ".join(s.strategy), s.tokens, _loss(s)] for s in report.strategies)
        yield _table(["strategy", "tokens", "loses"], lost)
    yield from _cost(report.cost, report.tokens)
    yield _price(report)


@_drawn.register
def _overview(report: Overview) -> Iterator[RenderableType]:
    rows = report.conversations
    verdicts = Counter(row.fits for row in rows)
    yield _line(f"{len(rows):,} conversations, the median of {report.median_tokens:,} tokens")
    yield from _total(report)
    said = {True: "Fit", False: "Do not fit", None: "Cannot tell"}
    tally = ". ".join(f"{said[v]}: {verdicts[v]:,}" for v in said if verdicts[v])
    yield _line(f"{tally}.", _style(report.fits))
    yield from (_line(f"  - {why}") for why in report.undecided[:_ROWS])
    yield from _parts(report)
    yield _heading("Models")
    used = Counter(row.model for row in rows)
    for model in sorted(report.models, key=lambda model: -used[model.model])[:_ROWS]:
        yield _line(f"  {_model(model)}, {some(used[model.model], 'conversation')}")
        yield _line(f"  Window: {_window(model)}")
        yield _price(model)
    yield from _more(len(used))
    order = ", those that do not fit first" if False in verdicts else ""
    yield _heading(f"Largest conversations{order}")
    words = {True: "yes", False: "no", None: "?"}
    shown = sorted(rows, key=lambda row: (row.fits is not False, -row.tokens))[:_ROWS]
    yield _table(
        ["number", "messages", "tokens", "fits", "cost", "title"],
        ([r.number, r.messages, r.tokens, words[r.fits], _money(r), r.title] for r in shown),
        cut=True,
    )
    yield from _more(len(rows))
    yield from _cost(report.cost, report.tokens)
    if unpriced := report.cost.unpriced:
        yield _line(f"  Left out of the cost, for want of a price: {unpriced:,} of {len(rows):,}.")
    yield _line("")
    yield _line(f"Look into one with --conversation {shown[0].number}, or words of its title.")


@_drawn.register
def _text(report: TextReport) -> Iterator[RenderableType]:
    files, left_out = report.files, report.left_out
    if report.kind == "folder":
        yield _line(f"{some(len(files), 'text file')} weighed, {len(left_out):,} left out")
    else:
        yield _line("Plain text")
    yield from _verdict(report, report.tokens_as_a_message, " as one message")
    if report.kind == "folder":
        folders = Counter[str]()
        for name, tokens in files.items():
            folders[name.partition("/")[0] + "/" if "/" in name else "(top level)"] += tokens
        if len(folders) > 1:
            yield _heading("Where the tokens go")
            yield _shares(dict(folders.most_common(_ROWS)), report.tokens)
            yield from _more(len(folders))
        yield _heading("Largest files")
        yield _table(["tokens", "file"], ([files[f], f] for f in list(files)[:_ROWS]))
        yield from _more(len(files))
    if left_out:
        yield _heading("Left out, and not in the total")
        by_reason = defaultdict(list)
        for name, reason in left_out.items():
            by_reason[reason].append(name)
        for reason, named in by_reason.items():
            yield _line(f"  {reason}: {', '.join(named[:_ROWS])}")
            yield from _more(len(named))
    yield _heading("Cost")
    if report.price:
        yield _line(f"  {_money(report)} each time that it is sent.")
    yield _price(report)


@_drawn.register
def _findings(report: Findings) -> Iterator[RenderableType]:
    for section in sections(report):
        yield _heading(section.heading)
        yield from (_line(f"  {line}") for line in section.lines)
        if section.rows:
            yield _table(section.header, section.rows[:_ROWS])
            yield from _more(len(section.rows))
        if section.remark:
            yield _line(f"  {section.remark}", "dim")


def _verdict(
    report: ConversationReport | TextReport, needed: int, how: str = ""
) -> Iterator[RenderableType]:
    yield _line(f"Model: {_model(report)}")
    yield _line(f"Window: {_window(report)}")
    yield from _total(report)
    if report.fits is not None and report.window:
        budget = report.window - report.reserve
        verdict, gap = ("Fits", "to spare") if report.fits else ("Does not fit", "over")
        said = f"{verdict}{how}: {needed:,} of {budget:,}, {abs(budget - needed):,} {gap}."
        yield _line(said, _style(report.fits))
    elif report.undecided and report.window:
        said = f"Cannot tell: {needed:,} of {report.window - report.reserve:,} are counted, but"
        yield _line(f"{said} {', and '.join(report.undecided)}.", _style(None))


def _total(report: Report) -> Iterator[RenderableType]:
    yield from (_line(f"Note: {note}", "yellow") for note in report.notes[:_ROWS])
    yield _heading(f"{report.tokens:,} tokens, {report.count}{':' if report.doubts else ''}")
    yield from (_line(f"  - {doubt}") for doubt in report.doubts[:_ROWS])
    yield from _more(len(report.doubts))


def _parts(report: ConversationReport | Overview) -> Iterator[RenderableType]:
    yield _heading("Where the tokens go")
    parts = {part.replace("_", " "): tokens for part, tokens in report.parts.items() if tokens}
    yield _shares(parts, report.tokens)


def _cost(cost: Cost, tokens: int) -> Iterator[RenderableType]:
    yield _heading("Cost, with all that came before sent again for each reply")
    times = f" ({cost.read / tokens:.1f} times the total)" if cost.read > tokens else ""
    calls = some(cost.calls, "call")
    yield _line(f"  {calls} read {cost.read:,} tokens{times} and wrote {cost.written:,}.")
    if cost.dollars is not None and cost.dollars_with_caching is not None:
        cached = cost.dollars_with_caching
        best = f", or at best {in_dollars(cached)} with caching" if cached < cost.dollars else ""
        yield _line(f"  {in_dollars(cost.dollars)}{best}.")


def _price(report: Settings) -> Text:
    if not (price := report.price):
        return _line("  Price: none is known. Give one with --price INPUT,OUTPUT.")
    named = zip(("in", "out", "cached", "to cache"), price.rates, strict=True)
    rates = ", ".join(f"${rate:g} {word}" for word, rate in named if rate is not None)
    tiers = f", more above {price.tiers[0][0]:,} tokens" if price.tiers else ""
    return _line(f"  Price a million: {rates}{tiers} ({price.source})")


def _model(report: Settings) -> str:
    counted = ', counted as "any"' if report.counted_as == "any" != report.model else ""
    return f"{report.model} ({report.model_source}){counted}"


def _window(report: Settings) -> str:
    if report.window is None:
        return "none is known"
    reserve = f", less {report.reserve:,} for the reply" if report.reserve else ""
    return f"{report.window:,} ({report.window_source}){reserve}"


def _loss(loss: Loss) -> str:
    if loss.strategy == ["refuse"]:
        return "the answer: nothing is sent"
    if not loss.fits:
        return "cannot make it fit"
    said = [f"{_messages(loss.dropped)} dropped"] if loss.dropped else []
    if loss.summary_tokens:
        said.append(f"for a summary of up to {loss.summary_tokens:,} tokens and one more call")
    if loss.clipped:
        said.append(f"the tool output in {_messages(loss.clipped)} shortened")
    return ", ".join(said)


def _messages(positions: Sequence[int]) -> str:
    runs: list[list[int]] = []
    for at in sorted(positions):
        if runs and runs[-1][-1] == at - 1:
            runs[-1][1:] = [at]
        else:
            runs.append([at])
    named = [" to ".join(map(str, run)) for run in runs[:4]]
    if len(runs) > 4:
        named.append("...")
    return f"{some(len(positions), 'message')} ({', '.join(named)})"


def _shares(sizes: Mapping[str, int], total: int) -> RenderableType:
    shares = {name: size / max(total, 1) for name, size in sizes.items()}
    rows = ([n, sizes[n], f"{s:4.0%} " + "#" * round(s * _BAR)] for n, s in shares.items())
    return _table([], rows)


def _table(
    header: Sequence[str], rows: Iterable[Sequence[object]], cut: bool = False
) -> RenderableType:
    """With `cut`, the last column is shortened to the terminal's width, and not wrapped."""
    table = Table(
        *header, box=None, show_header=bool(header), header_style="dim", pad_edge=False, expand=True
    )
    for row in rows:
        table.add_row(*(_line(f"{cell:,}" if isinstance(cell, int) else str(cell)) for cell in row))
        for column, cell in zip(table.columns, row, strict=True):
            is_figure = isinstance(cell, int | Figure)
            column.justify, column.overflow = "right" if is_figure else "left", "fold"
    last = table.columns[-1]
    last.ratio = 1
    if cut:
        last.no_wrap = True
        last.overflow = "ellipsis" if "utf" in str(sys.stdout.encoding).lower() else "crop"
    return Padding.indent(table, 2)


def _more(count: int) -> Iterator[RenderableType]:
    if count > _ROWS:
        yield _line(f"  and {count - _ROWS:,} more, which --json lists", "dim")


def _money(report: Verdict) -> str:
    dollars = report.cost.dollars
    return "?" if dollars is None else in_dollars(dollars)


def _style(fits: bool | None) -> str:
    return {True: "bold green", False: "bold red", None: "bold yellow"}[fits]


def _heading(text: str) -> Text:
    return Text("\n") + _line(text, "bold")


def _line(text: str, style: str = "") -> Text:
    # A Windows pipe may have a narrow encoding.
    encoding = sys.stdout.encoding or "utf-8"
    return Text(plain(text).encode(encoding, "replace").decode(encoding), style)
