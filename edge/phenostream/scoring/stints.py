"""The time that a task's models see. The device and training both go through here."""

import math
from collections.abc import Sequence
from dataclasses import replace

from phenostream.events import Span
from phenostream.features import Features, joined


def within(features: Features, spans: Sequence[Span]) -> Features:
    """Only the rows inside any of the spans, of which there is at least one."""
    parts = [features.between(*span) for span in _merged(spans)]
    return replace(joined(parts), end_s=features.end_s)


def stints(spans: Sequence[Span], end_s: float) -> list[Span]:
    """Each run of whole seconds in which the task goes on. Its models start each with empty windows."""
    whole = [(max(0, math.floor(start)), math.ceil(min(end, end_s))) for start, end in spans if start < end]
    return [(float(start), min(end_s, end)) for start, end in _merged(whole) if start < min(end_s, end)]


def _merged(spans: Sequence[Span]) -> list[Span]:
    merged: list[Span] = []
    for start_s, end_s in sorted(spans):
        if merged and start_s <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end_s, merged[-1][1]))
        else:
            merged.append((start_s, end_s))
    return merged
