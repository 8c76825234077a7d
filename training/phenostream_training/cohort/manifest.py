"""Reads and checks a manifest."""

import csv
import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from phenostream.errors import InputError
from phenostream.tables import (
    MISSING,
    TextTable,
    name_key,
    plain_text,
    read_text_table,
    spreadsheet_text,
    tidy_name,
)
from phenostream_training.cohort.paths import locate

RULE_COLUMN, EXCLUDE_COLUMN, REASON_COLUMN = "subject_rule", "exclude", "exclude_reason"
EVENTS_COLUMN = "events"
PATH_COLUMNS = ("recording", EVENTS_COLUMN)
_YES, _NO = ("yes", "y", "true", "1", "x"), ("", "no", "n", "false", "0")
_SEXES = {"f": "F", "female": "F", "girl": "F", "m": "M", "male": "M", "boy": "M"}
_SPELLED_ALIKE = ("subject", "label", "site", "family", "fold", "context")  # "asd" and "ASD" are one label
_USUAL_COLUMNS = frozenset(
    {*_SPELLED_ALIKE, *PATH_COLUMNS, RULE_COLUMN, EXCLUDE_COLUMN}
    | {"sex", "age_years", "age_group", "start_s", "end_s", "rotate", "size", "fps"}
)
# Rows with the same cell in one of these form a group, so no way of saying "not known" may count as one.
_GROUPING = ("subject", "family", "site", "sex", "age_group")
_NOT_KNOWN = re.compile(r"[-\N{EN DASH}\N{EM DASH}?.]+|unknown", re.IGNORECASE)
_FAILED_FORMULA = re.compile(r"#[A-Z/0]+[!?]")  # as #REF!
_LIKE_MISSING = ("NA", "Na", "na", "Nan")  # and may well be a person's initials or name
_ROWS_SHOWN = 20


@dataclass(frozen=True)
class Entry:
    """One row. `cells` has every column as tidied text; a missing value is "" or NaN."""

    line: int
    path: Path
    cells: Mapping[str, str]
    age_years: float
    start_s: float
    end_s: float
    events: Path | None
    rotate_deg: int = 0

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    @property
    def excluded(self) -> bool:
        return self[EXCLUDE_COLUMN].lower() in _YES


@dataclass(frozen=True)
class Manifest:
    path: Path
    columns: tuple[str, ...]
    entries: tuple[Entry, ...]

    def refuse(self, problems: Iterable[tuple[Entry, str]]) -> None:
        """Raises if there are any, naming each row."""
        lines = [f"{self.path}, line {entry.line}: {cause}" for entry, cause in problems]
        if len(lines) > _ROWS_SHOWN:
            lines[_ROWS_SHOWN:] = [f"... and {len(lines) - _ROWS_SHOWN} more rows."]
        if lines:
            raise InputError("\n".join(lines))


def manifest_table(path: Path, required: Sequence[str]) -> TextTable:
    return read_text_table(path, required, usual=_USUAL_COLUMNS.__contains__)


def read_manifest(path: Path, required: Sequence[str] = ("recording", "subject", "label")) -> Manifest:
    text = manifest_table(path, required)
    text.require_distinct(text.header)
    rows = {line: _tidied(text, cells) for line, cells in list(text.rows)}  # whole, to meet a limit early
    if not rows:
        raise InputError(f"{path} has a header but no rows. Add a row for each recording.")
    for column in set(_SPELLED_ALIKE) & set(text.header):
        usual: dict[str, str] = {}
        for spelling, _ in Counter(row[column] for row in rows.values()).most_common():
            usual.setdefault(spelling.casefold(), spelling)
        for row in rows.values():
            row[column] = usual[row[column].casefold()]
    files = locate(path.parent, (row.get(column, "") for row in rows.values() for column in PATH_COLUMNS))
    entries = [_entry(text, line, row, files) for line, row in rows.items()]
    manifest = Manifest(path, tuple(filter(None, text.header)), tuple(entries))
    manifest.refuse((e, f"{name} is empty. Fill it in.") for e in entries for name in required if not e[name])
    manifest.refuse(
        (entry, "start_s must be 0 or more, and end_s must be after it.")
        for entry in entries
        if not 0 <= entry.start_s < entry.end_s
    )
    manifest.refuse(
        (entry, f"{EXCLUDE_COLUMN} is {entry[EXCLUDE_COLUMN]!r}. Write yes or no, or leave it empty.")
        for entry in entries
        if entry[EXCLUDE_COLUMN].lower() not in (*_YES, *_NO)
    )
    return manifest


