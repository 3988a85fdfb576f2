"""Constraints whose result depends on how a rotation is represented, or that hide it."""

from collections.abc import Container, Iterable, Sequence
from typing import Any

from ..core.channels import Channels, Euler
from ..core.errors import RotationError
from .clips import Clip
from .dependencies import CHAINS, chain_of, has_influence
from .targets import Target
from .transaction import Setting
from .usage import constraints_of


def implied_order(mode: Channels) -> str:
    """The order that Blender decomposes a rotation in when a setting says "Default"."""
    return mode.name if isinstance(mode, Euler) else "XYZ"


_ORDER_SETTINGS = {
    "LIMIT_ROTATION": ("euler_order",),
    "COPY_ROTATION": ("euler_order",),
    "TRANSFORM": ("from_rotation_mode", "to_euler_order"),
}


def constraint_pins(target: Target, mode: Channels, acting: Container[Any]) -> list[Setting]:
    """The settings that keep constraints acting as they do, once the target is in `mode`."""
    order, pins = implied_order(target.mode), []
    reordered = order != implied_order(mode)
    for constraint in target.owner.constraints:
        if reordered:
            pins += [
                (constraint, name, order)
                for name in _ORDER_SETTINGS.get(constraint.type, ())
                if getattr(constraint, name) == "AUTO"
            ]
    if not (target.bone or (isinstance(target.mode, Euler) and isinstance(mode, Euler))):
        for constraint in constraints_of(target.obj):
            own = constraint in target.obj.constraints[:]
            is_playing = constraint.type == "ACTION" and constraint.action and constraint in acting
            if is_playing and (own or constraint.use_bone_object_action):
                raise RotationError(
                    f'Action constraint "{constraint.name}" plays object rotation differently in each mode. '
                    "Choose an Euler order, or flatten it first"
                )
    return pins


def drops_axes(constraint: Any) -> bool:
    if constraint.type != "CHILD_OF":
        return False
    return bool(0 < constraint.use_rotation_x + constraint.use_rotation_y + constraint.use_rotation_z < 3)


def partial_child_ofs(objects: Iterable[Any], acting: Container[Any]) -> dict[tuple[Any, str], str]:
    """The names of Child Of constraints that drop some rotation axes, by the owners and targets they decompose."""
    found = {}
    for obj in objects:
        for owner in (obj, *(obj.pose.bones if obj.pose else ())):
            for c in owner.constraints:
                if drops_axes(c) and c in acting:
                    found[obj, "" if owner is obj else owner.name] = found[c.target, c.subtarget] = c.name
    return found


_POINTING = ("TRACK_TO", "DAMPED_TRACK", "LOCKED_TRACK", "STRETCH_TO", "CAMERA_SOLVER", "TRANSFORM_CACHE")


def _sets_rotation(constraint: Any) -> bool:
    if constraint.type in ("COPY_ROTATION", "COPY_TRANSFORMS"):
        return constraint.mix_mode == "REPLACE"
    if constraint.type == "TRANSFORM":
        return (constraint.map_to, constraint.mix_mode_rot) == ("ROTATION", "REPLACE")
    if constraint.type == "LIMIT_ROTATION":
        return constraint.use_limit_x or constraint.use_limit_y or constraint.use_limit_z
    return constraint.type in (*_POINTING, *CHAINS)


def overriding(obj: Any, clips: Sequence[Clip]) -> dict[str, str]:
    """By bone, or "" for the object: the name of a constraint that sets its rotation whatever its channels say."""
    found: dict[str, str] = {}
    for owner in (obj, *(obj.pose.bones if obj.pose else ())):
        for constraint in owner.constraints:
            if (
                constraint.enabled
                and constraint.is_valid
                and _sets_rotation(constraint)
                and has_influence(constraint, clips)
            ):
                chain = chain_of(owner, constraint)
                found |= {"" if member is obj else member.name: constraint.name for member in chain}
    return found
