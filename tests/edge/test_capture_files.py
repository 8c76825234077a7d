"""Which frame and which samples each tick of a file gets."""

import contextlib
import subprocess
import wave
from functools import partial

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import media
import needs
import resaved
from phenostream.capture import is_device, open_source
from phenostream.capture.picture import Region
from phenostream.capture.planes import Planes
from phenostream.capture.sampler import TickSampler
from phenostream.columns import SAMPLE_HZ
from phenostream.errors import InputError

# From the earliest start to the latest end of the default streams' packets, by ffprobe.
SHARED_TICKS = {
    "clips/enter-and-leave.mp4": 1394,
    "clips/eyes-close.mp4": 104,
    "clips/face-then-none.mov": 65,
    "clips/faces-hidden.mp4": 72,
    "clips/head-turns.mp4": 163,
    "clips/parent-and-child.mp4": 71,
    **{f"clips/speaker-{name}.mpg": 30 for name in ("bbaf2n", "brbk7n", "lbax4n", "lrwp9a", "swiz3n")},
    "clips/standing.mkv": 26,
    "clips/talking.mp4": 100,
    "formats/autoeditor_SAR-2by3.mp4": 21,
    "formats/media3_bbb_1ch_8kHz_aac_lc.m4a": 31,
    "formats/media3_bbb_800x640_768kbps_30fps_avc_2b_firstpts_10_sec.mp4": 40,
    "formats/media3_bt601.mov": 11,
    "formats/media3_dolbyVision-hdr.MOV": 2,
    "formats/media3_edit_list_positive_shift.mp4": 101,
    "formats/media3_hlg10-color-test.mp4": 3,
    "formats/media3_sample_android_slow_motion.mp4": 6,
    "formats/media3_sample_fragmented.mp4": 11,
    "formats/media3_sample_h264_mpeg_audio.ts": 2,
    "formats/media3_sample_rotate_and_reflect.mp4": 11,
    "formats/media3_sample_video_only.mp4": 11,
    "formats/mediabunny_rotate-buck-bunny.mp4": 21,
    "formats/mediarecorder_chrome52.webm": 508,
    "formats/nasa_13013.mp4": 131,
    "formats/opf_xdcam-hd-1080i50.mov": 10,
}


@pytest.mark.parametrize(("name", "count"), SHARED_TICKS.items())
def test_real_files_give_their_ticks_and_no_fault(name, count, capfd):
    with contextlib.closing(open_source(str(needs.shared(f"media/{name}")))) as source:
        seen = [(tick.index, tick.events) for tick in source.ticks()]
    assert seen == [(index, ()) for index in range(count)]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", None),
        ("a.mkv", "libx264", None),
        ("a.ts", "libx264", None),
        ("a.mov", "mjpeg", None),
        ("a.mkv", "mpeg4", {"bf": "2", "qmax": "2"}),
        ("a.mp4", "libx265", {"x265-params": "log-level=none:pools=none"}),
        ("a.webm", "libvpx", None),
    ],
)
@pytest.mark.parametrize("fps", [10, 24, 30, 60])
def test_a_tick_gets_the_nearest_frame(tmp_path, name, codec, options, fps):
    times_s = np.arange(2 * fps) / fps
    path = media.write(
        tmp_path / name, frame_times_s=times_s, fps=fps, video_codec=codec, video_options=options
    )
    assert media.numbers(media.read(path)) == [round(index * fps / 10) for index in range(20)]


@settings(max_examples=40)
@given(steps_ms=st.lists(st.sampled_from([7, 16, 33, 34, 50, 67, 90]), min_size=4, max_size=60))
def test_at_a_variable_rate_too_and_never_one_frame_twice(tmp_path_factory, steps_ms):
    times_ms = np.cumsum([0, *steps_ms])
    path = media.write(tmp_path_factory.mktemp("rate") / "a.mkv", frame_times_s=times_ms / 1000)
    ticks = media.read(path)
    assert len(ticks) == -(-(times_ms[-1] + 33) // 100)
    for tick in ticks:
        offsets = times_ms - 100 * tick.index
        nearest = int(np.abs(offsets).argmin())
        assert media.number_of(tick.picture) == (nearest if -50 <= offsets[nearest] < 50 else None)


def test_a_bare_stream_with_no_timestamps_is_timed_by_its_rate(tmp_path):
    steady = {"x264-params": "force-cfr=1:fps=30"}
    path = media.write(tmp_path / "a.h264", frame_times_s=np.arange(60) / 30, video_options=steady)
    assert media.numbers(media.read(path)) == list(range(0, 60, 3))


def test_a_slow_source_repeats_its_frames_but_not_through_a_gap(tmp_path):
    times_s = [0, 0.2, 0.4, 0.6, 0.8, 2.0, 2.2]
    ticks = media.read(media.write(tmp_path / "a.mkv", frame_times_s=times_s, fps=5))
    assert media.numbers(ticks) == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 4, *[None] * 9, 5, 5, 6, 6]


