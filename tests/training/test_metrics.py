"""The report's figures, against scikit-learn, Fairlearn and sums done on paper."""

from dataclasses import replace

import numpy as np
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from sklearn import metrics
from sklearn.calibration import calibration_curve

from invented_results import invent, rescored, truth_of, with_circumstances, with_columns, with_models
from phenostream_training.report import bootstrap, comparisons, usefulness
from phenostream_training.report.cohort import Cohort
from phenostream_training.report.decisions import DECISION_TITLES, at_half
from phenostream_training.report.fairness import comparison_groups, fairness
from phenostream_training.report.flow import Count, participant_flow
from phenostream_training.report.performance import performance
from phenostream_training.results import Exclusion

ORACLES = {
    "accuracy": metrics.accuracy_score,
    "sensitivity": metrics.recall_score,
    "specificity": lambda truth, flagged: metrics.recall_score(truth, flagged, pos_label=False),
} | {
    f"{name}_{average}": lambda truth, flagged, score=score, average=average: score(
        truth, flagged, average=average, zero_division=0
    )
    for name, score in (
        ("recall", metrics.recall_score),
        ("precision", metrics.precision_score),
        ("f1", metrics.f1_score),
    )
    for average in ("macro", "weighted")
}


def fused_performance(results):
    cohort = Cohort(results)
    return performance(cohort, cohort.fused)


@pytest.mark.parametrize("thresholds", [(0.3, 0.7), (2, 3)], ids=["usual", "nobody flagged"])
def test_table_6_agrees_with_scikit_learn_on_each_childs_mean(thresholds):
    rng = np.random.default_rng(0)
    results = invent(90, separation=1, each=3, thresholds=rng.uniform(*thresholds, 270))
    unscored = rng.random(270) < np.where(truth_of(results), 0.2, 0.7)
    results = rescored(results, np.where(unscored, np.nan, results.fused))
    rows = results.recordings.assign(score=results.fused, threshold=results.thresholds).dropna(subset="score")
    children = rows.groupby("subject")[["positive", "score", "threshold"]].mean()
    truth, flagged = children["positive"] == 1, children["score"] >= children["threshold"]

    table = fused_performance(results)

    assert (table.positives, table.negatives) == (truth.sum(), (~truth).sum())
    assert table.auc.value == pytest.approx(metrics.roc_auc_score(truth, children["score"]))
    for name, oracle in ORACLES.items():
        assert getattr(table, name).value == pytest.approx(oracle(truth, flagged)), name


def test_each_resampled_auc_is_scikit_learns_with_ties():
    results = invent(40, separation=1)
    scores, truth = results.fused.round(1), truth_of(results)
    weights = Cohort(results).weights[:, :20]
    expected = [metrics.roc_auc_score(truth, scores, sample_weight=column) for column in weights.T]
    assert bootstrap.auc(scores, truth, weights) == pytest.approx(expected)


def test_the_interval_of_accuracy_is_the_binomial_one():
    accuracy = fused_performance(invent(400, separation=1)).accuracy
    margin = 1.96 * np.sqrt(accuracy.value * (1 - accuracy.value) / 400)
    assert (accuracy.low, accuracy.high) == pytest.approx(
        accuracy.value + np.array([-margin, margin]), abs=0.007
    )


def test_copies_under_other_names_do_not_narrow_the_interval_once_grouped():
    results = invent(40, separation=1, each=4)
    renamed = with_columns(results, subject=results.recordings["recording"])
    ungrouped = with_columns(renamed, group=results.recordings["recording"])
    by_child, by_group, naive = (
        (auc := fused_performance(one).auc).high - auc.low for one in (results, renamed, ungrouped)
    )
    assert by_group == pytest.approx(by_child, rel=0.1)
    assert naive == pytest.approx(by_child / 2, rel=0.2)


def test_a_model_without_a_threshold_has_an_auc_and_no_accuracy():
    cohort = Cohort(invent(engineered_thresholds={}))
    table = performance(cohort, cohort.models["eye"])
    assert table.auc is not None
    assert (table.accuracy, table.f1_macro) == (None, None)


def test_calibration_agrees_with_scikit_learn():
    results = invent(200, separation=1)
    observed, predicted = calibration_curve(truth_of(results), results.fused, n_bins=10, strategy="quantile")
    found = usefulness.calibration(Cohort(results))
    assert found.brier.value == pytest.approx(metrics.brier_score_loss(truth_of(results), results.fused))
    assert [part.observed.value for part in found.bins] == pytest.approx(observed)
    assert [part.mean_score for part in found.bins] == pytest.approx(predicted)


