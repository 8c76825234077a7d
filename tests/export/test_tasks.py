"""A model for each task, from the manifest to the live loop."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

import phenostream
from cohorts import trained, write_features, write_manifest
from command import phenostream as command
from command import read_json, read_rows, scores
from phenostream.errors import InputError
from phenostream.events import Event
from phenostream.feed import open_feed
from phenostream.markers import MarkedFeed
from phenostream.scoring.bundle import load_bundle
from phenostream.scoring.scorer import Scorer
from phenostream.scoring.spec import ModelSet
from phenostream_export.export import export
from phenostream_training.evaluate import Options, evaluate
from phenostream_training.workers import Workers

# The toy task comes twice, and nothing falls on a whole second.
SPANS = [("Toy", 1.3, 4.4), ("name call", 5.7, 9.1), ("toy", 17.2, 4.5)]
SETTINGS = {"curation": {"min_usable_s": 6}, "models": {"head": {"hop_s": 2, "aggregation": "median"}}}


def cohort(folder, count=30, seed=0):
    """Positive subjects move more with the toy, and less when they are called."""
    rng, rows, time_s = np.random.default_rng(seed), [], np.arange(230) / 10
    lines = ["onset\tduration\ttrial_type", *(f"{start}\t{length}\t{name}" for name, start, length in SPANS)]
    (folder / "events.tsv").write_text("\n".join(lines))
    called = (time_s >= 5.7) & (time_s < 14.8)
    for number in range(count):
        level = np.where(called, -0.3, 0.3) * (number % 2 * 2 - 1) + rng.normal(0, 0.1)
        name = f"s{seed}-{number}"
        write_features(folder / f"{name}.csv", {"head_yaw_deg": np.exp(level) * rng.normal(size=230)})
        label = "ASD" if number % 2 else "TD"
        rows.append({"recording": f"{name}.csv", "subject": name, "label": label, "events": "events.tsv"})
    return rows


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks")
    split = {"scheme": "holdout", "holdout_share": 0.4}
    run = trained(folder, cohort(folder), tasks={"source": "events"}, split=split, **SETTINGS)
    export(run, folder / "bundle")
    return folder


def test_task_models_beat_a_single_one_where_the_signal_differs_by_task(tmp_path):
    command(
        "simulate",
        "--out",
        "cohort",
        "--subjects",
        24,
        "--seconds",
        8,
        "--tasks",
        2,
        "--jobs",
        1,
        cwd=tmp_path,
    )
    rows = [
        row | {"label": row["label"].replace("restless", "ASD")}
        for row in read_rows(tmp_path / "cohort/manifest.csv")
    ]
    settings = {
        "curation": {"min_usable_s": 3},
        "fusion": {"compare": []},
        "modalities": ["eye", "head", "face"],
    }
    aucs = [
        read_json(
            trained(tmp_path / "cohort", rows, source, tasks={"source": source}, **settings) / "metrics.json"
        )
        for source in ("manifest", "none")
    ]
    assert aucs[0]["subject_auc"]["fused"] > max(0.8, aucs[1]["subject_auc"]["fused"] + 0.15)


@pytest.mark.parametrize("backend", ["onnx", "tflite"])
def test_the_loop_gives_each_task_the_score_that_training_gave(study, backend):
    rows = read_rows(study / "run/predictions.csv")[:4]
    assert [row["context"] for row in rows] == ["toy", "name call"] * 2
    for toy, called in (rows[:2], rows[2:]):
        *_, last = phenostream.stream(
            study / toy["recording"], study / "bundle", backend=backend, events=study / "events.tsv"
        )
        expected = {"toy": float(toy["fused"]), "name call": float(called["fused"])}
        assert last["tasks"] == pytest.approx(expected, abs=0.01)
        assert last["overall"] == pytest.approx(np.mean(list(expected.values())), abs=0.01)


def test_the_loop_changes_model_with_the_task(study, tmp_path):
    options = ["--model", study / "bundle", "--events", study / "events.tsv", "--out", tmp_path / "out"]
    lines = scores("run", study / "s0-1.csv", *options)
    at = {line["time_s"]: line for line in lines}
    assert [at[second]["task"] for second in (1, 2, 5, 6, 14, 15, 18, 22)] == [
        *(None, "toy", "toy", "name call", "name call", None, "toy", None)
    ]
    assert (at[6]["status"], at[6]["fused"], at[6]["tasks"]["name call"]) == ("warming_up", None, None)
    assert list(at[9]["scores"]) == ["head"]
    assert min(lines[-1]["tasks"].values()) > 0.5
    assert read_json(tmp_path / "out/summary.json")["tasks"] == lines[-1]["tasks"]
    assert scores("run", tmp_path / "out", "--model", study / "bundle") == lines

    # The same movement, read by the other task's model, points the other way.
    as_called, as_toy = (
        scores("run", study / "s0-1.csv", "--model", study / "bundle", "--task", task)[11]
        for task in ("NAME  call", "toy")
    )
    assert as_called["fused"] > 0.5 > as_toy["fused"]


def test_live_markers_work_as_an_events_file_does(study):
    bundle = load_bundle(study / "bundle")
    feed = MarkedFeed(open_feed(study / "s0-1.csv"))
    scorer, lines = Scorer(bundle, feed.origin), []
    for update in feed.updates():
        lines += scorer.update(update.features)
        if name := {5: "name call", 14: "end"}.get(update.features.end_s):
            feed.mark("task", name)
    assert [line["time_s"] for line in lines if line["task"]] == list(range(6, 15))
    assert lines[-1]["tasks"] == {"toy": None, "name call": lines[-1]["overall"]}
    assert lines[-1]["overall"] > 0.5


@pytest.mark.parametrize(
    ("spans", "decision"), [(SPANS, "positive"), (SPANS[:2], "insufficient_data"), ([], "insufficient_data")]
)
def test_a_decision_needs_the_tasks_that_were_evaluated(study, spans, decision):
    bundle = load_bundle(study / "bundle")
    sets = (ModelSet(("head",), 1.0, validated=True),)
    validation = msgspec.structs.replace(
        bundle.spec.validation, validated=True, model_sets=sets, task_sets=(("name call", "toy"),)
    )
    bundle = replace(bundle, spec=msgspec.structs.replace(bundle.spec, validation=validation))
    events = [Event(start, "task", name, length) for name, start, length in spans]
    feed = MarkedFeed(open_feed(study / "s0-1.csv"), events)
    scorer = Scorer(bundle, feed.origin)
    for update in feed.updates():
        scorer.update(update.features)
    assert scorer.outcome().decision == decision
    assert scorer.outcome().overall is not None


def test_evaluate_splits_a_new_cohort_into_the_bundles_tasks(study):
    manifest = write_manifest(study / "new.csv", cohort(study, 8, seed=1))
    assert evaluate(study / "bundle", manifest, study / "check", Workers(1), Options()).auc > 0.9
    rows = read_rows(study / "check/predictions.csv")
    *_, last = phenostream.stream(study / "s1-0.csv", study / "bundle", events=study / "events.tsv")
    assert {row["context"]: float(row["fused"]) for row in rows[:2]} == pytest.approx(last["tasks"], abs=1e-3)


def test_item_scores_give_each_task_its_own_label(tmp_path):
    rows = cohort(tmp_path, 24)
    for number, row in enumerate(rows):
        high = number % 2
        # Toy goes to 4 and name call to 2. Two children are unlike their diagnosis; one has no score.
        toy = {0: 2, 1: 1, 3: ""}.get(number, [1, 2][high])
        row |= {
            "Item score toy": toy,
            "item_score_name_call": high,
            "item_max_name_call": 2,
            "rita_total": 11 + number,
        }
    tasks = {"item_max": {"TOY": 4}}
    found = read_rows(trained(tmp_path, rows, tasks=tasks, **SETTINGS) / "predictions.csv")
    assert [(row["label"], row["context"], row["task_positive"]) for row in found[:8]] == [
        *(("TD", "toy", "True"), ("TD", "name call", "False")),
        *(("ASD", "toy", "False"), ("ASD", "name call", "True")),
        *(("TD", "toy", "False"), ("TD", "name call", "False")),
        *(("ASD", "toy", ""), ("ASD", "name call", "True")),
    ]
    table = read_json(tmp_path / "run/metrics.json")["tasks"]["table"]["by_task"]
    assert {task: row["subjects"] for task, row in table.items()} == {"toy": 23, "name call": 24}
    rows[5]["Item score toy"] = 5
    with pytest.raises(InputError, match=r"line 7: item_score of task toy is '5'. Give 0 to 4"):
        trained(tmp_path, rows, "bad", tasks=tasks, **SETTINGS)


def test_a_rare_task_is_left_out_and_contexts_that_are_all_rare_are_ignored(tmp_path, capsys):
    rows = [row | {"context": "toy"} for row in cohort(tmp_path, 20)]
    rare = [*rows, rows[0] | {"context": "name call"}]
    assert len(read_rows(trained(tmp_path, rare, **SETTINGS) / "predictions.csv")) == 20
    assert "Task name call has no models" in capsys.readouterr().err
    notes = [row | {"context": f"visit {number}"} for number, row in enumerate(rows)]
    assert "context" not in read_rows(trained(tmp_path, notes, "notes", **SETTINGS) / "predictions.csv")[0]


def test_a_recording_with_no_confident_clip_gets_no_score(tmp_path):
    rows = cohort(tmp_path, 20)
    for number, row in enumerate(rows):
        spread = 1.8 if number < 2 else [1, 3][number % 2]
        write_features(
            tmp_path / row["recording"],
            {
                "head_yaw_deg": np.resize([spread, -spread, 0], 230)
                + np.random.default_rng(number).normal(0, 0.02, 230)
            },
        )
    head = {"aggregation": "confident", "calibrate": False, "logit_sd": 10, "average": 1}
    run = trained(tmp_path, rows, models={"head": head}, threshold=0.5)
    found = {row["subject"]: float(row["fused"]) for row in read_rows(run / "predictions.csv")}
    assert set(found) == {row["subject"] for row in rows[2:]}
    assert all(abs(score - 0.5) > 0.4 for score in found.values())
    assert "no confident window" in (run / "report.html").read_text()
    assert read_json(run / "run.json")["spec"]["threshold"] == 0.5


def test_only_sets_of_tasks_that_pass_on_their_own_may_decide(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for number in range(32):
        for task, level in (("play", 3 ** (number % 2)), ("rest", np.exp(rng.normal()))):
            write_features(tmp_path / f"{task}{number}.csv", {"head_yaw_deg": level * rng.normal(size=80)})
            label = ["TD", "ASD"][number % 2]
            rows.append(
                {"recording": f"{task}{number}.csv", "subject": number, "label": label, "context": task}
            )
    validation = read_json(trained(tmp_path, rows, **SETTINGS) / "run.json")["spec"]["validation"]
    assert sorted(validation["task_sets"]) == [["play"], ["play", "rest"]]


def test_rows_with_times_score_as_the_same_spans_do_in_the_loop(study):
    children = [row | {"events": ""} for row in cohort(study, 4, seed=2)]
    rows = [
        row | {"context": name, "start_s": start, "end_s": round(start + length, 1)}
        for row in children
        for name, start, length in SPANS
    ]
    evaluate(
        study / "bundle", write_manifest(study / "times.csv", rows), study / "times", Workers(1), Options()
    )
    found = read_rows(study / "times/predictions.csv")
    *_, last = phenostream.stream(study / "s2-0.csv", study / "bundle", events=study / "events.tsv")
    assert len(found) == 8
    assert {row["context"]: float(row["fused"]) for row in found[:2]} == pytest.approx(
        last["tasks"], abs=1e-3
    )


def test_without_models_for_tasks_the_whole_recording_is_trained_on(tmp_path, capsys):
    rows = cohort(tmp_path, 12)
    rare = [row | {"context": ["toy", "name call"][number % 2]} for number, row in enumerate(rows)]
    runs = (trained(tmp_path, own, name, **SETTINGS) for name, own in (("rare", rare), ("plain", rows)))
    assert read_rows(next(runs) / "predictions.csv") == read_rows(next(runs) / "predictions.csv")
    assert "one set of models for all tasks" in capsys.readouterr().err


def test_three_children_with_a_task_label_are_enough_to_leave_one_out(tmp_path):
    rows = cohort(tmp_path, 10)
    for number, row in enumerate(rows):
        row |= {
            "task_label_toy": "low" if number in (0, 1, 4) else "high",
            "task_label_name_call": row["label"],
        }
    run = trained(tmp_path, rows, tasks={"source": "events"}, split={"scheme": "subject"}, **SETTINGS)
    assert len(read_rows(run / "predictions.csv")) == 20


def test_a_task_that_the_bundle_lacks_is_refused(study):
    with pytest.raises(InputError, match=r"no task 'tyo'\. Choose from toy, name call"):
        next(phenostream.stream(study / "s0-1.csv", study / "bundle", task="tyo"))


def test_a_child_with_too_little_data_is_not_counted_as_a_hard_case(study):
    rows = cohort(study, 5, seed=3)
    write_features(study / rows[0]["recording"], {"head_yaw_deg": np.arange(20.0)})
    verdict = evaluate(
        study / "bundle", write_manifest(study / "short.csv", rows), study / "short", Workers(1), Options()
    )
    assert (verdict.subjects, verdict.unscored) == (4, 0)


def test_a_child_without_task_labels_gets_the_score_that_the_device_gives(tmp_path):
    rows = cohort(tmp_path, 20)
    for number, row in enumerate(rows):
        label = "" if number in (0, 1, 6, 7) else row["label"]
        row |= {"fold": "test" if number < 6 else "train", "task_label": label}
    run = trained(tmp_path, rows, **SETTINGS)
    export(run, tmp_path / "bundle")
    found = read_rows(run / "predictions.csv")
    assert [row["task_positive"] for row in found[:6]] == [""] * 4 + ["False"] * 2
    *_, last = phenostream.stream(tmp_path / "s0-1.csv", tmp_path / "bundle", events=tmp_path / "events.tsv")
    assert {row["context"]: float(row["fused"]) for row in found[2:4]} == pytest.approx(
        last["tasks"], abs=0.01
    )
    assert min(last["tasks"].values()) > 0.5

    held_out = write_manifest(tmp_path / "held.csv", rows[:6])
    evaluate(tmp_path / "bundle", held_out, tmp_path / "check", Workers(1), Options())
    tasks = read_json(tmp_path / "check/metrics.json")["tasks"]
    assert (tasks["own_labels"], tasks["table"]["by_task"]["toy"]["subjects"]) == (True, 4)


def test_labels_of_a_task_that_no_row_has_are_named(tmp_path, capsys):
    run = trained(tmp_path, [row | {"task_label_ball": "high"} for row in cohort(tmp_path, 12)])
    assert len(read_rows(run / "predictions.csv")) == 12
    assert "The task labels in task_label_ball are not used" in capsys.readouterr().err


def test_a_task_that_the_events_skip_has_no_score_unless_the_row_gives_its_times(study, capsys):
    (study / "skipped.tsv").write_text("onset\tduration\ttrial_type\n5.7\t9.1\tname call")
    children = [row | {"events": "skipped.tsv"} for row in cohort(study, 4, seed=4)]
    rows = [row | {"context": task} for row in children for task in ("toy", "name call")]
    rows = [row | {"start_s": "" if number else 14.8} for number, row in enumerate(rows)]
    manifest = write_manifest(study / "skipped.csv", rows)
    evaluate(study / "bundle", manifest, study / "skipped", Workers(1), Options())
    found = read_rows(study / "skipped/predictions.csv")
    assert [row["context"] for row in found] == ["toy", *["name call"] * 4]
    assert "3 left out: task not marked" in capsys.readouterr().err


def test_a_task_that_lacks_one_of_the_models_is_named(tmp_path, capsys):
    rows, rng = cohort(tmp_path, 12), np.random.default_rng(0)
    for row in rows:
        gaze = np.where(np.arange(230) // 10 < 15, rng.normal(size=230), np.nan)
        write_features(
            tmp_path / row["recording"], {"head_yaw_deg": rng.normal(size=230), "eye_yaw_deg": gaze}
        )
    trained(tmp_path, rows, tasks={"source": "events"}, fusion={"rule": "average", "compare": []}, **SETTINGS)
    warnings = capsys.readouterr().err
    assert "Task toy has no eye model" in warnings and "name call has no" not in warnings
