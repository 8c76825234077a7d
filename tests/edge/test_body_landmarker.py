"""The landmark network is spared work, and its answers stay those of a whole run."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance
from scipy.special import expit

from bodies import Figure, room
from phenostream.capture.picture import Region
from phenostream.perception.body import heat, landmarker, layers
from phenostream.perception.body.pose import PRESENT, PoseFitter, body_region
from phenostream.perception.body.window import CELLS, WHOLE, Window
from scenes import picture

FAR = Figure("orange", 320, y=200, scale=0.42)
SKIN = (224, 172, 140)


@pytest.fixture(scope="module")
def fitter():
    return PoseFitter()


@pytest.fixture
def errors(fitter):
    """How far a pose is from a whole run on its square, and how far half a pixel's shift takes that run."""

    def of(pose, still):
        region = pose.hold.sight.region
        whole = fitter.fit(still, region)
        nudged = fitter.fit(still, replace(region, x=region.x + region.side / landmarker.SIZE / 2))
        shown = np.isfinite(whole.fractions(still)[:, 0])
        return [np.abs(each.joints - whole.joints)[shown].mean() for each in (pose, nudged)]

    return of


def settled(fitter, figure):
    """A pose whose square stays put, and of which only a part is read."""
    nose, still = complex(figure.x, figure.y), picture(room(figure))
    pose = fitter.fit(still, body_region(nose + 400j * figure.scale, nose - 100j * figure.scale))
    for _ in range(6):
        pose = fitter.follow(still, pose)
    assert pose.presence > PRESENT and pose.hold.sight.ticks > 1 and pose.hold.sight.first.window.share < 0.6
    return pose


def test_sparing_it_the_background_of_someone_who_fidgets_matters_less_than_half_a_pixel(fitter, errors):
    rng, pose, found = np.random.default_rng(1), settled(fitter, FAR), []
    for hand in rng.uniform((270, 290), (370, 340), (12, 2)):
        ImageDraw.Draw(image := room(FAR)).circle(tuple(hand), 8, SKIN)
        pose = fitter.follow(still := picture(image), pose)
        if pose.hold.sight.ticks > 1:
            found.append(errors(pose, still))
    by_sparing, by_nudging = np.mean(found, axis=0)
    assert len(found) > 6 and 0 < by_sparing < by_nudging


@pytest.mark.parametrize("seed", range(5))
def test_what_appears_anywhere_in_the_square_is_seen_and_so_is_its_going(fitter, seed):
    rng, pose, image = np.random.default_rng(seed), settled(fitter, FAR), room(FAR)
    region, shown = pose.hold.sight.region, np.empty((landmarker.SIZE, landmarker.SIZE, 3), np.float32)
    x, y = region.x + rng.choice([-1, 1]) * rng.uniform(0.35, 0.45) * region.side, rng.uniform(150, 330)
    ImageDraw.Draw(image).circle((x, y), 0.015 * region.side, SKIN)  # as small as a hand
    for still in map(picture, (image, room(FAR))):
        pose = fitter.follow(still, replace(pose, region=region))
        still.crop(region, shown, repeat_edge=True)
        assert np.abs(pose.hold.sight.first.given - shown)[:, np.r_[:50, -50:0]].max() < 0.05


def test_a_still_person_is_read_anew_in_every_tick(fitter):
    pose = settled(fitter, FAR)
    dimmer = picture(ImageEnhance.Brightness(room(FAR)).enhance(0.97))
    same, other = (fitter.follow(still, pose) for still in (picture(room(FAR)), dimmer))
    assert other.hold.sight.first.window == pose.hold.sight.first.window
    assert same.joints == pytest.approx(pose.joints, abs=0.01)
    assert 0.01 < np.abs(other.joints - pose.joints).mean() < 2


@pytest.mark.parametrize("figure", [FAR, Figure("orange", 320), Figure("blue", 260, y=180, scale=0.5)])
def test_someone_who_vanishes_leaves_no_ghost(fitter, figure):
    pose = settled(fitter, figure)
    assert fitter.follow(picture(room()), pose).presence < 0.2


def test_the_square_goes_with_someone_who_walks(fitter):
    pose = settled(fitter, FAR)
    for step in range(1, 16):
        pose = fitter.follow(picture(room(replace(FAR, x=FAR.x + 10 * step))), pose)
    assert pose.joints[0].real == pytest.approx(FAR.x + 150, abs=8)
    assert pose.hold.sight.region.x == pytest.approx(pose.trunk[1].mean().real, abs=25)


def test_a_square_that_does_not_fit_a_still_body_is_moved(fitter):
    fitting, still = settled(fitter, FAR).region, picture(room(FAR))
    loose = fitter.fit(still, replace(fitting, side=1.6 * fitting.side))
    assert fitter.follow(still, loose).hold.sight.region == loose.region
    assert loose.region.side < 1.45 * fitting.side


