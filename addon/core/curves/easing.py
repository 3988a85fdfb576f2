"""Blender's easing shapes: progress from 0 to 1 as a function of the fraction of time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import TURN, Array, ratio

EASE_AUTO, EASE_IN, EASE_OUT, EASE_IN_OUT = range(4)
EASE_SIDES = {"IN": EASE_IN, "OUT": EASE_OUT, "IN_OUT": EASE_IN_OUT}
DEFAULT_SETTINGS = (1.70158, 0.8, 4.1)  # back, amplitude and period of a newly inserted key
_EXPO_START = 2.0**-10


_HOPS = np.array([1.0, 2.0, 2.5])  # where Bounce lands, out of 2.75


def bounce_corners(sides: Array) -> Array:
    """For segments with these easing sides, a row of the time fractions at which Bounce lands."""
    landings = np.tile(_HOPS / 2.75, 2)
    both = np.append(0.5 - landings[:3] / 2, 0.5 + landings[:3] / 2)
    return np.where(sides[:, None] == EASE_IN_OUT, both, np.where(sides[:, None] == EASE_IN, 1 - landings, landings))


def _bounce(t: Array) -> Array:
    """Parabolas of one curvature, each a quarter as high as the next."""
    from_end = (1 - t) * 2.75
    hop = np.searchsorted(_HOPS, from_end, side="right")
    return 0.25**hop - (from_end - np.array([0.0, 1.5, 2.25, 2.625])[hop]) ** 2


_EASE_IN: dict[str, Callable[[Array], Array]] = {
    "SINE": lambda t: 1 - np.cos(t * np.pi / 2),
    "QUAD": lambda t: t**2,
    "CUBIC": lambda t: t**3,
    "QUART": lambda t: t**4,
    "QUINT": lambda t: t**5,
    "EXPO": lambda t: (2 ** (10 * (t - 1)) - _EXPO_START) / (1 - _EXPO_START),
    "CIRC": lambda t: 1 - np.sqrt(np.maximum(1 - t * t, 0)),
    "BOUNCE": _bounce,
}
EASINGS = (*_EASE_IN, "BACK", "ELASTIC")


def _elastic(t: Array, change: Any, amplitude: Any, period: Array) -> Array:
    """A growing sine that ends on `change`. An amplitude too small for that is blended up to it."""
    before_end, size = 1 - t, np.abs(np.asarray(change, dtype=float))
    weak = (amplitude < size) | (amplitude == 0)
    phase = np.where(weak, period / 4, period / TURN * np.arcsin(ratio(change, np.maximum(amplitude, size))))
    blend = np.minimum(before_end / (period / 4), 1)
    height = np.where(weak, np.sign(change) * amplitude * blend + change * (1 - blend), amplitude)
    swing = height * 2 ** (-10 * before_end) * np.sin((before_end + phase) * TURN / period)
    return np.where(t == 0, 0.0, swing)


def eased(
    name: str,
    side: Any,
    t: Array,
    settings: tuple[Any, Any, Any] = DEFAULT_SETTINGS,
    change: Any = 1.0,
    duration: Any = 14.0,
) -> Array:
    """How much of `change` is made by the time fractions `t`. ELASTIC swings even where there is none."""
    back, amplitude, period = settings
    side = np.where(side == EASE_AUTO, EASE_OUT if name in ("BACK", "BOUNCE", "ELASTIC") else EASE_IN, side)
    both = side == EASE_IN_OUT
    mirrored = (side == EASE_OUT) | (both & (t >= 0.5))
    share = np.where(both, 0.5, 1.0)
    t = np.where(mirrored, 1 - t, t) / share
    if name == "BACK":
        overshoot = back * np.where(both, 1.525, 1.0)
        shape = change * t * t * ((overshoot + 1) * t - overshoot)
    elif name == "ELASTIC":
        cycle = np.where(period == 0, np.where(both, 0.45, 0.3), period / duration)
        shape = _elastic(t, change, amplitude, cycle)
    else:
        shape = change * _EASE_IN[name](t)
    return np.where(mirrored, change - share * shape, share * shape)
