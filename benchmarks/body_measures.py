"""The body's measures through `run`, on one picture of an adult that is moved along known paths.

These are the figures in docs/measures.md. Needs the development install and the clips in ../shared.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import av
import numpy as np
from measured import PHENOSTREAM, SHARED
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter1d

from phenostream.columns import TICK_HZ
from phenostream.skeleton import joint_columns

TORSO_PX = 210  # in the first frame of the clip
NOISE = 3  # levels of 255
LAG_TICKS = 5


def recorded(people, options=()):
    """The measures, and the rows of frames.csv.

    people: for each, from the left, a picture and its shift to the right in each tick, in torsos.
    """
    rng, (width, height) = np.random.default_rng(0), people[0][0].size
    with tempfile.TemporaryDirectory() as scratch:
        clip, out = Path(scratch, "clip.mp4"), Path(scratch, "recording")
        with av.open(clip, "w") as container:
            video = container.add_stream("libx264", TICK_HZ, width=width * len(people), height=height)
            for shifts in zip(*(path for _, path in people), strict=True):
                pixels = np.hstack(
                    [
                        image.rotate(0, Image.Resampling.BICUBIC, translate=(shift * TORSO_PX, 1e-9))
                        for (image, _), shift in zip(people, shifts, strict=True)
                    ]
                )
                noisy = (pixels + rng.normal(0, NOISE, pixels.shape)).clip(0, 255).astype(np.uint8)
                container.mux(video.encode(av.VideoFrame.from_ndarray(noisy, "rgb24")))
            container.mux(video.encode())
        command = [*PHENOSTREAM, "run", clip, "--json", "--body", "--out", out, *options]
        subprocess.run(command, check=True, capture_output=True)
        measures = json.loads((out / "summary.json").read_bytes())["measures"]["recording"]["measures"]
        return measures, np.genfromtxt(out / "frames.csv", delimiter=",", names=True)


def amplitude_error(image, torsos):
    """Of a sway that large: the mean over the joints that are always seen, and over three rhythms."""
    errors = []
    for hz in (0.6, 0.9, 1.3):
        wave = np.exp(2j * np.pi * hz * np.arange(10 * TICK_HZ) / TICK_HZ)
        _, frames = recorded([(image, torsos * wave.imag)])
        across = np.array([frames[name] for name in joint_columns("body")[::2]]) * image.width / TORSO_PX
        errors.append(np.nanmean(np.abs(2 * np.abs(across @ wave) / len(wave) / torsos - 1)))
    return np.mean(errors)


def show(title, recording, *names):
    found, _ = recording
    print(f"{title}:", ", ".join(f"{name} {found[name]['value']}" for name in names), flush=True)


if __name__ == "__main__":
    with av.open(SHARED / "media/clips/standing.mkv") as source:
        adult = next(source.decode(video=0)).to_image()
    repetition = ("trunk_repetitive_share", "trunk_rhythm_hz", "wrist_repetitive_share")
    show("still", recorded([(adult, np.zeros(10 * TICK_HZ))]), "body_speed_torsos_s", *repetition)
    sway = 0.05 * np.sin(2 * np.pi * 0.8 * np.arange(15 * TICK_HZ) / TICK_HZ)
    show("swayed", recorded([(adult, sway)]), *repetition)
    path = gaussian_filter1d(np.random.default_rng(1).normal(size=30 * TICK_HZ + LAG_TICKS), 3)
    path *= 0.1 / path.std()
    pair = [(adult, path[LAG_TICKS:]), (ImageOps.mirror(adult), -path[:-LAG_TICKS])]
    show("followed", recorded(pair, ["--partner", "--subject", "left"]), "synchrony", "subject_lead_s")
    for torsos in (0.02, 0.03, 0.05):
        print(f"swayed by {torsos}: a joint's amplitude is off by {amplitude_error(adult, torsos):.0%}")
