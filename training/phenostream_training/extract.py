"""`extract`: a manifest of media to a folder of features, with a manifest of its own and their measures."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from phenostream.added_events import added_events
from phenostream.errors import InputError
from phenostream.facing import Facing
from phenostream.folders import make_private, require_unused
from phenostream.measures import Measures, measure_recording
from phenostream.wanted import USUAL, Wanted
from phenostream_training.cohort.cache import Excluded, Store, content_hash, ensure_features
from phenostream_training.cohort.manifest import (
    EVENTS_COLUMN,
    EXCLUDE_COLUMN,
    REASON_COLUMN,
    Entry,
    read_manifest,
    write_table,
)
from phenostream_training.measures_table import write_measures
from phenostream_training.workers import Workers

MANIFEST, MEASURES, FAILURES = "manifest.csv", "measures.csv", "failures.csv"
TABLES = (MANIFEST, MEASURES, FAILURES)
_MARKER = ".phenostream-extract"  # only a folder of ours is written into again; it has the tables' hashes


@dataclass(frozen=True)
class Extracted:
    manifest: Path
    done: int
    failures: tuple[str, ...]


@dataclass(frozen=True)
class _Job:
    entry: Entry
    features: Path
    facing: Facing | None


def extract(
    manifest_path: Path, out: Path, workers: Workers, facing: Facing | None = None, wanted: Wanted = USUAL
) -> Extracted:
    manifest = read_manifest(manifest_path, ["recording"])
    if manifest_path.resolve() in [(out / table).resolve() for table in TABLES]:
        raise InputError(f"{manifest_path} would be overwritten. Name another folder with --out.")
    if not (out / _MARKER).exists():
        require_unused(out)
        make_private(out)
        (out / _MARKER).touch()
    if edited := edited_tables(out):
        raise InputError(f"{out / edited[0]} has been edited, and would be overwritten. Rename it first.")

    places = ensure_features(manifest, Store(out, wanted), workers, "extract", out)
    jobs = [
        _Job(entry, place, facing)
        for entry, place in zip(manifest.entries, places, strict=True)
        if isinstance(place, Path)
    ]
    measured = iter(workers.attempt(_measure, jobs, "Measuring"))
    rows, done, failures = [], [], []
    for entry, place in zip(manifest.entries, places, strict=True):
        result = next(measured) if isinstance(place, Path) else place
        cells = _cells(entry, place if isinstance(place, Path) else entry.path, out)
        if isinstance(result, Measures):
            done.append((cells, result))
        elif not isinstance(result, Excluded):
            # It stays in the new manifest, so that a report's participant flow still counts it.
            cells |= {EXCLUDE_COLUMN: "yes", REASON_COLUMN: str(result)}
            failures.append({**entry.cells, "line": entry.line, "error": str(result)})
        rows.append(cells)

    columns = list(dict.fromkeys([*manifest.columns, "source"]))
    (out / _MARKER).write_text("")  # so that a kill between two tables is not taken for an edit
    write_table(
        out / MANIFEST, list(dict.fromkeys([*columns, *(name for row in rows for name in row)])), rows
    )
    write_measures(out / MEASURES, columns, done)
    write_table(out / FAILURES, ["line", "recording", "subject", "error"], failures)
    note_unedited(out, TABLES)
    return Extracted(out / MANIFEST, len(done), tuple(f"line {f['line']}: {f['error']}" for f in failures))


def edited_tables(out: Path) -> list[str]:
    """Those that are no longer as we wrote them: a user may have added labels."""
    written = (out / _MARKER).read_text().split() if (out / _MARKER).exists() else []
    return [
        name
        for name in TABLES
        if written and (out / name).exists() and content_hash(out / name) not in written
    ]


def note_unedited(out: Path, tables: Iterable[str]) -> None:
    with (out / _MARKER).open("a") as marker:
        marker.writelines(f"{content_hash(out / name)}\n" for name in tables if (out / name).exists())


def _measure(job: _Job) -> Measures:
    events = added_events(job.entry.events, job.features)
    return measure_recording(job.features, job.facing, events, (job.entry.start_s, job.entry.end_s))


def _cells(entry: Entry, recording: Path, out: Path) -> dict[str, str]:
    """The row as it stands in `out`, from where its paths have to lead."""
    paths = {"recording": recording, EVENTS_COLUMN: entry.events}
    moved = {
        column: Path(os.path.relpath(path.resolve(), out.resolve())).as_posix()
        for column, path in paths.items()
        if path
    }
    return {**entry.cells, **moved, "source": entry["source"] or entry["recording"]}
