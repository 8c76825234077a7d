"""Held-out scores, as `train` and `evaluate` both hand them to the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# One value for each row of `Results.recordings`; NaN where that recording has none.
Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Exclusion:
    """Why a recording, or with `model` only one modality of it, was left out.

    `reason` is one of a few fixed phrases, to count by; `detail` has this recording's figures.
    """

    row: int
    reason: str
    detail: str = ""
    model: str | None = None


@dataclass(frozen=True)
class Results:
    """
    recordings: one row per manifest row, excluded ones too, indexed from 0. Always has `recording`,
        `subject`, `label`, `positive` (bool), `group` (subjects who must stay on one side of a split),
        `fold` (text; "" if never held out), `sex` ("F", "M", other text or ""), `age_years` (float),
        `age_group` and `site` (text or ""). Further manifest columns are text. With `tasks`, a row is
        one task of a recording, named in `context`, and `task_positive` (bool) is what its models were
        trained to detect: the task's own label if `task_labels`, which may be missing, and otherwise
        `positive`. An optional `risk_band` is "low", "medium", "high" or "".
    circumstances: same index; what a shortcut could use, NaN where unknown. A column is named
        `<shortcut>.<detail>`, the shortcuts being length, missingness, resolution, framing, body_size
        and background_sound. `missingness.head` is the share of ticks in which no face was found.
    models, fused: held-out probabilities of the target.
    thresholds: the threshold that applies to each recording, chosen without its subject.
    fusions: (rule, model names) -> fused scores from just those models; NaN unless all have a score.
    fusion_rule: the rule that gave `fused`.
    int8: `fused` again, with the weights rounded to int8.
    by_seconds: seconds observed -> `fused` from only that much of the start of each recording.
    raw: model name or "fused" -> (scores, thresholds) without the feature engineering.
    engineered_thresholds: model name -> its own threshold, to set beside `raw`.
    methods: (heading, plain sentence) on predictors, missing data, splits, tuning and the like.
    tasks: the contexts that have models of their own, in order. A row's scores are its own task's.
    single: with `tasks`, `fused` from one set of models for all tasks.
    drop_disagreeing: whether to show also what paper 2 gets by dropping rows whose two labels differ.
    item_columns: the columns of `recordings` that hold clinical item scores.
    """

    kind: Literal["train", "evaluate"]
    target: str
    simulated: bool
    seed: int
    recordings: pd.DataFrame
    circumstances: pd.DataFrame
    exclusions: Sequence[Exclusion]
    models: Mapping[str, Scores]
    fused: Scores
    thresholds: Scores
    fusion_rule: str
    fusions: Mapping[tuple[str, tuple[str, ...]], Scores]
    by_seconds: Mapping[float, Scores]
    int8: Scores | None = None
    raw: Mapping[str, tuple[Scores, Scores]] = field(default_factory=dict)
    engineered_thresholds: Mapping[str, Scores] = field(default_factory=dict)
    methods: Sequence[tuple[str, str]] = ()
    warnings: Sequence[str] = ()
    prevalence: float | None = None
    fairness_columns: Sequence[str] = ()
    tasks: Sequence[str] = ()
    task_labels: bool = False
    single: Scores | None = None
    drop_disagreeing: bool = False
    item_columns: Sequence[str] = ()
