"""Tables as people save them, and text that stays text in a spreadsheet."""

import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from phenostream.documents import one_line
from phenostream.errors import InputError
from phenostream.numerals import could_be_thousands, decimal_marks, parse_number
from phenostream.table_rows import Row, Start, sheet_starts, text_starts

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "#null!"})
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
OTHER_WORKBOOK_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers")
MAX_COLUMNS = 16_384  # Excel's own limit
_SURELY_A_HEADER = 3  # known columns in a row
_FORMULA = re.compile(r"'*(?![+-][\d.,]+(e[+-]?\d+)?$)[=+\-@\t\r]")


@dataclass(frozen=True)
class Limits:
    megabytes: int
    rows: int
    cells: int


# A manifest or a file of events is held in memory as text. Features stream, and only numbers are kept.
LISTS, FEATURES = Limits(100, 500_000, 20_000_000), Limits(8_000, 20_000_000, 1_000_000_000)


@dataclass(frozen=True)
class TextTable:
    """`header` is `titles` in lower case. Each row has as many cells."""

    path: Path
    header: tuple[str, ...]
    rows: Iterator[Row]
    separator: str
    titles: tuple[str, ...]
    decimal_marks: str = "."

    def require_distinct(self, columns: Iterable[str]) -> None:
        counts = Counter(self.header)
        if twice := sorted(name for name in columns if name and counts[name] > 1):
            raise InputError(f"{self.path}: the column {twice[0]} stands twice. Remove or rename one.")

    def number(self, cell: str, line: int, column: str) -> float:
        """NaN for a missing value."""
        text = cell.strip().lower()
        value = math.nan if text in MISSING else parse_number(text, self.decimal_marks)
        if value is None:
            advice = "Give a plain number, or leave the cell empty."
            if could_be_thousands(text):
                advice = (
                    f"Its {text[-4]!r} may mark decimals or thousands, and the table's other numbers do not "
                    f"settle which. Write {text}0 or {text.replace(text[-4], '')}."
                )
            raise InputError(f"{self.path}, line {line}: {column} is {cell.strip()[:40]!r}. {advice}")
        return value

    def numbers(self, rows: Sequence[Row], columns: Sequence[int]) -> NDArray[np.float64]:
        """(rows, columns), from the columns at these positions."""
        shape = len(rows), len(columns)
        if self.decimal_marks != "," and len(columns) > 1:
            pick = itemgetter(*columns)
            try:
                plain = np.array([float(cell or "nan") for _, cells in rows for cell in pick(cells)])
                if not np.isinf(plain).any():
                    return plain.reshape(shape)
            except ValueError:
                pass  # The careful reading is several times slower, and few files need it.
        careful = [self.number(cells[at], line, self.header[at]) for line, cells in rows for at in columns]
        return np.array(careful).reshape(shape)


def composed(text: str) -> str:
    """A Mac may write an accent as a character of its own, where other systems write one letter."""
    return unicodedata.normalize("NFC", text)


def tidy_name(text: str) -> str:
    """The same for each way of typing an id or a label, but for letter case."""
    return one_line(composed(text))


def name_key(text: str) -> str:
    """Names that differ only in letter case or spacing are one."""
    return tidy_name(text).casefold()


def column_name(text: str) -> str:
    return "_".join(composed(text).lower().split())


def read_text_table(
    path: Path,
    *layouts: Sequence[str],
    usual: Callable[[str], bool] | None = None,
    limits: Limits = LISTS,
    maybe_cut: bool = False,
) -> TextTable:
    """A workbook, or text with commas, semicolons or tabs. The header names all columns of some layout.

    usual: knows the columns of such a table. They tell its header from a title or a codebook that names one.
    maybe_cut: stop at half a line or unwritten blocks, as a crash or power cut leaves.
    """
    if path.suffix.lower() in OTHER_WORKBOOK_SUFFIXES:
        raise InputError(f'{path} is a kind of workbook that is not read. Save it as .xlsx or "CSV UTF-8".')
    is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
    starts = sheet_starts(path) if is_workbook else text_starts(path, limits.megabytes, maybe_cut)
    start = _header(path, starts, layouts, usual)
    if len(start.titles) > MAX_COLUMNS:
        raise InputError(f"{path} has over {MAX_COLUMNS:,} columns, which is the limit. Remove some.")
    cells = (cell for _, cells in start.rows(True) for cell in cells)
    marks = "." if maybe_cut and start.separator == "," else decimal_marks(cells, start.separator)
    header = tuple(map(column_name, start.titles))
    rows = _even(path, start.rows(False), len(header), limits)
    return TextTable(path, header, rows, start.separator, tuple(start.titles), marks)


def _header(
    path: Path, starts: Iterator[Start], layouts: Sequence[Sequence[str]], usual: Callable[[str], bool] | None
) -> Start:
    found: dict[str, Start] = {}
    ranks: dict[str, tuple[int, bool]] = {}
    seen: list[set[str]] = [set()]
    for start in starts:
        seen.append(names := set(map(column_name, start.titles)) - {""})
        if layout := next((layout for layout in layouts if names.issuperset(layout)), None):
            known = len(layout) + (sum(map(usual, names.difference(layout))) if usual else 0)
            # A lone "Recording" may be a title too, if a fuller header follows.
            if (rank := (known, not start.is_lone)) > ranks.get(start.sheet, (0, False)):
                found[start.sheet], ranks[start.sheet] = start, rank
            if not (start.sheet or start.is_lone) and (known >= _SURELY_A_HEADER or not usual):
                break
    if not found:
        closest = max(seen, key=lambda names: len(names.intersection(layouts[0])))
        absent = ", ".join(name for name in layouts[0] if name not in closest)
        raise InputError(f"{path}: found no column named {absent}. The header needs {', '.join(layouts[0])}.")
    # A codebook has one name in a row.
    sheets = [sheet for sheet, (known, _) in ranks.items() if known > 1] or list(found)
    if len(sheets) > 1:
        raise InputError(f"{path}: the sheets {', '.join(sheets)} each have such a table. Keep or show one.")
    return found[sheets[0]]


def _even(path: Path, rows: Iterator[Row], width: int, limits: Limits) -> Iterator[Row]:
    most = min(limits.rows, limits.cells // width)
    for line, cells in itertools.islice(rows, most):
        if any(map(str.strip, cells[width:])):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under a header of {width}. "
                "Put quotes around text that holds the separator."
            )
        if any(cell.strip().lower() not in MISSING for cell in cells):  # R writes an empty row as NA,NA
            yield line, cells if len(cells) == width else cells[:width] + [""] * (width - len(cells))
    if next(rows, None):
        raise InputError(f"{path} is over the limit of {most:,} rows for a table of its width. Split it.")


def spreadsheet_text(text: str) -> str:
    """With an apostrophe before whatever a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def plain_text(cell: str) -> str:
    """Undoes `spreadsheet_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