def test_reordered_frames_seconds_apart_are_not_a_broken_clock(tmp_path):
    ticks = media.read(media.write(tmp_path / "a.mkv", frame_times_s=range(8), fps=1))
    assert media.numbers(ticks) == [index // 10 for index in range(80)]
    assert media.faults(ticks) == ["low_rate"]


def test_a_gap_in_the_video_is_missing_ticks(tmp_path):
    times_s = [*np.arange(15) / 30, *1 + np.arange(15) / 30]
    ticks = media.read(media.write(tmp_path / "a.mp4", frame_times_s=times_s))
    assert media.numbers(ticks) == [0, 3, 6, 9, 12, 14, *[None] * 4, 15, 18, 21, 24, 27]


def test_ticks_run_from_the_earliest_start_to_the_latest_end(tmp_path):
    frames = {"frame_times_s": 7.5 + np.arange(30) / 30}
    path = media.write(tmp_path / "a.mkv", sounds=[(7.0, media.tone(1))], **frames)
    ticks = media.read(path)
    assert media.numbers(ticks) == [*[None] * 5, *range(0, 30, 3)]
    assert [tick.samples is not None for tick in ticks] == [True] * 10 + [False] * 5

    no_audio = media.read(path, audio=False)
    assert media.numbers(no_audio) == media.numbers(ticks)
    assert all(tick.samples is None for tick in no_audio)


@pytest.mark.parametrize("rate_hz", [8000, 22_050, 44_100, 96_000])
@pytest.mark.parametrize(
    ("layout", "gains"), [("mono", [1]), ("stereo", [1.5, 0.5]), ("5.1", [0, 0, 1, 0, 0, 0])]
)
def test_sound_keeps_its_phase_and_level_at_any_rate_and_layout(tmp_path, rate_hz, layout, gains):
    channels = np.outer(gains, media.tone(1, rate_hz))
    path = media.write(tmp_path / "a.wav", sounds=[(0, channels)], rate_hz=rate_hz, layout=layout)
    sound = media.sound_of(media.read(path))
    assert len(sound) == SAMPLE_HZ and np.isfinite(sound).all()
    np.testing.assert_allclose(sound[100:-100], media.tone(1, SAMPLE_HZ)[100:-100], atol=2e-3)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.m4a", "aac"), ("a.mp3", "libmp3lame"), ("a.ogg", "libopus"), ("a.flac", "flac")]
)
def test_an_encoders_delay_and_padding_move_nothing(tmp_path, name, codec):
    burst = media.tone(2) * (np.abs(np.arange(96_000) / 48_000 - 1.1) < 0.1)
    ticks = media.read(media.write(tmp_path / name, sounds=[(0, burst)], audio_codec=codec))
    assert len(ticks) == 20
    assert np.argmax(np.abs(media.sound_of(ticks)) > 0.25) / SAMPLE_HZ == pytest.approx(1.0, abs=0.002)


