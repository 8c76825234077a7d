"""Right and wrong calls at one half, where Jannat et al. and Natraj et al. both put the threshold."""

from dataclasses import dataclass

import numpy as np

from phenostream_training.report.bootstrap import Estimate, Mask, Values, Weights, estimate, ratio
from phenostream_training.report.cohort import Cohort
from phenostream_training.results import Scores

# A score is flagged from this on, as on the device, so a tied vote is.
HALF = 0.5

DECISION_TITLES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "negative_predictive_value": "NPV",
    "f1": "F1",
}


@dataclass(frozen=True)
class Decisions:
    """A confusion matrix and its figures. One that would divide by zero is None. F1 is the target's."""

    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int
    accuracy: Estimate | None
    precision: Estimate | None
    sensitivity: Estimate | None
    specificity: Estimate | None
    negative_predictive_value: Estimate | None
    f1: Estimate | None

    @property
    def positives(self) -> int:
        return self.true_positives + self.false_negatives

    @property
    def negatives(self) -> int:
        return self.false_positives + self.true_negatives

    @property
    def right(self) -> int:
        return self.true_positives + self.true_negatives

    @property
    def total(self) -> int:
        return self.positives + self.negatives


@dataclass(frozen=True)
class AtHalf:
    """`models` has each model and the final score; `rules` has each rule on all the models."""

    models: dict[str, Decisions]
    rules: dict[str, Decisions]


def outcomes(scores: Values, positive: Mask) -> Mask:
    """(4, scores): the cell of the confusion matrix that each falls in, in the order of `Decisions`."""
    flagged, cleared = scores >= HALF, scores < HALF
    return np.stack([positive & flagged, positive & cleared, ~positive & flagged, ~positive & cleared])


def decisions(cells: Values | Mask, weights: Weights) -> Decisions:
    """`cells` is (4, children): how many of each child's calls have each outcome."""
    found, missed, false_alarms, cleared = counts = cells @ weights
    return Decisions(
        true_positives=int(found[0]),
        false_negatives=int(missed[0]),
        false_positives=int(false_alarms[0]),
        true_negatives=int(cleared[0]),
        accuracy=estimate(ratio(found + cleared, counts.sum(axis=0))),
        precision=estimate(ratio(found, found + false_alarms)),
        sensitivity=estimate(ratio(found, found + missed)),
        specificity=estimate(ratio(cleared, cleared + false_alarms)),
        negative_predictive_value=estimate(ratio(cleared, cleared + missed)),
        f1=estimate(ratio(2 * found, 2 * found + missed + false_alarms)),
    )


def at_half(cohort: Cohort) -> AtHalf:
    """Table 1 of Natraj et al., by child."""
    results = cohort.results

    def by_child(scores: Scores) -> Decisions:
        return decisions(outcomes(cohort.mean(scores), cohort.positive), cohort.weights)

    return AtHalf(
        models={name: by_child(scores) for name, scores in cohort.row_scores.items()},
        rules={
            rule: by_child(scores)
            for (rule, models), scores in results.fusions.items()
            if len(models) == len(results.models) > 1
        },
    )
