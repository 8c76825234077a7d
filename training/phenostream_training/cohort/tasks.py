"""Task contexts: a manifest row for each task of a recording, and the label that it has."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from phenostream.errors import InputError
from phenostream.event_files import read_event_file
from phenostream.events import Event, Span, task_spans
from phenostream.recording import DESCRIPTION, read_events
from phenostream.tables import column_name, name_key
from phenostream_training.cohort.manifest import Entry, Manifest

CONTEXT = "context"
_HIGHER, _LOWER = ("high", "higher", "yes", "true", "1"), ("low", "lower", "no", "false", "0")
_LABEL_COLUMN = re.compile(r"(task_label|item_score)(_.+)?")
LARGEST_ITEM = 4  # no RITA-T or ADOS item has a longer scale


@dataclass(frozen=True)
class TaskEntry(Entry):
    """One task of one recording. `stretches` are the start and end of each manifest row in it."""

    stretches: tuple[Span, ...] = ()

    def spans(self, events: Sequence[Event]) -> list[Span]:
        """The stretches; or where the events mark the task, as much of that as lies in them."""
        pairs = product(self._marked(events) or [(0.0, math.inf)], self.stretches)
        return [(max(one[0], other[0]), min(one[1], other[1])) for one, other in pairs]

    def has_times(self, events: Sequence[Event]) -> bool:
        """Whether anything says when the task took place."""
        return bool(self["start_s"] or self["end_s"] or self._marked(events))

    def _marked(self, events: Sequence[Event]) -> list[Span]:
        key = name_key(self[CONTEXT])
        return [span for name, own in task_spans(events).items() if name_key(name) == key for span in own]


def by_task(manifest: Manifest, source: str, known: Sequence[str] = ()) -> Manifest:
    """A row for each task of each recording, spelled one way, as in `known`.

    From `events`, a row that names no task is split. Rows that differ only in their times are joined.
    """
    usual = {name_key(name): name for name in known}
    alike: dict[object, list[Entry]] = {}
    for given in manifest.entries:
        for entry in _split(given) if source == "events" else [given]:
            entry = _in_context(entry, usual.setdefault(name_key(entry[CONTEXT]), entry[CONTEXT]))
            cells = frozenset(cell for cell in entry.cells.items() if cell[0] not in ("start_s", "end_s"))
            alike.setdefault(cells, []).append(entry)
    entries = (
        TaskEntry(**vars(rows[0]), stretches=tuple((row.start_s, row.end_s) for row in rows))
        for rows in alike.values()
    )
    return replace(
        manifest, columns=tuple(dict.fromkeys([*manifest.columns, CONTEXT])), entries=tuple(entries)
    )


def _split(entry: Entry) -> Iterator[Entry]:
    if entry[CONTEXT] or entry.excluded:
        yield entry
        return
    events = read_event_file(entry.events) if entry.events else ()
    if (entry.path / DESCRIPTION).is_file():
        events += read_events(entry.path)
    names = {
        name_key(name): name
        for name, spans in task_spans(events).items()
        if any(max(start_s, entry.start_s) < min(end_s, entry.end_s) for start_s, end_s in spans)
    }
    yield from (_in_context(entry, name) for name in names.values() or [""])


def _in_context(entry: Entry, task: str) -> Entry:
    return replace(entry, cells={**entry.cells, CONTEXT: task})


def label_columns(manifest: Manifest) -> list[str]:
    """Those in which some row labels a task."""
    named = filter(_LABEL_COLUMN.fullmatch, manifest.columns)
    return [name for name in named if any(entry[name] for entry in manifest.entries)]


def task_labels(manifest: Manifest, target: str, item_max: Mapping[str, int]) -> list[bool | None] | None:
    """Whether each row's task shows higher risk; None for a row that does not say, or if none does."""
    found: list[bool | None] = []
    problems = []
    for entry in manifest.entries:
        try:
            found.append(_label(entry, target, manifest, item_max) if entry[CONTEXT] else None)
        except InputError as error:
            problems.append((entry, str(error)))
    manifest.refuse(problems)
    return found if any(label is not None for label in found) else None


def _label(entry: Entry, target: str, manifest: Manifest, item_max: Mapping[str, int]) -> bool | None:
    task = entry[CONTEXT]

    def cell(column: str) -> str:
        return entry[f"{column}_{column_name(task)}"] or entry[column]

    if word := cell("task_label").casefold():
        if word in (*_HIGHER, target.casefold()):
            return True
        if word in _LOWER or any(word == other["label"].casefold() for other in manifest.entries):
            return False
        raise InputError(f"task_label is {cell('task_label')!r}. Write high or low, or one of the labels.")
    if not cell("item_score"):
        return None
    ranges = {name_key(name): largest for name, largest in item_max.items()}
    score = whole_number(cell("item_score"))
    largest = whole_number(cell("item_max")) if cell("item_max") else ranges.get(name_key(task), math.nan)
    if not 1 <= largest <= LARGEST_ITEM:
        raise InputError(f"task {task} needs its highest possible score, 1 to {LARGEST_ITEM}, in item_max.")
    if not 0 <= score <= largest:
        raise InputError(f"item_score of task {task} is {cell('item_score')!r}. Give 0 to {largest:g}.")
    return score >= (1 if largest <= 2 else 2)


def whole_number(cell: str) -> float:
    """NaN if it is none."""
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return math.nan
    return number if number.is_integer() else math.nan