def test_a_microphone_arrays_channels_do_not_add_up(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((4, 2, 16_000, 0, "NONE", ""))
        file.writeframes(np.full((16_000, 4), 8192, "<i2").tobytes())
    np.testing.assert_allclose(media.sound_of(media.read(tmp_path / "a.wav")), 0.25, atol=1e-3)


@settings(max_examples=25)
@given(pieces_ms=st.lists(st.tuples(st.integers(100, 900), st.integers(50, 1500)), min_size=1, max_size=4))
def test_sound_is_placed_by_its_stamps_and_gaps_are_nan(tmp_path_factory, pieces_ms):
    sounds, start_ms = [], 0
    for length_ms, gap_ms in pieces_ms:
        sounds.append((start_ms / 1000, np.full(48 * length_ms, 0.5)))
        start_ms += length_ms + gap_ms
    sound = media.sound_of(media.read(media.write(tmp_path_factory.mktemp("gaps") / "a.mka", sounds=sounds)))
    edges_s = np.flatnonzero(np.diff(np.isfinite(sound), prepend=False, append=False)) / SAMPLE_HZ
    expected_s = [edge for start_s, piece in sounds for edge in (start_s, start_s + len(piece) / 48_000)]
    np.testing.assert_allclose(edges_s, expected_s, atol=0.002)


def test_a_browsers_jittery_stamps_do_not_shred_its_sound():
    ticks = media.read(needs.shared("media/formats/mediarecorder_chrome52.webm"))
    assert np.isfinite(media.sound_of(ticks)).mean() > 0.98
    assert all(tick.picture is None for tick in ticks[415:500])


def test_joined_files_run_on_through_a_new_clock_size_and_rate(tmp_path):
    first = media.clip(tmp_path / "1.ts", 3, audio_codec="mp2", rate_hz=48_000)
    second = media.clip(tmp_path / "2.ts", 3, audio_codec="mp2", rate_hz=32_000, size=(192, 64))
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())
    ticks = media.read(tmp_path / "both.ts")
    assert 60 <= len(ticks) <= 62 and "video_damaged" in media.faults(ticks)
    assert (ticks[10].picture.width, ticks[50].picture.width) == (96, 192)
    assert media.number_of(ticks[50].picture) == pytest.approx(60, abs=2)
    assert media.pitch_hz(media.sound_of(ticks[40:50])) == 440


def test_a_jump_of_days_in_the_stamps_is_closed_up(tmp_path):
    sounds = [(0, media.tone(1)), (200_000, media.tone(1))]
    ticks = media.read(media.write(tmp_path / "a.mka", sounds=sounds))
    assert len(ticks) in (20, 21) and media.faults(ticks) == ["sound_damaged"]


def test_all_the_video_before_all_the_sound_reads_the_same(tmp_path):
    apart, together = media.clip(tmp_path / "1.nut", 6, interleave=False), media.clip(tmp_path / "2.nut", 6)
    with av.open(str(apart)) as container:
        assert [packet.stream.type for packet in container.demux()][:150] == ["video"] * 150
    apart, together = media.read(apart), media.read(together)
    assert media.numbers(apart) == media.numbers(together)
    assert np.array_equal(media.sound_of(apart), media.sound_of(together), equal_nan=True)


def test_cover_art_is_not_video(tmp_path):
    inputs = ["-f", "lavfi", "-i", "sine=d=1", "-f", "lavfi", "-i", "color=s=64x64:d=0.04"]
    output = ["-map", "0", "-map", "1", "-c:v", "png", "-disposition:v", "attached_pic", tmp_path / "a.mp3"]
    subprocess.run([needs.tool("ffmpeg"), "-v", "error", *inputs, *output], check=True)
    with contextlib.closing(open_source(str(tmp_path / "a.mp3"))) as source:
        assert (source.info.has_audio, source.info.live) == (True, False)
        assert media.numbers(source.ticks()) == [None] * 10


def test_the_default_stream_is_used_and_not_the_first(tmp_path):
    inputs = [
        "-f",
        "lavfi",
        "-i",
        "sine=300:d=1",
        "-f",
        "lavfi",
        "-i",
        "sine=700:d=1",
        "-map",
        "0",
        "-map",
        "1",
    ]
    output = ["-disposition:a:0", "0", "-disposition:a:1", "default", "-c:a", "flac", tmp_path / "a.mka"]
    subprocess.run([needs.tool("ffmpeg"), "-v", "error", *inputs, *output], check=True)
    assert media.pitch_hz(media.sound_of(media.read(tmp_path / "a.mka"))) == 700


def test_stop_ends_the_ticks(tmp_path):
    with contextlib.closing(open_source(str(media.clip(tmp_path / "a.mkv")))) as source:
        assert [source.stop() for _ in source.ticks()] == [None]


