import gc
import subprocess
import weakref
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFilter
from scipy.ndimage import map_coordinates
from skimage import data

import needs
from phenostream.capture.picture import Picture, Region

# Smooth, so that subsampled colour and the choice of interpolation make little difference.
IMAGE = np.asarray(Image.fromarray(data.astronaut()[:360]).filter(ImageFilter.GaussianBlur(3)))
SHARP = data.astronaut()[:360]
FORMATS = (
    *("yuv420p", "yuvj422p", "yuv444p", "yuv411p", "yuv420p10le", "yuv422p10le", "nv12", "nv21"),
    *("yuyv422", "uyvy422", "rgb24", "bgr24", "bgra", "gbrp", "p010le", "yuv420p12le"),
)


def frame_of(image=IMAGE, pixels="yuv420p", **colour):
    return av.VideoFrame.from_ndarray(image, format="rgb24").reformat(format=pixels, **colour)


def crop(picture, region, size=64, **options):
    out = np.empty((size, size, 3), np.float32)
    picture.crop(region, out, **options)
    return out


def plain_crop(image, region, size=64, order=1, mode="constant"):
    v, u = ((np.mgrid[:size, :size] + 0.5) / size - 0.5) * region.side
    u = -u if region.mirrored else u
    cos, sin = np.cos(region.angle_rad), np.sin(region.angle_rad)
    at = region.y + u * sin + v * cos - 0.5, region.x + u * cos - v * sin - 0.5
    planes = np.moveaxis(image, 2, 0) / 255
    return np.dstack([map_coordinates(plane, at, order=order, mode=mode) for plane in planes])


@pytest.mark.parametrize("pixels", FORMATS)
@pytest.mark.parametrize(
    "region", [Region(220, 130, 40, 0.3), Region(250, 180, 280, -0.2, mirrored=True)], ids=["near", "far"]
)
def test_a_crop_is_the_same_from_any_pixel_format(pixels, region):
    picture = Picture(frame_of(pixels=pixels, dst_colorspace="ITU601"))
    assert np.abs(crop(picture, region) - plain_crop(IMAGE, region)).mean() < 0.012
    assert np.abs(picture.to_rgb() / 255 - IMAGE / 255).mean() < 0.012


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le", "yuyv422", "rgb24"])
@pytest.mark.parametrize("rows", [16, 96])
def test_a_flat_or_tall_crop_runs_down_from_the_top_of_its_region(pixels, rows):
    out, region = np.empty((rows, 64, 3), np.float32), Region(220, 130, 128, 0.3)
    Picture(frame_of(pixels=pixels, dst_colorspace="ITU601")).crop(region, out)
    centre = complex(220, 130) + 64j * np.exp(0.3j)
    larger = plain_crop(IMAGE, Region(centre.real, centre.imag, 256, 0.3), 128)
    assert np.abs(out - larger[:rows, 32:96]).mean() < 0.012


def test_grey_video_is_grey():
    rgb = crop(Picture(frame_of(pixels="gray")), Region(220, 130, 100))
    assert np.ptp(rgb, axis=2).max() < 0.01 < rgb.std()


@pytest.mark.parametrize("matrix", ["ITU601", "ITU709"])
@pytest.mark.parametrize("levels", ["MPEG", "JPEG"])
def test_colours_follow_the_frames_matrix_and_range(matrix, levels):
    colour = (40, 220, 30)
    frame = frame_of(np.full((32, 32, 3), colour, np.uint8), dst_colorspace=matrix, dst_color_range=levels)
    assert 255 * crop(Picture(frame), Region(16, 16, 8))[5, 5] == pytest.approx(colour, abs=3)
    assert Picture(frame).to_rgb()[5, 5].tolist() == pytest.approx(colour, abs=3)


