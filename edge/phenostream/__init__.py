"""On-device gaze, head, face, body and audio features, with running fused scores."""

import os
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from phenostream.errors import InputError
from phenostream.version import __version__

if TYPE_CHECKING:
    from phenostream.scoring.scorer import Score

__all__ = ["InputError", "__version__", "stream"]

# ONNX Runtime reads this once, at its first import; without it, it sends telemetry and stores a device id.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def stream(
    source: str | Path,
    model: str | Path | None = None,
    *,
    backend: str = "onnx",
    mic: str | None = None,
    subject: str | None = None,
    rotate: int = 0,
    events: str | Path | None = None,
    task: str | None = None,
) -> Generator["Score", None, None]:
    """Yields what `phenostream run SOURCE --json` prints, as dictionaries. Stores nothing.

    Raises InputError for a source or bundle that cannot be used.
    """
    # Imported here so that `import phenostream`, and with it every command, starts at once.
    from phenostream.feed import open_feed, planned_events
    from phenostream.loop import scored
    from phenostream.markers import MarkedFeed
    from phenostream.scoring.bundle import load_bundle
    from phenostream.scoring.scorer import Scorer

    bundle = load_bundle(Path(model) if model else None, backend)
    bundle.spec.require_task(task)
    planned = planned_events(source, Path(events) if events else None, task)
    with closing(
        open_feed(source, mic=mic, subject=subject, wanted=bundle.spec.wanted, rotate_deg=rotate)
    ) as feed:
        for _, scores in scored(MarkedFeed(feed, planned) if planned else feed, Scorer(bundle, feed.origin)):
            yield from scores
