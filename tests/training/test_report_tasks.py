"""The tables for tasks and risk bands, against scikit-learn and sums done on paper."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from invented_results import invent, rescored, task_study, with_columns, with_models
from phenostream_training.report.bands import risk_bands
from phenostream_training.report.cohort import Cohort
from phenostream_training.report.flow import Count, participant_flow
from phenostream_training.report.tasks import tasks


@pytest.fixture(scope="module")
def gappy():
    """Each model lacks its own third of the rows."""
    results, rng = task_study(), np.random.default_rng(3)
    models = {name: np.where(rng.random(120) < 0.3, np.nan, own) for name, own in results.models.items()}
    return with_models(results, models)


@pytest.mark.parametrize("version", ["table", "flattered"])
def test_the_task_table_and_confusion_matrices_agree_with_scikit_learn(gappy, version):
    table = getattr(tasks(Cohort(replace(gappy, drop_disagreeing=True))), version)
    for name, scores in {**gappy.models, "fused": gappy.fused}.items():
        rows = gappy.recordings.assign(flagged=scores >= 0.5)[np.isfinite(scores)]
        if version == "flattered":
            rows = rows[rows["task_positive"] == rows["positive"]]
        expected = []
        for task, own in rows.groupby("context"):
            calls, cell = (own["task_positive"], own["flagged"]), table.by_task[task].models[name]
            expected.append((metrics.accuracy_score(*calls), metrics.f1_score(*calls), len(own)))
            assert (cell.accuracy.value, cell.f1.value, cell.total) == pytest.approx(expected[-1])
        average, cell = table.average[name], table.confusion[name]
        assert (average.accuracy, average.f1) == pytest.approx(np.mean(expected, axis=0)[:2])
        assert metrics.confusion_matrix(rows["task_positive"], rows["flagged"]).tolist() == [
            [cell.true_negatives, cell.false_positives],
            [cell.false_negatives, cell.true_positives],
        ]


def test_disagreeing_tasks_are_counted_and_kept(gappy):
    found = tasks(Cohort(gappy))
    rows = gappy.recordings[np.isfinite(gappy.fused)]
    assert (
        found.disagreeing
        == (rows["task_positive"] != rows["positive"]).groupby(rows["context"]).sum().to_dict()
    )
    assert (found.flattered, found.table.confusion["fused"].total) == (None, len(rows))


def test_a_task_is_set_beside_a_guess_and_one_without_scores_is_not_averaged():
    results = task_study(4, ("a", "b"))
    results = with_columns(results, task_positive=np.arange(8) > 0)
    table = tasks(Cohort(rescored(results, np.tile([0.9, np.nan], 4)))).table
    assert [(row.subjects, row.smaller_class, row.guess) for row in table.by_task.values()] == [
        (4, 1, 0.75),
        (0, 0, None),
    ]
    assert (table.average["fused"].accuracy, table.guess) == (0.75, 0.75)


def test_models_per_task_meet_the_single_model_by_child_on_the_same_rows(gappy):
    overall = tasks(Cohort(gappy)).against_single.overall
    rows = gappy.recordings.assign(own=gappy.fused, single=gappy.single).dropna(subset="own")
    children = rows.groupby("subject")[["positive", "own", "single"]].mean()
    own, single = (metrics.roc_auc_score(children["positive"], children[name]) for name in ("own", "single"))
    assert (overall.per_task_auc.value, overall.single_auc.value) == pytest.approx((own, single))
    assert 0 < overall.auc_gain.low < own - single < overall.auc_gain.high
    # Only a paired interval has no width when the two agree.
    same = tasks(Cohort(replace(gappy, single=gappy.fused))).against_single.overall.auc_gain
    assert (same.low, same.high) == (0, 0)


def test_within_a_task_they_meet_on_that_tasks_own_label(gappy):
    rows = gappy.recordings.assign(own=gappy.fused).query("context == 'tease'").dropna(subset="own")
    found = tasks(Cohort(gappy)).against_single.by_task["tease"]
    assert found.per_task_auc.value == pytest.approx(
        metrics.roc_auc_score(rows["task_positive"], rows["own"])
    )


def test_the_flow_tells_tasks_from_recordings():
    assert participant_flow(task_study(6)).listed["ASD"] == Count(subjects=3, recordings=3, tasks=9)


def test_risk_bands_count_children_and_average_their_scores():
    results = rescored(invent(4, each=2), np.array([0.9, 0.7, 0.2, np.nan, 0.4, 0.4, np.nan, np.nan]))
    assert risk_bands(Cohort(results)) == {}
    bands = risk_bands(Cohort(with_columns(results, risk_band=np.repeat(["high", "low", "high", "low"], 2))))
    assert {name: (one.listed, one.positives, one.negatives, one.flagged) for name, one in bands.items()} == {
        "low": (2, 0, 1, 0),
        "medium": (0, 0, 0, 0),
        "high": (2, 2, 0, 1),
    }
    assert bands["high"].mean_score["eye"].value == pytest.approx(0.6)
