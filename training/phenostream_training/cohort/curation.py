"""Which recordings, and which of their modalities, are left out, and why."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from phenostream.features import Features
from phenostream.scoring.company import Company
from phenostream.scoring.inputs import Inputs
from phenostream_training.cohort.circumstances import modality_values
from phenostream_training.config import Curation
from phenostream_training.results import Exclusion

BY_MANIFEST = "excluded in the manifest"
UNREADABLE = "could not be read"
TOO_LITTLE = "too little usable data"
POOR_PICTURE = "poor picture quality"


def whole_recording(row: int, features: Features, rules: Curation) -> Exclusion | None:
    if doubt := Company().plus(features).doubt:
        return Exclusion(row, "doubt about who the subject is", doubt)
    angles = [features.tables["frames"].column(f"head_{axis}_deg") for axis in ("yaw", "pitch", "roll")]
    face = ~np.isnan(angles[0])
    if not face.any():
        return None  # the rules below are about faces; the minimum deals with a recording that has none
    if rules.max_no_face_share and (share := 1 - face.mean()) >= rules.max_no_face_share:
        return Exclusion(row, "face too often absent", f"No face in {share:.0%} of the ticks.")
    turned_deg = max(float(np.abs(angle[face]).mean()) for angle in angles)
    if rules.max_head_angle_deg and turned_deg >= rules.max_head_angle_deg:
        return Exclusion(row, "head turned away", f"A mean angle of {turned_deg:.0f} degrees.")
    names, gaze = modality_values(features, "eye")
    open_share = (~np.isnan(gaze[face]).all(axis=1)).mean() if names else 1
    if rules.min_eyes_open_share and open_share <= rules.min_eyes_open_share:
        return Exclusion(row, "eyes too often shut", f"Open in {open_share:.0%} of the ticks with a face.")
    return None


def too_little(row: int, name: str, inputs: Inputs, features: Features, usable_s: float) -> Exclusion:
    """Why one model has less than the minimum."""
    if not usable_s and np.isnan(modality_values(features, inputs.modality)[1]).all():
        return Exclusion(row, "no data", model=name)
    frames = features.tables["frames"]
    for signal, floor in inputs.preprocessing.floors.items():
        values = frames.column(signal)
        if (values < floor).sum() > (values >= floor).sum():
            return Exclusion(row, POOR_PICTURE, f"Its {signal} is mostly under {floor:g}.", name)
    return Exclusion(row, TOO_LITTLE, f"{usable_s:.1f} s are usable.", name)


def not_marked(row: int, task: str) -> Exclusion:
    """For one of a recording's several tasks that has no times. It was skipped, or is misspelt."""
    detail = f"Its recording has several tasks, and neither start_s nor the events say when {task} was."
    return Exclusion(row, "task not marked", detail)


def no_task(row: int, recordings: pd.DataFrame, tasks: Collection[str]) -> Exclusion:
    """Why the models for tasks cannot use a row."""
    if not (task := str(recordings.at[row, "context"])):
        return Exclusion(row, "no task", "It has no context, and no task among its events.")
    if task in tasks:
        return Exclusion(row, TOO_LITTLE, f"No model of task {task} saw enough of the subject.")
    if pd.isna(recordings.at[row, "task_positive"]):
        return Exclusion(row, "no task label", f"Task {task} has no label or item score.")
    return Exclusion(row, "a task with no models", f"Task {task} has none.")


def picture_quality(features: Features) -> float:
    """Huynh et al. rank a child's videos by the mean of sharpness and brightness."""
    frames = features.tables["frames"]
    quality = (frames.column("sharpness") + frames.column("brightness")) / 2
    return float(np.nanmean(quality)) if np.isfinite(quality).any() else -math.inf


def over_the_cap(
    quality: Mapping[int, float], subjects: Sequence[Hashable], positive: Sequence[bool], cap: int
) -> Iterator[Exclusion]:
    """Keeps each child's best recordings. As in the paper, only the class with more recordings is capped."""
    larger = Counter(positive[row] for row in quality).most_common(1)[0][0]
    by_subject = defaultdict(list)
    for row in sorted(quality, key=lambda row: -quality[row]):
        if positive[row] == larger:
            by_subject[subjects[row]].append(row)
    for rows in by_subject.values():
        yield from (
            Exclusion(row, "over the cap per child", f"The best {cap} are kept.") for row in rows[cap:]
        )
