"""Curves of a rotation mode that the target is no longer in."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from ..arrays import Array
from ..channels import EULERS, Euler
from ..curves.soundness import unusable_keys
from ..curves.track import Track
from ..rotation.quaternion import angle_between
from .faults import SAME_POSE, VISIBLE, Fault


def _orders_through(dead: Track, pose: Array) -> Iterator[Euler]:
    if len(dead.frames) and np.isfinite(dead.key_values).all():
        whole = np.arange(np.ceil(dead.frames[0]), min(dead.frames[-1], dead.frames[0] + 1e5))
        angles = dead.values_at(np.append(dead.frames, whole))
        yield from (order for order in EULERS.values() if angle_between(order.poses(angles), pose).min() < SAME_POSE)


def in_likeliest_order(dead: Track, others: Iterable[Track], pose: Array) -> Track:
    """Euler curves do not record their order, but Blender converted a pose of these or others when the mode changed."""
    if not isinstance(dead.kind, Euler):
        return dead
    fitting = (order for track in chain([dead], others) for order in _orders_through(track, pose))
    return Track(next(fitting, dead.kind), dead.curves, dead.static)


def dead_fault(dead: Track, live: Track | None, pose: Array) -> Fault | None:
    """The fault of dead curves, if they describe a motion other than the one that plays."""
    if not len(dead.frames) or (live and not dead.moving) or len(unusable_keys(dead)[0]):
        return None
    frames = np.concatenate([dead.frames, *(dead.frames[:-1] + share * np.diff(dead.frames) for share in (0.29, 0.61))])
    apart = angle_between(dead.poses_at(frames), live.poses_at(frames) if live else pose)
    if not apart.max() > VISIBLE:
        return None
    name = f"{dead.kind.label} Euler" if isinstance(dead.kind, Euler) else dead.kind.label.lower().replace(" ", "-")
    remedy = f"Other keys play; repair to delete the {name} ones" if live else f"Convert the silent {name} keys"
    return Fault("DEAD_CURVES", float(dead.frames[0]), float(apart.max()), remedy, safe=not live)
