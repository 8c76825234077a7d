"""Scores always flow, but a decision has to be earned."""

import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from phenostream.features import Origin
from phenostream.modalities import MODALITIES
from phenostream.scoring.company import Company
from phenostream.scoring.spec import Spec, unstored_note

Decision = Literal["positive", "negative", "insufficient_data", "not_validated"]


@dataclass(frozen=True)
class Evidence:
    """All so far. `scores` and `usable_s` are by modality. `used` names those with enough data and a score.

    enough: whether one of the `deciding` modalities has enough data, and any is used.
    """

    overall: float | None
    scores: Mapping[str, float | None]
    usable_s: Mapping[str, float]
    used: tuple[str, ...]
    enough: bool


@dataclass(frozen=True)
class Outcome(Evidence):
    decision: Decision
    reasons: tuple[str, ...]
    tasks: Mapping[str, float | None]
    company: Company


def deciding(modalities: Collection[str]) -> list[str]:
    """One of these must have enough data: those that see the subject, if any do, as sound may be anyone's."""
    return [name for name in modalities if MODALITIES[name].visual] or list(modalities)


def overall_score(general: Evidence, tasks: Mapping[str, Evidence]) -> float | None:
    return _mean([own.overall for own in _counted(general, tasks)])


def decide(
    spec: Spec,
    origin: Origin,
    general: Evidence,
    tasks: Mapping[str, Evidence],
    company: Company,
    spoiled: Sequence[str],
) -> Outcome:
    """`general` is from the models for any time, and `tasks` from each task's.

    `spoiled` has any reasons why the features cannot be trusted.
    """
    parts = _counted(general, tasks)
    whole = Evidence(
        overall_score(general, tasks),
        {name: _mean([part.scores[name] for part in parts]) for name in spec.modalities},
        {name: sum(part.usable_s[name] for part in parts) for name in spec.modalities},
        tuple(name for name in spec.modalities if any(name in part.used for part in parts)),
        parts[0].enough,
    )
    lacking = tuple(filter(None, [*spoiled, company.doubt, _too_little(spec, origin, general, tasks)]))
    decision: Decision
    decision, reasons = (
        ("insufficient_data", lacking)
        if lacking
        else _earned(spec, whole, parts, [task for task, own in tasks.items() if own.enough])
    )
    by_task = {task: own.overall for task, own in tasks.items()}
    return Outcome(**vars(whole), decision=decision, reasons=reasons, tasks=by_task, company=company)


def _counted(general: Evidence, tasks: Mapping[str, Evidence]) -> list[Evidence]:
    """The tasks with enough data, as in training; until one has, any with a score; until then, no task."""
    scored = [own for own in tasks.values() if own.overall is not None]
    return [own for own in scored if own.enough] or scored or [general]


def _mean(scores: Sequence[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return round(statistics.fmean(known), 4) if known else None


def _too_little(spec: Spec, origin: Origin, general: Evidence, tasks: Mapping[str, Evidence]) -> str | None:
    needed = deciding(spec.modalities)
    if set(unstored := spec.unstored(origin)) >= set(needed):
        return unstored_note("The recording", unstored)
    best_s = max(general.usable_s[name] for name in needed)
    if not best_s and any(MODALITIES[name].visual for name in spec.modalities):
        return f"What the bundle reads of the subject was never seen: {', '.join(needed)}."
    if tasks:
        if any(own.enough for own in tasks.values()):
            return None
        names = ", ".join(tasks)
        return f"No task of the bundle ({names}) was marked and had {spec.min_usable_s:g} s of usable data."
    if general.enough:
        return None
    if best_s and best_s >= spec.min_usable_s:
        return "No window was scored with enough confidence to count."
    return f"Only {best_s:.1f} s of data were usable; the bundle needs {spec.min_usable_s:g} s."


def _earned(
    spec: Spec, whole: Evidence, parts: Sequence[Evidence], tasks: Sequence[str]
) -> tuple[Decision, tuple[str, ...]]:
    if not spec.validation.validated:
        return "not_validated", spec.validation.reasons
    if tasks and set(tasks) not in map(set, spec.validation.task_sets):
        return "insufficient_data", (f"The bundle was not validated on just the tasks {', '.join(tasks)}.",)
    for part in parts:
        models = " + ".join(part.used)
        found = next((own for own in spec.validation.model_sets if set(own.models) == set(part.used)), None)
        if found is None:
            return "insufficient_data", (f"The bundle was never evaluated on just {models}.",)
        if not found.validated:
            return "not_validated", (f"On just {models}, the bundle does not clearly beat every shortcut.",)
    assert whole.overall is not None
    positive, models = whole.overall >= spec.threshold, " + ".join(whole.used)
    side = "reaches" if positive else "is below"
    reason = (
        f"The overall score of {whole.overall:.2f} from {models} {side} the threshold, {spec.threshold:.2f}."
    )
    return "positive" if positive else "negative", (reason,)
