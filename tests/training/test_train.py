"""`train`, on small cohorts with a known answer."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from cohorts import quick_config, table_cohort, trained, write_features
from command import read_json, read_rows
from phenostream.version import __version__
from phenostream_training.cohort.cache import Store
from phenostream_training.fitting.calibration import calibrate, choose_threshold
from phenostream_training.fitting.labels import Labels
from phenostream_training.simulation.cohort import Design, simulate
from phenostream_training.study import prepare_study
from phenostream_training.train import train
from phenostream_training.workers import Workers

EVERYTHING = {"models": {"eye": {"families": ["summary", "gru"]}}, "fusion": {"rule": "mlp"}}


def test_the_run_has_held_out_predictions_and_one_score_per_child(tmp_path):
    rows = table_cohort(tmp_path)
    more = table_cohort(tmp_path, 6, seed=1)
    rows += [row | {"subject": "=child" if row["label"] == "ASD" else "child0-0"} for row in more]
    run = trained(tmp_path, rows, compare_raw=True)
    predictions, metrics = read_rows(run / "predictions.csv"), read_json(run / "metrics.json")
    assert list(predictions[0]) == ["recording", "subject", "label", "fold", "eye", "head", "fused"]
    assert [row["recording"] for row in predictions] == [row["recording"] for row in rows]
    assert predictions[-1]["subject"] == "'=child"
    children = {}
    for row in predictions:
        assert float(row["fused"]) == pytest.approx((float(row["eye"]) + float(row["head"])) / 2, abs=1e-5)
        children.setdefault((row["subject"], row["label"] == "ASD", row["fold"]), []).append(
            float(row["fused"])
        )
    assert len(children) == 25
    expected = roc_auc_score([key[1] for key in children], [np.mean(own) for own in children.values()])
    assert metrics["subject_auc"]["fused"] == pytest.approx(expected)
    assert expected > 0.9
    assert set(metrics["engineering"]) == {"eye", "head", "fused"}
    subsets = {(found["rule"], *found["models"]) for found in metrics["fusions"]}
    assert {(rule, "eye", "head") for rule in ("average", "linear", "mlp")} <= subsets


def test_nothing_about_a_test_subject_reaches_the_others_in_its_fold(tmp_path):
    rows = [row | {"fold": number // 2 % 3} for number, row in enumerate(table_cohort(tmp_path))]
    before = read_rows(trained(tmp_path, rows, "before", **EVERYTHING) / "predictions.csv")
    wild = np.random.default_rng(5).normal(900, 300, (3, 300))
    write_features(
        tmp_path / rows[2]["recording"],
        dict(zip(("eye_x_px", "eye_y_px", "head_yaw_deg"), wild, strict=True)),
    )
    rows[2]["label"] = "ASD"
    after = read_rows(trained(tmp_path, rows, "after", **EVERYTHING) / "predictions.csv")
    unchanged = [one == other for one, other in zip(before, after, strict=True)]
    assert unchanged == [row["fold"] == 1 and row is not rows[2] for row in rows]


def test_the_same_seed_gives_the_same_run_with_any_number_of_jobs(tmp_path):
    rows = table_cohort(tmp_path, 16)
    settings = {
        "models": {"all": {"max_epochs": 1}},
        "trials": 1,
        "modalities": ["eye"],
        "split": {"folds": 2},
    }
    one, two = (trained(tmp_path, rows, f"jobs{jobs}", jobs=jobs, **settings) for jobs in (1, 2))
    other = trained(tmp_path, rows, "other", seed=1, **settings)
    for name in ("predictions.csv", "metrics.json", "run.json"):
        assert (one / name).read_text() == (two / name).read_text() != (other / name).read_text()


def test_inner_validation_prefers_a_network_only_where_order_matters(tmp_path):
    rng, rows = np.random.default_rng(0), table_cohort(tmp_path)
    for number, row in enumerate(rows):
        # A sawtooth and its reverse have the same summary statistics.
        ramp = (np.arange(200) + 2 * rng.integers(5)) % 10 * (1 if number % 2 else -1)
        head = rng.normal(0, 1 + number % 2, 200)
        write_features(
            tmp_path / row["recording"],
            {"eye_x_px": ramp - ramp.mean() + rng.normal(0, 0.3, 200), "head_yaw_deg": head},
        )
    models = {"all": {"families": ["summary", "cnn_gru"], "learning_rate": 0.02}}
    run = trained(tmp_path, rows, models=models, split={"scheme": "holdout", "holdout_share": 0.3})
    assert [model["family"] for model in read_json(run / "run.json")["spec"]["models"]] == [
        "cnn_gru",
        "summary",
    ]
    assert read_json(run / "metrics.json")["subject_auc"]["eye"] == 1


@pytest.mark.parametrize("settings", [{"loss": "focal"}, {"balance": "upsample"}, {}])
def test_a_network_learns_a_rare_class(tmp_path, settings):
    rows = [row for n, row in enumerate(table_cohort(tmp_path, 64, gap=1.5)) if n % 2 == 0 or n < 16]
    models = {"all": {"families": ["lstm"], "learning_rate": 0.02, **settings}}
    run = trained(tmp_path, rows, models=models, modalities=["eye"], split={"folds": 2})
    assert read_json(run / "metrics.json")["subject_auc"]["eye"] > 0.95


def test_exclusions_have_their_reasons_and_the_papers_filters_are_off_by_default(tmp_path):
    rows, rng = table_cohort(tmp_path), np.random.default_rng(1)

    def spoil(number, ticks=200, **columns):
        usual = dict(zip(("eye_x_px", "eye_y_px", "head_yaw_deg"), rng.normal(size=(3, ticks)), strict=True))
        write_features(
            tmp_path / rows[number]["recording"],
            usual | {k: usual.get(k, 0) + v * np.ones(ticks) for k, v in columns.items()},
        )

    spoil(0, ticks=140)
    spoil(1, brightness=1)
    spoil(2, people=2)
    spoil(3, eye_x_px=np.nan, eye_y_px=np.nan)
    spoil(4, head_yaw_deg=60)
    (tmp_path / rows[5]["recording"]).write_text("not a table")
    rows[8]["subject"] = rows[10]["subject"] = rows[12]["subject"]
    rows[9]["subject"] = rows[11]["subject"] = rows[13]["subject"]
    rows = [row | {"exclude": "yes" if number == 7 else ""} for number, row in enumerate(rows)]

    run = trained(tmp_path, rows)
    kept = {row["recording"]: row for row in read_rows(run / "predictions.csv")}
    assert [number for number, row in enumerate(rows) if row["recording"] not in kept] == [0, 1, 2, 5, 7]
    assert kept["s0-3.csv"]["eye"] == ""
    assert kept["s0-3.csv"]["fused"] == kept["s0-3.csv"]["head"]
    page = (run / "report.html").read_text()
    for reason in (
        "too little usable data",
        "poor picture quality",
        "doubt about who",
        "could not be read",
        "excluded in the",
    ):
        assert reason in page

    paper = {"max_head_angle_deg": 45, "min_eyes_open_share": 0.7, "max_recordings_per_subject": 2}
    kept = {
        row["recording"]
        for row in read_rows(trained(tmp_path, rows, "paper", curation=paper) / "predictions.csv")
    }
    assert [number for number, row in enumerate(rows) if row["recording"] not in kept] == [
        0,
        1,
        2,
        3,
        4,
        5,
        7,
        12,
    ]


def test_copies_under_different_subjects_share_a_fold(tmp_path, capsys):
    rows = table_cohort(tmp_path)
    for number in range(2, 12, 2):
        (tmp_path / rows[number]["recording"]).write_bytes((tmp_path / rows[0]["recording"]).read_bytes())
    predictions = read_rows(trained(tmp_path, rows) / "predictions.csv")
    assert len({row["fold"] for row in predictions[0:12:2]}) == 1
    assert "s0-0.csv (child0-0) and s0-2.csv (child0-2) are copies" in capsys.readouterr().err


def test_fusion_beats_each_modality_and_a_planted_bias_shows(tmp_path):
    manifest = simulate(Design(200, 1, 6, bias=0.6, seed=0), tmp_path / "cohort", Workers(1))
    config = quick_config(
        {"all": {"window_s": 6, "hop_s": 3, "sees": "changes"}}, curation={"min_usable_s": 2}
    )
    assert train(manifest, tmp_path / "run", "restless", config, Workers(1)).auc > 0.75
    metrics = read_json(tmp_path / "run/metrics.json")
    alone = dict(metrics["subject_auc"])
    assert alone.pop("fused") > max(alone.values()) + 0.02
    assert min(alone.values()) > 0.55
    sensitivity = {group["name"]: group["sensitivity"] for group in metrics["fairness"]["sex"]["groups"]}
    assert sensitivity["F"]["high"] < sensitivity["M"]["low"]


def test_each_child_weighs_the_same():
    labels = Labels(np.array([0, 0, 1]), np.array([True, True, False]))
    assert labels.weights(np.array([0, 0, 0, 0, 1, 2, 2])).tolist() == [0.125] * 4 + [0.5] * 3


def test_calibration_recovers_the_likelihood_ratio_whatever_the_mix_of_classes():
    # Unit normals about 0 and 2 have the log ratio 2x - 2.
    positive = np.arange(8000) < 2000
    logits = np.random.default_rng(0).normal(2 * positive)
    found = calibrate(logits, np.arange(8000), Labels(np.arange(8000), positive))
    assert (found.slope, found.intercept) == pytest.approx((2, -2), abs=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_the_threshold_is_the_best_or_the_highest_that_reaches_a_sensitivity(seed):
    rng = np.random.default_rng(seed)
    positive = np.arange(40) < 10
    scores = (rng.random(40) + 0.4 * positive).round(1)
    best = max(balanced_accuracy_score(positive, scores >= cut) for cut in scores)
    assert balanced_accuracy_score(positive, scores >= choose_threshold(scores, positive)) == pytest.approx(
        best
    )
    expected = scores >= np.sort(scores[positive])[1]
    assert ((scores >= choose_threshold(scores, positive, 0.9)) == expected).all()


def test_leaving_one_subject_out_does_not_turn_noise_upside_down(tmp_path):
    aucs = []
    for seed in range(3):
        rows = table_cohort(tmp_path, 16, seed=seed, gap=0)
        run = trained(tmp_path, rows, f"run{seed}", modalities=["head"], split={"scheme": "subject"})
        aucs.append(read_json(run / "metrics.json")["subject_auc"]["fused"])
    assert 0.3 < np.mean(aucs) < 0.7


def test_sites_with_one_class_are_still_ranked_rightly(tmp_path, capsys):
    rows = table_cohort(tmp_path, 36, gap=0.5)
    rows = [row | {"site": "mixed" if number < 14 else row["label"]} for number, row in enumerate(rows)]
    metrics = read_json(trained(tmp_path, rows, split={"scheme": "site"}) / "metrics.json")
    assert metrics["subject_auc"]["fused"] > 0.85
    assert "site" in metrics["fairness"]
    assert "Site TD has one class only" in capsys.readouterr().err


@pytest.mark.parametrize("loss", ["rows left out", "one column empty", "too dark", "another rate"])
def test_no_kind_of_missing_data_passes_for_behaviour(tmp_path, loss):
    rows, rng = table_cohort(tmp_path), np.random.default_rng(0)
    for row in rows:
        rate_hz = 100 if loss == "another rate" and row["label"] == "ASD" else 10
        table = np.c_[np.arange(30 * rate_hz) / rate_hz, rng.normal(50, 5, (30 * rate_hz, 3))]
        lost = (rng.random(len(table)) < 0.3) & (row["label"] == "ASD")
        table[lost & (loss == "one column empty"), 1] = np.nan
        table[lost & (loss == "too dark"), 3] = 0
        table = table[~lost] if loss == "rows left out" else table
        header = "time_s,eye_x_px,eye_y_px,brightness"
        np.savetxt(tmp_path / row["recording"], table, "%.3f", ",", header=header, comments="")
    metrics = read_json(trained(tmp_path, rows) / "metrics.json")
    assert metrics["subject_auc"]["fused"] > 0.95
    assert metrics["shortcuts"]["resolution" if loss == "another rate" else "missingness"] == 1
    assert not metrics["verdict"]["validated"]


def test_a_recording_with_sound_but_no_subject_is_left_out_as_on_the_device(tmp_path):
    rows, rng = table_cohort(tmp_path), np.random.default_rng(0)
    for number, row in enumerate(rows):
        head, level = rng.normal(size=(2, 200))
        write_features(
            tmp_path / row["recording"],
            {"head_yaw_deg": head if number else head * np.nan, "audio_level": level},
        )
    predictions = read_rows(trained(tmp_path, rows) / "predictions.csv")
    assert [row["recording"] for row in predictions] == [row["recording"] for row in rows[1:]]


def test_a_pause_in_the_manifests_events_is_not_trained_on(tmp_path):
    (tmp_path / "events.tsv").write_text("onset\tduration\ttrial_type\n5\t10\tpause\n")
    rows = [
        row | {"events": "" if number else "events.tsv"} for number, row in enumerate(table_cohort(tmp_path))
    ]
    assert (
        "At most 10.0 s are usable"
        in (trained(tmp_path, rows, modalities=["head"]) / "report.html").read_text()
    )


@pytest.mark.parametrize(("modality", "warned"), [("body", True), ("head", False)])
def test_joints_that_two_releases_stored_get_a_warning(tmp_path, modality, warned):
    manifest = simulate(
        Design(subjects=12, recordings=1, seconds=4, bias=0, seed=0, body=True),
        tmp_path / "cohort",
        Workers(1),
    )
    older = next(manifest.parent.glob("recordings/*/recording.json"))
    older.write_text(older.read_text().replace(__version__, "0.2.0"))
    config = quick_config(modalities=[modality], curation={"min_usable_s": 1})
    study = prepare_study(manifest, "restless", config, Store(), tmp_path / "run", Workers(1))
    assert any(f"releases 0.2.0, {__version__}" in line for line in study.warnings) == warned
