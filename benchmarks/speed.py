"""Our whole loop beside the assembled peer: the same file, one core, taking turns. Linux only."""

import argparse
import compileall
import sys
import tempfile
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from measured import PHENOSTREAM, SHARED, Cost, looped, measure

import phenostream
from phenostream.bench import hardware

PEER = Path(__file__).with_name("peer.py")
STREAM = "import sys, phenostream; list(phenostream.stream(sys.argv[1]))"
CLIPS = SHARED / "media/clips"
TALKING = CLIPS / "talking.mp4"


@dataclass(frozen=True)
class Case:
    """The clip, or its first `first_s`, is looped to `seconds`. One without sound gets that of `talking`."""

    name: str
    clip: Path = TALKING
    size: str = "1280:720"
    seconds: int = 60
    body: bool = False
    first_s: float | None = None


CASES = (
    Case("720p"),
    Case("another face", CLIPS / "head-turns.mp4"),
    Case("two faces", CLIPS / "parent-and-child.mp4"),
    Case("no face", CLIPS / "enter-and-leave.mp4", first_s=6),
    Case("body, close-up", body=True),
    Case("body, another close-up", CLIPS / "head-turns.mp4", body=True),
    Case("body, standing", CLIPS / "standing.mkv", body=True),
    Case("body, walking", CLIPS / "enter-and-leave.mp4", body=True),
    Case("body, two people", CLIPS / "parent-and-child.mp4", body=True),
    Case("360p", size="640:360"),
    Case("1080p", size="1920:1080", seconds=30),
    Case("4K", size="3840:2160", seconds=20),
    Case("10 s", seconds=10),
    Case("2 hours, 360p", size="640:360", seconds=7200),
)


def costs(case: Case, peer_python: str, repeats: int, core: int, scratch: Path) -> dict[str, Cost]:
    """Each program's run with the median CPU time."""
    video = looped(case.clip, case.seconds, scratch / "clip.mp4", case.size, case.first_s, sound=TALKING)
    outs, body = (Path(tempfile.mkdtemp(dir=scratch), "out") for _ in count()), ["--body"] * case.body
    run = [*PHENOSTREAM, "run", video, "--json", *body, "--out"]
    found: dict[str, list[Cost]] = {}
    for _ in range(1 if case.seconds > 600 else repeats):
        commands = {"peer": [peer_python, PEER, video, next(outs), *body], "run": [*run, next(outs)]}
        if not case.body and case.seconds <= 600:
            commands["stream"] = [sys.executable, "-c", STREAM, video]
        for name, command in commands.items():
            found.setdefault(name, []).append(measure(command, core=core))
    return {name: sorted(own, key=lambda cost: cost.cpu_s)[len(own) // 2] for name, own in found.items()}


def plot(times_ms: dict[str, dict[str, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.4 + 0.5 * len(times_ms)), dpi=100, layout="constrained")
    axes = figure.subplots()
    for shift, program, label, colour in (
        (-0.2, "peer", "OpenCV, MediaPipe and librosa: features only", "#9aa0a6"),
        (0.2, "run", "phenostream run: features, scores and measures", "#1a6fb5"),
    ):
        values = [own[program] for own in times_ms.values()]
        bars = axes.barh([at + shift for at in range(len(values))], values, 0.4, color=colour, label=label)
        axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.set(yticks=range(len(times_ms)), yticklabels=times_ms, xlabel="CPU ms a tick, with start-up")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="*", type=Path, help="your own, in place of the cases")
    parser.add_argument("--peer-python", required=True, help="a Python with mediapipe==0.10.21 and librosa")
    parser.add_argument("--case", action="append", choices=[case.name for case in CASES])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--core", type=int, default=0)
    parser.add_argument("--plot", type=Path, metavar="PNG")
    options = parser.parse_args()
    chosen = [case for case in CASES if (case.name in options.case if options.case else case.seconds <= 600)]

    print(f"{hardware()}; CPU ms a tick with start-up, medians of {options.repeats}\n")
    print("| case | peer | `run` | `stream` | `run` is faster by | peak MB, peer | peak MB, `run` |")
    print("|---" * 7 + "|")
    compileall.compile_dir(Path(phenostream.__file__).parent, quiet=1)  # as pip did for the peer
    times_ms = {}
    with tempfile.TemporaryDirectory() as folder:
        scratch, cases = Path(folder), [Case(clip.name, clip) for clip in options.clips] or chosen
        # librosa compiles and caches on its first use ever, which is no cost of a run.
        measure([options.peer_python, PEER, looped(cases[0].clip, 3, scratch / "a.mp4"), scratch / "a.csv"])
        for case in cases:
            found = costs(case, options.peer_python, options.repeats, options.core, scratch)
            own = times_ms[case.name] = {
                name: cost.cpu_s * 100 / case.seconds for name, cost in found.items()
            }
            cells = [f"{own[name]:.1f}" if name in own else "" for name in ("peer", "run", "stream")]
            cells += [
                f"{own['peer'] / own['run']:.2f}",
                *(f"{found[n].peak_mb:.0f}" for n in ("peer", "run")),
            ]
            print("|", " | ".join([case.name, *cells]), "|", flush=True)
    if options.plot:
        plot(times_ms, options.plot)


if __name__ == "__main__":
    main()
