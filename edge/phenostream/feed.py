"""Any source as a feed of features. A file, a camera and a replay take the same path from here."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from phenostream.added_events import added_events
from phenostream.capture import is_device
from phenostream.errors import InputError
from phenostream.events import Event
from phenostream.features import Features, Origin, score_times
from phenostream.importers.layouts import tool_of
from phenostream.recording import Recording, is_stored, read_recording
from phenostream.wanted import USUAL, Wanted

if TYPE_CHECKING:
    from phenostream.capture.picture import Picture
    from phenostream.perception.face import Person


@dataclass(frozen=True)
class Update:
    """New features. The tick's picture, people and sound are for outputs; scoring never gets them."""

    features: Features
    picture: "Picture | None" = None
    people: "tuple[Person, ...]" = ()
    captured_at: float | None = None
    samples: NDArray[np.float32] | None = field(default=None, kw_only=True)


class Feed(Protocol):
    @property
    def origin(self) -> Origin: ...

    def updates(self) -> Iterator[Update]: ...

    def choose(self, x: float, y: float) -> None:
        """Make the face at these fractions of the picture the subject. Safe in another thread."""

    def look_away(self, at: Callable[[float], bool]) -> None:
        """Perceive nothing of the ticks at whose times `at` is true, so that nobody is chosen or learned."""

    def stop(self) -> None:
        """Make `updates` end soon. Safe in a signal handler or another thread."""

    def close(self) -> None: ...


class Replay:
    def __init__(self, recording: Recording) -> None:
        self.origin = recording.origin
        self._features = recording.features
        self._stopped = False

    def updates(self) -> Iterator[Update]:
        start_s, end_s = -math.inf, self._features.end_s
        for time_s in score_times(0, end_s):
            if self._stopped:
                return
            # An event may stand before the start or at the very end.
            yield Update(self._features.between(start_s, time_s if time_s < end_s else math.inf))
            start_s = time_s

    def choose(self, x: float, y: float) -> None:
        """Stored features are one person's already."""

    def look_away(self, at: Callable[[float], bool]) -> None:
        """Nothing is perceived in a replay."""

    def stop(self) -> None:
        self._stopped = True

    def close(self) -> None:
        self.stop()


def open_feed(
    source: str | Path,
    *,
    mic: str | None = None,
    subject: str | None = None,
    wanted: Wanted = USUAL,
    rotate_deg: int = 0,
) -> Feed:
    """`source` is a media file, a recording folder, a feature table, `camera`, `camera:N`, `picamera` or `-`.

    A `Path` is always a file or folder, whatever its name.
    """
    device = isinstance(source, str) and is_device(source)
    if not device and tool_of(Path(source)):
        raise InputError(f"{source} is another tool's output. Convert it first, with phenostream import.")
    if not device and is_stored(Path(source)):
        if subject:
            raise InputError(f"{source} holds one person's features already. Choose a subject in the video.")
        if rotate_deg:
            raise InputError(f"{source} holds features, and no picture to turn. Leave out --rotate.")
        return Replay(read_recording(Path(source)))

    from phenostream.perception.extractor import MediaFeed  # a replay needs no decoder and no face networks

    named_like_a_device = not device and is_device(str(source))
    name = f"./{source}" if named_like_a_device else str(source)
    return MediaFeed(name, mic=mic, subject=subject, wanted=wanted, rotate_deg=rotate_deg)


def planned_events(source: str | Path, file: Path | None, task: str | None) -> tuple[Event, ...]:
    """Those of `--events` and `--task`."""
    given = added_events(file, None if isinstance(source, str) and is_device(source) else Path(source))
    return (*([Event(0.0, "task", task)] if task else ()), *given)
