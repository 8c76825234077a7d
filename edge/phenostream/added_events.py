"""The events of a file that goes with a recording. They add to its own, and may not contradict them."""

import math
from bisect import bisect
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from phenostream.errors import InputError
from phenostream.event_files import read_event_file
from phenostream.events import Event, task_spans
from phenostream.recording import DESCRIPTION, EVENTS, read_events
from phenostream.tables import name_key

_SLACK_S = 1.0  # two people mark the same moment about this far apart


class _Mark(NamedTuple):
    start_s: float
    end_s: float
    task: str


def added_events(file: Path | None, source: Path | None) -> tuple[Event, ...]:
    """Of all sources, only a recording folder has events of its own."""
    given = read_event_file(file) if file else ()
    if given and source and (source / DESCRIPTION).is_file():
        recorded = read_events(source)
        own = _marks(recorded)
        known = {mark.task for mark in own}
        # The plan that it was recorded with adds nothing, even if staff then marked a task early.
        repeated = {(event.onset_s, name_key(event.name)) for event in set(given) & set(recorded)}
        new = (mark for mark in _marks(given) if (mark.start_s, mark.task) not in repeated)
        moved = [_closed(mark, own) for mark in new if mark.task in known]
        if clashes := _overlaps([*moved, *own]) - _overlaps(moved) - _overlaps(own):
            raise InputError(
                f"{file} and {source / EVENTS} disagree on the times of {' and '.join(min(clashes))}. "
                "A file adds to a recording's own events, so remove the wrong rows from those."
            )
    return given


def _marks(events: Iterable[Event]) -> list[_Mark]:
    tasks = task_spans(events).items()
    return sorted(_Mark(*span, name_key(name)) for name, spans in tasks for span in spans)


def _closed(mark: _Mark, own: list[_Mark]) -> _Mark:
    """A task with no end lasts until the recording's next."""
    following = bisect(own, (mark.start_s + _SLACK_S,))
    if math.isinf(mark.end_s) and following < len(own):
        return mark._replace(end_s=own[following].start_s)
    return mark


def _overlaps(marks: list[_Mark]) -> set[tuple[str, ...]]:
    """The pairs of tasks that go on at once."""
    pairs: set[tuple[str, ...]] = set()
    ends_s: dict[str, float] = {}
    for start_s, end_s, task in sorted(marks):
        if end_s > start_s + _SLACK_S:
            ends_s = {other: until_s for other, until_s in ends_s.items() if until_s > start_s + _SLACK_S}
            pairs.update(tuple(sorted((task, other))) for other in ends_s if other != task)
            ends_s[task] = max(end_s, ends_s.get(task, end_s))
    return pairs
