"""Everything that is settled before any fitting: the curated cohort, its models and its splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from phenostream.errors import InputError
from phenostream.events import END_OF_TASK
from phenostream.features import Extractor, Origin
from phenostream.modalities import MODALITIES
from phenostream.scoring.inputs import MAX_STEPS, Inputs, wanted_for
from phenostream.scoring.windows import some, stream_with
from phenostream.tables import name_key
from phenostream_training.cohort import load
from phenostream_training.cohort.cache import Store, ensure_features
from phenostream_training.cohort.clinical import item_columns
from phenostream_training.cohort.load import Cohort
from phenostream_training.cohort.manifest import Manifest, check_labelled, read_manifest, require_target
from phenostream_training.cohort.people import copy_warnings, fairness_columns, recordings_table
from phenostream_training.cohort.tasks import CONTEXT, by_task, label_columns, task_labels
from phenostream_training.cohort.windowset import WindowSet
from phenostream_training.config import Config
from phenostream_training.fitting.labels import Labels
from phenostream_training.fitting.splits import Plan, plan_splits
from phenostream_training.model_size import require_small_enough
from phenostream_training.models import FAMILIES
from phenostream_training.planning import Context, TooFewTasks, design_study, design_with_tasks
from phenostream_training.workers import Workers


@dataclass(frozen=True)
class Study:
    """`inputs` has the models that can be trained. `recordings` is as `Results` describes it.

    `task_labels` are what the models learn: `labels` itself, unless the tasks have their own.
    """

    target: str
    simulated: bool
    extractor: Extractor | None
    recordings: pd.DataFrame
    labels: Labels
    task_labels: Labels
    tasks: Mapping[str, Context]
    inputs: Mapping[str, Inputs]
    cohort: Cohort
    raw_inputs: Mapping[str, Inputs]
    raw_windows: Mapping[str, WindowSet]
    plan: Plan
    fairness_columns: Sequence[str]
    item_columns: Sequence[str]
    warnings: Sequence[str]


def prepare_study(
    manifest_path: Path, positive: str, config: Config, store: Store, out: Path, workers: Workers
) -> Study:
    manifest = read_manifest(manifest_path)
    target, warnings = _check_before_extraction(manifest, positive, config)
    if config.tasks.source != "none":
        columns = label_columns(manifest)
        split = by_task(manifest, "events" if columns else config.tasks.source)
        own_labels = task_labels(split, target, config.tasks.item_max)
        if columns and not own_labels:
            split = by_task(manifest, config.tasks.source)
            warnings.append(
                f"The task labels in {some(columns)} are not used: no row has that task, in its context or "
                "its events."
            )
        if own_labels or len({entry[CONTEXT] for entry in split.entries} - {""}) > 1:
            split.refuse(
                (entry, f"the context {entry[CONTEXT]!r} is the marker that ends a task. Rename it.")
                for entry in split.entries
                if name_key(entry[CONTEXT]) == END_OF_TASK
            )
            known = own_labels or [entry["label"] == target for entry in split.entries]
            try:
                return _prepare(split, target, config, store, out, workers, warnings, known, bool(own_labels))
            except TooFewTasks as error:
                warnings.append(
                    f"There is one set of models for all tasks, trained on the subjects' labels. {error}"
                )
    return _prepare(manifest, target, config, store, out, workers, warnings)


def _prepare(
    manifest: Manifest,
    target: str,
    config: Config,
    store: Store,
    out: Path,
    workers: Workers,
    warnings: Sequence[str],
    task_positive: Sequence[bool | None] = (),
    own_labels: bool = False,
) -> Study:
    """`task_positive` is what each row's task models learn, if there are to be any."""
    fairness, items = (
        fairness_columns(manifest, config.fairness_columns),
        item_columns(manifest, config.items),
    )
    named = wanted_for((name, config.models[name].preprocessing) for name in config.modalities)
    store = replace(store, wanted=store.wanted | named)
    places = ensure_features(manifest, store, workers, "train", out)
    origins = load.read_origins(places, store.wanted.crops)
    extractor = load.one_extractor(manifest, origins)
    inputs = _inputs(manifest, origins, config)
    cohort = load.load_cohort(manifest, target, places, inputs, config.curation, workers)

    together = config.split.keep_copies_together
    recordings = recordings_table(manifest, target, cohort.copies if together else ())
    if task_positive:
        recordings["task_positive"] = pd.array(list(task_positive), "boolean")
    design = (design_with_tasks if task_positive else design_study)(
        manifest, recordings, cohort, inputs, config
    )
    cohort, plan = design.cohort, design.plan
    for fold in plan.folds:
        recordings.loc[fold.test.tolist(), "fold"] = fold.name
    inputs = {name: inputs[name] for name in cohort.windows}
    learned = labels = Labels(pd.factorize(recordings["subject"])[0], recordings["positive"].to_numpy(bool))
    if own_labels:
        learned = Labels(labels.subject, np.array([bool(label) for label in task_positive]))
    else:
        recordings["task_positive"] = labels.positive

    raw_inputs = {name: _without_engineering(own) for name, own in inputs.items() if config.compare_raw}
    raw_windows: dict[str, WindowSet] = {}
    if raw_inputs:
        raw = load.load_cohort(manifest, target, places, raw_inputs, config.curation, workers).windows
        raw_windows = {name: raw[name][np.isin(raw[name].row, cohort.windows[name].row)] for name in inputs}

    warnings = [
        *warnings,
        *cohort.warnings,
        *copy_warnings(manifest, cohort.copies, together),
        *design.warnings,
    ]
    warnings += [
        f"There is no {name} model: no recording has it."
        for name in config.modalities
        if not load.usual_columns(origins, name)
    ]
    if extractor is None and any(origin.extractor for origin in origins.values()):
        warnings.append("Videos are mixed with tables of unknown origin. A model may learn which is which.")
    if any(MODALITIES[name].wants.body for name in inputs):
        warnings += load.release_warnings(places, origins)
    if plan.scheme == "site":
        fairness = list(dict.fromkeys([*fairness, "site"]))
    return Study(
        target=target,
        simulated=any(origin.simulated for origin in origins.values()),
        extractor=extractor,
        recordings=recordings,
        labels=labels,
        task_labels=learned,
        tasks=design.tasks,
        inputs=inputs,
        cohort=cohort,
        raw_inputs=raw_inputs,
        raw_windows=raw_windows,
        plan=plan,
        fairness_columns=fairness,
        item_columns=items,
        warnings=list(dict.fromkeys(warnings)),
    )


