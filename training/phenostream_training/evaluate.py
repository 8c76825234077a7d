"""`evaluate`: an exported bundle on a new cohort, through the device's own runtime."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from phenostream.errors import InputError
from phenostream.features import Floats
from phenostream.folders import require_unused, whole_or_nothing
from phenostream.scoring.backends import DEFAULT_BACKEND
from phenostream.scoring.bundle import load_bundle, read_fingerprints
from phenostream.scoring.spec import Spec, unstored_note
from phenostream_training.cohort import load
from phenostream_training.cohort.cache import Store, ensure_features
from phenostream_training.cohort.clinical import item_columns
from phenostream_training.cohort.curation import no_task
from phenostream_training.cohort.load import Cohort
from phenostream_training.cohort.manifest import check_labelled, read_manifest, require_target
from phenostream_training.cohort.people import copy_warnings, fairness_columns, recordings_table
from phenostream_training.cohort.tasks import by_task, task_labels
from phenostream_training.cohort.windowset import SECONDS_OBSERVED, Indices
from phenostream_training.config import Curation
from phenostream_training.predictions import announce, describe_inputs, write_results
from phenostream_training.report import Verdict
from phenostream_training.results import Results
from phenostream_training.scored_rows import ScoredRows
from phenostream_training.workers import Workers


@dataclass(frozen=True)
class Options:
    """`positive` is this manifest's name for the bundle's target, if it has another."""

    backend: str = DEFAULT_BACKEND
    positive: str | None = None
    prevalence: float | None = None
    fairness: tuple[str, ...] = ()
    items: tuple[str, ...] = ()
    store: Store = field(default_factory=Store)
    any_extractor: bool = False


def evaluate(folder: Path, manifest_path: Path, out: Path, workers: Workers, options: Options) -> Verdict:
    require_unused(out)
    bundle, manifest = load_bundle(folder, options.backend), read_manifest(manifest_path)
    spec, trained_on = bundle.spec, np.array(read_fingerprints(folder, bundle.spec), np.uint64)
    target, warnings = check_labelled(manifest, options.positive or spec.target)
    if options.positive or len({entry["label"] for entry in manifest.entries}) > 1:
        require_target(manifest, target)
    elif (label := manifest.entries[0]["label"]) != target:
        warnings.append(
            f"No row is {target}, so all are comparisons. If {label} is the target, use --positive."
        )
    columns, items = fairness_columns(manifest, options.fairness), item_columns(manifest, options.items)
    if spec.tasks:
        manifest = by_task(manifest, "events", spec.tasks)
    own_labels = task_labels(manifest, target, spec.item_max) if spec.tasks else None

    store = replace(options.store, wanted=options.store.wanted | spec.wanted)
    places = ensure_features(manifest, store, workers, "evaluate", out)
    origins = load.read_origins(places, store.wanted.crops)
    load.require_each(
        manifest,
        origins,
        lambda o: (spec.for_any_extractor(o) if options.any_extractor else spec).require_inputs(o),
    )
    inputs = {model.inputs.modality: model.inputs for model in spec.models_of(None)}
    rules = Curation(min_usable_s=spec.min_usable_s)
    cohort = load.load_cohort(manifest, target, places, inputs, rules, workers)
    manifest.refuse(
        (
            manifest.entries[row],
            f"the bundle was trained on {manifest.entries[row]['recording']}. Remove the row.",
        )
        for row, found in cohort.fingerprints.items()
        if found.known_to(trained_on)
    )
    warnings += [*cohort.warnings, *copy_warnings(manifest, cohort.copies, kept_together=True)]
    recordings = recordings_table(manifest, target, cohort.copies)
    cohort = cohort.scored_by(inputs)
    rows_of: dict[str | None, Indices] = {None: np.array(cohort.usable_rows, np.int64)}
    if spec.tasks:
        recordings["task_positive"] = recordings["positive"]
        rows_of = {task: _rows_of(task, spec, recordings, cohort) for task in spec.tasks}
        lost = sorted(set(cohort.usable_rows).difference(*(rows.tolist() for rows in rows_of.values())))
        cohort = cohort.without(no_task(row, recordings, spec.tasks) for row in lost).scored_by(inputs)
        if own_labels:
            recordings["task_positive"] = pd.array(own_labels, "boolean")
    if not cohort.windows:
        raise InputError(
            f"{manifest_path}: no recording could be scored. {cohort.left_out}Check the recordings."
        )
    recordings.loc[cohort.usable_rows, "fold"] = "1"
    others = {str(origin.extractor) for origin in origins.values() if spec.is_foreign(origin)}
    warnings += [
        f"The bundle was trained on {spec.extractor}, and is tried on {own}." for own in sorted(others)
    ]
    unstored = {manifest.entries[row]["recording"]: spec.unstored(own) for row, own in origins.items()}
    if lacking := {name: modalities for name, modalities in unstored.items() if modalities}:
        first = unstored_note(*next(iter(lacking.items())))
        warnings.append(f"{len(lacking)} of {len(unstored)} recordings are scored by fewer models. {first}")
    announce(warnings, cohort)

    count = len(manifest.entries)
    scored = [ScoredRows(bundle, task, rows, cohort, count) for task, rows in rows_of.items() if len(rows)]

    def column(scores: Callable[[ScoredRows], Floats | float]) -> Floats:
        result = np.full(count, np.nan)
        for part in scored:
            result[part.rows] = scores(part)
        return result

    def subset(names: tuple[str, ...]) -> Floats:
        return column(lambda part: part.subsets.get(names, np.nan))

    def model(name: str) -> Floats:
        return column(lambda part: part.whole[name][:, 0] if name in part.whole else np.nan)

    longest_s = max(own.end_s.max() for own in cohort.windows.values())
    thresholds = np.full(count, spec.threshold)
    results = Results(
        kind="evaluate",
        target=target,
        simulated=spec.simulated or any(origin.simulated for origin in origins.values()),
        seed=0,
        recordings=recordings,
        circumstances=cohort.circumstances,
        exclusions=cohort.exclusions,
        models={name: model(name) for name in inputs},
        fused=column(ScoredRows.fused),
        thresholds=thresholds,
        fusion_rule=spec.fusion,
        fusions={(spec.fusion, names): subset(names) for part in scored for names in part.subsets},
        by_seconds={
            s: column(partial(ScoredRows.fused, until_s=s)) for s in SECONDS_OBSERVED if s <= longest_s
        },
        engineered_thresholds=dict.fromkeys(inputs, thresholds),
        methods=[
            *describe_inputs(inputs, spec.min_usable_s),
            (
                "Model",
                f"The int8 bundle on the {bundle.backend} back end. Nothing was fitted on this cohort.",
            ),
            ("Threshold", f"The bundle's own, {spec.threshold:.3f}, for each model too."),
        ],
        warnings=warnings,
        prevalence=options.prevalence,
        fairness_columns=columns,
        tasks=spec.tasks,
        task_labels=bool(own_labels),
        item_columns=items,
    )
    with whole_or_nothing(out):
        return write_results(results, out)


def _rows_of(task: str, spec: Spec, recordings: pd.DataFrame, cohort: Cohort) -> Indices:
    own = cohort.scored_by([model.inputs.modality for model in spec.models_of(task)]).usable_rows
    return np.intersect1d(np.array(own, np.int64), np.flatnonzero(recordings["context"] == task))
