"""Whose body is whose, as stories. The networks are real; what is seen of the faces is given."""

from dataclasses import replace

import numpy as np
import pytest

from bodies import Figure, Story, room
from phenostream.capture.picture import Region
from phenostream.events import CHANGED, Event
from phenostream.perception.body.pose import Pose
from scenes import picture

CHILD, ADULT = Figure("orange", 160, face=1), Figure("blue", 480, face=2)
CHILD_TURNED, ADULT_TURNED = replace(CHILD, face=None), replace(ADULT, face=None)


def at(noses, x):
    return bool((np.abs(noses - x) < 15).all())


def missing(noses):
    return bool(np.isnan(noses).all())


class TestSubject:
    @pytest.mark.parametrize("chosen", [CHILD, ADULT])
    def test_the_body_is_the_one_under_the_chosen_face(self, chosen):
        assert at(Story().show(3, CHILD, ADULT, subject=chosen.face), chosen.x)

    def test_it_is_kept_while_the_face_is_turned_away_and_they_walk(self):
        story = Story()
        story.show(2, CHILD, ADULT)
        for step in range(36):
            x = CHILD.x + 50 * np.sin(step / 3)
            assert at(story.show(1, replace(CHILD_TURNED, x=x), ADULT), x)

    def test_it_is_kept_when_the_face_comes_back_unrecognised_and_is_no_partner(self):
        story = Story(partner=True)
        story.show(12, CHILD)
        story.show(2, CHILD_TURNED)
        subject, partner = story.show(12, replace(CHILD, face=7))
        assert at(subject, CHILD.x)
        assert missing(partner)

    def test_it_is_picked_up_after_being_hidden_for_a_moment(self):
        story = Story()
        story.show(2, CHILD, chosen=True)
        assert missing(story.show(10))
        assert at(story.show(6, replace(CHILD_TURNED, x=200))[:, -1], 200)

    @pytest.mark.parametrize("other", [ADULT, ADULT_TURNED, replace(ADULT, suit=CHILD.suit)])
    def test_it_does_not_pass_to_someone_who_takes_the_place(self, other):
        story = Story()
        story.show(2, CHILD, replace(other, face=2))
        assert missing(story.show(12, replace(other, x=CHILD.x)))

    def test_once_known_by_their_face_only_that_brings_them_back(self):
        story = Story()
        story.show(12, CHILD)
        story.show(32)
        assert missing(story.show(10, CHILD_TURNED))
        assert at(story.show(2, CHILD), CHILD.x)
        assert story.events == []

    def test_a_pause_gives_nothing_and_the_body_is_found_after_it(self):
        story = Story()
        story.show(2, CHILD)
        assert missing(story.show(50, paused=True))
        assert at(story.show(2, replace(CHILD, x=400)), 400)


class TestWithoutAFace:
    def test_an_empty_room_has_nobody_and_a_lone_body_is_the_subject(self):
        story = Story()
        assert missing(story.show(10))
        assert at(story.show(5, CHILD_TURNED), CHILD.x)

    def test_several_bodies_are_nobody(self):
        assert missing(Story().show(12, CHILD_TURNED, ADULT_TURNED))

    def test_a_point_that_names_a_face_waits_for_it(self):
        assert missing(Story("at:0.2,0.3@5").show(6, CHILD_TURNED))

    def test_someone_who_joins_and_stays_behind_is_not_taken(self):
        story = Story()
        story.show(12, CHILD_TURNED)
        assert at(story.show(3, CHILD_TURNED, ADULT_TURNED), CHILD.x)
        assert missing(story.show(40, ADULT_TURNED))

    @pytest.mark.parametrize(
        ("next_in", "events"),
        [(CHILD_TURNED, []), (CHILD, []), (ADULT_TURNED, ["in_doubt"]), (ADULT, ["in_doubt"])],
    )
    def test_other_clothes_after_an_empty_room_raise_doubt(self, next_in, events):
        story = Story()
        story.show(12, CHILD_TURNED)
        story.show(33)
        assert at(story.show(7, replace(next_in, x=440), subject=next_in.face)[:, -2:], 440)
        assert story.events == events

    @pytest.mark.parametrize(
        ("away_ticks", "face", "events"),
        [(10, None, []), (6, 1, []), (33, None, ["in_doubt"]), (33, 1, ["in_doubt"])],
    )
    def test_colourless_clothes_prove_nothing_after_a_long_absence(self, away_ticks, events, face):
        story, grey = Story(), replace(CHILD_TURNED, suit="grey")
        story.show(12, grey)
        story.show(away_ticks)
        assert at(story.show(7, replace(grey, face=face))[:, -1], grey.x)
        assert story.events == events

    def test_a_face_that_stays_takes_over_and_a_click_sets_earlier_rows_aside(self):
        story = Story()
        story.show(12, CHILD_TURNED)
        assert at(story.show(10, CHILD_TURNED, ADULT, subject=2), CHILD.x)
        assert at(story.show(4, CHILD_TURNED, ADULT, subject=2)[:, -2:], ADULT.x)
        assert story.events == ["in_doubt"]
        story.show(2, CHILD_TURNED, ADULT, subject=2, chosen=True)
        assert story.events == ["in_doubt", CHANGED]


class TestPartner:
    def test_the_two_change_places_at_a_click(self):
        story = Story(partner=True)
        assert at(story.show(2, CHILD, ADULT).T, (CHILD.x, ADULT.x))
        click = (Event(0.2, "subject", CHANGED),)
        assert at(story.show(2, CHILD, ADULT, subject=2, chosen=True, events=click).T, (ADULT.x, CHILD.x))
        assert story.events == []

    def test_a_partner_needs_no_face_and_does_not_become_the_subject(self):
        story = Story(partner=True)
        assert at(story.show(12, CHILD, ADULT_TURNED).T, (CHILD.x, ADULT.x))
        subject, partner = story.show(8, ADULT)
        assert missing(subject)
        assert at(partner, ADULT.x)

    def test_only_the_same_partner_is_taken_back(self):
        story = Story(partner=True)
        story.show(12, CHILD, ADULT)
        assert missing(story.show(42, CHILD, Figure("green", ADULT.x, face=3))[1])
        assert at(story.show(11, CHILD, replace(ADULT, face=4))[1, -1], ADULT.x)

    def test_two_glimpses_a_second_apart_do_not_hold_the_role(self):
        story, passer_by = Story(partner=True), Figure("green", ADULT.x, face=3)
        for _ in range(2):
            assert at(story.show(3, CHILD, passer_by)[1, -1], ADULT.x)
            story.show(8, CHILD)
        story.show(30, CHILD)
        assert at(story.show(11, CHILD, ADULT)[1, -1], ADULT.x)


def test_a_joint_that_is_hidden_or_outside_the_picture_is_missing():
    joints = np.array([160 + 90j, 160 + 90j, -1 + 90j, 641 + 90j, 160 - 1j, 160 + 361j])
    pose = Pose(joints, np.array([2, -2, 2, 2, 2, 2], np.float32), 1.0, Region(0, 0, 1))
    fractions = pose.fractions(picture(room()))
    assert fractions[0].tolist() == [0.25, 0.25]
    assert missing(fractions[1:])
