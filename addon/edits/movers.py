"""What moves some of one object's targets besides the keys of their transforms, and stops when they are flattened."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from ..blender.dependencies import DELTAS, KINEMATIC, driven_target, switches_of
from ..blender.drivers import drivers_of
from ..blender.targets import Target
from ..blender.timeline import ON_TOP


def held_paths(targets: Collection[Target]) -> set[str]:
    """What must then stand still, whatever animated it."""
    paths = {path for target in targets for own in target.owner.constraints for path in switches_of(own)}
    paths |= {target.path_of("rotation_mode") for target in targets}
    paths |= {f"animation_data.{name}" for name in ON_TOP}
    return paths if all(target.bone for target in targets) else {*paths, *DELTAS, KINEMATIC}


def drivers_for(drivers: Iterable[Any], targets: Sequence[Target]) -> list[Any]:
    obj, held = targets[0].obj, held_paths(targets)
    return [own for own in drivers if driven_target(obj, own) in targets or (own.data_path in held and not own.mute)]


def absorbed_drivers(targets: Sequence[Target]) -> list[Any]:
    return drivers_for(drivers_of(targets[0].obj), targets)
