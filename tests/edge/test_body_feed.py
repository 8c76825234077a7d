"""Joints in the feed of a video, with real faces."""

import itertools
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

import media
import needs
from bodies import SIZE, Figure, film, room
from phenostream.columns import STREAMS
from phenostream.features import joined
from phenostream.perception import extractor
from phenostream.perception.extractor import MediaFeed
from phenostream.skeleton import joint_columns
from phenostream.wanted import Wanted

BOTH = Wanted(body=True, partner=True)


def perceived(path, wanted, ticks=None, paused=lambda time_s: False, **settings):
    with closing(MediaFeed(str(path), wanted=wanted, **settings)) as feed:
        feed.look_away(paused)
        features = joined([update.features for update in itertools.islice(feed.updates(), ticks)])
    assert all(feed.origin.columns[name] == table.columns for name, table in features.tables.items())
    return features


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    rooms = (room(Figure("orange", 140 + 4 * tick), Figure("blue", 480)) for tick in range(12))
    return film(tmp_path_factory.mktemp("body") / "two.mkv", rooms)


def test_joints_follow_the_usual_columns_as_fractions_of_the_picture(two):
    frames = perceived(two, BOTH, subject="left").tables["frames"]
    assert frames.columns == (*STREAMS["frames"], "aspect", *joint_columns("body"), *joint_columns("partner"))
    assert frames.column("body_nose_x") * SIZE[0] == pytest.approx(140 + 4 * np.arange(12), abs=10)
    assert frames.column("body_nose_y") * SIZE[1] == pytest.approx(130, abs=10)
    assert frames.column("partner_nose_x") * SIZE[0] == pytest.approx(480, abs=10)
    assert (frames.column("body_left_shoulder_x") > frames.column("body_right_shoulder_x")).all()
    assert np.isnan(frames.column("body_left_ankle_x")).all()


def test_ticks_one_at_a_time_give_the_same_values_and_a_pause_none(two, monkeypatch):
    settings = {"subject": "right", "paused": lambda time_s: 0.35 < time_s < 0.75}
    batched = perceived(two, BOTH, **settings).tables["frames"]
    monkeypatch.setattr(extractor, "batches", lambda source: ([tick] for tick in source.ticks()))
    np.testing.assert_array_equal(perceived(two, BOTH, **settings).tables["frames"].values, batched.values)
    assert np.flatnonzero(np.isnan(batched.column("body_nose_x"))).tolist() == [4, 5, 6, 7]


def test_what_is_not_wanted_is_not_imported(tmp_path):
    program = """
import sys
from phenostream.feed import open_feed
from phenostream.wanted import Wanted
feed = open_feed(sys.argv[1], wanted=Wanted(voice=False))
streams = {name for update in feed.updates() for name in update.features.tables}
assert streams == set(feed.origin.columns) == {"frames", "audio"}, streams
assert not {"phenostream.perception.body", "phenostream.perception.voice"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program, media.clip(tmp_path / "a.mp4")], check=True)


def test_a_table_is_nobody_and_someone_seen_from_behind_is_the_subject():
    features = perceived(needs.shared("media/clips/enter-and-leave.mp4"), Wanted(body=True), ticks=245)
    seen = np.isfinite(features.tables["frames"].column("body_left_hip_x"))
    assert not seen[:60].any()
    assert seen[75:190].all()
    assert not seen[198:226].any()
    assert seen[240:].all()
    assert [event.name for event in features.events] == ["in_doubt"]


def test_a_lone_persons_legs_are_no_partner():
    frames = perceived(needs.shared("media/clips/enter-and-leave.mp4"), BOTH, ticks=830).tables["frames"]
    assert np.isfinite(frames.column("body_left_hip_x")).mean() > 0.5
    assert np.isnan([frames.column(name) for name in joint_columns("partner")]).all()


@pytest.mark.parametrize("rule", ["left", "right"])
def test_a_parent_and_child_who_touch_keep_their_own_heads(rule):
    clip = needs.shared("media/clips/parent-and-child.mp4")
    frames = perceived(clip, BOTH, ticks=30, subject=rule).tables["frames"]
    nose, other = frames.column("body_nose_x"), frames.column("partner_nose_x")
    assert np.isfinite(nose + other).mean() > 0.7
    assert np.nanmax(np.abs(nose - frames.column("face_nose_x"))) < 0.08
    assert np.nanmin((other - nose) * (1 if rule == "left" else -1)) > 0