def test_predictive_values_and_net_benefit_match_sums_on_paper():
    scores = np.empty(20)
    scores[0::2] = [0.85] * 8 + [0.15] * 2  # Sensitivity 0.8.
    scores[1::2] = [0.85] * 1 + [0.15] * 9  # Specificity 0.9.
    cohort = Cohort(rescored(invent(20), scores))

    values = usefulness.predictive_values(cohort, prevalence=0.1)
    assert values.positive.value == pytest.approx(80 / (80 + 90))
    assert values.negative.value == pytest.approx(810 / (810 + 20))

    curves = usefulness.net_benefit(cohort)
    at = curves.thresholds.index(0.2)
    assert curves.models["fused"][at].value == pytest.approx((8 - 1 / 4) / 20)
    assert curves.refer_all[at] == pytest.approx((10 - 10 / 4) / 20)


def test_a_model_that_scores_few_children_is_credited_with_only_their_referrals():
    few = np.where(np.isin(np.arange(20), (0, 1, 2, 4)), 0.9, np.nan)  # three with the target, one without
    curves = usefulness.net_benefit(Cohort(replace(invent(20), models={"body": few})))
    assert curves.models["body"][curves.thresholds.index(0.2)].value == pytest.approx((3 - 1 / 4) / 20)


def test_fairness_agrees_with_fairlearn():
    results = invent(150, separation=1)
    frame = MetricFrame(
        metrics={"flagged": selection_rate, "found": true_positive_rate, "false": false_positive_rate},
        y_true=truth_of(results).astype(int),
        y_pred=(results.fused >= 0.5).astype(int),
        sensitive_features=results.recordings["age_group"],
    )
    table = fairness(Cohort(results))["age_group"]
    ours = [
        (one.selection_rate.value, one.sensitivity.value, 1 - one.specificity.value) for one in table.groups
    ]
    assert np.array(ours) == pytest.approx(frame.by_group.to_numpy())
    assert table.gaps["fused"].demographic_parity == pytest.approx(frame.difference()["flagged"])
    assert table.gaps["fused"].equalised_odds == pytest.approx(frame.difference()[["found", "false"]].max())


def test_a_planted_bias_shows_in_its_own_column_only():
    results = invent(240, separation=4, fairness_columns=["skin_tone"])
    dark = np.arange(240) < 80
    results = with_columns(results, skin_tone=np.where(dark, "dark", "light"))
    tables = fairness(Cohort(rescored(results, np.where(dark, results.fused * 0.55, results.fused))))
    missed, served = tables["skin_tone"].groups
    assert missed.sensitivity.high < served.sensitivity.low
    assert tables["skin_tone"].gaps["fused"].equalised_odds > 0.4
    assert tables["sex"].gaps["fused"].equalised_odds < 0.15


def test_faces_found_counts_the_recordings_that_were_excluded():
    results = invent(40)
    lost = (results.recordings["sex"] == "F").to_numpy() & (np.arange(40) < 20)
    results = with_circumstances(results, {"missingness.head": lost.astype(float)})
    girls, boys = fairness(Cohort(rescored(results, np.where(lost, np.nan, results.fused))))["sex"].groups
    assert (girls.faces_found.value, boys.faces_found.value) == (0.5, 1.0)
    assert (girls.listed, girls.positives + girls.negatives) == (20, 10)


def test_a_small_group_gets_no_figures_and_sets_no_gap():
    results = invent(60, separation=12, fairness_columns=["band"])
    results = with_columns(results, band=["13-17"] * 4 + ["Ada"] + ["5-8"] * 25 + ["9-12"] * 30)
    wrong_for_four = np.where(np.arange(60) < 4, 1 - results.fused, results.fused)
    table = fairness(Cohort(rescored(results, wrong_for_four)))["band"]
    assert [(one.name, one.too_small) for one in table.groups] == [
        ("5-8", False),
        ("9-12", False),
        ("13-17", True),
    ]
    assert (table.groups[-1].sensitivity, table.groups[-1].selection_rate, table.alone) == (None, None, 1)
    assert table.gaps["fused"].equalised_odds == 0


def test_specificity_is_given_for_each_comparison_label_when_there_are_several():
    results = invent(80, separation=12)
    assert comparison_groups(Cohort(results)) == {}
    delayed = np.arange(80) % 4 == 1
    results = with_columns(results, label=results.recordings["label"].mask(delayed, "DD"))
    groups = comparison_groups(Cohort(rescored(results, np.where(delayed, 0.9, results.fused))))
    assert {label: (one.subjects, one.specificity.value) for label, one in groups.items()} == {
        "DD": (20, 0),
        "TD": (20, 1),
    }


