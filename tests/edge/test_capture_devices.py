"""Cameras, microphones and their faults: a stand-in `rpicam-vid`, a paced pipe and PulseAudio."""

import contextlib
import os
import signal
import sys
import threading
import time
from itertools import islice

import av
import numpy as np
import pytest

import media
from phenostream.capture import live, open_source
from phenostream.capture.camera import Camera
from phenostream.capture.devices import (
    CameraInfo,
    list_cameras,
    list_microphones,
    webcam_finder,
    webcams_among,
)
from phenostream.capture.live import LiveSource
from phenostream.capture.microphone import Microphone
from phenostream.capture.poll import POLL_S, Poll
from phenostream.capture.sampler import TickSampler
from phenostream.capture.source import Viewing
from phenostream.errors import InputError
from sound_server import SoundServer

STAND_IN = """#!{python}
import os, pathlib, sys, time
here = pathlib.Path(__file__).parent
arguments = " ".join(sys.argv)
assert all(part in arguments for part in ("-t 0", "-n", "--codec mjpeg", "-o -"))
print("[0:00:01] INFO Camera camera_manager.cpp libcamera", file=sys.stderr)
if (here / "unplugged").exists():
    sys.exit("ERROR: *** no cameras available ***")
(here / "pid").write_text(str(os.getpid()))
rate, started = float(sys.argv[sys.argv.index("--framerate") + 1]), time.monotonic()
for number, path in enumerate(sorted(pathlib.Path({frames!r}).iterdir())):
    time.sleep(max(0, started + number / rate - time.monotonic()))
    data = path.read_bytes()
    os.write(1, data[:-1])
    os.write(1, data[-1:])
"""


@pytest.fixture(scope="module")
def jpegs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jpegs")
    for number in range(1200):
        media.numbered_frame(number).to_image().save(folder / f"{number:04}.jpg")
    return folder


@pytest.fixture
def board(tmp_path, jpegs, monkeypatch):
    program = tmp_path / "rpicam-vid"
    program.write_text(STAND_IN.format(python=sys.executable, frames=str(jpegs)))
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


@pytest.fixture
def server(monkeypatch):
    with SoundServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        server.play_tone(440)
        yield server


class Watcher:
    """Takes a live source's ticks until something has happened, and fails if it never does."""

    def __init__(self, source):
        self.source, self.seen, self._ticks = source, [], source.ticks()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.source.close()
        assert [tick.index for tick in self.seen] == list(range(len(self.seen)))

    def take(self, count):
        self.seen += islice(self._ticks, count)
        return self.seen[-count:]

    def until(self, happened):
        for _ in range(300):
            if happened(tick := self.take(1)[0]):
                return tick
        pytest.fail(f"it did not happen in 30 s; the faults were {media.faults(self.seen)}")

    def until_fault(self, name):
        tick = self.until(lambda tick: name in media.faults([tick]))
        return next(event for event in tick.events if event.name == name)

    def until_tone(self, hz):
        whole = lambda sound: np.isfinite(sound).all() and abs(media.pitch_hz(sound) - hz) < 3  # noqa: E731
        self.until(lambda _: whole(media.sound_of(self.seen[-5:])) and len(self.seen) >= 5)


def microphone_alone(wanted=None):
    sampler = TickSampler()
    return LiveSource("camera", [Microphone(wanted, sampler)], sampler)


def camera_pid(board):
    return int((board / "pid").read_text())


def test_a_camera_and_a_microphone_share_the_ticks_and_print_nothing(board, server, capfd):
    with Watcher(open_source("picamera")) as watcher:
        info = watcher.source.info
        assert (info.live, info.has_audio) == (True, True)
        watcher.until_tone(440)
        assert np.abs(media.sound_of(watcher.seen[-2:])).max() == pytest.approx(0.5, abs=0.05)
        ticks = watcher.take(15)
    numbers = [number for number in media.numbers(ticks) if number is not None]
    assert len(numbers) >= 8 and numbers == sorted(set(numbers))
    assert all(tick.captured_at is not None for tick in ticks)
    assert capfd.readouterr() == ("", "")
    assert "sounddevice" not in sys.modules
    with pytest.raises(ProcessLookupError):
        os.kill(camera_pid(board), 0)


def test_an_unplugged_camera_is_logged_missing_and_reopened(board):
    with Watcher(open_source("picamera", mic="none")) as watcher:
        watcher.until(lambda tick: tick.picture)
        (board / "unplugged").touch()
        os.kill(camera_pid(board), signal.SIGKILL)
        lost = watcher.until_fault("camera_lost")
        assert media.numbers(watcher.take(12)[2:]) == [None] * 10
        (board / "unplugged").unlink()
        assert watcher.until_fault("camera_back").onset_s > lost.onset_s
        assert watcher.until(lambda tick: tick.picture).samples is None


