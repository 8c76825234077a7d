"""`extract`, its cache and workers, and `forget`."""

import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest
from distributed import Client, LocalCluster

from cohorts import quick_config, table_cohort, trained, write_manifest
from command import COMMAND, phenostream, read_rows, refusal
from needs import tool
from phenostream.cli import DEMO_CLIP
from phenostream.errors import InputError
from phenostream.wanted import Wanted
from phenostream_training.cohort import conversions
from phenostream_training.extract import extract
from phenostream_training.forget import forget
from phenostream_training.train import train
from phenostream_training.workers import Workers, open_workers


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for number in range(6):
        cut = ["-i", DEMO_CLIP, "-t", str(10 + number), "-c", "copy", folder / f"{number}.mkv"]
        subprocess.run([tool("ffmpeg"), "-v", "error", *cut], check=True)
    return folder


@pytest.fixture
def manifest(clips, tmp_path):
    shutil.copytree(clips, tmp_path / "videos")
    rows = [{"recording": f"videos/{number}.mkv", "subject": f"kid{number // 2}"} for number in range(6)]
    return write_manifest(tmp_path / "videos.csv", rows)


def finished(out):
    return {
        path: (path / "frames.csv").stat().st_mtime_ns
        for path in out.glob("recordings/*")
        if "." not in path.name
    }


def seconds(out):
    return [
        round(len(read_rows(out / row["recording"] / "frames.csv")) / 10)
        for row in read_rows(out / "manifest.csv")
        if not row.get("exclude")
    ]


def until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def test_joints_from_an_earlier_release_are_extracted_again_and_faces_are_not(monkeypatch):
    faces, bodies = (conversions.Perceiving("", 0, Wanted(body=body), ()) for body in (False, True))
    before = faces.key, bodies.key
    monkeypatch.setattr(conversions, "__version__", "9.9.9")
    assert faces.key == before[0] and bodies.key != before[1]


def test_a_bad_file_is_listed_and_the_cache_goes_by_content(manifest, tmp_path):
    out, videos = tmp_path / "out", tmp_path / "videos"
    (videos / "2.mkv").write_text("not a video")
    (videos / "3.mkv").unlink()
    assert "line 4: " in phenostream("extract", manifest, "--out", out).stderr
    assert [row["recording"] for row in read_rows(out / "failures.csv")] == ["videos/2.mkv", "videos/3.mkv"]
    assert seconds(out) == [10, 11, 14, 15]
    assert "2.mkv" in read_rows(out / "manifest.csv")[2]["exclude_reason"]

    before = finished(out)
    (videos / "5.mkv").rename(videos / "3.mkv")
    shutil.copy(DEMO_CLIP, videos / "5.mkv")
    extract(manifest, out, Workers(1))
    assert seconds(out) == [10, 11, 15, 14, 30]
    assert len(finished(out).items() - before.items()) == 1


def test_it_goes_on_after_a_kill(manifest, tmp_path):
    out = tmp_path / "out"
    with subprocess.Popen([*COMMAND, "extract", manifest, "--out", out, "--jobs", "2"]) as run:
        until(lambda: finished(out) and list(out.glob("recordings/*.partial-*")))
        workers = psutil.Process(run.pid).children()
        run.kill()
    until(lambda: not any(w.is_running() and w.status() != psutil.STATUS_ZOMBIE for w in workers))
    before = finished(out)
    assert len(before) < 6
    extract(manifest, out, Workers(1))
    assert seconds(out) == [10, 11, 12, 13, 14, 15]
    assert before.items() < finished(out).items()
    assert len(list(out.glob("recordings/*"))) == 6


def test_a_folder_that_is_not_an_extraction_is_left_alone(manifest, tmp_path):
    assert "already exists" in refusal("extract", manifest, "--out", tmp_path)


def test_a_job_that_kills_its_process_does_not_stop_the_rest():
    harmless, fatal = int(signal.SIGCHLD), int(signal.SIGKILL)
    with open_workers(2, None) as workers:
        results = workers.attempt(signal.raise_signal, [harmless, fatal, *[harmless] * 6], "Signalling")
    assert [isinstance(result, InputError) for result in results] == [False, True, *[False] * 6]


