"""Keys that no job can work with."""

import numpy as np

from ..arrays import Array
from ..errors import RotationError
from .track import Track


def unusable_keys(track: Track) -> tuple[Array, str]:
    """The frames of keys that give no orientation, and what is wrong with them."""
    # One sum finds out whether anything at all is not finite.
    numbers = [
        array.ravel() for curve in track.keyed for array in (curve.frames, curve.values, curve.left, curve.right)
    ]
    for curve in track.keyed if not np.isfinite(np.concatenate([track.static, *numbers]).sum()) else ():
        handles = () if curve.is_straight else (curve.left[:, 1], curve.right[:, 1])
        finite = np.isfinite(sum(handles, curve.frames + curve.values))
        if not finite.all():
            return curve.frames[~finite], "a value that is not a number"
    if not track.kind.direction(track.static).size:
        return np.zeros(0), ""
    unusable, what = track.kind.without_pose(track.key_values)
    return track.frames[unusable], what


def check_sound(track: Track) -> None:
    """Raise an error that names the frame if the keys cannot be worked with."""
    for curve in [curve for curve in track.keyed if not track.spans(curve)]:
        backwards = curve.frames[1:] < curve.frames[:-1]
        if backwards.any():
            frame = curve.frames[1:][backwards][0]
            raise RotationError(f"keys are out of order at frame {frame:g}. Move one in the Graph Editor to sort them")
    if not all(np.isfinite(track.static[i]) for i, curve in enumerate(track.curves) if curve is None):
        raise RotationError("an unkeyed channel is not a number. Clear the rotation first")
    frames, fault = unusable_keys(track)
    if len(frames):
        raise RotationError(f"frame {frames[0]:g} holds {fault}. Key that pose again, or use Scan and Repair")
