"""A file of events beside a recording that has its own."""

import pytest

import phenostream
from command import refusal
from phenostream.added_events import added_events
from phenostream.errors import InputError
from phenostream.event_files import read_event_file
from phenostream.events import Event
from tasked import visit


@pytest.fixture(params=[20, None], ids=["timed", "open"])
def recording(request, tmp_path):
    return visit(
        tmp_path / "visit", *(Event(at, "task", name, request.param) for at, name in ((0, "A"), (20, "B")))
    )


def file_of(folder, *tasks):
    rows = (f"{onset}\t{duration or 'n/a'}\t{name}\ttask" for name, onset, duration in tasks)
    (folder / "given.tsv").write_text("\n".join(["onset\tduration\ttrial_type\tkind", *rows]))
    return folder / "given.tsv"


@pytest.mark.parametrize(
    "tasks",
    [
        [("a", 0, 20), ("b", 20, 20)],
        [("A", 0, None)],
        [("A", 0.4, 20.3), ("B", 20.7, 19)],
        [("warm-up", 5, 30)],
    ],
    ids=["again", "open", "by another hand", "another task"],
)
def test_what_agrees_with_its_tasks_is_added(recording, tmp_path, tasks):
    assert len(added_events(file_of(tmp_path, *tasks), recording)) == len(tasks)


@pytest.mark.parametrize(
    "tasks",
    [
        [("B", 0, 20), ("A", 20, 20)],
        [("B", 0, None), ("A", 20, None)],
        [("A", 0, 25), ("B", 25, 15)],
        [("b", 0, 9)],
    ],
)
def test_a_task_at_the_time_of_another_is_refused(recording, tmp_path, tasks):
    with pytest.raises(InputError, match=r"given\.tsv and .*events\.tsv disagree on the times of a and b"):
        next(phenostream.stream(recording, events=file_of(tmp_path, *tasks)))


def test_run_refuses_before_it_makes_a_folder(recording, tmp_path):
    file = file_of(tmp_path, ("B", 0, 20))
    assert "disagree" in refusal("run", recording, "--events", file, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_plan_that_it_was_recorded_with_is_no_contradiction(tmp_path):
    plan = file_of(tmp_path, ("A", 0, None), ("B", 8, None))
    marked_early = visit(tmp_path / "visit", *read_event_file(plan), Event(4, "task", "B"))
    assert [event.name for event in added_events(plan, marked_early)] == ["A", "B"]