def test_a_cluster_extracts_though_a_worker_is_killed_and_trains_as_one_machine_does(manifest, tmp_path):
    out = tmp_path / "out"
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        pids = list(client.run(os.getpid).values())
        command = [*COMMAND, "extract", manifest, "--out", out, "--cluster", cluster.scheduler_address]
        with subprocess.Popen(command) as run:
            until(lambda: any("partial" in file.path for file in psutil.Process(pids[0]).open_files()))
            os.kill(pids[0], signal.SIGKILL)
        assert run.returncode == 0
        assert seconds(out) == [10, 11, 12, 13, 14, 15]

        tuned = {
            "models": {"all": {"max_epochs": 1}},
            "trials": 1,
            "modalities": ["eye"],
            "split": {"folds": 2},
        }
        local = trained(tmp_path, table_cohort(tmp_path, 12), **tuned)
        with open_workers(None, cluster.scheduler_address) as workers:
            train(tmp_path / "run.csv", tmp_path / "far", "ASD", quick_config(**tuned), workers)
    assert (tmp_path / "far/predictions.csv").read_text() == (local / "predictions.csv").read_text()


def test_forget_removes_one_subject_of_one_study_and_lists_the_runs(manifest, tmp_path, monkeypatch):
    monkeypatch.setenv("PHENOSTREAM_HOME", str(tmp_path / "home"))
    out, other = tmp_path / "out", tmp_path / "other"
    extract(manifest, out, Workers(1))
    namesake = write_manifest(tmp_path / "other.csv", [{"recording": DEMO_CLIP, "subject": "kid1"}])
    extract(namesake, other, Workers(1))
    rows = table_cohort(tmp_path, 12)
    run = trained(
        tmp_path,
        [*rows, {"recording": "videos/2.mkv", "subject": "kid1", "label": "TD"}],
        modalities=["head"],
    )
    unrelated = trained(tmp_path, rows, "unrelated", modalities=["head"])

    # Staff may well delete the videos and rows first.
    for number in (2, 3):
        (tmp_path / f"videos/{number}.mkv").unlink()
    manifest.write_text("".join(line for line in manifest.read_text().splitlines(True) if "kid1" not in line))
    said = phenostream("forget", manifest, "kid1").stdout
    assert "Removed 3 cached recordings" in said  # two in `out`, and one that `train` cached
    assert str(run) in said
    assert str(unrelated) not in said
    assert seconds(out) == [10, 11, 14, 15]
    assert len(finished(out)) == 4
    assert not any("kid1" in path.read_text() for path in out.glob("*.csv"))
    assert seconds(other) == [30]
    assert "no subject 'kid9'" in refusal("forget", manifest, "kid9")


def test_labels_added_after_extraction_are_never_overwritten_and_can_be_forgotten(manifest, tmp_path):
    out = tmp_path / "out"
    manifest.write_text("recording\nvideos/0.mkv\nvideos/1.mkv\n")
    extract(manifest, out, Workers(1))
    rows = [
        row | {"subject": name}
        for row, name in zip(read_rows(out / "manifest.csv"), ["al", "bo"], strict=True)
    ]
    labelled = write_manifest(out / "manifest.csv", rows)
    with pytest.raises(InputError, match="has been edited"):
        extract(manifest, out, Workers(1))
    assert read_rows(labelled) == rows

    forget("al", labelled)
    assert read_rows(labelled) == rows[1:]
    assert [row["source"] for row in read_rows(out / "measures.csv")] == ["videos/1.mkv"]
    assert len(finished(out)) == 1


def test_forget_finds_a_run_under_other_ids_after_the_manifest_is_gone(tmp_path):
    rows = table_cohort(tmp_path, 12, seed=7)
    extract(named := write_manifest(tmp_path / "named.csv", rows), tmp_path / "out", Workers(1))
    run = trained(
        tmp_path, [row | {"subject": number} for number, row in enumerate(rows)], modalities=["head"]
    )
    named.unlink()
    assert forget("child7-1", named).runs == (run,)


def test_kill_during_training_leaves_no_study_data_behind(tmp_path):
    manifest = write_manifest(tmp_path / "manifest.csv", table_cohort(tmp_path))
    with subprocess.Popen([*COMMAND, "train", manifest, "--out", tmp_path / "run", "--jobs", "1"]) as run:
        until(lambda: list(tmp_path.glob("run/.windows-*/head/counted.npy")))
        run.terminate()
    assert not (tmp_path / "run").exists()
