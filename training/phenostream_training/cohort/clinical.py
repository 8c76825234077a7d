"""Clinical scores in a manifest: items such as the ADOS's, and RITA-T totals."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from phenostream.errors import InputError
from phenostream.tables import column_name
from phenostream_training.cohort.manifest import Entry, Manifest
from phenostream_training.cohort.tasks import whole_number

RITA_TOTAL = "rita_total"
_CODES_FROM = 66  # as 77, 88, 99 and 999, which statistics programs are given for a missing score
_BANDS = ((16, "high"), (12, "medium"), (0, "low"))  # the RITA-T's own, by the least total of each


def item_columns(manifest: Manifest, patterns: Sequence[str]) -> list[str]:
    """The columns that match, where * stands for any text."""
    found: list[str] = []
    for pattern in map(column_name, patterns):
        if not (matches := [c for c in manifest.columns if c == pattern or fnmatchcase(c, pattern)]):
            raise InputError(f"{manifest.path} has no column {pattern} with item scores. Check its name.")
        found += [column for column in matches if column not in found]
    _require_scores(manifest, found)
    manifest.refuse(problem for column in found for problem in _codes_for_missing(manifest, column))
    return found


def risk_bands(manifest: Manifest) -> list[str]:
    """By row; "" without a total."""
    _require_scores(manifest, [RITA_TOTAL])
    totals = (whole_number(entry[RITA_TOTAL]) for entry in manifest.entries)
    return [next((band for least, band in _BANDS if total >= least), "") for total in totals]


def _require_scores(manifest: Manifest, columns: Sequence[str]) -> None:
    manifest.refuse(
        (entry, f"{column} is {entry[column]!r}. Give a whole number from 0, or leave it empty.")
        for entry in manifest.entries
        for column in columns
        if entry[column] and not whole_number(entry[column]) >= 0
    )


def _codes_for_missing(manifest: Manifest, column: str) -> list[tuple[Entry, str]]:
    """Cells such as 99 in a column that otherwise has single digits."""
    scores = [(entry, whole_number(entry[column])) for entry in manifest.entries if entry[column]]
    large = [(entry, score) for entry, score in scores if score > 9]
    if len(large) == len(scores) or any(score < _CODES_FROM for _, score in large):
        return []
    return [
        (entry, f"{column} is {score:g}, and its other scores are under 10. Leave a missing score empty.")
        for entry, score in large
    ]