@pytest.mark.parametrize("pixels", ["yuv420p", "yuyv422", "rgb24"])
@pytest.mark.parametrize("x", [0, -500, 5000])
def test_beyond_the_edge_is_black(pixels, x):
    white = Picture(frame_of(np.full((64, 64, 3), 255, np.uint8), pixels))
    rgb = crop(white, Region(x, 32, 32), low=-1.0)
    assert rgb[:, :30] == pytest.approx(-1, abs=0.02)
    assert rgb[:, 34:] == pytest.approx(1 if x == 0 else -1, abs=0.02)


@pytest.mark.parametrize("pixels", FORMATS)
@given(
    x=st.floats(-300, 800),
    y=st.floats(-300, 800),
    side=st.sampled_from([40, 300, 3000]),
    angle_rad=st.floats(-3.2, 3.2),
    turns=st.integers(0, 3),
    exact=st.booleans(),
)
@settings(max_examples=12)
def test_the_edge_can_be_repeated_instead(pixels, x, y, side, angle_rad, turns, exact):
    picture = Picture(frame_of(pixels=pixels, dst_colorspace="ITU601"), exact=exact).turned(90 * turns)
    region = Region(x, y, side, angle_rad)
    expected = plain_crop(np.rot90(IMAGE, -turns), region, mode="nearest")
    assert np.abs(crop(picture, region, repeat_edge=True) - expected).mean() < 0.02


@given(x=st.floats(-20, 530), y=st.sampled_from([0, 360]), angle_rad=st.floats(-3.2, 3.2))
@settings(max_examples=20)
def test_a_repeated_edge_leaves_no_seam_and_the_picture_interpolated(x, y, angle_rad):
    picture, region = Picture(frame_of(SHARP, "rgb24"), exact=True), Region(x, y, 40, angle_rad)
    found, inside = crop(picture, region, repeat_edge=True), plain_crop(SHARP * 0 + 255, region) > 0.999
    assert np.abs(found - plain_crop(SHARP, region))[inside].max(initial=0) < 0.005
    white = Picture(frame_of(SHARP * 0 + 255, "rgb24"), exact=True)
    assert crop(white, region, repeat_edge=True).min() > 0.99


def hdr_picture(levels, transfer):
    """Of one colour, given as BT.2020's R, G and B from 0 to 1."""
    red, green, blue = levels
    luma = 0.2627 * red + 0.678 * green + 0.0593 * blue
    frame = av.VideoFrame(64, 64, "yuv420p10le")
    yuv = 64 + 876 * luma, 512 + 896 * (blue - luma) / 1.8814, 512 + 896 * (red - luma) / 1.4746
    for plane, level in zip(frame.planes, yuv, strict=True):
        plane.update(np.full(plane.buffer_size // 2, round(level), "<u2").tobytes())
    frame.colorspace, frame.color_primaries, frame.color_trc = 9, 9, transfer
    return Picture(frame)


@pytest.mark.parametrize(
    ("transfer", "card", "white"), [(18, 0.38, 0.75), (16, 0.38, 0.58)], ids=["HLG", "PQ"]
)
def test_hdr_grey_and_white_cards_get_their_ordinary_levels(transfer, card, white):
    """The levels of ITU-R BT.2408, where the grey card has 26 nits and the white one 203."""

    def level(signal):
        picture = hdr_picture([signal] * 3, transfer)
        seen = crop(picture, Region(32, 32, 32))[5, 5]
        assert picture.to_rgb()[5, 5] / 255 == pytest.approx(seen, abs=0.02)
        return seen[1]

    assert level(0) == 0 and level(card) == pytest.approx((26 / 203) ** (1 / 2.4), abs=0.02)
    assert 0.88 < level(white) < level(white + 0.1) < level(1.0) <= 1


def test_a_mirror_image_leaves_the_original_alone():
    picture, region = Picture(frame_of()), Region(290, 130, 120, 0.2)
    before, mirror = crop(picture, region), picture.mirrored()
    assert np.abs(crop(mirror, region) - plain_crop(IMAGE[:, ::-1], region)).mean() < 0.012
    assert np.array_equal(crop(picture, region), before)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270, -90])
