"""Simulations fill their caches only when they are played in order. A cache then serves any instant."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.arrays import Array
from .caches import caches_of
from .comparison.subject import Subject


def frames_to_simulate(objects: Sequence[Any], scene: Any, last: float) -> Array:
    """Those to play before these objects can be read up to this frame. There are none if no simulation moves them."""
    has_any = bool(scene.rigidbody_world) or any(map(caches_of, scene.objects))
    if not (caches := Subject(objects, scene.view_layers[0]).simulations() if has_any else []):
        return np.zeros(0)
    first, end = min(own.frame_start for own in caches), max(own.frame_end for own in caches)
    return np.arange(first, max(min(end, int(last) + 1), first) + 1.0)