def test_int8_counts_the_decisions_that_change():
    results = rescored(invent(20), np.tile([0.51, 0.2], 10))
    found = comparisons.quantisation(
        Cohort(replace(results, int8=results.fused - 0.02 * (np.arange(20) < 6)))
    )
    assert (found.decisions_changed, found.largest_score_change) == (3, pytest.approx(0.02))


def test_raw_and_engineered_are_compared_on_the_same_children():
    results = invent(60, separation=12)
    raw = np.where(np.arange(60) < 20, np.nan, 0.5)
    row = comparisons.engineering(Cohort(replace(results, raw={"eye": (raw, results.thresholds)})))["eye"]
    assert (row.raw.positives, row.engineered.positives, row.auc_gain.value) == (20, 20, 0.5)


def test_the_flow_counts_each_reason_by_label():
    results = invent(6, each=2)  # Rows 0, 1, 4, 5, 8 and 9 are ASD.
    exclusions = [Exclusion(row, "unreadable") for row in (0, 1, 2)] + [Exclusion(4, "too dark", model="eye")]
    scores = np.where(np.isin(np.arange(12), (0, 1, 2, 4, 10, 11)), np.nan, results.fused)
    flow = participant_flow(replace(rescored(results, scores), exclusions=exclusions))
    assert [(one.reason, one.model, one.by_label) for one in flow.exclusions] == [
        ("unreadable", None, {"ASD": Count(1, 2), "TD": Count(1, 1)}),
        ("too dark", "eye", {"ASD": Count(1, 1), "TD": Count(0, 0)}),
    ]
    assert flow.listed == {"ASD": Count(3, 6), "TD": Count(3, 6)}
    assert flow.usable == {"ASD": Count(2, 4), "TD": Count(3, 5)}
    assert flow.scored == {"ASD": Count(2, 3), "TD": Count(2, 3)}


def test_held_out_children_whom_no_model_was_sure_of_are_counted():
    row = np.arange(10)
    results = with_columns(invent(10), fold=np.where((row > 0) & (row < 8), "1", ""))
    results = rescored(results, np.where((row > 2) & (row < 8), results.fused, np.nan))
    exclusions = [Exclusion(0, "unreadable"), Exclusion(1, "not sure", model="eye"), Exclusion(2, "not sure")]
    flow = participant_flow(replace(results, exclusions=exclusions))
    assert (flow.unscored, flow.usable) == (2, {"ASD": Count(3, 3), "TD": Count(5, 5)})


def test_table_1_is_the_papers_given_its_childrens_calls():
    """Of 40 children in each class, the models flag those that the figures of Natraj et al. imply."""
    results = invent(80)
    rank, positive = np.arange(80) // 2, truth_of(results)
    video = np.where(positive, rank < 30, rank < 6)
    audio = np.where(positive, (rank >= 6) & (rank < 36), (rank >= 3) & (rank < 10))
    models = {"body": np.where(video, 0.8, 0.1), "audio": np.where(audio, 0.7, 0.4)}
    table = at_half(Cohort(replace(with_models(results, models), thresholds=np.full(80, 0.9))))
    for row, published in (
        (table.models["body"], (0.8, 0.833, 0.75, 0.85, 0.773, 0.789)),
        (table.models["audio"], (0.788, 0.811, 0.75, 0.825, 0.767, 0.779)),
        (table.rules["or"], (0.825, 0.783, 0.9, 0.75, 0.882, 0.837)),
        (table.rules["and"], (0.763, 0.889, 0.6, 0.925, 0.698, 0.716)),
    ):
        assert [getattr(row, key).value for key in DECISION_TITLES] == pytest.approx(published, abs=6e-4)


def test_table_1_is_by_child_flags_a_tie_and_skips_the_unscored():
    scores = np.array([0.75, 0.25, 0.1, 0.6, np.nan, np.nan, np.nan, 0.2])
    table = at_half(Cohort(rescored(invent(4, each=2), scores)))
    row = table.models["eye"]
    assert (row.true_positives, row.true_negatives, row.total) == (1, 2, 3)
    assert (row.precision.value, table.rules) == (1, {})
    none_flagged = at_half(Cohort(rescored(invent(4, each=2), scores / 2))).models["eye"]
    assert (none_flagged.precision, none_flagged.f1.value) == (None, 0)


def test_scores_are_moved_to_the_cohorts_mix_for_calibration():
    results = rescored(invent(40), np.where(np.arange(40) % 2 | (np.arange(40) < 10), 0.5, np.nan))
    found = usefulness.calibration(Cohort(results))
    assert found.mean_score == pytest.approx(0.2) == found.observed
