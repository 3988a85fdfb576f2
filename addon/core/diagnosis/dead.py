"""Curves of a rotation mode that the target is no longer in."""

import numpy as np

from ..arrays import Array
from ..curves.track import Track
from ..rotation.euler import ORDERS, quaternion_from_euler
from ..rotation.quaternion import angle_between
from .faults import VISIBLE, Fault

SAME_POSE = np.radians(0.01)


def in_likeliest_order(dead: Track, pose: Array) -> Track:
    """Euler curves do not record their order, but Blender converted one of their poses when the mode changed."""
    if dead.mode not in ORDERS or not len(dead.frames) or not np.isfinite(dead.key_values).all():
        return dead
    whole = np.arange(np.ceil(dead.frames[0]), min(dead.frames[-1], dead.frames[0] + 1e5))
    angles = dead.values_at(np.append(dead.frames, whole))
    fitting = (order for order in ORDERS if angle_between(quaternion_from_euler(angles, order), pose).min() < SAME_POSE)
    return Track(next(fitting, dead.mode), dead.curves, dead.static)


def dead_fault(dead: Track, live: Track | None, pose: Array) -> Fault | None:
    """The fault of dead curves, if they describe a motion other than the one that plays."""
    if not len(dead.frames) or (live and not dead.moving) or len(dead.unusable_keys()[0]):
        return None
    frames = np.concatenate([dead.frames, *(dead.frames[:-1] + share * np.diff(dead.frames) for share in (0.29, 0.61))])
    apart = angle_between(dead.quaternions_at(frames), live.quaternions_at(frames) if live else pose)
    if not apart.max() > VISIBLE:
        return None
    name = dead.mode.replace("_", "-").lower() if dead.mode not in ORDERS else f"{dead.mode} Euler"
    remedy = f"Other keys play; repair to delete the {name} ones" if live else f"Convert the silent {name} keys"
    return Fault("DEAD_CURVES", float(dead.frames[0]), float(apart.max()), remedy, safe=not live)