def test_a_stalled_camera_is_logged_missing_and_restarted(board):
    with Watcher(open_source("picamera", mic="none")) as watcher:
        watcher.until(lambda tick: tick.picture)
        os.kill(frozen := camera_pid(board), signal.SIGSTOP)
        stalled = watcher.until_fault("camera_stalled")
        assert not any(tick.picture for tick in watcher.seen if tick.time_s > stalled.onset_s + 0.1)
        watcher.until_fault("camera_back")
        watcher.until(lambda tick: tick.picture)
        assert camera_pid(board) != frozen and "camera_lost" not in media.faults(watcher.seen)


def test_a_caller_that_falls_behind_gets_no_old_picture_and_bounded_sound(board, server, monkeypatch):
    monkeypatch.setattr(live, "MAX_KEPT_SOUND_S", 1.2)
    with Watcher(open_source("picamera")) as watcher:
        watcher.until_tone(440)
        time.sleep(2.2)
        behind = watcher.take(17)
        assert media.numbers(behind) == [None] * 17
        assert behind[2].samples is None and any(tick.samples is not None for tick in behind[-5:])
        assert {"overload", "sound_overflow"} <= set(media.faults(watcher.seen))
        watcher.until(lambda tick: tick.picture)


def test_stop_ends_the_ticks_from_another_thread(board):
    with contextlib.closing(open_source("picamera", mic="none")) as source:
        os.kill(camera_pid(board), signal.SIGSTOP)
        threading.Timer(0.3, source.stop).start()
        assert all(tick.samples is None for tick in source.ticks())


def test_an_unplugged_microphone_is_logged_missing_and_reopened(board, server):
    with Watcher(open_source("picamera", mic="DEF")) as watcher:
        watcher.until_tone(440)
        server.kill()
        watcher.until(lambda tick: {"microphone_lost", "microphone_stalled"} & set(media.faults([tick])))
        silent = watcher.take(10)[5:]
        assert all(tick.samples is None for tick in silent) and any(tick.picture for tick in silent)
        server.start()
        server.play_tone(880)
        watcher.until_fault("microphone_back")
        watcher.until_tone(880)


def test_a_stalled_microphone_is_logged_missing_and_reopened(server):
    with Watcher(microphone_alone("0")) as watcher:
        watcher.until_tone(440)
        server.freeze()
        watcher.until_fault("microphone_stalled")
        assert watcher.seen[-1].samples is None
        server.thaw()
        watcher.until_fault("microphone_back")
        watcher.until_tone(440)


def test_a_short_stall_of_the_sound_is_logged_too(server):
    with Watcher(microphone_alone()) as watcher:
        watcher.until_tone(440)
        server.freeze()
        watcher.until(lambda tick: tick.samples is None)
        server.thaw()
        watcher.until(lambda tick: tick.events)
        watcher.until_tone(440)


def test_a_microphone_that_is_not_read_overflows_and_its_later_sound_keeps_its_time(server):
    sampler = TickSampler()
    microphone = Microphone(None, sampler)
    microphone.open()
    with contextlib.closing(microphone):
        zero_at = time.monotonic()
        time.sleep(2.5)  # the child's queue and the pipe hold 1.4 s
        while not sampler.is_settled("audio", 32):
            microphone.deliver(microphone.receive(), time.monotonic(), zero_at)
    ticks = [sampler.pop() for _ in range(33)]
    assert "microphone_overflow" in media.faults(ticks)
    assert ticks[22].samples is None and media.pitch_hz(media.sound_of(ticks[-5:])) == pytest.approx(
        440, abs=5
    )


def test_devices_are_listed(board, server):
    assert [(microphone.name, microphone.is_default) for microphone in list_microphones()] == [
        ("default", True)
    ]
    assert list_cameras()[-1].source == "picamera" and not (board / "pid").exists()


def test_an_unknown_microphone_is_refused_with_the_known_ones_and_the_camera_is_shut(board, server):
    with pytest.raises(InputError, match=r"^microphone studio: there is no such .* 0 \(default\)\.$"):
        open_source("picamera", mic="studio")
    with pytest.raises(ProcessLookupError):
        os.kill(camera_pid(board), 0)


