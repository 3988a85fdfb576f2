"""Small scenes built at random, with Blender's own API, from all that can come between keys and playback."""

from dataclasses import dataclass, field

import bpy
import numpy as np
from rigging import (
    MODES,
    ORDERS,
    add_driver,
    assign,
    curves_of,
    euler,
    in_nla_editor,
    key,
    new_object,
    new_rig,
    property_of,
    push_down,
    values_of,
)

LAST_FRAME = 70
EASINGS = ("SINE", "QUAD", "CUBIC", "QUART", "QUINT", "EXPO", "CIRC", "BACK", "BOUNCE", "ELASTIC")
INTERPOLATIONS = ("BEZIER",) * 8 + ("LINEAR",) * 5 + ("CONSTANT",) * 3 + EASINGS
REPEATS = ("NONE", "REPEAT", "REPEAT", "MIRROR", "REPEAT_OFFSET")


@dataclass
class Built:
    owners: list = field(default_factory=list)  # the objects and bones that have keys
    followers: list = field(default_factory=list)  # the objects that drivers move
    has_nla: bool = False


def pick(random, options):
    return options[random.integers(len(options))]


def _poses(random, mode):
    """Frames and values: a few poses, or samples of a smooth motion."""
    if random.random() < 0.3:
        frames = random.integers(1, 10) + pick(random, (1, 1, 0.8)) * np.arange(random.integers(8, 40))
        waves = np.sin(frames[:, None] * random.uniform(0.03, 0.4, 3) + random.uniform(0, 6, 3))
        degrees = waves * random.uniform(0, 80, 3) + random.normal(0, pick(random, (0, 0.2)), waves.shape)
        degrees[:, random.integers(3)] += frames * pick(random, (0, 0, 0, 12, 200 * (mode in ORDERS)))
    else:
        frames = np.sort(random.choice(np.arange(1, 45, 2.0), random.integers(1, 7), replace=False))
        frames += (random.random() < 0.15) * random.random(len(frames)).round(2)
        degrees = random.uniform(-1, 1, (len(frames), 3)) * pick(random, (10, 60, 60, 120, 400))
        degrees *= pick(random, (1, 1, 1, np.eye(3)[random.integers(3)]))
        if random.random() < 0.3:
            degrees[random.integers(len(frames))] = degrees[0]
    values = np.radians(degrees) if mode in ORDERS else values_of(euler(degrees), mode)
    if mode == "QUATERNION" and random.random() < 0.15:
        values[random.integers(len(frames))] *= -1
    return frames.tolist(), values


def _shape(random, fcurves):
    if random.random() < 0.25:
        together = random.random() < 0.5
        seed = random.integers(1 << 30)
        for fcurve in fcurves:
            own = np.random.default_rng(seed) if together else random
            for point in fcurve.keyframe_points:
                point.interpolation = pick(own, INTERPOLATIONS)
                point.easing = pick(own, ("AUTO", "EASE_IN", "EASE_OUT", "EASE_IN_OUT"))
    if random.random() < 0.15:
        point = pick(random, pick(random, fcurves).keyframe_points)
        point.handle_left_type = point.handle_right_type = "FREE"
        point.handle_right = point.co[0] + random.uniform(0, 12), point.co[1] + random.normal(0, 0.2)


def _modify(random, fcurve):
    modifier = fcurve.modifiers.new(pick(random, ("NOISE", "STEPPED", "GENERATOR", "FNGENERATOR", "LIMITS")))
    if modifier.type == "NOISE":
        modifier.scale, modifier.strength = random.uniform(1, 8), random.uniform(0.02, 0.4)
    elif modifier.type == "STEPPED":
        modifier.frame_step, modifier.frame_offset = pick(random, (1, 2, 3, 2.5)), pick(random, (0, 1))
    elif modifier.type == "GENERATOR":
        modifier.use_additive, modifier.coefficients = True, (0, random.normal(0, 0.01))
    elif modifier.type == "FNGENERATOR":
        modifier.use_additive, modifier.amplitude, modifier.phase_multiplier = True, 0.1, random.uniform(0.1, 1)
    else:
        modifier.use_max_y, modifier.max_y = True, random.uniform(0.2, 1)
    if random.random() < 0.25:
        modifier.use_restricted_range, modifier.frame_end, modifier.frame_start = True, 40, 12


def _go_on(random, fcurves):
    """Extrapolation, Cycles and other modifiers."""
    kind, settings = random.random(), (pick(random, REPEATS), pick(random, REPEATS), pick(random, (0, 0, 0, 2)))
    for fcurve in fcurves if random.random() < 0.8 else fcurves[-1:]:
        if kind < 0.12:
            fcurve.extrapolation = "LINEAR"
        elif kind < 0.35:
            cycles = fcurve.modifiers.new("CYCLES")
            cycles.mode_before, cycles.mode_after, cycles.cycles_after = settings
    if random.random() < 0.12:
        _modify(random, pick(random, fcurves))


