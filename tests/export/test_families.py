"""The transformer, summed LSTM fusion and a pretrained image network export, and stand alone."""

import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import phenostream
from cohorts import table_cohort, trained, write_features, write_manifest
from command import read_rows, refusal
from networks import BODY
from old_runtime import assert_runs_in_tflite_runtime_2_14
from phenostream.errors import InputError
from phenostream.scoring.backends import BACKENDS
from phenostream_export import convert, to_onnx
from phenostream_export.export import export
from phenostream_training.evaluate import Options, evaluate
from phenostream_training.models.image_networks import Small
from phenostream_training.runs import load_run
from phenostream_training.workers import Workers


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The folder of weights is gone by the time of the export."""
    folder, rng = tmp_path_factory.mktemp("families"), np.random.default_rng(0)
    rows, pose = table_cohort(folder, 20, gap=1), rng.random(len(BODY))
    for number, row in enumerate(rows):
        gaze = np.loadtxt(folder / row["recording"], delimiter=",", skiprows=1)[:, 1:3]
        joints = pose + rng.normal(0, 0.01, (len(gaze), len(BODY))) + 0.2 * (number % 2)
        values = np.column_stack([gaze, joints])
        values[rng.random(values.shape) < 0.05] = np.nan
        if number % 3 == 0:
            values[100:, :2] = np.nan  # too little gaze to count
        write_features(folder / row["recording"], dict(zip(("eye_x", "eye_y", *BODY), values.T, strict=True)))
    (weights := folder / "private-folder").mkdir()
    torch.manual_seed(0)
    save_file(Small().state_dict(), weights / "model.safetensors")
    drawn = {"normalise": "none", "transform": "none", "weights": str(weights), "optimiser": "rmsprop"}
    models = {
        "eye": {"families": ["transformer"], "window_s": 4},
        "body": {"families": ["drawn_lstm"], "average": 5, **drawn},
    }
    fusion, split = {"rule": "lstm_sum", "compare": []}, {"scheme": "holdout", "holdout_share": 0.4}
    run = trained(folder, rows, models=models, fusion=fusion, split=split)
    shutil.rmtree(weights)
    export(run, folder / "bundle")
    return folder


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_device_gives_the_held_out_scores(exported, backend):
    held_out = read_rows(exported / "run/predictions.csv")
    assert {row["eye"] == "" for row in held_out} == {True, False}
    assert np.ptp([float(row["fused"]) for row in held_out]) > 0.1
    for row in held_out:
        *_, last = phenostream.stream(exported / row["recording"], exported / "bundle", backend=backend)
        assert last["overall"] == pytest.approx(float(row["fused"]), abs=0.02)


def test_a_recording_without_joints_is_said_to_be_so(exported, tmp_path):
    rows, rng = [], np.random.default_rng(1)
    for number in range(4):
        write_features(
            tmp_path / f"{number}.csv", {name: rng.normal(size=200) for name in ("eye_x", "eye_y")}
        )
        rows.append({"recording": f"{number}.csv", "subject": number, "label": ["ASD", "TD"][number % 2]})
    manifest = write_manifest(tmp_path / "manifest.csv", rows)
    evaluate(exported / "bundle", manifest, tmp_path / "check", Workers(1), Options())
    note = (
        "4 of 4 recordings are scored by fewer models. 0.csv holds no joints or crops for these models: body."
    )
    assert note in (tmp_path / "check/report.html").read_text()
    assert "holds no body joints. Use --body on its video" in refusal("run", tmp_path / "0.csv", "--body")


def test_the_bundle_does_not_say_where_the_weights_were(exported):
    for path in (exported / "bundle").iterdir():
        assert b"private-folder" not in path.read_bytes(), path.name


def test_the_tflite_files_run_in_tflite_runtime_2_14(exported):
    assert_runs_in_tflite_runtime_2_14(list(exported.glob("bundle/*.tflite")))


def test_a_weight_left_in_float_is_still_found_beside_attention(exported, monkeypatch):
    monkeypatch.setattr(to_onnx, "_quantise", lambda graph: None)
    # The projection of the steps, four layers in the block, the dense layer and the output.
    with pytest.raises(InputError, match="and 7 layers in float"):
        convert.convert("eye", load_run(exported / "run")[1]["eye"], "onnx")
