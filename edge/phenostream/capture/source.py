"""What every source yields."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from phenostream.capture.picture import Picture
from phenostream.columns import TICK_HZ
from phenostream.events import Event


@dataclass(frozen=True)
class Tick:
    """A tenth of a second: the picture at its start and the sound during it.

    picture: None if there is none for this tick.
    samples: (SAMPLES_PER_TICK,) mono at SAMPLE_HZ, NaN where no sound was captured; None if none at all.
    captured_at: `time.monotonic()` when a live source received the picture or sound.
    """

    index: int
    picture: Picture | None
    samples: NDArray[np.float32] | None
    events: tuple[Event, ...] = ()
    captured_at: float | None = None

    @property
    def time_s(self) -> float:
        return self.index / TICK_HZ


@dataclass(frozen=True)
class SourceInfo:
    """`duration_s` is what a file declares, which may be false: good for a progress bar and nothing else."""

    name: str
    live: bool
    has_audio: bool
    duration_s: float | None = None


@dataclass(frozen=True)
class Viewing:
    """How frames become pictures: see `open_source`."""

    rotate_deg: int = 0
    exact: bool = False


class Source(Protocol):
    @property
    def info(self) -> SourceInfo: ...

    def ticks(self) -> Iterator[Tick]:
        """Every tick from 0 on, with no index left out."""

    def stop(self) -> None:
        """Make `ticks` end soon, even while it waits. Safe in a signal handler or another thread."""

    def close(self) -> None: ...