def test_absent_portaudio_is_one_line(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import ctypes.util\nctypes.util.find_library = lambda name: None"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    for attempt in (list_microphones, microphone_alone):
        with pytest.raises(InputError, match=r"^microphones?: PortAudio is not installed.*--mic none\.$"):
            attempt()


def test_an_absent_camera_is_one_line(board, monkeypatch):
    with pytest.raises(InputError, match=r"^camera:999: no such camera\. .+\.$"):
        open_source("camera:999")
    (board / "unplugged").touch()
    with pytest.raises(InputError, match=r"^picamera: .*no cameras available.*ribbon cable"):
        open_source("picamera")
    monkeypatch.setenv("PATH", str(board / "nothing"))
    with pytest.raises(InputError, match=r"^picamera: .*apt install rpicam-apps"):
        open_source("picamera")


def webcam(find):
    sampler = TickSampler()
    return LiveSource("camera", [Camera("camera", find, sampler, Viewing())], sampler)


def test_a_webcam_gives_pictures_and_is_reopened_when_it_stalls_or_ends():
    """FFmpeg reads raw frames from a paced pipe, through the code that reads them from a driver."""
    wake = threading.Event()

    def send(file):
        file.write(b"YUV4MPEG2 W%d H%d F30:1 Ip C420\n" % media.SIZE)
        started = time.monotonic()
        for number in range(36):
            time.sleep(max(0, started + number / 30 - time.monotonic()))
            file.write(b"FRAME\n" + media.numbered_frame(number).to_ndarray(format="yuv420p").tobytes())
        wake.wait(30)

    def plug_in():
        return CameraInfo("camera:0", "Pipe", "yuv4mpegpipe", pipes.enter_context(media.piped(send)))

    with contextlib.ExitStack() as pipes, Watcher(webcam(plug_in)) as watcher:
        watcher.until_fault("camera_stalled")
        wake.set()
        watcher.until_fault("camera_back")
        watcher.until(lambda tick: tick.picture)
        watcher.until_fault("camera_lost")
    numbers = [number for number in media.numbers(watcher.seen[:20]) if number is not None]
    assert len(numbers) >= 5 and numbers == sorted(set(numbers))


@pytest.mark.parametrize(
    ("declared_hz", "true_hz", "wakings"), [(30, 30, 3), (30, 31, 4), (60, 60, 3), (0, 30, 7)]
)
def test_a_webcam_is_polled_seldom_and_no_frame_is_stamped_late(declared_hz, true_hz, wakings):
    poll, now, sleeps = Poll(declared_hz), 0.0, 0
    for arrival in np.arange(1, 101) / true_hz:
        while now < arrival:
            now, sleeps = now + poll.wait_s(now), sleeps + 1
        assert now - arrival <= POLL_S + 1e-9
        poll.got_a_frame(now)
    assert sleeps <= 100 * wakings


def test_a_camera_is_turned_too(board):
    with Watcher(open_source("picamera", mic="none", rotate_deg=90)) as watcher:
        picture = watcher.until(lambda tick: tick.picture).picture
    assert (picture.height, picture.width) == media.SIZE


def test_a_webcam_that_will_not_open_is_one_line():
    with pytest.raises(InputError, match=r"^camera: Lid cannot be opened .*Close programs"):
        webcam(lambda: CameraInfo("camera:0", "Lid", "v4l2", os.devnull))


def test_each_system_s_cameras_get_its_addresses_and_screens_are_left_out():
    def addresses(driver, *devices):
        listed = [av.DeviceInfo(name, description, False, kinds) for name, description, kinds in devices]
        return {camera.source: camera.address for camera in webcams_among(driver, listed)}

    linux = addresses("v4l2", ("/dev/video10", "B", []), ("/dev/video2", "A", []))
    assert list(linux.items()) == [("camera:2", "/dev/video2"), ("camera:10", "/dev/video10")]
    mac = [("0", "FaceTime", ["video"]), ("1", "Capture screen 0", ["video"]), ("0", "Built-in", ["audio"])]
    assert addresses("avfoundation", *mac) == {"camera:0": "0:none"}
    windows = [("@device_cm_1", "Array", ["audio"]), ("@device_pnp_2", "Webcam", ["video"])]
    assert addresses("dshow", *windows) == {"camera:0": "video=@device_pnp_2"}


def test_a_lost_webcam_is_found_at_its_new_address_and_never_swapped_for_another(monkeypatch):
    def camera(number, name):
        return CameraInfo(f"camera:{number}", name, "v4l2", f"/dev/video{number}")

    plugged_in = [camera(0, "USB"), camera(2, "Lid")]
    monkeypatch.setattr("phenostream.capture.devices._list_webcams", lambda: plugged_in)
    find = webcam_finder("camera")
    assert find().name == "USB"
    del plugged_in[0]
    with pytest.raises(InputError):
        find()
    plugged_in.append(camera(4, "USB"))
    assert find().address == "/dev/video4"
