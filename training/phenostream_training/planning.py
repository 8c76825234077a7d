"""Plans the folds, and settles which models and tasks they leave enough subjects for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from phenostream.scoring.decision import deciding
from phenostream.scoring.inputs import Inputs
from phenostream_training.cohort import curation
from phenostream_training.cohort.load import Cohort
from phenostream_training.cohort.manifest import Manifest
from phenostream_training.cohort.tasks import CONTEXT
from phenostream_training.cohort.windowset import Indices
from phenostream_training.config import Config
from phenostream_training.fitting.splits import MIN_GROUPS, Fold, Plan, fold_of, groups_by_class, plan_splits


@dataclass(frozen=True)
class Context:
    """A task with models of its own. `rows` are those that they score, and if labelled are trained on.

    `folds` are the plan's for those rows, with inner folds that are dealt by the task's own label.
    """

    models: tuple[str, ...]
    rows: Indices
    folds: tuple[Fold, ...]


class TooFewTasks(Exception):
    """Models for tasks would lose over half of the rows."""


@dataclass(frozen=True)
class Design:
    cohort: Cohort
    plan: Plan
    tasks: Mapping[str, Context]
    warnings: Sequence[str]


def design_with_tasks(
    manifest: Manifest, recordings: pd.DataFrame, whole: Cohort, inputs: Mapping[str, Inputs], config: Config
) -> Design:
    """`recordings` has a context and `task_positive`, which is missing where it is unknown."""
    design = design_study(manifest, recordings, whole, inputs, config)
    usable, reasons = design.cohort.usable_rows, Counter[str]()
    learned = recordings.assign(positive=recordings["task_positive"].fillna(False).astype(bool))
    in_tasks = learned[recordings[CONTEXT] != ""]
    while True:
        found = (
            (str(task), _context(own, design, config)) for task, own in in_tasks.groupby(CONTEXT, sort=False)
        )
        tasks = {task: context for task, context in found if context}
        kept = {row for task in tasks.values() for row in task.rows.tolist()}
        lost = [
            curation.no_task(row, recordings, tasks) for row in design.cohort.usable_rows if row not in kept
        ]
        if not lost:
            break
        reasons.update(exclusion.reason for exclusion in lost)
        if 2 * len(kept) < len(usable):
            raise TooFewTasks(f"Most rows have {reasons.most_common(1)[0][0]}.")
        whole = whole.without(lost)
        design = design_study(manifest, recordings, whole, inputs, config)
    plan, in_use = design.plan, learned.loc[design.cohort.usable_rows]
    if in_use["task_positive"].isna().any():
        folds = _labelled_folds(in_use, plan.all, config)
        plan = replace(plan, folds=folds[: len(plan.folds)], final=folds[-1])
    if not all(_trainable(own.row, plan.all, learned) for own in design.cohort.windows.values()):
        raise TooFewTasks("Too few subjects have one of the two task labels.")
    scarce = sorted(set(in_tasks[CONTEXT]) - set(tasks))
    notes = [
        f"Task {name} has no models: too few subjects of one class have it, with a label." for name in scarce
    ]
    notes += [
        f"Task {name} has no {model} model: too few subjects of one class have it."
        for name, task in tasks.items()
        for model in design.cohort.windows
        if model not in task.models
    ]
    return Design(design.cohort, plan, tasks, [*design.warnings, *notes])


def _context(task: pd.DataFrame, design: Design, config: Config) -> Context | None:
    """`task` has its rows, with its own label as `positive`."""
    with_data = {name: np.unique(own.row) for name, own in design.cohort.windows.items()}
    models = list(with_data)
    while models:
        seen = [with_data[name] for name in deciding(with_data) if name in models]
        task = task[task.index.isin(np.concatenate([[], *seen]))]
        if not (folds := _labelled_folds(task, design.plan.all, config)):
            return None
        enough = [name for name in models if _trainable(with_data[name], folds, task)]
        if enough == models:
            return Context(tuple(models), task.index.to_numpy(np.int64), folds)
        models = enough
    return None


def _labelled_folds(rows: pd.DataFrame, folds: Sequence[Fold], config: Config) -> tuple[Fold, ...]:
    """The folds for these rows, or none if a class is too small.

    A row with no task label teaches nothing, but it is scored when held out, as the device would score it.
    """
    rng, labelled = np.random.default_rng(config.seed), rows[rows["task_positive"].notna()]
    sides = [(fold, labelled[labelled.index.isin(fold.train)]) for fold in folds]
    if any(min(groups_by_class(train)) < MIN_GROUPS for _, train in sides):
        return ()
    return tuple(
        fold_of(fold.name, train, np.intersect1d(fold.test, rows.index), config.split, rng)
        for fold, train in sides
    )


def design_study(
    manifest: Manifest, recordings: pd.DataFrame, whole: Cohort, inputs: Mapping[str, Inputs], config: Config
) -> Design:
    """Leaves out any model that some inner fold could not be trained for."""
    kept = [name for name in inputs if name in whole.windows]
    # Before planning, because a rare model that sees the subject would take the whole cohort down with it.
    for name in sorted(kept, key=lambda name: len(np.unique(whole.windows[name].row))):
        rows = np.unique(whole.windows[name].row).tolist()
        if len(kept) > 1 and min(groups_by_class(recordings.loc[rows])) <= MIN_GROUPS:
            kept.remove(name)
    copies = f"{len(whole.copies)} pairs of recordings are copies. " if whole.copies else ""
    while True:
        cohort = whole.scored_by(kept)
        usable = recordings.loc[cohort.usable_rows]
        plan = plan_splits(manifest, usable, config.split, config.seed, cohort.left_out + copies)
        scarce = [
            name
            for name in kept
            if name not in cohort.windows or not _trainable(cohort.windows[name].row, plan.all, recordings)
        ]
        if not scarce:
            break
        kept.remove(scarce[0])
    dropped = (name for name in whole.windows if name not in kept)
    notes = [f"There is no {name} model: too few subjects of one class have it." for name in dropped]
    return Design(cohort, plan, {}, [*plan.warnings, *notes])


def _trainable(rows: Indices, folds: Sequence[Fold], recordings: pd.DataFrame) -> bool:
    """Whether these rows have both classes on each inner training side."""
    positive, rows = recordings["positive"], np.unique(rows)
    sides = (np.setdiff1d(fold.train, part) for fold in folds for part in fold.inner)
    return all(positive[np.intersect1d(side, rows)].nunique() == 2 for side in sides)
