"""Measure the figures in docs/body.md. Needs the development install and the clips in ../shared.

PYTHON has mediapipe==0.10.21. Its Pose, unsmoothed, is given the same frames as we are.
"""

import argparse
import pickle
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import av
import numpy as np
from measured import SHARED

from phenostream.columns import TICK_HZ
from phenostream.features import joined
from phenostream.perception.extractor import MediaFeed
from phenostream.skeleton import JOINTS, joint_columns
from phenostream.wanted import Wanted

CLIPS = SHARED / "media/clips"
ONE_PERSON = ("standing.mkv", "enter-and-leave.mp4", "talking.mp4", "head-turns.mp4")
TWO_PEOPLE = ("parent-and-child.mp4", "faces-hidden.mp4")

# The ticks in which no part of anyone is in view, model-labelled from the frames.
EMPTY = {"enter-and-leave.mp4": np.r_[:59, 200:226, 450:500, 702:743, 870:920, 1202:1232, 1361:1394]}

# The left, top, right and bottom of what is kept, as a table or a badly aimed camera would leave it.
CUTS = {
    "standing.mkv": ((0, 0, 1, 0.75), (0, 0, 1, 0.6), (0, 0, 1, 0.45), (0, 0, 0.58, 1), (0.42, 0, 1, 0.7)),
    "enter-and-leave.mp4": ((0, 0, 1, 0.7), (0, 0, 1, 0.55), (0, 0, 1, 0.42)),
}
BELOW_THE_HEAD = slice(JOINTS.index("left_shoulder"), None)

POSE = """
import pickle, sys, mediapipe, numpy
pose, rows = mediapipe.solutions.pose.Pose(smooth_landmarks=False), []
while sys.stdin.buffer.peek(1):
    shape, pixels = pickle.load(sys.stdin.buffer)
    found = pose.process(numpy.frombuffer(pixels, "B").reshape(shape)).pose_landmarks
    rows.append([(j.x, j.y, j.visibility) for j in found.landmark] if found else [(numpy.nan,) * 3] * 33)
numpy.save(sys.stdout.buffer, numpy.array(rows))
"""


def joints(frames, prefix):
    """(ticks, 33, 2)"""
    return np.array([frames.column(name) for name in joint_columns(prefix)]).T.reshape(-1, len(JOINTS), 2)


def frames_of(path, wanted, **settings):
    with closing(MediaFeed(str(path), wanted=wanted, **settings)) as feed:
        return joined([update.features for update in feed.updates()]).tables["frames"]


def side_by_side(name, peer):
    """Our joints, the peer's with their visibility, and the picture's size."""
    parts = []
    with (
        tempfile.TemporaryFile() as out,
        closing(MediaFeed(str(CLIPS / name), wanted=Wanted(body=True, voice=False))) as feed,
    ):
        pipes = {"stdin": subprocess.PIPE, "stdout": out, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([peer, "-c", POSE], **pipes) as process:
            for update in feed.updates():
                if update.picture:
                    parts.append(update.features)
                    rgb = update.picture.to_rgb()
                    pickle.dump((rgb.shape, rgb.tobytes()), process.stdin)
        if process.returncode:
            sys.exit(f"{peer} could not run MediaPipe Pose.")
        out.seek(0)
        return joints(joined(parts).tables["frames"], "body"), np.load(out), rgb.shape[1::-1]


def when_cut(name, shares, size, path):
    """Our joints, in the pixels of the whole picture, when only a part of it is shown."""
    left, top, right, bottom = (
        2 * int(share * side / 2) for share, side in zip(shares, 2 * size, strict=True)
    )
    with (
        closing(MediaFeed(str(CLIPS / name), wanted=Wanted(voice=False))) as feed,
        av.open(path, "w") as clip,
    ):
        quality = {"crf": "12", "preset": "veryfast"}
        video = clip.add_stream("libx264", TICK_HZ, quality, width=right - left, height=bottom - top)
        for update in feed.updates():
            if update.picture:
                part = update.picture.to_rgb()[top:bottom, left:right].copy()
                clip.mux(video.encode(av.VideoFrame.from_ndarray(part, "rgb24")))
        clip.mux(video.encode())
    found = joints(frames_of(path, Wanted(body=True, voice=False)), "body")
    return found * (right - left, bottom - top) + (left, top)


def against_peer(name, peer):
    ours, reference, size = side_by_side(name, peer)
    theirs = reference[..., :2]
    shoulders, hips = (
        theirs[:, [JOINTS.index(f"left_{part}"), JOINTS.index(f"right_{part}")]].mean(axis=1)
        for part in ("shoulder", "hip")
    )
    torso_px = np.linalg.norm((shoulders - hips) * size, axis=1)
    error = np.linalg.norm((ours - theirs) * size, axis=2) / torso_px[:, None]
    we_have, it_has = (np.isfinite(each).any(axis=(1, 2)) for each in (ours, theirs))
    visible = (reference[..., 2] > 0.5) & ((theirs >= 0) & (theirs <= 1)).all(axis=2) & we_have[:, None]
    empty = np.isin(np.arange(len(ours)), EMPTY.get(name, []))
    print(
        f"{name}: {(error[visible] < 0.1).mean():.1%} of its visible joints within a tenth of the torso, "
        f"median {np.nanmedian(error[visible]):.3f}; a body in {we_have[it_has].mean():.1%} of its ticks"
    )
    shown = np.isfinite(error)
    print(
        f"  {((error > 0.1) & ~visible)[shown].mean():.1%} of ours are ones that it hides, and puts elsewhere"
    )
    if name in CUTS:
        with tempfile.TemporaryDirectory() as scratch:
            cut = [when_cut(name, share, size, Path(scratch, "cut.mkv")) for share in CUTS[name]]
        off = np.linalg.norm(cut - theirs * size, axis=3)[..., BELOW_THE_HEAD] / torso_px[:, None]
        wrong = off[np.isfinite(off)] > 0.3
        print(f"  cut off: {wrong.mean():.1%} of ours are over 0.3 torsos from its uncut ones")
    if empty.any():
        print(
            f"  {we_have[it_has & ~empty].mean():.1%} of those with someone in view. In {empty.sum()} ticks "
            f"of an empty room, we have {we_have[empty].sum()} bodies and it has {it_has[empty].sum()}"
        )


def two_people(name, rule):
    frames = frames_of(CLIPS / name, Wanted(body=True, partner=True), subject=rule)
    subject, partner = (frames.column(f"{prefix}_nose_x") for prefix in ("body", "partner"))
    crossed = (subject > partner if rule == "left" else subject < partner).sum()
    shares = (np.isfinite(each).mean() for each in (subject, partner))
    print("{}, {}: subject in {:.0%} of ticks, partner in {:.0%}".format(name, rule, *shares), end="; ")
    print(f"changed sides in {crossed}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PYTHON", required=True)
    arguments = parser.parse_args()
    for name in ONE_PERSON:
        against_peer(name, arguments.peer)
        partner = joints(frames_of(CLIPS / name, Wanted(body=True, partner=True)), "partner")
        print(f"  a false partner in {np.isfinite(partner).any(axis=(1, 2)).sum()} ticks")
    for name in TWO_PEOPLE:
        for rule in ("left", "right"):
            two_people(name, rule)
