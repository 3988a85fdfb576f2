"""One or two jobs on scenes built at random, judged by the scene's playback alone.

ROTATION_LAB_SCENES sets how many scenes are run.
"""

import os

import bpy
import numpy as np
import pytest
from bl_ext.user_default.rotation_lab.addon import results
from judging import errors, go_to, ops, rotations_of, subframes
from random_scenes import LAST_FRAME, build, pick
from rigging import MODES, containers, curves_of, select

SCENES = int(os.environ.get("ROTATION_LAB_SCENES", 120))
HARD_SEEDS = (
    1835,  # a range that ends where Circular easing is vertical
    20003,  # a still channel whose Cycles repeats a Generator
)
METHODS = ("SLERP", "SLERP", "NLERP", "SQUAD", "BEZIER", "EULER_CUBIC", "EULER_BEZIER")


def depth(owner):
    """How many rotations carry it, its own included."""
    parent = owner.parent or (owner.id_data if owner != owner.id_data else None)
    return 1 + (depth(parent) if parent else 0)


def record(built, frames):
    """Per owner, its own rotation and that in the world; and the driven values."""
    own, world, driven = [], [], []
    for frame in frames:
        go_to(frame)
        own.append([owner.matrix_basis.copy() for owner in built.owners])
        world.append(
            [o.matrix_world.copy() if o == o.id_data else o.id_data.matrix_world @ o.matrix for o in built.owners]
        )
        driven.append([follower.location.x for follower in built.followers])
    return rotations_of(np.array(own)), rotations_of(np.array(world)), np.array(driven)


def keyed_together(owner):
    """The frames on which all of the owner's channels have a key that the animator set."""
    curves = curves_of(owner) if owner.id_data.animation_data.action else []
    frames = [{point.co[0] for point in curve.keyframe_points if point.type == "KEYFRAME"} for curve in curves]
    return sorted(set.intersection(*frames)) if frames else []


def must_stay(job, options, owner, frames):
    """On which frames the job is not asked to change the owner."""
    if job in ("convert", "reduce"):
        return np.ones(len(frames), dtype=bool)
    animation = owner.id_data.animation_data
    actions = [animation.action, *(action for action in bpy.data.actions if animation.nla_tracks)]
    # A cycle repeats what is baked, and other modifiers may shift it in time.
    modifiers = {m.type for action in filter(None, actions) for c in all_curves(action) for m in c.modifiers}
    outside = (frames < options.get("frame_start", -np.inf)) | (frames > options.get("frame_end", np.inf))
    on_keys = np.isin(frames, keyed_together(owner) if not animation.nla_tracks else [])
    return (outside & ("CYCLES" not in modifiers) | on_keys) & ("STEPPED" not in modifiers)


def all_curves(action):
    return [fcurve for bag in containers(action) for fcurve in bag.fcurves]


def random_job(random):
    job = pick(random, ("convert", "convert", "convert", "reduce", "reduce", "bake", "bake", "repair"))
    options = {} if job == "repair" else {"tolerance": np.radians(pick(random, (0.1, 0.1, 0.5, 0.03)))}
    if job == "convert" or (job == "bake" and random.random() < 0.3):
        options["mode"] = pick(random, MODES)
    if job == "bake":
        options["method"] = pick(random, METHODS)
        if random.random() < 0.5:
            start = int(random.integers(1, 30))
            options |= {"frame_start": start, "frame_end": start + int(random.integers(3, 30))}
    return job, options


def run_or_refuse(job, options):
    """The report, and what was refused. Having nothing to work on is no refusal."""
    results.reports.pop(job, None)
    try:
        getattr(ops, job)(**options)
    except RuntimeError as error:
        assert "Traceback" not in str(error), str(error)
        assert job in results.reports or "no rotation keys" in str(error), str(error)
    report = results.reports.get(job)
    return report, [skip for skip in (report.skipped if report else ()) if "has no keyed motion" not in skip.text]


def check_job(random, built):
    job, options = random_job(random)
    objects = list(dict.fromkeys(owner.id_data for owner in built.owners))
    chosen = objects if random.random() < 0.7 else [pick(random, objects)]
    select(*chosen)
    keys = [frame for owner in built.owners for frame in keyed_together(owner)[:8]]
    between = subframes(1, LAST_FRAME, 150, random)
    # Blender plays a key 0.0001 frame early, so no key can place the jump of a modifier more exactly.
    between = between[np.abs(between - np.rint(2 * between) / 2) > 1e-4]
    frames = np.concatenate([between, random.integers(1, LAST_FRAME, 20), keys])
    stays = np.column_stack([must_stay(job, options, o, frames) | (o.id_data not in chosen) for o in built.owners])
    before = record(built, frames)
    report, refused = run_or_refuse(job, options)
    after = record(built, frames)
    assert not refused or built.has_nla or built.followers, (job, options, refused)
    if report and any(fault.kind in ("NLA_SEAM", "DEAD_CURVES") for fault in report.repaired):
        return  # these mends are meant to move keyed poses, and are listed

    for column, owner in enumerate(built.owners):
        place = owner.id_data.name, owner.name if owner != owner.id_data else ""
        if report and any("the pose beside it" in note.text for note in report.notes):
            stays[:, column] &= frames % 1 != 0
        if (
            report
            and job != "bake"
            and any("short way" in n.text and (n.place.object, n.place.bone) == place for n in report.notes)
        ):
            stays[:, column] = np.isin(frames, keys) & np.isin(frames, keyed_together(owner)) & (not built.has_nla)
    limit = 1.2 * np.degrees(options.get("tolerance", 1e-4))
    own, world = (errors(old, new).reshape(stays.shape) for old, new in zip(before[:2], after[:2], strict=True))
    own, everywhere = own * stays, stays.all(axis=1)
    assert own.max() <= limit, (job, options, frames[own.max(axis=1).argmax()], own.max(axis=0))
    assert (world[everywhere] <= limit * np.array([depth(owner) for owner in built.owners])).all(), (job, options)
    if job in ("convert", "reduce") and report and not built.has_nla:
        assert own.max() <= 1.2 * (report.worst.worst_error if report.worst else 0) + 0.003, (
            job,
            options,
            frames[own.max(axis=1).argmax()],
            own.max(),
        )
    # An angle that a driver decomposes magnifies errors near gimbal lock and wraps at half a turn, for an instant.
    assert (np.abs(after[2] - before[2])[everywhere] > 20 * np.radians(limit)).sum() <= 3, (job, options)


@pytest.mark.parametrize("seed", sorted({*range(SCENES), *HARD_SEEDS}))
def test_nothing_changes_silently_and_plain_scenes_are_never_refused(seed):
    random = np.random.default_rng(seed)
    built = build(random)
    for _ in range(random.integers(1, 3)):
        check_job(random, built)
