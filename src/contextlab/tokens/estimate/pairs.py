"""Read texts with their true token counts, from JSON Lines or CSV."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from contextlab import sheets
from contextlab.errors import BadInput
from contextlab.files import read_text
from contextlab.tokens.estimate.estimator import CLAUDES

MAX_FILE_BYTES = 50_000_000
MAX_PAIRS = 20_000
# 1234, 1234.0 or 1,234. A spreadsheet's 1.234 is a thousand in some places and one in others.
_WHOLE = re.compile(r"(\d{1,9}|\d{1,3}(?:[,'’ \u00a0\u202f]\d{3}){1,2})(?:[.,]00?)?")

Record = tuple[int, Mapping[str, Any]]


class Pair(NamedTuple):
    text: str
    count: int  # type: ignore[assignment]

    @property
    def utf8(self) -> bytes:
        return self.text.encode("utf-8", "surrogatepass")


def read(
    path: Path, text_column: str = "text", count_column: str = "count", family: str = ""
) -> list[Pair]:
    """Every pair in the file, for a tokenizer like `family`'s. An empty text is passed over."""
    content = read_text(path, MAX_FILE_BYTES)
    columns = sheets.plain(text_column), sheets.plain(count_column)
    suffix = path.suffix.lower()
    is_json = "json" in suffix or (suffix != ".csv" and content.lstrip().startswith("{"))
    pairs = []
    for line, record in _json_lines(content, path) if is_json else _rows(content, path, columns):
        try:
            pairs += _pair(record, *columns, family)
        except ValueError as error:
            raise BadInput(f"{path}, line {line}: {error}") from None
        if len(pairs) > MAX_PAIRS:
            raise BadInput(f"{path}, line {line}: the limit is {MAX_PAIRS:,} pairs. Take a sample.")
    return pairs


def _pair(
    record: Mapping[str, Any], text_column: str, count_column: str, family: str
) -> list[Pair]:
    for column in (text_column, count_column):
        if column not in record:
            raise ValueError(f"there is no {column!r}. Name the fields with --text and --count.")
    text, written = record[text_column], str(record[count_column]).strip()
    if not isinstance(text, str):
        raise ValueError(f"{text_column!r} is not text. Give each text as one string.")
    if not text and written in ("", "0"):
        return []
    whole = _WHOLE.fullmatch(written)
    if not whole or not (count := int(re.sub(r"\D", "", whole[1]))):
        raise ValueError(
            f"the count {written[:30]!r} is not a whole number above zero. Write digits alone."
        )
    pair = Pair(text, count)
    # Claude marks capitals and words with tokens that stand for no byte.
    marks = len(pair.utf8) // 4 + 1 if family in CLAUDES else 0
    if count > len(pair.utf8) + marks:
        raise ValueError(
            f"{count:,} tokens is more than the text's {len(pair.utf8):,} bytes. "
            "Count the text alone, without the chat template or a start token."
        )
    return [pair]


def _json_lines(content: str, path: Path) -> Iterator[Record]:
    for number, line in enumerate(io.StringIO(content, newline=None), 1):
        if line.strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise BadInput(f"{path}, line {number}: expected one whole JSON object a line.")
            yield number, {sheets.plain(name): value for name, value in record.items()}


def _rows(content: str, path: Path, columns: tuple[str, str]) -> Iterator[Record]:
    def is_header(titles: list[str]) -> bool:
        return all(titles.count(column) == 1 for column in columns)

    wanted = f"the columns {columns[0]!r} and {columns[1]!r}. Name yours with --text and --count"
    sheet = sheets.parse(content, path, is_header, wanted, keep_spaces=True)
    titles = sheet.titles
    return ((line, dict(zip(titles, row, strict=True))) for line, row in sheet.rows.items())
