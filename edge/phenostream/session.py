"""One `run`: opens the bundle, the source and the outputs, and ends cleanly on Ctrl-C."""

import os
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count
from pathlib import Path

from phenostream import loop
from phenostream.capture import is_device
from phenostream.errors import InputError
from phenostream.events import Event
from phenostream.facing import Facing
from phenostream.features import Origin
from phenostream.feed import open_feed, planned_events
from phenostream.folders import require_unused
from phenostream.outputs.folder import RecordingFolder
from phenostream.outputs.jsonl import JsonLines
from phenostream.recording import DESCRIPTION, EVENTS, MEDIA_FILE, is_stored, read_description
from phenostream.scoring.backends import DEFAULT_BACKEND
from phenostream.scoring.bundle import load_bundle
from phenostream.scoring.decision import Outcome
from phenostream.scoring.scorer import Scorer
from phenostream.scoring.spec import unstored_note
from phenostream.wanted import Wanted

RECORDINGS = Path("recordings")  # where a live source goes without --out
_PATIENCE_S = 2.0  # signals closer together than this are one request, or one impatient finger


@dataclass(frozen=True)
class Session:
    """The options of `phenostream run`. `title` is shown in place of the source's name."""

    source: str
    model: Path | None = None
    backend: str = DEFAULT_BACKEND
    out: Path | None = None
    json: bool = False
    mic: str | None = None
    subject: str | None = None
    body: bool = False
    partner: bool = False
    rotate_deg: int = 0
    participant: str | None = None
    events: Path | None = None
    task: str | None = None
    any_extractor: bool = False
    facing: Facing | None = None
    dashboard: bool = False
    save_media: bool = False
    lsl: bool = False
    title: str | None = None


def run_session(session: Session, observers: Sequence[loop.Sink] = ()) -> Outcome:
    """`observers` get each update after the outputs have."""
    session = _with_what_was_recorded(session)
    planned = _check(session)
    bundle = load_bundle(session.model, session.backend)
    bundle.spec.require_task(session.task)
    with ExitStack() as stack:
        # Only the recording folder, the dashboard and LSL read the voice signals.
        voice = bool(session.out or session.dashboard or session.lsl or _may_be_live(session.source))
        wanted = Wanted(session.body, session.partner, voice) | bundle.spec.wanted
        feed = open_feed(
            session.source,
            mic=session.mic,
            subject=session.subject,
            wanted=wanted,
            rotate_deg=session.rotate_deg,
        )
        stack.callback(feed.close)
        if session.any_extractor:
            bundle = replace(bundle, spec=bundle.spec.for_any_extractor(feed.origin))
        _require_joints(session, feed.origin)
        scorer = Scorer(bundle, feed.origin)
        if unstored := bundle.spec.unstored(feed.origin):
            print(f"Warning: {unstored_note(feed.origin.name, unstored)}", file=sys.stderr)
        origin = replace(feed.origin, name=session.title or feed.origin.name)
        out = session.out or (_new_folder(session.participant) if origin.live else None)

        room = None
        if planned or session.dashboard or session.save_media or session.lsl:
            from phenostream.study_room import StudyRoom  # a plain run pays for none of it

            room = stack.enter_context(closing(StudyRoom(session, feed, planned, bundle.spec, out)))
            feed = room.feed
        stack.enter_context(_stopping_on_signals(feed.stop))

        sinks: list[loop.Sink] = []
        if out:
            folder = RecordingFolder(out, origin, bundle, session.participant, session.facing)
            sinks.append(stack.enter_context(closing(folder)))
            print(f"Saving to {out}", file=sys.stderr)
        if room:
            room.announce()
        if session.json:
            sinks.append(JsonLines(reader_left=feed.stop, live=origin.live))
        else:
            from phenostream.outputs.terminal import TerminalView  # Rich takes a while to import

            hidden = room.hides_scores if room else lambda: False
            view = TerminalView(origin, bundle.spec, hidden=hidden, saving_media=session.save_media)
            sinks.append(stack.enter_context(closing(view)))
        return loop.run(feed, scorer, [*sinks, *(room.sinks if room else ()), *observers])


def _with_what_was_recorded(session: Session) -> Session:
    """A replay keeps its participant and direction. Saved media keeps its pauses, where it is only black."""
    path = Path(session.source)
    folder = path.parent if path.name == MEDIA_FILE else path
    if is_device(session.source) or not (folder / DESCRIPTION).is_file():
        return session
    recorded = read_description(folder)
    return replace(
        session,
        participant=session.participant or recorded.participant,
        facing=session.facing or recorded.facing_deg,
        events=session.events or (None if folder == path else folder / EVENTS),
    )


def _check(session: Session) -> tuple[Event, ...]:
    """Refuses bad options before a device opens or a folder is made. Returns the planned events."""
    if session.out:
        require_unused(session.out)
    if session.save_media and not is_device(session.source):
        path = Path(session.source)
        if is_stored(path):
            raise InputError(f"{path} holds features, and no picture or sound. Leave out --save-media.")
        if not (session.out or path.is_fifo()):
            raise InputError(f"{path}: --save-media needs a recording folder. Name one with --out.")
    if session.lsl:
        from phenostream.extras import require_extras

        require_extras("--lsl", "lsl")
        import phenostream.outputs.lsl  # noqa: F401  (it refuses if liblsl is absent)
    return planned_events(session.source, session.events, session.task)


def _require_joints(session: Session, origin: Origin) -> None:
    for name, asked in (("body", session.body), ("partner", session.partner)):
        if asked and not any(column.startswith(f"{name}_") for column in origin.columns["frames"]):
            raise InputError(f"{origin.name} holds no {name} joints. Use --{name} on its video.")


def _may_be_live(source: str) -> bool:
    return is_device(source) or Path(source).is_fifo()


def _new_folder(participant: str | None) -> Path:
    prefix = re.sub(r"[^\w-]+", "-", participant or "").strip("-")[:80]
    name = "_".join(filter(None, [prefix, f"{datetime.now():%Y-%m-%d_%H-%M-%S}"]))
    folders = (RECORDINGS / (name if attempt == 1 else f"{name}_{attempt}") for attempt in count(1))
    return next(folder for folder in folders if not folder.exists())


@contextmanager
def _stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Ctrl-C, `kill` and a closed terminal end the run between two ticks, with its summary written.

    If the run is stuck, as on a pipe that nobody reads, a later signal ends it at once.
    """
    first_at: list[float] = []

    def on_signal(number: int, _: object) -> None:
        first_at[:] = first_at or [time.monotonic()]
        if time.monotonic() - first_at[0] > _PATIENCE_S:
            os._exit(128 + number)
        stop()

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # Under nohup the hang-up is ignored, and stays so.
    numbers = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
