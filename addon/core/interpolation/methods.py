"""The table of interpolation methods. A new method is one function and one row."""

from collections.abc import Callable
from dataclasses import dataclass

from ..curves.easing import EASE_SIDES, EASINGS, eased
from ..errors import RotationError
from . import polynomial, spherical
from .keys import Keys, Path, Sampler
from .spline import spline


@dataclass(frozen=True)
class Method:
    name: str
    label: str
    description: str
    colour: tuple[float, float, float]  # sRGB
    build: Callable[[Keys], Path]
    on_angles: bool = False  # takes and gives Euler angles, not quaternions
    smooth: bool = False  # its angular velocity is continuous at the keys
    takes_controls: bool = False  # it can leave and enter each key at a given velocity
    hits_keys: bool = True


METHODS = {
    method.name: method
    for method in (
        Method(
            "SLERP", "Slerp", "Turn along the arc between keys at an even speed",
            (0.20, 0.80, 0.45), spherical.slerp_keys,
        ),
        Method(
            "NLERP", "Nlerp", "Follow the arc by blending quaternions, faster in the middle than at the keys",
            (0.25, 0.60, 1.00), spherical.nlerp_keys,
        ),
        Method(
            "AXIS_ANGLE", "Axis-Angle", "Blend the rotation vectors of the keys",
            (0.72, 0.50, 1.00), spherical.rotation_vector_keys,
        ),
        Method(
            "SQUAD", "Squad", "Curve through the keys with no jolt in speed or direction",
            (0.20, 0.85, 0.90), spherical.squad, smooth=True,
        ),
        Method(
            "BEZIER", "Spherical Bézier", "Curve through the keys, leaving and entering each as your curves do",
            (0.70, 0.88, 0.25), spherical.de_casteljau, smooth=True, takes_controls=True,
        ),
        Method(
            "SPLINE", "Spline", "Curve through the keys with no jolt in acceleration either; may overshoot",
            (1.00, 0.60, 0.85), spline, smooth=True,
        ),
        Method(
            "EULER_LINEAR", "Euler Linear", "Blend each Euler angle in a straight line",
            (1.00, 0.58, 0.15), polynomial.linear, on_angles=True,
        ),
        Method(
            "EULER_CUBIC", "Euler Cubic", "Curve each Euler angle through the keys (Catmull-Rom)",
            (1.00, 0.87, 0.25), polynomial.catmull_rom, on_angles=True, smooth=True,
        ),
        Method(
            "EULER_BEZIER", "Euler Bézier", "Curve each Euler angle along the keys' own handles",
            (0.80, 0.58, 0.42), polynomial.own_handles, on_angles=True, smooth=True, takes_controls=True,
        ),
        Method(
            "THREE_KEY_CUBIC", "Three-Key (Misses Keys)", "One cubic over each three keys; it misses the middle key",
            (0.60, 0.66, 0.78), polynomial.three_key_cubic, on_angles=True, hits_keys=False,
        ),
    )
}  # fmt: skip


def easing_named(easing: str, ease: str) -> Sampler | None:
    """The easing shape of that name, or None for "NONE"."""
    if easing not in ("NONE", *EASINGS):
        raise RotationError(f"easing must be NONE or one of {', '.join(EASINGS)}; got {easing!r}")
    if ease not in EASE_SIDES:
        raise RotationError(f"ease must be one of {', '.join(EASE_SIDES)}; got {ease!r}")
    return None if easing == "NONE" else lambda t: eased(easing, EASE_SIDES[ease], t)
