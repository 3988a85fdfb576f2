"""The objects that make up what the user sees of some targets, and copies of them that depend on one another."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import bpy

from ..caches import caches_of
from ..clips import SLOTTED, assign, fcurves_of
from ..dependencies import is_simulated
from ..drivers import drivers_of, sources_in
from ..owned import users_own
from ..skeletons import is_skin
from ..usage import Usage, constraints_of, live_tracks
from .ownership import Owner

_CARRYING = ("ARMATURE", "CHILD_OF", "COPY_TRANSFORMS", "MESH_DEFORM", "SURFACE_DEFORM", "LATTICE")
_SIMULATED = ("CLOTH", "SOFT_BODY", "FLUID", "DYNAMIC_PAINT", "PARTICLE_SYSTEM", "COLLISION")
_SHAPED = ("MESH", "CURVE", "SURFACE", "FONT", "CURVES", "POINTCLOUD", "GREASEPENCIL")
Link = tuple[Any, str, bool]  # a struct, its property that holds an object, and whether that object carries the owner


@cache
def _pointers(kind: str) -> list[str]:
    properties = (
        prop for prop in getattr(bpy.types, kind).bl_rna.properties if prop.type == "POINTER" and not prop.is_readonly
    )
    return [prop.identifier for prop in properties if prop.fixed_type.identifier == "Object"]


def _has_driven_data(obj: Any) -> bool:
    """A path, or a rig's custom property, through which one object may move another."""
    if obj.type == "CURVE":
        return bool(drivers_of(obj.data))
    return obj.type == "ARMATURE" and any(fcurve.data_path.startswith("[") for fcurve in drivers_of(obj.data))


def _links(obj: Any) -> Iterator[Link]:
    for holder in (*constraints_of(obj), *obj.modifiers):
        for part in (holder, *getattr(holder, "targets", ())):
            yield from ((part, name, holder.type in _CARRYING) for name in _pointers(type(part).__name__))
    drivers = drivers_of(obj) + (drivers_of(obj.data) if _has_driven_data(obj) else [])
    yield from ((source, "id", False) for source in sources_in(drivers))


def _reached(starts: Sequence[Any], steps: dict[Any, set[Any]]) -> set[Any]:
    found, waiting = set(), list(starts)
    while waiting:
        if (obj := waiting.pop()) not in found:
            found.add(obj)
            waiting += steps.get(obj, ())
    return found


def _reversed(steps: dict[Any, set[Any]]) -> dict[Any, set[Any]]:
    back: dict[Any, set[Any]] = {}
    for obj, others in steps.items():
        for other in others:
            back.setdefault(other, set()).add(obj)
    return back