def test_the_square_moves_with_a_slight_sway_and_rests_again_after_it(fitter):
    pose, held = settled(fitter, FAR), []
    for x in np.r_[7 * np.sin(np.arange(36) * 0.75), np.zeros(16)]:
        pose = fitter.follow(picture(room(replace(FAR, x=FAR.x + x))), pose)
        held.append(pose.hold.sight.ticks > 1)
    assert np.mean(held[6:36]) < 0.25 and held[-1]


@pytest.mark.parametrize(("brightening", "followed"), [(40, False), (120, True)])
def test_beyond_the_edge_only_a_large_change_is_read(fitter, errors, brightening, followed):
    close = Figure("orange", 320, y=190, scale=1.3)
    pose, pixels = settled(fitter, close), np.array(room(close))
    pixels[-8:, 40:100] += np.uint8(brightening)
    pose = fitter.follow(still := picture(Image.fromarray(pixels)), pose)
    assert (pose.hold.sight.first.window.bottom == CELLS) == followed
    by_sparing, by_nudging = errors(pose, still)
    assert by_sparing < by_nudging


@pytest.mark.parametrize("figure", [Figure("orange", 320), Figure("blue", 250), Figure("green", 400)])
def test_someone_cut_off_above_the_hips_is_not_squeezed_into_the_picture(fitter, figure):
    nose, whole = complex(figure.x, figure.y), room(figure)
    region, hips = body_region(nose + 220j, nose - 60j), []
    for rows in (360, 290):
        still = picture(whole.crop((0, 0, 640, rows)))
        pose = fitter.fit(still, region)
        for _ in range(4):
            pose = fitter.fit(still, pose.region)
        hips.append(pose.trunk[1].mean().imag - figure.y)
    assert hips[1] == pytest.approx(hips[0], rel=0.08)


def test_lively_movement_costs_little_more_than_whole_runs(fitter, monkeypatch):
    pose, run, shares = settled(fitter, FAR), layers.LocalLayers._run, []
    region, stills = pose.hold.sight.region, [picture(room(replace(FAR, x=FAR.x + x))) for x in (-60, 60)]

    def counted(self, given):
        shares.append(given.size / (3 * landmarker.SIZE**2 if given.shape[2] == 3 else 64 * CELLS**2))
        return run(self, given)

    monkeypatch.setattr(layers.LocalLayers, "_run", counted)
    for tick in range(22):
        pose = fitter.follow(stills[tick % 2], replace(pose, region=region))
    assert pose.hold.sight.ticks == 1 and sum(shares) / (2 * 22) < 1.1


def test_the_window_shrinks_again_once_the_background_is_still(fitter):
    pose, image, shares = settled(fitter, FAR), room(FAR), []
    region, before = pose.hold.sight.region, pose.hold.sight.first.window.share
    for side in (-1, 1):
        ImageDraw.Draw(image).circle((region.x + side * 0.4 * region.side, 300), 8, "white")
    for _ in range(32):
        pose = fitter.follow(picture(image), replace(pose, region=region))
        shares.append(pose.hold.sight.first.window.share)
    assert shares[0] > 1.5 * before > shares[-1]


@pytest.mark.parametrize("region", [Region(-5000, 9000, 300), Region(320, 180, 1), Region(0, 0, 1e6, 2.0)])
def test_a_square_that_has_strayed_holds_no_body(fitter, region):
    pose = fitter.fit(picture(room()), region)
    assert pose.presence < PRESENT
    assert fitter.follow(picture(room()), replace(pose, region=region)).presence < PRESENT


@pytest.mark.parametrize("window", [WHOLE, Window(2, 5, 9, 16), Window(0, 0, 1, 1)])
def test_joints_move_to_the_centre_of_the_heat_around_them(window):
    rng, joints = np.random.default_rng(2), 300
    fine, coarse = (rng.normal(-3, 1.5, (side, side, joints)).astype(np.float32) for side in (64, 32))
    enlarged = [Image.fromarray(each).resize((64, 64), Image.Resampling.BILINEAR) for each in coarse.T]
    weights, known = expit(fine + np.array(enlarged).T + 3), np.zeros((64, 64), bool)
    window.of(known)[:] = True
    points = rng.uniform(0, 4 * window.right + 2, (joints, 2)).astype(np.float32)
    expected, (rows, columns) = points.astype(float), np.indices(known.shape)
    for joint, (x, y) in enumerate(points.astype(int)):
        near = weights[..., joint] * known * (abs(columns - x) <= 3) * (abs(rows - y) <= 3)
        if max(x, y) < 4 * CELLS and known[y, x] and near.max() >= 0.5:
            expected[joint] = np.average(columns, weights=near), np.average(rows, weights=near)
    assert 30 < (expected != points).any(axis=1).sum() < joints
    assert heat.Heat(window.of(fine + 3), window, coarse).refined(points) == pytest.approx(expected, abs=1e-3)
