"""Synchrony: the windowed, lagged cross-correlation of two people's speeds, beside what chance gives."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phenostream.columns import TICK_HZ
from phenostream.features import Floats
from phenostream.measures.blocks import Block
from phenostream.measures.series import Windows, mean_seen, observed, ticks

WINDOW_S, MAX_LAG_S = 10.0, 2.0
MOVING_FROM_TORSOS_S = 0.03  # the spread of a window's speeds: over what jitter gives a still body
IN_STEP_FROM = 0.5  # a weaker peak does not tell its lag

_HOP_S = 1.0
_REVERSIBLE_FROM = 0.9  # a steady beat matches itself backwards too, and shows nothing of who follows whom
_CHANCE_SPREAD = 0.7  # of `above_chance` between simulated independent movers, times the root of the seconds
_CLEAR_SPREADS = 3


@dataclass(frozen=True)
class Synchrony:
    """For each tick of a block, from the window around it; missing unless both people move.

    peak: the highest correlation at any lag. chance: the same, with the partner's window played backwards.
    lead_s: how long before the partner the subject moves, where they are in step.
    """

    peak: Floats
    chance: Floats
    lead_s: Floats


def synchrony(block: Block, subject_torsos_s: Floats, partner_torsos_s: Floats) -> Synchrony:
    windows = Windows(block.first, block.length, ticks(_HOP_S))
    reach, lags = ticks(WINDOW_S / 2), ticks(MAX_LAG_S)
    own, other = windows.cut(subject_torsos_s, reach), windows.cut(partner_torsos_s, reach + lags)
    judged = windows.filled(own + other[:, lags:-lags])
    for speeds in (own, other[:, lags:-lags]):
        judged &= mean_seen(_centred(speeds) ** 2) >= MOVING_FROM_TORSOS_S**2
    by_lag = _correlations(own, other)
    peak, best = by_lag.max(axis=1), by_lag.argmax(axis=1)
    chance = _correlations(own, other[:, ::-1]).max(axis=1)
    # At the longest lag the correlation may still be rising.
    in_step = judged & (peak >= IN_STEP_FROM) & (peak > chance) & (np.abs(best - lags) < lags)
    seen = np.isfinite(subject_torsos_s + partner_torsos_s)
    series = observed(peak, judged), observed(chance, judged), observed((best - lags) / TICK_HZ, in_step)
    return Synchrony(*(observed(windows.spread(values), seen) for values in series))


def above_chance(peak: float, chance: float) -> float | None:
    """1 for a perfect follower, 0 for independent movers."""
    return (peak - chance) / (1 - chance) if chance < _REVERSIBLE_FROM else None


def is_clear(level: float | None, seconds: float) -> bool:
    """Whether independent movers would seldom reach this level of `above_chance` in that time."""
    return level is not None and level * math.sqrt(seconds) >= _CLEAR_SPREADS * _CHANCE_SPREAD


def _centred(windows: Floats) -> Floats:
    return windows - mean_seen(windows)[..., None]


def _correlations(own: Floats, other: Floats) -> Floats:
    """(windows, ticks) and longer windows to (windows, lags), each from the ticks at which both are seen."""
    shifted = sliding_window_view(other, own.shape[1], axis=1)
    one, two = (
        _centred(np.where(np.isfinite(own[:, None] + shifted), each, np.nan))
        for each in (own[:, None], shifted)
    )
    scale = np.sqrt(np.nansum(one**2, axis=2) * np.nansum(two**2, axis=2))
    return np.asarray(np.nansum(one * two, axis=2) / np.where(scale > 0, scale, np.inf))
