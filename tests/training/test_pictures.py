"""Each picture model learns a planted signal from video, through the commands."""

from dataclasses import replace

import numpy as np
import pytest

import planted
from cohorts import write_manifest
from command import phenostream, read_json, read_rows
from old_runtime import assert_runs_in_tflite_runtime_2_14
from phenostream.errors import InputError
from phenostream.scoring.backends import BACKENDS
from phenostream.wanted import Wanted
from phenostream_training.cohort.cache import Store, ensure_features
from phenostream_training.cohort.manifest import read_manifest
from phenostream_training.forget import forget
from phenostream_training.workers import Workers

CONFIG = """
preset = "paper2"
modalities = ["body_crop", "face_crop", "skeletons"]
curation.min_usable_s = 2
split = {scheme = "holdout", holdout_share = 0.3, inner_folds = 2}
fusion = {compare = [], max_epochs = 5}
models.all = {layers = 1, batch_size = 16, epoch_size = 256, max_epochs = 5, patience = 5}
models.skeletons = {window_s = 2, average = 3, learning_rate = 0.005, calibrate = false}
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    manifest = planted.cohort(folder, "child", 16, planted.SIGNALS, seconds=3, seed=0)
    (folder / "study.toml").write_text(CONFIG)
    options = ["--positive", "marked", "--config", "study.toml", "--store-crops", "--jobs", 1]
    phenostream("train", manifest, "--out", "run", *options, cwd=folder)
    phenostream("export", "run", "--out", "bundle", cwd=folder)
    return folder


@pytest.mark.parametrize("model", planted.SIGNALS)
def test_a_model_tells_held_out_subjects_apart(lab, model):
    assert read_json(lab / "run/metrics.json")["subject_auc"][model] == 1


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_device_gives_the_checkpoints_scores(lab, backend, tmp_path):
    """Under a hold-out, what ships is the very model that scored the held-out recordings."""
    fused = {}
    for label, row in {row["label"]: row for row in read_rows(lab / "run/predictions.csv")}.items():
        options = ["--model", lab / "bundle", "--backend", backend, "--out", tmp_path / label]
        phenostream("run", lab / row["recording"], "--json", *options)
        summary = read_json(tmp_path / label / "summary.json")
        expected = {name: float(row[name]) for name in (*planted.SIGNALS, "fused")}
        assert summary["scores"] | {"fused": summary["overall"]} == pytest.approx(expected, abs=0.02)
        fused[label] = summary["overall"]
    assert fused["plain"] < 0.5 < fused["marked"]


def test_a_replay_says_which_models_it_holds_nothing_for(lab, tmp_path):
    phenostream("run", lab / "child0.mp4", "--partner", "--out", tmp_path / "saved")
    replay = phenostream("run", tmp_path / "saved", "--model", lab / "bundle", "--json")
    assert "holds no joints or crops for these models: body_crop, face_crop. Use its video." in replay.stderr


def test_the_tflite_files_run_in_tflite_runtime_2_14(lab):
    assert_runs_in_tflite_runtime_2_14(list(lab.glob("bundle/*.tflite")))


def test_the_run_folder_holds_no_crop(lab):
    with np.load(lab / "run/checkpoints/face_crop.inputs.npz") as kept:
        pictures = kept["values"].reshape(len(kept["values"]), -1, 3)
    assert max(len(np.unique(picture, axis=0)) for picture in pictures) <= 25


def test_crops_are_kept_only_when_allowed_never_of_a_pause_and_until_forgotten(lab, tmp_path):
    (tmp_path / "events.csv").write_text("onset,duration,trial_type\n0,1.5,pause\n")
    row = {"recording": lab / "child0.mp4", "subject": "a", "label": "plain", "events": "events.csv"}
    manifest = read_manifest(write_manifest(tmp_path / "manifest.csv", [row]))
    store = Store(tmp_path / "cache", Wanted(crops={"face": 16}))
    with pytest.raises(InputError, match="--store-crops"):
        ensure_features(manifest, store, Workers(1), "train", tmp_path / "run")
    assert not (tmp_path / "cache").exists()
    ensure_features(manifest, replace(store, may_store_crops=True), Workers(1), "train", tmp_path / "run")
    (stored,) = tmp_path.glob("cache/**/*.npz")
    with np.load(stored) as crops:
        assert crops["time_s"].tolist() == [1.5, 2.0]
    forget("a", manifest.path)
    assert not stored.exists()
