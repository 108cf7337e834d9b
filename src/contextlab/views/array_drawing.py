"""The pictures of the live array: an outcome, its key facts, and the label of one row."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from contextlab.context.messages import SUMMARY_HEADING, kind_of, readable
from contextlab.context.meter import Meter
from contextlab.teaching.making_room import Outcome
from contextlab.teaching.request import Request, Sizes
from contextlab.tokens.base import well_formed
from contextlab.views import markup
from contextlab.views.markup import bar, join, note, tag

_COLOURS = {
    "system": markup.GREY,
    "tools": markup.PURPLE,
    "user": markup.ORANGE,
    "summary": markup.RED,
    "added": markup.RED,
    "assistant": markup.GREEN,
    "reasoning": markup.GREEN,
    "call": markup.BLUE,
    "result": markup.SKY,
    "template": markup.GREY,
}
_TONES = {"sent": "good", "dropped": "bad", "not sent": "bad"}
_FACTS = {"kept": ("✓", "good"), "lost": ("✗", "bad"), "never there": ("?", "warn")}
_MOST_SEGMENTS = 60
_MOST_LISTED = 4
_MOST_SHOWN = 20_000
_CLIP_NOTE = re.compile(r"(\[clipped[^\]\n]{0,60}\])")


def row_label(name: str, size: int, fate: str) -> Markup:
    heading = tag("span", tag("b", name), f" {size:,} tokens ")
    return heading + tag("span", fate, cls=f"cl-badge cl-{_TONES.get(fate, 'warn')}")


def clipped_drawing(text: str) -> Markup:
    """What is left of a message, with each of the clip's notes marked."""
    pieces = enumerate(_CLIP_NOTE.split(well_formed(text[:_MOST_SHOWN])))
    shown = tag("pre", *(tag("mark", piece) if at % 2 else piece for at, piece in pieces))
    rest = len(text) - _MOST_SHOWN
    more = markup.faint(f"… and {rest:,} more characters.") if rest > 0 else None
    return tag("details", tag("summary", "What is sent of it"), shown, more)


def _listed(items: Sequence[object]) -> str:
    more = f"; and {len(items) - _MOST_LISTED:,} more" if len(items) > _MOST_LISTED else ""
    return "; ".join(map(str, items[:_MOST_LISTED])) + more


def _segments(
    request: Request, sizes: Sizes, origins: Sequence[int | None], scale: int, by_kind: bool
) -> list[tuple[str, int, str]]:
    held = [("system", "system", sizes.system), ("tools", "tools", sizes.tools)]
    for at, message, size in zip(origins, request.views, sizes.messages, strict=True):
        kind: str = kind_of(message)
        if at is None:
            kind = "summary" if readable(message).startswith(SUMMARY_HEADING) else "added"
        label = kind if at is None else f"{at} {kind}" if size > scale / 10 else str(at)
        held.append((label, kind, size))
    held.append(("template", "template", sizes.rest))
    if by_kind:
        totals = Counter[str]()
        for _, kind, size in held:
            totals[kind] += size
        held = [(kind, kind, totals[kind]) for kind in _COLOURS]
    return [(label, size, _COLOURS[kind]) for label, kind, size in held if size > 0]


def outcome_drawing(
    request: Request, sizes: Sizes, outcome: Outcome, budget: int, meter: Meter
) -> Markup:
    total, sent = sizes.whole.total, outcome.sent
    # Against a far larger budget, the messages would be a sliver.
    mark = budget if budget <= 3 * total else 0
    scale, by_kind = max(total, mark), len(request.messages) > _MOST_SEGMENTS

    def drawn(caption: str, held: Request, sized: Sizes, origins: Sequence[int | None]) -> Markup:
        segments = _segments(held, sized, origins, scale, by_kind)
        captioned = tag(
            "div", caption, " (by kind of message)" if by_kind else None, cls="cl-caption"
        )
        return captioned + bar(segments, mark, f"budget {budget:,}", scale)

    zoomed = "" if mark else f", which fills {total / budget:.1%} of the budget"
    bars = drawn(f"The request{zoomed}", request, sizes, range(len(request.messages)))
    sent_total = total if sent else 0
    if sent and outcome.changes:
        after = request.holding(sent.messages)
        sizes_after = after.sizes(meter)
        sent_total = sizes_after.whole.total
        bars += drawn("What is sent", after, sizes_after, sent.origins)
    figures = {"tokens in the request": total, "sent": sent_total, "in the budget": budget}
    return join([markup.stats(figures), bars, _verdict(outcome, sizes)])


def _verdict(outcome: Outcome, sizes: Sizes) -> Markup:
    if outcome.sent is None:
        return note("bad", tag("b", "Nothing is sent. "), outcome.refusal)
    unchanged = "What could be counted fits." if sizes.whole.unseen else "It fits as it is."
    changes = f"This strategy {_listed(outcome.changes)}." if outcome.changes else unchanged
    if outcome.problems:
        return note("bad", tag("b", "Not valid: "), f"{_listed(outcome.problems)}. {changes}")
    return note("good", tag("b", "Valid. "), changes)


def facts_drawing(fates: Mapping[str, str]) -> Markup:
    badges = (
        tag("span", f"{_FACTS[fate][0]} {fate}: {fact}", cls=f"cl-badge cl-{_FACTS[fate][1]}")
        for fact, fate in fates.items()
    )
    return tag("div", *badges, cls="cl-facts")


def count_drawing(sizes: Sizes, model: str, remarks: Sequence[str]) -> Markup:
    """Whose tokens these are, how far to trust them, and how the rows add up to the total."""
    counted = sizes.whole
    parts = {
        "in the system prompt": sizes.system,
        "in the tools": sizes.tools,
        "in the messages": sum(sizes.messages),
        "for the template and settings": sizes.rest,
    }
    adding = " + ".join(f"{tokens:,} {name}" for name, tokens in parts.items() if tokens)
    kind = tag("abbr", counted.kind, title="; ".join(counted.doubts) or "the server's own figure")
    said = markup.faint(
        "Counted for ", tag("b", model), " (", kind, f"): {adding}. ", " ".join(remarks)
    )
    unseen = f"The real count may be far higher. Not seen: {_listed(counted.unseen)}."
    return said + (note("warn", unseen) if counted.unseen else "")
