"""What moves an object or bone besides its own keys and its parent."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import bpy

from .clips import Clip, parsed_path
from .drivers import drivers_of, sources_in
from .keys import read_keys
from .spaces import parent_of
from .targets import Target, existing, targets_of
from .usage import Usage, constraints_of

CHAINS = ("IK", "SPLINE_IK")
SWITCHES = ("enabled", "mute")  # of a constraint: each is the other's opposite
KINEMATIC = "rigid_body.kinematic"  # the switch of a simulation
OWN_CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")
DELTAS = ("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")
_TIME = re.compile(r"\bframe(_current|_current_final|_float)?\b")


def is_simulated(obj: Any) -> bool:
    return bool(obj.rigid_body and obj.rigid_body.type == "ACTIVE")


def chain_of(owner: Any, constraint: Any) -> list[Any]:
    """The owner, or all the bones that its constraint may turn."""
    if constraint.type not in CHAINS or not isinstance(owner, bpy.types.PoseBone):
        return [owner]
    count = constraint.chain_count + (constraint.type == "IK" and not constraint.use_tail)
    return [owner, *owner.parent_recursive][: count if constraint.chain_count else None]


def driven_target(obj: Any, fcurve: Any) -> Target | None:
    """The object or bone whose transform one of the object's drivers sets."""
    bone, prop = parsed_path(fcurve.data_path) or ("", "")
    if fcurve.mute or prop not in (*OWN_CHANNELS, *DELTAS, "rotation_mode"):
        return None
    return existing(obj, bone if isinstance(bone, str) else "".join(obj.pose.bones.keys()[bone : bone + 1]))


def reads_the_time(fcurve: Any) -> bool:
    """Or an animated property of something that is no object, and so has no strips to end with."""
    driver, sources = fcurve.driver, list(sources_in([fcurve]))
    texts = driver.expression * (driver.type == "SCRIPTED"), *(source.data_path for source in sources)
    own_data = fcurve.id_data, getattr(fcurve.id_data, "data", None)
    others = (own.id for own in sources if own.id not in own_data and not isinstance(own.id, bpy.types.Object))
    is_keyed = any(getattr(getattr(block, "animation_data", None), "action", None) for block in others)
    return is_keyed or any(map(_TIME.search, texts))


def moves_with_time(obj: Any) -> bool:
    """Whether it goes on moving where no action of an object does: by a simulation, a driver or a path's own time."""
    is_timed_path = obj.type == "CURVE" and obj.data.use_path and obj.data.animation_data
    is_driven = any(reads_the_time(fcurve) for fcurve in drivers_of(obj) if not fcurve.mute)
    return bool(is_simulated(obj) or is_timed_path or is_driven)


def has_plain_parent(obj: Any) -> bool:
    above = parent_of(Target(obj))
    if above and above.bone:
        return not above.owner.bone.use_relative_parent
    is_on_path = above and obj.parent.type == "CURVE" and obj.parent.data.use_path
    return not above or (obj.parent_type in ("OBJECT", "ARMATURE", "LATTICE") and not is_on_path)


def switches_of(constraint: Any) -> set[str]:
    return {constraint.path_from_id(name) for name in SWITCHES}


def _switches_on(fcurve: Any) -> bool:
    values = read_keys(fcurve).values
    return not fcurve.mute and bool((values < 1 if fcurve.data_path.endswith("mute") else values > 0).any())


def keeps_on(fcurve: Any) -> bool:
    """Whether every key of a constraint's switch or influence leaves it wholly on."""
    return bool((read_keys(fcurve).values == (0 if fcurve.data_path.endswith("mute") else 1)).all())


def has_influence(constraint: Any, clips: Iterable[Clip]) -> bool:
    """Now, or on any key of these clips."""
    keyed = (own for clip in clips for own in clip.paths.get(constraint.path_from_id("influence"), {}).values())
    return bool(constraint.influence) or any(map(_switches_on, keyed))


def acting_constraints(obj: Any, clips: Iterable[Clip]) -> list[Any]:
    """Those that are on, or that these clips or a driver may switch on."""
    every, switched = list(constraints_of(obj)), set()
    if not all(constraint.enabled for constraint in every):
        switches = (own for clip in clips for path, own in clip.paths.items() if path.endswith(SWITCHES))
        keyed = (fcurve for own in switches for fcurve in own.values())
        driven = (fcurve for fcurve in drivers_of(obj) if not fcurve.mute and fcurve.data_path.endswith(SWITCHES))
        switched = {fcurve.data_path for fcurve in (*filter(_switches_on, keyed), *driven)}
    return [own for own in every if own.enabled or (switched and switches_of(own) & switched)]


def follows_its_keys(usage: Usage, obj: Any) -> bool:
    """Whether forward kinematics gives what the scene does with the object and its bones."""
    return has_plain_parent(obj) and not (
        is_simulated(obj)
        or acting_constraints(obj, usage.all_clips(obj))
        or any(driven_target(obj, fcurve) for fcurve in drivers_of(obj))
        or any(name in use.clip.paths for use in usage.animation_uses(obj) for name in DELTAS)
    )


def _aimed_at(constraint: Any) -> Iterator[Target | None]:
    for part in (constraint, *getattr(constraint, "targets", ())):
        for prefix in ("", "pole_", "space_"):
            obj = getattr(part, "space_object" if prefix == "space_" else f"{prefix}target", None)
            if obj:
                yield existing(obj, getattr(part, f"{prefix}subtarget", "") if obj.pose else "")


def _read_by(fcurve: Any) -> Iterator[Target | None]:
    for variable in fcurve.driver.variables:
        for source in (own for own in variable.targets if isinstance(own.id, bpy.types.Object)):
            if variable.type == "SINGLE_PROP":
                is_channel = any(name in source.data_path for name in OWN_CHANNELS)
                yield from targets_of([source.id]) if is_channel else [Target(source.id)]
            else:
                yield existing(source.id, source.bone_target if source.id.pose else "")


def _steered_by(obj: Any) -> dict[Target, set[Target | None]]:
    sources: dict[Target, set[Target | None]] = {target: set() for target in targets_of([obj])}
    for target in list(sources):
        for constraint in (own for own in target.owner.constraints if own.enabled):
            chain = [Target(obj, bone.name) if target.bone else target for bone in chain_of(target.owner, constraint)]
            for member in chain:
                sources[member].update(chain, _aimed_at(constraint))
    for fcurve in drivers_of(obj):
        if driven := driven_target(obj, fcurve):
            sources[driven].update(_read_by(fcurve))
    return sources


class Dependencies:
    def __init__(self) -> None:
        self._sources: dict[Target, set[Target | None]] = {}

    def feeding(self, targets: Iterable[Target]) -> set[Target]:
        """These targets, and all whose motion is known to reach them."""
        found, waiting = set(), list(targets)
        while waiting:
            if (target := waiting.pop()) not in found:
                if target not in self._sources:
                    self._sources |= _steered_by(target.obj)
                found.add(target)
                waiting += filter(None, (parent_of(target), *self._sources[target]))
        return found

    def objects_behind(self, objects: Iterable[Any]) -> Iterator[Any]:
        """These objects, and all whose motion is known to reach them."""
        yield from dict.fromkeys(target.obj for target in self.feeding(targets_of(list(objects))))

    def steering(self, objects: Iterable[Any]) -> set[Target]:
        """All that reaches these objects from others, through their constraints and drivers."""
        aimed = ((obj, own) for obj in objects for sources in _steered_by(obj).values() for own in sources)
        return self.feeding(own for obj, own in aimed if own and own.obj != obj)
