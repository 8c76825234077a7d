"""One recording to the windows, exclusions and circumstances of each manifest row that names it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from phenostream.added_events import added_events
from phenostream.events import SIDEWAYS, Span, doubts, subject_since_s
from phenostream.features import Features, Origin
from phenostream.pauses import Pauses
from phenostream.recording import read_recording
from phenostream.scoring.inputs import Inputs, wanted_for
from phenostream.scoring.stints import stints, within
from phenostream_training.cohort import curation
from phenostream_training.cohort.circumstances import circumstances
from phenostream_training.cohort.copies import Fingerprint, fingerprint
from phenostream_training.cohort.manifest import Entry
from phenostream_training.cohort.stored_crops import read_crops, with_stored_crops
from phenostream_training.cohort.tasks import CONTEXT, TaskEntry
from phenostream_training.cohort.windowset import WindowSet, cut_windows
from phenostream_training.config import Curation
from phenostream_training.results import Exclusion


@dataclass(frozen=True)
class Job:
    """`entries` are by row, and share a recording and an events file."""

    place: Path
    entries: Mapping[int, Entry]
    inputs: Mapping[str, Inputs]
    rules: Curation


@dataclass(frozen=True)
class Row:
    """`faults` has the detail of each kind that the recording logged."""

    windows: Mapping[str, WindowSet]
    exclusions: Sequence[Exclusion]
    circumstances: Mapping[str, float]
    fingerprint: Fingerprint
    quality: float
    faults: Mapping[str, str]


def load_rows(job: Job) -> dict[int, Row]:
    recording = read_recording(job.place)
    sides_px = wanted_for((own.modality, own.preprocessing) for own in job.inputs.values()).crops
    origin = with_stored_crops(recording.origin, job.place, sides_px)
    given = added_events(next(iter(job.entries.values())).events, job.place)
    features = Pauses(given).blanked(replace(recording.features, crops=read_crops(job.place, origin)))
    events = (*given, *features.events)
    features = features.between(subject_since_s(features.events), math.inf)
    faults = {event.name: event.detail for event in events if event.kind == "fault"}
    doubted = doubts(features.events)  # one from before a row's start holds for it too

    rows, tasks = {}, {entry[CONTEXT] for entry in job.entries.values()} - {""}
    for row, entry in job.entries.items():
        if isinstance(entry, TaskEntry):  # on the recording's own clock, as the device has it
            spans = entry.spans(events)
            own = within(features, spans)
        else:
            own, spans = features.excerpt(entry.start_s, entry.end_s), [(0.0, math.inf)]
        own = replace(own, events=doubted)
        rows[row] = _row(job, row, origin, own, stints(spans, own.end_s), faults)
        if isinstance(entry, TaskEntry) and entry[CONTEXT] and len(tasks) > 1 and not entry.has_times(events):
            rows[row] = replace(rows[row], windows={}, exclusions=[curation.not_marked(row, entry[CONTEXT])])
    return rows


def _row(
    job: Job, row: int, origin: Origin, features: Features, times: Sequence[Span], faults: Mapping[str, str]
) -> Row:
    cut = {name: cut_windows(inputs, origin, features, times) for name, inputs in job.inputs.items()}
    usable_s = {name: seconds for name, (_, seconds) in cut.items()}
    windows = {
        name: found
        for name, (found, seconds) in cut.items()
        if seconds >= job.rules.min_usable_s and found.counted.any()
    }
    exclusions = [
        curation.too_little(row, name, inputs, features, usable_s[name])
        for name, inputs in job.inputs.items()
        if name not in windows
    ]
    whole = curation.whole_recording(row, features, job.rules)
    if SIDEWAYS in faults:
        whole = Exclusion(row, "stored sideways", faults[SIDEWAYS])
    if not whole and not windows:
        most_s = max(usable_s.values(), default=0)
        detail = f"At most {most_s:.1f} s are usable; the minimum is {job.rules.min_usable_s:g} s."
        poor = (found.reason for found in exclusions if found.reason == curation.POOR_PICTURE)
        whole = Exclusion(row, next(poor, curation.TOO_LITTLE), detail)
    features = replace(features, end_s=sum(end_s - start_s for start_s, end_s in times))
    return Row(
        {} if whole else windows,
        [whole] if whole else exclusions,
        circumstances(origin, features, usable_s),
        fingerprint(features),
        curation.picture_quality(features),
        faults,
    )
