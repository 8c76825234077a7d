"""How a manifest row's file becomes a recording folder: by our extractor, or by an importer."""

from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from phenostream.errors import InputError
from phenostream.event_files import read_event_file
from phenostream.events import Event
from phenostream.features import OUR_EXTRACTOR, Features, joined
from phenostream.feed import open_feed
from phenostream.importers import Hints, import_file, is_foreign
from phenostream.markers import MarkedFeed
from phenostream.outputs.folder import RecordingFolder
from phenostream.recording import is_stored
from phenostream.version import __version__
from phenostream.wanted import USUAL, Wanted
from phenostream_training.cohort.manifest import RULE_COLUMN, Entry, Manifest
from phenostream_training.cohort.stored_crops import write_crops


@dataclass(frozen=True)
class Perceiving:
    """`pauses` are given only with crops, so that no picture is kept of them."""

    rule: str
    rotate_deg: int
    wanted: Wanted
    pauses: tuple[Event, ...]

    @property
    def key(self) -> str:
        more = "" if (self.rotate_deg, self.wanted) == (0, USUAL) else f" {self.rotate_deg} {self.wanted}"
        # The joints' jitter differs between releases, and a model could tell a cohort's batches apart by it.
        release = f" {__version__}" if self.wanted.body else ""
        return f"{OUR_EXTRACTOR} {self.rule}{more}{self.pauses or ''}{release}"

    def write(self, media: Path, out: Path, sha256: str) -> None:
        feed = open_feed(media, subject=self.rule or None, wanted=self.wanted, rotate_deg=self.rotate_deg)
        crops = [Features(0, {})]
        with closing(feed), closing(RecordingFolder(out, replace(feed.origin, sha256=sha256))) as folder:
            for update in (MarkedFeed(feed, self.pauses) if self.pauses else feed).updates():
                folder.write(update, ())
                if update.features.crops:
                    crops.append(Features(0, {}, crops=update.features.crops))
            folder.sync()
        write_crops(out, self.wanted.crops, joined(crops).crops)


@dataclass(frozen=True)
class Importing:
    hints: Hints

    @property
    def key(self) -> str:
        return f"{__version__} {self.hints}"

    def write(self, file: Path, out: Path, sha256: str) -> None:
        import_file(file, out, self.hints, sha256)


Conversion = Perceiving | Importing


def conversions_of(manifest: Manifest, wanted: Wanted) -> list[Conversion | None]:
    """By row; None where there is nothing to convert."""
    found, problems = [], []
    for entry in manifest.entries:
        try:
            found.append(None if entry.excluded else _conversion(entry, wanted))
        except InputError as error:
            problems.append((entry, str(error)))
    manifest.refuse(problems)
    return found


def _conversion(entry: Entry, wanted: Wanted) -> Conversion | None:
    rule = entry[RULE_COLUMN].lower()
    if is_foreign(entry.path):
        return Importing(Hints.parse(entry["size"] or None, entry["fps"] or None, rule or None))
    if is_stored(entry.path):
        return None
    events = read_event_file(entry.events) if entry.events and wanted.crops else ()
    return Perceiving(rule, entry.rotate_deg, wanted, tuple(e for e in events if e.kind == "pause"))
