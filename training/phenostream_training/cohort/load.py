"""The cohort: what training needs of every recording, each read once."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from phenostream.errors import InputError
from phenostream.features import Extractor, Origin
from phenostream.modalities import MODALITIES, columns_of
from phenostream.recording import read_description, read_origin
from phenostream.scoring.decision import deciding
from phenostream.scoring.inputs import Inputs
from phenostream.scoring.windows import some
from phenostream_training.cohort import curation
from phenostream_training.cohort.copies import Fingerprint, copies
from phenostream_training.cohort.manifest import Entry, Manifest
from phenostream_training.cohort.rows import Job, Row, load_rows
from phenostream_training.cohort.stored_crops import with_stored_crops
from phenostream_training.cohort.tasks import CONTEXT, TaskEntry
from phenostream_training.cohort.windowset import WindowSet, gathered
from phenostream_training.config import Curation
from phenostream_training.results import Exclusion
from phenostream_training.workers import Workers


@dataclass(frozen=True)
class Cohort:
    """`windows` has the models with any data. `fingerprints` is by manifest row, and `copies` pairs rows."""

    windows: Mapping[str, WindowSet]
    exclusions: tuple[Exclusion, ...]
    circumstances: pd.DataFrame
    fingerprints: Mapping[int, Fingerprint]
    copies: tuple[tuple[int, int], ...]
    warnings: tuple[str, ...]

    def without(self, exclusions: Iterable[Exclusion]) -> "Cohort":
        more = tuple(exclusions)
        rows = [found.row for found in more]
        windows = {name: own[~np.isin(own.row, rows)] for name, own in self.windows.items()}
        windows = {name: own for name, own in windows.items() if len(own)}
        return replace(self, windows=windows, exclusions=(*self.exclusions, *more))

    def scored_by(self, models: Collection[str]) -> "Cohort":
        """With these models alone, and only the recordings for which the device would give a decision."""
        windows = {name: own for name, own in self.windows.items() if name in models}
        seen = [windows[name].row for name in deciding(models) if name in windows]
        usable = np.isin(self.circumstances.index, np.concatenate([[], *seen]))
        whole = {found.row: found for found in self.exclusions if found.model is None}
        for row in np.flatnonzero(~usable).tolist():
            whole.setdefault(row, Exclusion(row, curation.TOO_LITTLE, "No model saw enough of the subject."))
        partly = [found for found in self.exclusions if found.model in models and found.row not in whole]
        return replace(
            self,
            windows={name: own[usable[own.row]] for name, own in windows.items() if usable[own.row].any()},
            exclusions=tuple(sorted([*whole.values(), *partly], key=lambda found: found.row)),
        )

    @property
    def usable_rows(self) -> list[int]:
        return sorted({int(row) for own in self.windows.values() for row in np.unique(own.row)})

    @property
    def left_out(self) -> str:
        """Sentences on the recordings that were wholly left out, each with an example; "" if none was."""
        whole = [found for found in self.exclusions if found.model is None]
        examples = {found.reason: found.detail for found in whole}
        counts = Counter(found.reason for found in whole)
        return "".join(f"{count} left out: {why}. For one: {examples[why]} " for why, count in counts.items())


def read_origins(places: Sequence[Path | InputError], crops: Mapping[str, int]) -> dict[int, Origin]:
    """By row, for those that open. `load_cohort` says what is wrong with the others."""
    origins = {}
    for row, place in enumerate(places):
        try:
            if isinstance(place, Path):
                origins[row] = with_stored_crops(read_origin(place), place, crops)
        except InputError:
            continue
    return origins


def usual_columns(origins: Mapping[int, Origin], modality: str) -> tuple[str, ...]:
    if crop := MODALITIES[modality].crop:
        return (modality,) if any(crop in origin.crops for origin in origins.values()) else ()
    found = (
        columns_of(modality, columns) for origin in origins.values() for columns in origin.columns.values()
    )
    return next((columns for columns, _ in Counter(filter(None, found)).most_common(1)), ())


def one_extractor(manifest: Manifest, origins: Mapping[int, Origin]) -> Extractor | None:
    """A model could learn the difference between two extractors in place of the label.

    None if any is a bare table, whose extractor is unknown.
    """
    known = {row: origin.extractor for row, origin in origins.items() if origin.extractor}
    usual = next((extractor for extractor, _ in Counter(known.values()).most_common(1)), None)
    manifest.refuse(
        (
            manifest.entries[row],
            f"its features are from {extractor}, the others' from {usual}. Extract again.",
        )
        for row, extractor in known.items()
        if extractor != usual
    )
    return usual if len(known) == len(origins) else None


def release_warnings(places: Sequence[Path | InputError], origins: Mapping[int, Origin]) -> list[str]:
    """For a study of joints, since a model could tell the releases apart by their jitter."""
    folders = (place for row in origins if isinstance(place := places[row], Path) and place.is_dir())
    releases = sorted({read_description(folder).software for folder in folders})
    note = f"The joints are from releases {some(releases)}, and a model may learn which is which."
    return [f"{note} List the videos, to extract them alike."] if len(releases) > 1 else []


def require_each(
    manifest: Manifest, origins: Mapping[int, Origin], check: Callable[[Origin], object]
) -> None:
    """Refuses, by row, the recordings that `check` raises for."""
    problems = []
    for row, origin in origins.items():
        try:
            check(replace(origin, name=manifest.entries[row]["recording"]))
        except InputError as error:
            problems.append((manifest.entries[row], str(error)))
    manifest.refuse(problems)


def load_cohort(
    manifest: Manifest,
    target: str,
    places: Sequence[Path | InputError],
    inputs: Mapping[str, Inputs],
    rules: Curation,
    workers: Workers,
) -> Cohort:
    entries = manifest.entries
    sharing: dict[tuple[Path, Path | None], dict[int, Entry]] = {}
    for row, place in enumerate(places):
        if isinstance(place, Path):
            sharing.setdefault((place, entries[row].events), {})[row] = entries[row]
    jobs = [Job(place, own, inputs, rules) for (place, _), own in sharing.items()]
    results: dict[int, Row | InputError] = {}
    for job, result in zip(jobs, workers.attempt(load_rows, jobs, "Reading features"), strict=True):
        results |= dict.fromkeys(job.entries, result) if isinstance(result, InputError) else result
    loaded = {row: own for row in sorted(results) if isinstance(own := results[row], Row)}

    exclusions = [
        Exclusion(
            row,
            curation.BY_MANIFEST if entries[row].excluded else curation.UNREADABLE,
            str(results.get(row, place)),
        )
        for row, place in enumerate(places)
        if row not in loaded
    ]
    exclusions += [exclusion for result in loaded.values() for exclusion in result.exclusions]
    kept = {row: result for row, result in loaded.items() if result.windows}
    if rules.max_recordings_per_subject and kept:
        for exclusion in curation.over_the_cap(
            {row: result.quality for row, result in kept.items()},
            [(entry["subject"], isinstance(entry, TaskEntry) and entry[CONTEXT]) for entry in entries],
            [entry["label"] == target for entry in entries],
            rules.max_recordings_per_subject,
        ):
            exclusions.append(exclusion)
            del kept[exclusion.row]

    by_model = {n: [(row, r.windows[n]) for row, r in kept.items() if n in r.windows] for n in inputs}
    rows = list(loaded)
    prints = [result.fingerprint for result in loaded.values()]
    return Cohort(
        {name: gathered(by_row) for name, by_row in by_model.items() if by_row},
        tuple(sorted(exclusions, key=lambda exclusion: exclusion.row)),
        pd.DataFrame(
            [loaded[row].circumstances if row in loaded else {} for row in range(len(entries))],
            range(len(entries)),
        ),
        dict(zip(rows, prints, strict=True)),
        tuple((rows[one], rows[other]) for one, other in copies(prints)) if prints else (),
        tuple(_fault_warnings(entries, loaded)),
    )


def _fault_warnings(entries: Sequence[Entry], loaded: Mapping[int, Row]) -> Iterator[str]:
    """One for each kind, such as a video that was cut off or is stored sideways."""
    found: dict[str, dict[str, str]] = {}
    for row, own in loaded.items():
        for name, detail in own.faults.items():
            found.setdefault(name, {})[entries[row]["recording"]] = detail
    for name, details in found.items():
        yield f"The fault {name} is in {some(list(details))}. In the first: {next(iter(details.values()))}"