def test_turning_is_clockwise_and_comes_after_what_was_done_before(degrees, mirrored):
    picture, image = Picture(frame_of()).turned(90), np.rot90(IMAGE, -1)
    picture, image = (picture.mirrored(), image[:, ::-1]) if mirrored else (picture, image)
    picture, image, region = (
        picture.turned(degrees),
        np.rot90(image, -degrees // 90),
        Region(150, 200, 160, 0.4),
    )
    assert (picture.height, picture.width) == image.shape[:2]
    assert np.abs(picture.to_rgb() / 255 - image / 255).mean() < 0.012
    assert np.abs(crop(picture, region) - plain_crop(image, region)).mean() < 0.012


@given(x=st.floats(200, 300), y=st.floats(160, 200), side=st.floats(20, 200), angle_rad=st.floats(-3.2, 3.2))
@settings(max_examples=30)
def test_an_exact_crop_is_bilinear_and_a_quick_one_is_no_worse_than_the_nearest_samples(
    x, y, side, angle_rad
):
    region, frame = Region(x, y, side, angle_rad), frame_of(SHARP, "rgb24")
    expected = plain_crop(SHARP, region)
    assert np.abs(crop(Picture(frame, exact=True), region) - expected).max() < 0.005
    nearest_error = np.abs(plain_crop(SHARP, region, order=0) - expected).mean()
    assert np.abs(crop(Picture(frame), region) - expected).mean() < nearest_error + 0.002


def test_wide_pixels_are_made_square():
    squeezed = np.asarray(Image.fromarray(IMAGE).resize((256, 360)))
    picture, region = Picture(frame_of(squeezed), pixel_aspect=2.0), Region(220, 130, 120, 0.5)
    assert (picture.width, picture.height) == (512, 360)
    assert picture.to_rgb(longest_side=128).shape == (90, 128, 3)
    assert np.abs(crop(picture, region) - plain_crop(IMAGE, region)).mean() < 0.012


@pytest.mark.parametrize("flip", [False, True], ids=["plain", "mirrored"])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_the_display_matrix_turns_it_as_ffmpeg_does(tmp_path, degrees, flip):
    with av.open(str(tmp_path / "turned.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", rate=10, width=512, height=360, bit_rate=20_000_000)
        stream.set_display_rotation(degrees, hflip=flip)
        container.mux([*stream.encode(frame_of()), *stream.encode()])
    ffmpeg = [needs.tool("ffmpeg"), "-v", "error", "-i", "turned.mp4", "shown.png"]
    subprocess.run(ffmpeg, cwd=tmp_path, check=True)
    shown = np.asarray(Image.open(tmp_path / "shown.png").convert("RGB"))
    with av.open(str(tmp_path / "turned.mp4")) as container:
        picture = Picture(next(container.decode(video=0)))
    region = Region(150, 200, 160, 0.4)
    assert (picture.height, picture.width) == shown.shape[:2] == ((512, 360) if degrees % 180 else (360, 512))
    assert np.abs(picture.to_rgb() / 255 - shown / 255).mean() < 0.012
    assert np.abs(crop(picture, region) - plain_crop(shown, region)).mean() < 0.012


def test_a_frame_is_freed_without_the_garbage_collector():
    pixels = IMAGE.copy()
    freed = weakref.ref(pixels)
    gc.disable()
    try:
        picture = Picture(av.VideoFrame.from_numpy_buffer(pixels, format="rgb24"))
        crop(picture, Region(220, 130, 100))
        del pixels
        assert freed() is not None
        del picture
        assert freed() is None
    finally:
        gc.enable()


def test_threads_can_read_one_picture_at_once():
    picture = Picture(frame_of())
    jobs = [
        lambda: picture.to_rgb(100),
        lambda: picture.to_rgb(),
        lambda: crop(picture, Region(9, 9, 99)),
    ] * 20
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda job: job(), jobs))
    assert all(np.array_equal(result, job()) for result, job in zip(results, jobs, strict=True))