def test_rotation_applies_to_files_and_pipes_and_other_angles_are_refused(tmp_path):
    path = media.clip(tmp_path / "a.nut", seconds=0.5)
    expected = np.rot90(media.read(path)[2].picture.to_rgb())
    with media.piped(lambda file: file.write(path.read_bytes())) as pipe:
        for ticks in (media.read(path, rotate_deg=270), media.read(pipe, rotate_deg=-90)):
            assert np.array_equal(ticks[2].picture.to_rgb(), expected)
    with pytest.raises(InputError, match=r"a\.nut: cannot be turned by 45 degrees\. Give --rotate 90"):
        open_source(str(path), rotate_deg=45)


def test_only_cameras_and_standard_input_are_devices():
    names = ["-", "camera", "camera:2", "picamera", "camera.mp4", "./camera", "picamera:1.mp4", "-:a"]
    assert [is_device(name) for name in names] == [True] * 4 + [False] * 4


@pytest.mark.parametrize("first", ["tff", "bff"])
@pytest.mark.parametrize(
    ("name", "options"), [("a.ts", "-crf 4"), ("a.mov", "-c:v mpeg2video -q:v 2"), ("a.mkv", "-c:v ffv1")]
)
def test_an_interlaced_frame_shows_its_earlier_field_alone(tmp_path, name, options, first):
    source = media.write(tmp_path / "source.mkv", frame_times_s=np.arange(30) / 60, fps=60)
    ticks = media.read(resaved.interlaced(source, tmp_path, first, options, name))
    assert media.numbers(ticks) == [0, 6, 12, 18, 24]
    crop = np.empty((16, 16, 3), np.float32)
    ticks[1].picture.crop(Region(16, 24, 16), crop)
    for bar in (255 * crop, ticks[1].picture.to_rgb()[:, :24]):
        np.testing.assert_allclose(bar, 8 + 16 * 6, atol=5)


@pytest.mark.parametrize("repeat_edge", [False, True])
def test_a_field_lies_where_it_did_in_the_frame(repeat_edge):
    ramp = np.tile(np.arange(0, 256, 8, np.uint8)[:, None], (1, 32))
    frame = av.VideoFrame.from_ndarray(np.dstack([ramp] * 3), "rgb24")
    for field in (0, 1):
        crop = partial(Planes(frame, field).crop, repeat_edge=repeat_edge)
        near = crop((1 / 32, 0, 0.25, 0, 1 / 32, 0.25), (8, 8), exact=True)
        np.testing.assert_allclose(near[:, 0, 0], ramp[8:16, 0], atol=1)
        far = crop((1 / 8, 0, 0, 0, 1 / 8, -1 / 64 + field / 32 - 1 / 32), (8, 8), exact=False)
        np.testing.assert_array_equal(far[:, 0, 0], ramp[field::4, 0])


def test_a_new_resolution_of_the_same_shape_keeps_the_pictures_size(tmp_path):
    source = media.write(tmp_path / "source.mkv", frame_times_s=np.arange(120) / 60, fps=60)
    ticks = media.read(resaved.resized_midway(source, tmp_path, "iw*3:ih*3"))
    assert {(tick.picture.width, tick.picture.height) for tick in ticks} == {media.SIZE}
    assert media.numbers(ticks) == list(range(0, 120, 6))


def frames_decoded(path, monkeypatch, **settings):
    offered, add = [], TickSampler.add_picture
    with monkeypatch.context() as patch:
        patch.setattr(TickSampler, "add_picture", lambda *given: offered.append(1) or add(*given))
        return media.read(path, **settings), len(offered)


@pytest.mark.parametrize("name", ["clips/face-then-none.mov", "clips/standing.mkv"], ids=["iPhone", "x264"])
def test_skipping_frames_saves_a_quarter_and_changes_no_pixel(name, monkeypatch):
    path = needs.shared(f"media/{name}")
    (quick, some), (exact, every) = (
        frames_decoded(path, monkeypatch, exact=exact) for exact in (False, True)
    )
    with av.open(str(path)) as container:
        assert some < 0.75 * every and every == sum(1 for packet in container.demux(video=0) if packet.size)
    for one, other in zip(quick, exact, strict=True):
        assert one.picture is other.picture or np.array_equal(one.picture.to_rgb(), other.picture.to_rgb())
