"""Reads a file of events: our own `events.tsv`, any in the BIDS layout, ELAN's, or an export from BORIS."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from phenostream.errors import InputError
from phenostream.events import END_OF_TASK, PAUSE, RESUME, Event, EventKind
from phenostream.tables import MISSING, TextTable, plain_text, read_text_table, tidy_name

# An ELAN tier or a BORIS category with one of these names, or its singular, gives its events that kind.
GROUPS: dict[EventKind, str] = {"task": "tasks", "cue": "cues", "pause": "pauses"}
DETECTED = "detected: "  # starts the tiers of what we found ourselves, which are for coders and are no events
MAX_SECONDS = 1e10  # even a clock that counts from 1970 stays under this

_KINDS: dict[str, EventKind] = {kind: kind for kind in get_args(EventKind)}
_KIND_BY_NAME: dict[str, EventKind] = {PAUSE: "pause", RESUME: "pause", END_OF_TASK: "task"}
_KIND_BY_GROUP = {name: kind for kind, group in GROUPS.items() for name in (kind, group)}
_BIDS_COLUMNS = ("onset", "duration", "trial_type", "kind", "detail")
_BORIS_AGGREGATED, _BORIS_TABULAR = ("behavior", "start_(s)", "stop_(s)"), ("behavior", "time")
_BORIS_OFFSET, _BORIS_NOBODY = "time_offset_(s)", "No focal subject"


def read_event_file(path: Path) -> tuple[Event, ...]:
    """In order of onset. Where no kind is given, an event that lasts is a task and any other a cue,

    unless it is named `pause`, `resume` or `end`.
    """
    if path.suffix.lower() == ".eaf":
        events = tuple(_elan_events(path))
    else:
        text = read_text_table(
            path, _BIDS_COLUMNS[:1], _BORIS_AGGREGATED, _BORIS_TABULAR, usual=_BIDS_COLUMNS.__contains__
        )
        events = events_in(text) if "onset" in text.header else tuple(_boris_events(text))
    return tuple(sorted(events, key=lambda event: event.onset_s))


def events_in(text: TextTable) -> tuple[Event, ...]:
    text.require_distinct(_BIDS_COLUMNS)
    return tuple(map(_bids_event, _rows(text)))


def _event(onset_s: float, duration_s: float, name: str, kind: EventKind | None, detail: str) -> Event:
    kind = kind or _KIND_BY_NAME.get(name.lower(), "task" if duration_s > 0 else "cue")
    if _KIND_BY_NAME.get(name.lower()) == kind:
        name = name.lower()
    return Event(onset_s, kind, name or kind, None if math.isnan(duration_s) else duration_s, detail)


@dataclass(frozen=True)
class _Row:
    text: TextTable
    line: int
    cells: dict[str, str]

    def words(self, column: str) -> str:
        cell = tidy_name(self.cells.get(column, ""))
        return "" if cell.lower() in MISSING else plain_text(cell)

    def seconds(self, column: str) -> float:
        value = self.text.number(self.cells.get(column, ""), self.line, column)
        if abs(value) > MAX_SECONDS:
            raise self.fault(f"{column} is {value:g}. Give it in seconds.")
        return value

    def time_s(self, column: str) -> float:
        if math.isnan(value := self.seconds(column)):
            raise self.fault(f"{column} is empty. Give it in seconds from the start.")
        return value

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.text.path}, line {self.line}: {cause}")


def _rows(text: TextTable) -> Iterator[_Row]:
    return (_Row(text, line, dict(zip(text.header, cells, strict=True))) for line, cells in text.rows)


def _bids_event(row: _Row) -> Event:
    onset_s, duration_s, kind = row.time_s("onset"), row.seconds("duration"), row.words("kind").lower()
    if duration_s < 0:
        raise row.fault("duration is negative. Give seconds, or n/a.")
    if kind and kind not in _KINDS:
        raise row.fault(f"kind is {kind!r}. Use one of {', '.join(_KINDS)}.")
    return _event(onset_s, duration_s, row.words("trial_type"), _KINDS.get(kind), row.words("detail"))


def _elan_events(path: Path) -> Iterator[Event]:
    from phenostream.eaf import read_eaf  # few runs need an XML parser

    for each in read_eaf(path):
        if not each.tier.startswith(DETECTED):
            tier = tidy_name(each.tier)
            # A tier has no overlaps, so ours go on in "tasks 2".
            kind = _KIND_BY_GROUP.get(tier.lower().rstrip("0123456789 "))
            detail = "" if kind else tier
            yield _event(each.onset_s, each.duration_s, tidy_name(each.value) or detail, kind, detail)


def _boris_events(text: TextTable) -> list[Event]:
    """The aggregated export has a row for each event; the tabular one has a state's START and its STOP."""
    aggregated = set(_BORIS_AGGREGATED) <= set(text.header)
    modifiers = [name for name in text.header if name.startswith("modifier")]
    events: list[Event] = []
    started: dict[tuple[str, str], list[int]] = {}
    observation = offset_s = None
    for row in _rows(text):
        if observation is None or offset_s is None:
            observation, offset_s = row.words("observation_id"), _boris_offset_s(row)
        if row.words("observation_id") != observation:
            raise row.fault(f"another observation than {observation!r} starts. Export each to its own file.")
        name, subject = row.words("behavior"), row.words("subject").removeprefix(_BORIS_NOBODY)
        detail = ", ".join(filter(None, [subject, *map(row.words, modifiers)]))
        kind = _KIND_BY_GROUP.get(row.words("behavioral_category").lower())
        time_s = row.time_s("start_(s)" if aggregated else "time")
        onset_s = round(time_s - offset_s, 3)
        status = (row.words("status") or row.words("behavior_type")).upper()
        if status == "STOP":
            if not (waiting := started.get((name, subject))):
                raise row.fault(f"{name} stops, but has not started. Pair its events in BORIS.")
            # A state may run twice at once, with other modifiers.
            index = next((at for at in waiting[-8:] if events[at].detail == detail), waiting[-1])
            waiting.remove(index)
            events[index] = replace(events[index], duration_s=round(onset_s - events[index].onset_s, 3))
        else:
            index = len(events)
            duration_s = round(row.seconds("stop_(s)") - time_s, 3) if aggregated else 0.0
            if status == "START":
                started.setdefault((name, subject), []).append(index)
            if status in ("START", "STATE"):
                kind = kind or _KIND_BY_NAME.get(name.lower(), "task")
            events.append(_event(onset_s, math.nan if status == "START" else duration_s, name, kind, detail))
        if (events[index].duration_s or 0) < 0:
            raise row.fault(f"{name} stops before it starts. Correct its times in BORIS.")
    return events


def _boris_offset_s(row: _Row) -> float:
    """BORIS adds it to the media's time. Up to version 7 it stands above the header."""
    if _BORIS_OFFSET not in row.cells:
        with suppress(InputError):
            above = read_text_table(row.text.path, [_BORIS_OFFSET])
            row = replace(row, cells=dict(zip(above.header, above.titles[1:], strict=False)))
    return 0.0 if math.isnan(offset_s := row.seconds(_BORIS_OFFSET)) else offset_s
