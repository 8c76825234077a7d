"""Natraj et al.'s clinical analysis: which item scores, such as ADOS's, go with each model's confidence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from phenostream.modalities import MODALITIES
from phenostream_training.cohort.tasks import LARGEST_ITEM, whole_number
from phenostream_training.report.cohort import Cohort
from phenostream_training.report.forest import SIGNIFICANCE, Forest, grow_forest
from phenostream_training.report.leanings import FEWEST_FOR_LINE, AudioAgainstVideo, leanings

# ADOS's codes for "not of an autistic kind", "cannot be judged" and "not given properly". The paper moves
# them to below the scale, apart from a typical 0.
OFF_SCALE_CODES = (7, 8, 9)
OFF_SCALE = -1
# With fewer, a tree has room for only two or three splits and is tested on under a dozen children.
FEWEST_FOR_FOREST = 30


@dataclass(frozen=True)
class Importance:
    item: str
    mse_increase_percent: float
    node_purity_increase: float
    p_value: float

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE


@dataclass(frozen=True)
class Importances:
    """`ranked` has the most important first. It is empty if `why_not` gives a reason."""

    subjects: int
    explained: float | None
    ranked: list[Importance]
    why_not: str = ""


@dataclass(frozen=True)
class Items:
    """`filled` counts the empty cells of children who have some item. Each takes its item's median."""

    filled: int
    models: dict[str, Importances]
    audio_against_video: AudioAgainstVideo | None
    recoded: tuple[str, ...] = ()


def item_scores(cohort: Cohort) -> tuple[pd.DataFrame, list[str]]:
    """(children, items), NaN where empty; and the items that had codes. Other scales are left alone."""
    results = cohort.results
    rows = results.recordings[list(results.item_columns)].map(whole_number).astype(float)
    codes = rows.isin(OFF_SCALE_CODES)
    codes &= (codes | ~rows.gt(LARGEST_ITEM)).all()
    rows = rows.mask(codes, OFF_SCALE)
    means = {name: cohort.mean(values.to_numpy()) for name, values in rows.items()}
    return pd.DataFrame(means), list(rows.columns[codes.any()])


def items(cohort: Cohort) -> Items | None:
    if not cohort.results.item_columns:
        return None
    table, recoded = item_scores(cohort)
    table = table[table.notna().any(axis=1)]
    forests = _Forests(cohort, table.fillna(table.median()).fillna(0))
    scores = pd.DataFrame({name: cohort.models[name].scores for name in cohort.results.models})
    return Items(
        filled=int(table.isna().sum().sum()),
        models={name: forests.importances(scores[name]) for name in cohort.results.models},
        audio_against_video=_audio_against_video(forests, scores),
        recoded=tuple(recoded),
    )


class _Forests:
    def __init__(self, cohort: Cohort, table: pd.DataFrame) -> None:
        self._cohort, self._table = cohort, table
        self.names = list(table.columns)
        # With one video and one audio model, the comparison needs the same two forests again.
        self._grown: dict[bytes, Forest] = {}

    def among(self, scores: "pd.Series[float]") -> "pd.Series[float]":
        """Of the children who have both items and a score."""
        return scores.loc[self._table.index].dropna()

    def obstacle(self, scores: "pd.Series[float]") -> str:
        known = self.among(scores)
        if (unrelated := len(set(self._cohort.groups[known.index]))) < FEWEST_FOR_FOREST:
            return (
                f"Too few children: a forest needs {FEWEST_FOR_FOREST} who are unrelated, were scored and "
                f"have item scores. This cohort has {unrelated}."
            )
        return "Every child got the same score." if np.allclose(known, known.iloc[0]) else ""

    def grow(self, scores: "pd.Series[float]") -> Forest:
        if (key := scores.to_numpy().tobytes()) not in self._grown:
            known = self.among(scores)
            self._grown[key] = grow_forest(
                self._table.loc[known.index].to_numpy(float),
                np.asarray(known, np.float64),
                self._cohort.groups[known.index],
                self._cohort.results.seed,
            )
        return self._grown[key]

    def importances(self, scores: "pd.Series[float]") -> Importances:
        subjects = len(self.among(scores))
        if why_not := self.obstacle(scores):
            return Importances(subjects, None, [], why_not)
        forest = self.grow(scores)
        figures = np.column_stack([forest.mse_increase_percent, forest.node_purity_increase, forest.p_value])
        rows = [Importance(name, *row) for name, row in zip(self.names, figures.tolist(), strict=True)]
        return Importances(subjects, forest.explained, sorted(rows, key=lambda r: -r.mse_increase_percent))


def _audio_against_video(forests: _Forests, scores: pd.DataFrame) -> AudioAgainstVideo | None:
    """None without both kinds of model. Several of one kind are averaged."""
    seen, heard = (
        scores[[name for name in scores if name in MODALITIES and MODALITIES[str(name)].visual == visual]]
        for visual in (True, False)
    )
    if seen.empty or heard.empty:
        return None
    video, audio = seen.mean(axis=1), heard.mean(axis=1)
    average = (video + audio) / 2
    sides = (video.where(average.notna()), audio.where(average.notna()), average)
    subjects = len(forests.among(average))
    if len(forests.names) < FEWEST_FOR_LINE:
        return AudioAgainstVideo(subjects, [], f"A line through the items needs {FEWEST_FOR_LINE} of them.")
    if why_not := next(filter(None, map(forests.obstacle, sides)), ""):
        return AudioAgainstVideo(subjects, [], why_not)
    if (standard := forests.grow(average)).explained <= 0 or standard.p_value.min() >= SIGNIFICANCE:
        why_not = "No item clearly explains the averaged score, so there is nothing to standardise by."
        return AudioAgainstVideo(subjects, [], why_not)
    return AudioAgainstVideo(subjects, leanings(forests.names, *map(forests.grow, sides)))