def animate(random, owner):
    mode = owner.rotation_mode
    frames, values = _poses(random, mode)
    key(owner, frames, values, pick(random, ("LINEAR", "BEZIER")) if len(frames) > 7 else pick(random, INTERPOLATIONS))
    fcurves = curves_of(owner)
    if mode in ORDERS and random.random() < 0.3:
        for fcurve in fcurves:
            while len(fcurve.keyframe_points) > 1 and random.random() < 0.5:
                fcurve.keyframe_points.remove(pick(random, fcurve.keyframe_points))
    if mode in ORDERS and random.random() < 0.2:
        fcurves.pop(random.integers(3)).mute = True
    _shape(random, fcurves)
    _go_on(random, fcurves)
    for fcurve in fcurves:
        fcurve.update()


def _strip(random, obj, start, track):
    strip = push_down(obj, start, track, scale=pick(random, (1, 1, 0.5, 1.7)), repeat=pick(random, (1, 1, 2, 1.5)))
    strip.use_reverse = random.random() < 0.25
    strip.extrapolation = pick(random, ("HOLD", "HOLD_FORWARD", "NOTHING"))
    if random.random() < 0.15:
        strip.blend_type = pick(random, ("COMBINE", "ADD", "MULTIPLY"))
    if random.random() < 0.15:
        strip.blend_in = (strip.frame_end - strip.frame_start) / 3
    strip.mute = random.random() < 0.08
    return strip


def layer(random, obj, owners):
    """Push the object's action down, and put more beside it and over it."""
    animation = obj.animation_data
    for _ in range(random.integers(1, 3)):
        track, strips, start = animation.nla_tracks.new(), [], int(random.integers(1, 15))
        for _ in range(random.integers(1, 3)):
            for owner in owners if not animation.action else ():
                animate(random, owner)
            strips.append(_strip(random, obj, start, track))
            start = int(strips[-1].frame_end) + int(random.integers(2, 9))
        if len(strips) == 2 and random.random() < 0.3:
            in_nla_editor(bpy.ops.nla.transition_add, *strips)
        if random.random() < 0.3:
            in_nla_editor(bpy.ops.nla.meta_add, *track.strips)
            track.strips[0].use_reverse = random.random() < 0.3
    if random.random() < 0.3:
        for owner in owners:
            animate(random, owner)
        animation.action_extrapolation = pick(random, ("HOLD", "HOLD_FORWARD", "NOTHING"))
        animation.action_influence = pick(random, (1, 1, 1, 0.5))


def _drive(random, owner):
    follower, obj = new_object(name="Follower"), owner.id_data
    path = f"{owner.path_from_id(property_of(owner.rotation_mode))}[{random.integers(3)}]"
    if (kind := random.random()) < 0.2:
        add_driver(follower, "location", 0, obj, data_path=path)
    elif kind < 0.35:
        child = new_object(name="Child")
        child.parent = obj
        add_driver(follower, "location", 0, child, data_path=f"parent.{path}")
    else:
        space, channel = pick(random, ("LOCAL_SPACE", "WORLD_SPACE")), pick(random, ("ROT_X", "ROT_Z", "LOC_X"))
        bone = owner.name if owner != obj else ""
        add_driver(follower, "location", 0, obj, bone_target=bone, transform_type=channel, transform_space=space)
    return follower


def build(random):
    built, objects = Built(), []
    bpy.context.scene.frame_end = LAST_FRAME
    for _ in range(random.integers(1, 3)):
        mode = pick(random, (*MODES, "QUATERNION", "XYZ"))
        obj = new_rig(("Root", "Tip"), mode, chained=True) if random.random() < 0.25 else new_object(mode)
        owners = obj.pose.bones[:] if obj.pose else [obj]
        obj.location = random.uniform(-1, 1, 3)
        twin = objects and bool(objects[0].pose) == bool(obj.pose) and objects[0].animation_data.action
        if twin and random.random() < 0.4:
            assign(obj, twin)
            for owner in owners if random.random() < 0.7 else ():
                owner.rotation_mode = built.owners[0].rotation_mode
        else:
            for owner in owners:
                animate(random, owner)
        if random.random() < 0.25:
            layer(random, obj, owners)
            built.has_nla = True
        if objects and random.random() < 0.5:
            obj.parent = objects[0]
        objects.append(obj)
        built.owners += owners
    if random.random() < 0.2:
        built.followers.append(_drive(random, pick(random, built.owners)))
    return built
