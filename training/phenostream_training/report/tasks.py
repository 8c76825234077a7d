"""Jannat et al.'s tables for a study with a model for each task, and whether those models were worth it."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from phenostream_training.report.bootstrap import Estimate, Mask, Values, auc, estimate
from phenostream_training.report.cohort import FUSED, Cohort
from phenostream_training.report.decisions import Decisions, decisions, outcomes
from phenostream_training.results import Scores


@dataclass(frozen=True)
class TaskRow:
    """`guess` is the accuracy of always giving the task's commoner label.

    `smaller_class` is the number of scored children under the label that has fewer.
    """

    subjects: int
    smaller_class: int
    guess: float | None
    models: dict[str, Decisions]


@dataclass(frozen=True)
class Average:
    """Over the tasks that have the figure, each counting equally."""

    accuracy: float | None
    f1: float | None


@dataclass(frozen=True)
class TaskTable:
    """The paper's Table III; `confusion` is its Tables IV to VII, over all tasks."""

    by_task: dict[str, TaskRow]
    guess: float | None
    average: dict[str, Average]
    confusion: dict[str, Decisions]


@dataclass(frozen=True)
class Gain:
    """Child-level AUCs, on the rows that both ways scored."""

    subjects: int
    per_task_auc: Estimate | None
    single_auc: Estimate | None
    auc_gain: Estimate | None


@dataclass(frozen=True)
class AgainstSingle:
    """`overall` is for the child's label, and `by_task` for what that task's models were trained on."""

    overall: Gain
    by_task: dict[str, Gain]


@dataclass(frozen=True)
class Tasks:
    """`disagreeing` counts, by task, the scored rows whose task label is not the child's.

    `flattered` is `table` without them, as in the paper. Nothing else ever leaves them out.
    """

    own_labels: bool
    table: TaskTable
    disagreeing: dict[str, int]
    flattered: TaskTable | None
    against_single: AgainstSingle | None


def tasks(cohort: Cohort) -> Tasks | None:
    results = cohort.results
    if not results.tasks:
        return None
    recordings = results.recordings
    labelled = recordings["task_positive"].notna()
    rows_of = {task: (labelled & recordings["context"].eq(task)).to_numpy(bool) for task in results.tasks}
    agrees = recordings["task_positive"].eq(recordings["positive"]).to_numpy(bool, na_value=False)
    agreeing = {task: rows & agrees for task, rows in rows_of.items()}
    scored = np.isfinite(results.fused)
    return Tasks(
        own_labels=results.task_labels,
        table=_table(cohort, rows_of),
        disagreeing={task: int((rows & scored & ~agrees).sum()) for task, rows in rows_of.items()},
        flattered=_table(cohort, agreeing) if results.drop_disagreeing and results.task_labels else None,
        against_single=None if results.single is None else _against(cohort, results.single, rows_of),
    )


def _table(cohort: Cohort, rows_of: dict[str, Mask]) -> TaskTable:
    results = cohort.results
    truth = results.recordings["task_positive"].to_numpy(bool, na_value=False)
    cells = {name: outcomes(own, truth) for name, own in cohort.row_scores.items()}

    def decided(rows: Mask) -> dict[str, Decisions]:
        return {name: decisions(cohort.count(own & rows), cohort.weights) for name, own in cells.items()}

    by_task = {}
    for task, rows in rows_of.items():
        models = decided(rows)
        fused, scored = models[FUSED], rows & np.isfinite(results.fused)
        by_task[task] = TaskRow(
            subjects=cohort.children_in(scored),
            smaller_class=min(cohort.children_in(scored & side) for side in (truth, ~truth)),
            guess=max(fused.positives, fused.negatives) / fused.total if fused.total else None,
            models=models,
        )

    def average(name: str) -> Average:
        column = [row.models[name] for row in by_task.values()]
        return Average(
            accuracy=_mean(cell.accuracy.value for cell in column if cell.accuracy),
            f1=_mean(cell.f1.value for cell in column if cell.f1),
        )

    return TaskTable(
        by_task,
        guess=_mean(row.guess for row in by_task.values() if row.guess),
        average={name: average(name) for name in cells},
        confusion=decided(np.logical_or.reduce(list(rows_of.values()))),
    )


def _mean(values: Iterable[float]) -> float | None:
    return fmean(known) if (known := list(values)) else None


def _against(cohort: Cohort, single: Scores, rows_of: dict[str, Mask]) -> AgainstSingle:
    fused = cohort.results.fused
    both = np.isfinite(fused) & np.isfinite(single)

    def gain(rows: Mask, label: str) -> Gain:
        def by_child(values: Scores) -> Values:
            return cohort.mean(np.where(rows, values, np.nan))

        positive = by_child(cohort.results.recordings[label].to_numpy(float, na_value=np.nan)) > 0.5
        own, shared = (auc(by_child(scores), positive, cohort.weights) for scores in (fused, single))
        return Gain(cohort.children_in(rows), estimate(own), estimate(shared), estimate(own - shared))

    by_task = {task: gain(both & rows, "task_positive") for task, rows in rows_of.items()}
    return AgainstSingle(gain(both, "positive"), by_task)
