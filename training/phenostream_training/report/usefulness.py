"""What the scores would mean in practice: calibration, predictive values and net benefit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenostream_training.report.bootstrap import Draws, Estimate, estimate, ratio
from phenostream_training.report.cohort import Cohort, Scored

# A calibration bin with fewer children is mostly noise; more bins than deciles add nothing.
CHILDREN_PER_BIN = 10
MOST_BINS = 10
# The odds t / (1 - t) explode towards 1, and nobody waits for such certainty before referring a child.
RISK_THRESHOLDS = np.arange(1, 46) / 50


@dataclass(frozen=True)
class CalibrationBin:
    subjects: int
    mean_score: float
    observed: Estimate | None


@dataclass(frozen=True)
class Calibration:
    brier: Estimate | None
    brier_of_base_rate: float
    mean_score: float
    observed: float
    bins: list[CalibrationBin]


@dataclass(frozen=True)
class PredictiveValues:
    prevalence: float
    positive: Estimate | None
    negative: Estimate | None
    flagged: Estimate | None


@dataclass(frozen=True)
class NetBenefit:
    thresholds: list[float]
    refer_all: list[float]
    models: dict[str, list[Estimate | None]]


def _risks(cohort: Cohort, scored: Scored) -> NDArray[np.float64]:
    """Scores are calibrated for equally common classes. Bayes' rule moves them to this cohort's mix."""
    share = cohort.positive[cohort.fused.known].mean()
    if share in (0, 1):
        return scored.scores
    return np.asarray(scored.scores * share / (scored.scores * share + (1 - scored.scores) * (1 - share)))


def calibration(cohort: Cohort) -> Calibration:
    scores, known = _risks(cohort, cohort.fused), cohort.fused.known
    count = int(np.clip(known.sum() // CHILDREN_PER_BIN, 1, MOST_BINS))
    # Equal scores share a rank, and so a bin.
    ranks = pd.Series(scores).rank().to_numpy()
    bin_of = np.floor((ranks - 0.5) / known.sum() * count)
    bins = [bin_of == index for index in np.unique(bin_of[known])]
    base_rate = float(cohort.positive[known].mean())
    return Calibration(
        brier=estimate(cohort.share((scores - cohort.positive) ** 2, known)),
        brier_of_base_rate=base_rate * (1 - base_rate),
        mean_score=float(scores[known].mean()),
        observed=base_rate,
        bins=[
            CalibrationBin(
                int(members.sum()),
                float(scores[members].mean()),
                estimate(cohort.share(cohort.positive, members)),
            )
            for members in bins
        ],
    )


def predictive_values(cohort: Cohort, prevalence: float) -> PredictiveValues:
    found = prevalence * cohort.sensitivity(cohort.fused)
    cleared = (1 - prevalence) * cohort.specificity(cohort.fused)
    flagged = found + (1 - prevalence - cleared)
    return PredictiveValues(
        float(prevalence),
        positive=estimate(ratio(found, flagged)),
        negative=estimate(ratio(cleared, cleared + (prevalence - found))),
        flagged=estimate(flagged),
    )


def net_benefit(cohort: Cohort) -> NetBenefit:
    """Decision curves: true referrals per child, less false ones weighted by the odds of the threshold.

    All curves are of the same children, so a model refers none of those whom it gave no score.
    """
    odds = RISK_THRESHOLDS / (1 - RISK_THRESHOLDS)
    worth = np.where(cohort.positive, 1.0, -odds[:, None])

    def curve(scored: Scored) -> Draws:
        referred = _risks(cohort, scored) >= RISK_THRESHOLDS[:, None]
        return cohort.share(worth * referred, cohort.fused.known)

    return NetBenefit(
        thresholds=RISK_THRESHOLDS.tolist(),
        refer_all=worth[:, cohort.fused.known].mean(axis=1).tolist(),
        models={
            name: [estimate(draws) for draws in curve(scored)]
            for name, scored in cohort.models.items()
            if scored.known.any()
        },
    )
