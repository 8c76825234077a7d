"""Other tools' output to recording folders. See docs/importing.md."""

from pathlib import Path

from phenostream.event_files import read_event_file
from phenostream.importers.hints import Hints
from phenostream.importers.layouts import data_files, tool_of, video_beside

__all__ = ["Hints", "foreign_files", "import_file", "is_foreign"]


def is_foreign(path: Path) -> bool:
    """Whether it is OpenFace's, Rekognition's or OpenPose's, rather than media or features of our own."""
    return tool_of(path) is not None


def foreign_files(path: Path) -> list[Path]:
    """Every file that the import may depend on."""
    files = data_files(path)
    return [*files, *filter(None, [video_beside(path, files)])]


def import_file(
    path: Path, out: Path, hints: Hints, sha256: str | None = None, events: Path | None = None
) -> None:
    """`out` is absent or empty. What had to be assumed goes to its events, and to standard error."""
    from phenostream.importers.convert import convert  # which `is_foreign` has no need of

    convert(path, out, hints, sha256, read_event_file(events) if events else ())
