"""The clinical analysis, on cohorts where the truth was planted."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from cohorts import write_manifest
from invented_results import invent, item_study, with_columns, with_items, with_models
from phenostream.errors import InputError
from phenostream_training.cohort.clinical import item_columns
from phenostream_training.cohort.manifest import read_manifest
from phenostream_training.report.cohort import Cohort
from phenostream_training.report.forest import Forest, grow_forest
from phenostream_training.report.items import item_scores, items
from phenostream_training.report.leanings import leanings


def test_a_planted_item_comes_first_for_its_own_modality():
    found = items(Cohort(item_study()))
    for model, planted in (("body", "item 0"), ("audio", "item 1")):
        first, *others = found.models[model].ranked
        assert (first.item, first.p_value < 0.001) == (planted, True)
        assert first.node_purity_increase > max(one.node_purity_increase for one in others)
        assert sum(one.significant for one in others) <= 3
    contrast = found.audio_against_video
    assert (contrast.towards_video[0].item, contrast.towards_audio[0].item) == ("item 0", "item 1")


@pytest.mark.parametrize("copies", [1, 2], ids=["unrelated children", "each child twice"])
def test_unrelated_items_are_significant_no_more_often_than_by_chance(copies):
    p_values = []
    for seed in range(6):
        rng, child = np.random.default_rng(seed), np.repeat(np.arange(60), copies)
        predictors = rng.integers(0, 2 + np.arange(27) % 4, (60, 27))
        p_values += list(grow_forest(predictors[child], rng.random(60)[child], child, seed).p_value)
    assert np.mean(np.less(p_values, 0.05)) <= 0.05


def test_the_forest_agrees_with_scikit_learns_and_with_theory():
    rng = np.random.default_rng(0)
    predictors = rng.integers(0, 4, (300, 3)).astype(float)
    target = predictors[:, 0] + rng.normal(size=300)
    ours = grow_forest(predictors, target, np.arange(300), 0)
    theirs = RandomForestRegressor(150, max_features=1, min_samples_split=6, oob_score=True, random_state=0)
    theirs.fit(predictors, target)
    assert ours.explained == pytest.approx(theirs.oob_score_, abs=0.02)
    purity = ours.node_purity_increase
    assert purity / purity.sum() == pytest.approx(theirs.feature_importances_, abs=0.02)
    assert purity.sum() == pytest.approx(theirs.score(predictors, target) * 300 * target.var(), rel=0.1)
    # A perfect model's error, the noise, grows by twice the item's variance when that is shuffled.
    alone = grow_forest(predictors[:, :1], target, np.arange(300), 0)
    ideal = 100 * 2 * predictors[:, 0].var() / np.var(target - predictors[:, 0])
    assert alone.mse_increase_percent[0] == pytest.approx(ideal, rel=0.2)


def test_codes_7_to_9_go_below_the_scale_but_other_scales_keep_them():
    others = {"total": [0, 7, 8, 9, 12, 20], "severity": [2, 5, 6, 7, 8, 9], "plain": [0, 1, 2, 3, 4, 0]}
    table, recoded = item_scores(Cohort(with_items(invent(6), {"item": [0, 4, 7, 8, 9, np.nan], **others})))
    assert table["item"].tolist() == pytest.approx([0, 4, -1, -1, -1, np.nan], nan_ok=True)
    assert (table[list(others)].to_dict("list"), recoded) == (others, ["item"])


def test_a_code_for_a_missing_score_is_refused_and_large_scales_are_not(tmp_path):
    columns = {"a1": [0, 8, 99], "iq": [70, 99, 120], "total": [3, 14, 99]}
    rows = [{"recording": f"{n}.csv", **{name: own[n] for name, own in columns.items()}} for n in range(3)]
    manifest = read_manifest(write_manifest(tmp_path / "manifest.csv", rows), ["recording"])
    assert item_columns(manifest, ["iq", "total"]) == ["iq", "total"]
    with pytest.raises(InputError, match="line 4: a1 is 99, and its other scores are under 10"):
        item_columns(manifest, ["a1"])


def test_a_child_with_two_visits_has_their_mean_however_it_was_written():
    results = replace(with_columns(invent(2, each=2), item=["2,0", "3", "", "8.0"]), item_columns=["item"])
    assert item_scores(Cohort(results))[0]["item"].tolist() == [2.5, -1]


def test_gaps_are_filled_and_children_without_items_or_a_score_are_left_out():
    child = np.arange(50)
    level = np.where(child < 5, np.nan, child % 4)
    columns = {"full": level, "gappy": np.where(child < 8, np.nan, child % 3), "empty": level * np.nan}
    results = with_models(invent(50), {"body": np.where(child < 45, child % 4 / 4, np.nan)})
    found = items(Cohort(with_items(results, columns)))
    own = found.models["body"]
    assert (found.filled, own.subjects, own.ranked[0].item) == (3 + 45, 40, "full")
    assert [(one.mse_increase_percent, one.p_value) for one in own.ranked if one.item == "empty"] == [(0, 1)]
    assert found.audio_against_video is None


@pytest.mark.parametrize(
    ("results", "reason"),
    [
        (item_study(29), "has 29"),
        (with_columns(item_study(40), group=(np.arange(40) % 20).astype(str)), "has 20"),
        (with_items(item_study(40), {name: np.full(40, np.nan) for name in "abc"}), "has 0"),
        (with_models(item_study(40), dict.fromkeys(("body", "audio"), np.full(40, 0.3))), "same score"),
    ],
    ids=["few children", "few families", "no item scores", "one score"],
)
def test_it_says_why_there_is_no_forest(results, reason):
    found = items(Cohort(results))
    assert (found.models["body"].ranked, found.audio_against_video.leanings) == ([], [])
    assert reason in found.models["body"].why_not
    assert reason in found.audio_against_video.why_not


def test_noise_is_not_standardised_by_noise():
    noise = dict(zip(("body", "audio"), np.random.default_rng(1).random((2, 60)), strict=True))
    contrast = items(Cohort(with_models(item_study(60), noise))).audio_against_video
    assert (contrast.leanings, "nothing to standardise by" in contrast.why_not) == ([], True)


def test_standardising_is_the_papers_until_the_divisor_nears_zero():
    forests = [
        Forest(0.5, np.array(importances), np.zeros(4), np.zeros(4))
        for importances in ([30, 5, 0.5, 0.3], [10, 20, -0.5, 0.1], [20, 10, 1e-9, -0.2])
    ]
    rows = sorted(leanings("abcd", *forests), key=lambda row: row.item)
    video, audio = np.array([(row.video, row.audio) for row in rows]).T
    assert (video, audio) == (pytest.approx([0.5, -0.5, 0.1, 0.1]), pytest.approx([-0.5, 1, -0.1, 0.06]))
    assert [row.floored for row in rows] == [False, False, True, True]
    line = np.polynomial.Polynomial.fit
    assert [row.audio_residual for row in rows] == pytest.approx(audio - line(video, audio, 1)(video))
    assert [row.video_residual for row in rows] == pytest.approx(video - line(audio, video, 1)(audio))
