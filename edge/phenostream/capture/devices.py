"""Which cameras and microphones this machine has. Listing starts none of them."""

import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import av

from phenostream.capture import picamera
from phenostream.capture.microphone import first_answer, start_program
from phenostream.errors import InputError

_DRIVER = {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")


@dataclass(frozen=True)
class CameraInfo:
    """`source` is what to give `open_source`. `driver` and `address` are what FFmpeg calls it."""

    source: str
    name: str
    driver: str
    address: str


@dataclass(frozen=True)
class MicrophoneInfo:
    """`index`, or a part of `name`, is what to give as `mic`."""

    index: int
    name: str
    rate_hz: int
    is_default: bool


def list_cameras() -> list[CameraInfo]:
    """The webcams, then `picamera` if its program is installed."""
    cameras = _list_webcams()
    if program := shutil.which(picamera.PROGRAM):
        cameras.append(CameraInfo("picamera", "Raspberry Pi camera, if attached", picamera.PROGRAM, program))
    return cameras


def list_microphones() -> list[MicrophoneInfo]:
    """Raises InputError if PortAudio is absent."""
    child = start_program("list")
    with child.starting():
        answer = first_answer(child, "microphones")
    child.close()
    return [MicrophoneInfo(**microphone) for microphone in answer["microphones"]]


def webcams_among(driver: str, devices: list[av.DeviceInfo]) -> list[CameraInfo]:
    """On Linux `camera:N` is /dev/videoN, as in OpenCV. Elsewhere it is the Nth that the system lists."""
    if driver == "v4l2":
        numbered = sorted((int("".join(filter(str.isdecimal, d.name)) or 0), d.name, d) for d in devices)
        return [CameraInfo(f"camera:{n}", d.description, driver, path) for n, path, d in numbered]
    # macOS lists its screens after its cameras, and a mistyped number must not record one.
    videos = [
        d for d in devices if "video" in d.media_types and not d.description.startswith("Capture screen")
    ]
    address = "video={}" if driver == "dshow" else "{}:none"
    return [
        CameraInfo(f"camera:{n}", d.description, driver, address.format(d.name)) for n, d in enumerate(videos)
    ]


def webcam_finder(source: str) -> Callable[[], CameraInfo]:
    """Finds `camera` or `camera:N`, and from then on only a camera of that name: never another view."""
    found: CameraInfo | None = None

    def find() -> CameraInfo:
        nonlocal found
        cameras = _list_webcams()
        if found is None:
            matches = [camera for camera in cameras if source in ("camera", camera.source)]
        else:
            matches = sorted((c for c in cameras if c.name == found.name), key=lambda c: c != found)
        if not matches:
            raise InputError(f"{source}: no such camera. {_advice(cameras)}")
        found = matches[0]
        return found

    return find


def _list_webcams() -> list[CameraInfo]:
    try:
        return webcams_among(_DRIVER, av.enumerate_input_devices(_DRIVER))
    except (av.FFmpegError, ValueError):  # how some drivers say that there is none
        return []


def _advice(cameras: list[CameraInfo]) -> str:
    if cameras:
        return "Give one of: " + ", ".join(f"{camera.source} ({camera.name})" for camera in cameras) + "."
    if any(Path("/dev").glob("video*")):
        return "If one is plugged in, join the `video` group and log in again."
    return "Plug one in, or give a media file."