def _inputs(manifest: Manifest, origins: Mapping[int, Origin], config: Config) -> dict[str, Inputs]:
    inputs = {
        name: Inputs(name, columns, model.preprocessing)
        for name, model in config.models.items()
        if (columns := load.usual_columns(origins, name))
    }
    if origins and not inputs:
        prefixes = dict.fromkeys(prefix for name in config.models for prefix in MODALITIES[name].prefixes)
        lacking = f"a column that starts with {', '.join(prefixes)}. Rename them"
        raise InputError(
            f"{manifest.path}: no recording has {lacking if prefixes else 'crops. List videos'}."
        )
    for name, own in inputs.items():
        settings = config.models[name].architecture
        for family in settings.families:
            require_small_enough(f"The {family} model of {name}", partial(FAMILIES[family], own, settings))
    load.require_each(manifest, origins, lambda origin: [stream_with(own, origin) for own in inputs.values()])
    return inputs


def _check_before_extraction(manifest: Manifest, positive: str, config: Config) -> tuple[str, list[str]]:
    """Extraction may take hours, so whatever the manifest alone can show is refused first."""
    target, warnings = check_labelled(manifest, positive)
    if len(labels := {entry["label"] for entry in manifest.entries}) == 1:
        first, last = manifest.entries[0].line, manifest.entries[-1].line
        raise InputError(
            f"{manifest.path}, lines {first} to {last}: every label is {labels.pop()}, so there is only one "
            "class. Add a comparison group."
        )
    require_target(manifest, target)
    plan_splits(manifest, recordings_table(manifest, target), config.split, config.seed)
    return target, warnings


def _without_engineering(inputs: Inputs) -> Inputs:
    """For Table 5 of Huynh et al.: every tick as it came, with no trimming, cutting or averaging."""
    if inputs.crop:
        return inputs
    settings = inputs.preprocessing
    window_s = min(settings.window_s, MAX_STEPS / settings.rate_hz)
    raw = msgspec.structs.replace(
        settings,
        cut_gaps=False,
        average=1,
        transform="none",
        floors={},
        window_s=window_s,
        min_s=min(settings.min_s / settings.average, window_s),
    )
    return Inputs(inputs.modality, inputs.columns, raw)