class Subject:
    """The turned objects, all that they carry, and any helper through which one of those moves another."""

    def __init__(self, turned: Sequence[Any], view_layer: Any, with_dependents: bool = False) -> None:
        """Its dependents are any others that those move, such as a camera that tracks them."""
        self.turned, self._scene = turned, view_layer.id_data
        everything = list(dict.fromkeys([*turned, *users_own(view_layer.id_data.objects)]))
        links = {
            obj: {(getattr(*link[:2]), link[2]) for link in _links(obj)} | {(obj.parent, True)} for obj in everything
        }
        self._holders = {obj.data: obj for obj in everything if _has_driven_data(obj)}
        self._needs = {obj: {self._holders.get(other, other) for other, _ in own} - {obj} for obj, own in links.items()}
        riders = _reversed({obj: {other for other, carries in own if carries} for obj, own in links.items()})
        carried = _reached(turned, riders)
        members = _reached(turned, _reversed(self._needs))
        members &= members if with_dependents else _reached(list(carried), self._needs)
        if with_dependents:  # a skin would be deformed on every frame, and its bones say where it is
            members &= _reached([obj for obj in members if obj in turned or not is_skin(obj)], self._needs)
        self.objects = [obj for obj in everything if obj in members]
        shaped = [obj for obj in self.objects if obj in carried and (obj.type in _SHAPED or obj.is_instancer)]
        # The user may have hidden the whole original, to see the copies alone.
        self.shaped = [obj for obj in shaped if obj.visible_get(view_layer=view_layer)] or [
            obj for obj in shaped if not (obj.hide_viewport or obj.hide_render)
        ]
        self.shapeless = [obj for obj in turned if _reached([obj], riders).isdisjoint(self.shaped)]

    def with_needs(self) -> list[Any]:
        """Its objects, and any others that move them, such as a parent or an IK goal."""
        needed = _reached(self.objects, self._needs)
        return [obj for obj in self._needs if obj in needed]

    def simulations(self) -> list[Any]:
        """The caches of those that move any of its objects."""
        needed = _reached([other for obj in self.objects for other in self._needs[obj]], self._needs)
        caches = [cache for obj in needed if obj in self._needs for cache in caches_of(obj)]
        world = self._scene.rigidbody_world
        return caches + ([world.point_cache] if world and any(map(is_simulated, self.with_needs())) else [])

    def copied(self, owner: Owner, label: str) -> dict[Any, Any]:
        """The copy of each object. They have actions of their own, and share their meshes with the originals."""
        # Data comes first, since taking it back deletes its object too.
        every = {
            data: owner.copy(bpy.data.armatures if obj.pose else bpy.data.curves, data, label)
            for data, obj in self._holders.items()
            if obj in self.objects
        }
        every |= (copies := {obj: owner.copy(bpy.data.objects, obj, label) for obj in self.objects})
        for obj, copy in copies.items():
            _out_of_simulations(copy)
            if obj.data in every:
                copy.data = every[obj.data]
            if obj.parent in copies:
                # Blender forgets how an object is parented when its parent is set.
                copy.parent, copy.parent_type, copy.parent_bone = copies[obj.parent], obj.parent_type, obj.parent_bone
                copy.matrix_parent_inverse = obj.matrix_parent_inverse
            for struct, name, _ in _links(copy) if obj.data in every or self._needs[obj] & copies.keys() else ():
                if (other := getattr(struct, name)) in every:
                    _relink(struct, name, every[other])
            _with_own_actions(owner, copy, label)
        return copies


def _relink(struct: Any, name: str, other: Any) -> None:
    """Blender binds a hook anew when its object is set."""
    bound = struct.matrix_inverse.copy() if isinstance(struct, bpy.types.HookModifier) else None
    setattr(struct, name, other)
    if bound:
        struct.matrix_inverse = bound


def _out_of_simulations(copy: Any) -> None:
    for collection in copy.users_collection if copy.rigid_body or copy.rigid_body_constraint else ():
        collection.objects.unlink(copy)
    for modifier in [modifier for modifier in copy.modifiers if modifier.type in _SIMULATED]:
        copy.modifiers.remove(modifier)


def _unlock(action: Any) -> None:
    for fcurve in fcurves_of(action):
        fcurve.lock = False
        if fcurve.group:
            fcurve.group.lock = False


def _with_own_actions(owner: Owner, copy: Any, label: str) -> None:
    animation, actions = copy.animation_data, {}
    is_tweaked = bool(animation and animation.use_tweak_mode)
    if is_tweaked:
        animation.use_tweak_mode = False
    playing = live_tracks(animation)
    for track in [track for track in animation.nla_tracks if track not in playing] if animation else ():
        if not (is_tweaked and track.active):
            animation.nla_tracks.remove(track)
    for use in Usage().uses(copy):
        if (action := use.clip.action) not in actions:
            actions[action] = owner.copy(bpy.data.actions, action, label)
            _unlock(actions[action])
        slot = actions[action].slots[use.clip.slot.identifier] if SLOTTED else None
        assign(use.holder, actions[action], slot)
    if is_tweaked:
        animation.use_tweak_mode = True
