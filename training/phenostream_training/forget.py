"""`forget`: removes a subject's cached features, and lists the runs that used them."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from phenostream.errors import InputError
from phenostream.tables import name_key, plain_text, read_text_table
from phenostream_training.cohort import ledger
from phenostream_training.cohort.cache import content_hash, remove_partial
from phenostream_training.cohort.manifest import read_manifest, write_table
from phenostream_training.extract import TABLES, edited_tables, note_unedited


@dataclass(frozen=True)
class Forgotten:
    """`runs` still hold the subject's scores, or weights learned from them."""

    removed: tuple[Path, ...]
    runs: tuple[Path, ...]


def forget(subject: str, manifest: Path) -> Forgotten:
    """Two studies may both have a subject 001, so `manifest` says which is meant.

    It works after the subject's rows and videos have been deleted. The user's own files are never touched.
    """
    uses = list(ledger.uses())
    here = [item for use in uses if use.manifest == str(manifest.resolve()) for item in use.items]
    contents = {item.content for item in here if _same(item.subject, subject)}
    entries = read_manifest(manifest, ["recording"]).entries if manifest.exists() or not here else ()
    listed = [entry for entry in entries if _same(entry["subject"], subject)]
    for entry in listed:
        with suppress(InputError):
            contents.add(content_hash(entry.path))
    if not contents and not listed:
        raise InputError(f"{manifest} has no subject {subject!r}, and no use of it had one. Check the id.")

    removed, runs = [], []
    for use in uses:
        # By content, since another manifest may have the same files under other ids, or none.
        own = [item for item in use.items if item.content in contents]
        named = use.manifest == str(manifest.resolve()) or any(_same(item.subject, subject) for item in own)
        if named:
            own += [item for item in use.items if _same(item.subject, subject) and item not in own]
        for folder in (Path(item.cached) for item in own if item.cached):
            remove_partial(folder)
            if folder.exists():
                shutil.rmtree(folder)
                removed.append(folder)
        out = Path(use.out)
        if use.kind == "extract" and out.exists() and (own or named):
            _drop_rows(out, subject if named else None, {item.source for item in own})
        if own and use.kind != "extract" and out.exists():
            runs.append(out)  # it stays in the ledger for as long as it exists
        elif own:
            ledger.rewrite(msgspec.structs.replace(use, items=tuple(i for i in use.items if i not in own)))
    return Forgotten(tuple(removed), tuple(sorted(set(runs))))


def _same(one: str, other: str) -> bool:
    return name_key(one) == name_key(other)


def _drop_rows(out: Path, subject: str | None, sources: set[str]) -> None:
    unedited = set(TABLES) - set(edited_tables(out))
    for path in filter(Path.exists, (out / name for name in TABLES)):
        text = read_text_table(path, ["recording"])
        rows = [dict(zip(text.header, map(plain_text, cells), strict=True)) for _, cells in text.rows]
        kept = [
            row
            for row in rows
            if row.get("source", row["recording"]) not in sources
            and not (subject and _same(row.get("subject", ""), subject))
        ]
        if len(kept) < len(rows):
            write_table(path, text.header, kept)
    note_unedited(out, unedited)