def _tidied(text: TextTable, cells: list[str]) -> dict[str, str]:
    row = {name: plain_text(cell.strip()) for name, cell in zip(text.header, cells, strict=True) if name}
    for name, cell in row.items():
        if _is_missing(name, cell):
            row[name] = ""
        elif name in _SPELLED_ALIKE:
            row[name] = tidy_name(cell)
    if "sex" in row:
        row["sex"] = _SEXES.get(row["sex"].lower(), row["sex"].lower())
    return row


def _is_missing(column: str, cell: str) -> bool:
    if column == "subject" and cell in _LIKE_MISSING:
        return False
    if column in _GROUPING and _NOT_KNOWN.fullmatch(cell):
        return True
    return cell.lower() in MISSING or bool(
        column in (*_GROUPING, "label") and _FAILED_FORMULA.fullmatch(cell)
    )


def _rotation_deg(text: TextTable, line: int, cell: str) -> int:
    if (degrees := text.number(cell or "0", line, "rotate")) % 90 > 0:
        raise InputError(
            f"{text.path}, line {line}: rotate is {cell!r}. Give 90, 180 or 270, or leave it empty."
        )
    return 0 if math.isnan(degrees) else int(degrees) % 360


def _entry(text: TextTable, line: int, row: dict[str, str], files: Mapping[str, Path]) -> Entry:
    numbers = {name: text.number(row.get(name, ""), line, name) for name in ("age_years", "start_s", "end_s")}
    # Cells are copied into our own tables, where 1,125 would be in doubt.
    row |= {name: "" if math.isnan(n) else f"{n:.15g}" for name, n in numbers.items() if name in row}
    age, start_s, end_s = numbers.values()
    return Entry(
        line,
        files[row["recording"]],
        row,
        age,
        0.0 if math.isnan(start_s) else start_s,
        math.inf if math.isnan(end_s) else end_s,
        files[row[EVENTS_COLUMN]] if row.get(EVENTS_COLUMN) else None,
        _rotation_deg(text, line, row.get("rotate", "")),
    )


def check_labelled(manifest: Manifest, positive: str) -> tuple[str, list[str]]:
    """Refuses what could not be scored against labels. Returns `positive` as spelled here, and warnings."""
    by_subject = defaultdict(list)
    for entry in manifest.entries:
        by_subject[entry["subject"]].append(entry)

    problems = [
        (e, f"{e.path} does not exist. Give its path from the manifest's folder.")
        for e in manifest.entries
        if not (e.excluded or os.access(e.path, os.F_OK))
    ]
    # A spreadsheet drops the zeros of an id that is typed again, and one child could then be in two folds.
    warnings = [
        f"{subject} and {bare} count as two subjects. If they are one, write the id in one way."
        for subject in by_subject
        if subject.isdigit() and (bare := subject.lstrip("0")) != subject and bare in by_subject
    ]
    for subject, (first, *rest) in by_subject.items():
        problems += [
            (
                entry,
                f"{subject} is {entry['label']} here and {first['label']} on line {first.line}. Keep one.",
            )
            for entry in rest
            if entry["label"] != first["label"]
        ]
        rows = [first, *rest]
        lines = ", ".join(str(entry.line) for entry in rows)
        if len({entry["sex"] for entry in rows} - {""}) > 1:
            warnings.append(f"The rows of {subject} disagree on sex (lines {lines}).")
        if len({entry.age_years for entry in rows if not math.isnan(entry.age_years)}) > 1:
            warnings.append(f"The rows of {subject} disagree on age (lines {lines}).")
    manifest.refuse(sorted(problems, key=lambda problem: problem[0].line))
    labels = {name_key(entry["label"]): entry["label"] for entry in manifest.entries}
    return labels.get(name_key(positive), positive), warnings


def require_target(manifest: Manifest, target: str) -> None:
    labels = sorted({entry["label"] for entry in manifest.entries})
    if target not in labels:
        raise InputError(
            f"{manifest.path}: no row has the label {target!r}; the labels are {', '.join(labels[:12])}. "
            "Name the one to detect with --positive."
        )


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """A CSV for R, SPSS or a spreadsheet: missing is empty, and text never becomes a formula."""

    def cell(value: object) -> object:
        if isinstance(value, float):
            return "" if math.isnan(value) else f"{value:.6g}"
        return spreadsheet_text(value) if isinstance(value, str) else value

    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(cell, columns))
        writer.writerows([cell(row.get(column)) for column in columns] for row in rows)
    partial.replace(path)
