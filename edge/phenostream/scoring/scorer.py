"""Features in, a score each second out."""

import math
from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

from phenostream.events import SIDEWAYS, Event, Span, subject_since_s, task_spans
from phenostream.features import Features, Origin, joined
from phenostream.scoring.bundle import Bundle
from phenostream.scoring.company import Company
from phenostream.scoring.decision import Evidence, Outcome, decide, overall_score
from phenostream.scoring.panel import Panel, plain
from phenostream.scoring.stints import within
from phenostream.tables import name_key

Status = Literal["warming_up", "scoring", "no_subject"]


class Score(TypedDict):
    """One line of `--json`. `fused` is for the rolling window and `overall` for all so far.

    With a bundle for tasks, `task` is the one whose models score now, and `tasks` has each one's overall.
    """

    time_s: float
    status: Status
    target: str
    fused: float | None
    overall: float | None
    scores: dict[str, float | None]
    coverage: dict[str, float]
    notice: str
    task: NotRequired[str | None]
    tasks: NotRequired[dict[str, float | None]]


class Scorer:
    def __init__(self, bundle: Bundle, origin: Origin) -> None:
        bundle.spec.require_inputs(origin)
        self._bundle, self._origin = bundle, origin
        self._waiting: list[Features] = []
        self._time_s = 0.0
        self._spoiled: list[str] = []
        self._task_events: list[Event] = []
        self._spans: list[tuple[Span, str]] = []  # of the bundle's tasks, that are not over, by start
        self._start_afresh()

    def update(self, features: Features) -> list[Score]:
        """A score for each whole second that `features` completes."""
        self._waiting.append(features)
        self._spoiled += [e.detail for e in features.events if (e.kind, e.name) == ("fault", SIDEWAYS)]
        seconds = range(int(self._time_s) + 1, math.floor(features.end_s) + 1)
        return self._score(seconds) if seconds else []

    def finish(self) -> list[Score]:
        """The score at the end, unless that fell on a whole second."""
        if not self._waiting or self._waiting[-1].end_s <= self._time_s:
            return []
        return self._score([self._waiting[-1].end_s])

    def outcome(self) -> Outcome:
        """The decision on all that has been scored."""
        spec, general = self._bundle.spec, self._general.evidence
        return decide(spec, self._origin, general, self._by_task(), self._company, self._spoiled)

    def _start_afresh(self) -> None:
        self._general = Panel(self._bundle, None, self._origin)
        self._tasks = {task: Panel(self._bundle, task, self._origin) for task in self._bundle.spec.tasks}
        self._company = Company()

    def _by_task(self) -> dict[str, Evidence]:
        return {task: panel.evidence for task, panel in self._tasks.items()}

    def _score(self, times_s: Sequence[float]) -> list[Score]:
        features = joined(self._waiting)
        self._note_tasks(features.events)
        scores = [self._advance(features.between(self._time_s, float(time_s))) for time_s in times_s]
        self._waiting = [features.between(self._time_s, math.inf)]
        return scores

    def _note_tasks(self, events: Sequence[Event]) -> None:
        if self._tasks and (new := [event for event in events if event.kind == "task"]):
            self._task_events += new
            known = {name_key(task): task for task in self._tasks}
            marked = ((known.get(name_key(name)), own) for name, own in task_spans(self._task_events).items())
            self._spans = sorted((span, task) for task, own in marked if task for span in own)

    def _advance(self, second: Features) -> Score:
        if (since_s := subject_since_s(second.events)) >= self._time_s:
            self._start_afresh()
            second = second.between(since_s, math.inf)
        start_s, self._time_s = self._time_s, second.end_s
        self._company = self._company.plus(second)
        self._general.advance(start_s, second)
        task = self._advance_tasks(start_s, second)

        spec, panel = self._bundle.spec, self._tasks[task] if task else self._general
        scores: dict[str, float | None] = dict.fromkeys(spec.modalities)
        coverage = dict.fromkeys(spec.modalities, 0.0)
        for lane in panel.lanes:
            scores[lane.modality], coverage[lane.modality] = (
                plain(lane.latest[0]),
                round(lane.window.coverage, 3),
            )
        score = Score(
            time_s=second.end_s,
            status=self._status(panel),
            target=spec.target,
            fused=panel.fused,
            overall=overall_score(self._general.evidence, self._by_task()),
            scores=scores,
            coverage=coverage,
            notice=spec.notice,
        )
        if self._tasks:
            score["task"], score["tasks"] = task, {name: own.overall for name, own in self._by_task().items()}
        return score

    def _advance_tasks(self, start_s: float, second: Features) -> str | None:
        """Returns the task that goes on at the end of the second; the latest to start, if several do."""
        self._spans = [(span, task) for span, task in self._spans if span[1] > max(start_s, span[0])]
        running = [(span, task) for span, task in self._spans if span[0] < second.end_s]
        for task in {task for _, task in running}:
            self._tasks[task].advance(start_s, within(second, [span for span, own in running if own == task]))
        return next((task for span, task in reversed(running) if span[1] >= second.end_s), None)

    def _status(self, panel: Panel) -> Status:
        lanes = self._general.lanes
        seen = [lane.window.present for lane in lanes if lane.visual]
        watching = bool(seen) and self._company.pictures > 0
        if not any(seen if watching else [lane.window.present for lane in lanes]):
            return "no_subject"
        return "warming_up" if panel.fused is None else "scoring"
