"""The change that a report gives is the one in the scene, whatever works on top of the keys."""

import bpy
import numpy as np
import pytest
from judging import errors, go_to, in_world, joints_of, playback, run, subframes
from rigging import ARM, CLIP_FRAMES, about_z, curves_of, euler, key, keyed, new_rig, push_down, sway, values_of
from scipy.spatial.transform import Rotation

FRAMES = np.union1d(subframes(1, 49, 600), np.arange(1, 50))


def _on_twos(bone):
    for fcurve in curves_of(bone):
        fcurve.modifiers.new("STEPPED")


def _exaggerated(bone):
    points = curves_of(bone)[1].modifiers.new("ENVELOPE").control_points
    points.add(1)
    points.foreach_set("min", [-2.5]), points.foreach_set("max", [2.5])  # one by one, that can crash Blender 4.3


def _limited(bone):
    limits = curves_of(bone)[2].modifiers.new("LIMITS")
    limits.use_max_y, limits.max_y = True, 0.2


def _beneath_a_layer(bone):
    push_down(rig := bone.id_data)
    key(bone, (1, 49), np.radians([(0, -70, 0)] * 2))
    rig.animation_data.action_blend_type = "ADD"


def _posed(bone):
    return key(bone, CLIP_FRAMES, np.radians(ARM))


def _captured(bone):
    """With jitter and a pop, near gimbal lock, where a slight turn takes a larger change of values."""
    frames = np.arange(1, 50)
    noise = np.random.default_rng(0).normal(0, 0.01, (len(frames), 3)) + np.outer(frames == 24, (0.3, 0.3, 0))
    poses = euler(sway(frames, 1, 15) + (0, 65, 0)) * Rotation.from_rotvec(noise)
    return key(bone, frames.tolist(), values_of(poses, "XYZ"), "LINEAR")


@pytest.mark.parametrize("on_top", [_on_twos, _exaggerated, _limited, _beneath_a_layer])
@pytest.mark.parametrize(
    ("job", "options", "animate"),
    [("bake", {}, _posed), ("smooth", {"cutoff": 2}, _captured), ("repair", {"pops": True}, _captured)],
)
def test_the_angle_and_the_distance_are_no_less_than_the_scene_shows(job, options, animate, on_top):
    rig, bpy.context.scene.frame_end = new_rig(mode="XYZ"), 49
    on_top(bone := animate(rig.pose.bones[0]))
    poses, joints = playback(bone, FRAMES), joints_of([rig], in_world([rig], FRAMES))
    report = run(job, actions="ALL", **options)
    turned = errors(playback(bone, FRAMES), poses).max()
    moved = np.linalg.norm(joints_of([rig], in_world([rig], FRAMES)) - joints, axis=-1).max()
    assert turned > 1 and report.most_changed.change >= 0.98 * turned
    assert job == "repair" or report.world.distance >= 0.98 * moved
    # An action's own change counts too, where a layer makes less of it.
    assert on_top is _beneath_a_layer or report.most_changed.change <= 1.1 * turned


def test_mending_a_seam_reports_how_far_the_fade_has_changed():
    push_down(obj := keyed("XYZ", (1, 40), about_z(170, 170)))
    key(obj, (1, 40), np.radians(about_z(-170, -170)))
    push_down(obj, start=10, blend_in=20, extrapolation="HOLD_FORWARD")
    before, report = playback(obj, FRAMES), run("repair")
    assert report.most_changed.change == pytest.approx(errors(playback(obj, FRAMES), before).max(), abs=1)


def test_reviving_dead_curves_reports_how_far_they_move_the_pose():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    go_to(13)
    obj.rotation_mode = "QUATERNION"
    before, report = playback(obj, FRAMES), run("repair")
    assert report.most_changed.change == pytest.approx(errors(playback(obj, FRAMES), before).max(), abs=0.5)
