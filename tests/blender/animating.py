"""What an animator does to keys, with Blender's own operators where it has them."""

from contextlib import contextmanager

import bpy
import numpy as np
from bl_ext.user_default.rotation_lab.addon import following
from judging import go_to
from rigging import ORDERS, curves_of, euler, frames_of, keys_of, property_of, values_of

POSE_TYPES = ("KEYFRAME", "EXTREME", "JITTER", "MOVING_HOLD")


@contextmanager
def in_editor(kind="DOPESHEET"):
    window = bpy.context.window_manager.windows[0]
    area = window.screen.areas[-1]
    area.ui_type = kind
    region = next(region for region in area.regions if region.type == "WINDOW")
    with bpy.context.temp_override(window=window, area=area, region=region):
        yield


def poses_of(owner):
    return frames_of(owner, *POSE_TYPES)


def select_keys(owner, first=-np.inf, last=np.inf, frames=None):
    for point in keys_of(owner):
        chosen = first <= point.co[0] <= last if frames is None else point.co[0] in frames
        point.select_control_point = point.select_left_handle = point.select_right_handle = chosen


def key_pose(owner, frame, degrees):
    """Go to the frame, pose and press I. A quaternion keeps to the sign that it has there, as when it is turned."""
    mode, prop = owner.rotation_mode, property_of(owner.rotation_mode)
    go_to(frame)
    values = np.radians(degrees) if mode in ORDERS else values_of(euler([degrees]), mode)[0]
    if mode == "QUATERNION" and values @ np.array(owner.rotation_quaternion) < 0:
        values = -values
    setattr(owner, prop, values)
    owner.keyframe_insert(prop, frame=frame)


def retime(owner, to_frame, first=-np.inf, last=np.inf):
    """Keys and their handles through a function of time, as the transform tools move them."""
    for fcurve in curves_of(owner):
        for point in [point for point in fcurve.keyframe_points if first <= point.co[0] <= last]:
            for place in (point.handle_left, point.handle_right, point.co):
                place[0] = to_frame(place[0])
        fcurve.update()


def scale_time(owner, factor, about=1, first=-np.inf, last=np.inf):
    """S in the Dope Sheet, which snaps keys to frames and merges those that meet."""
    select_keys(owner, first, last)
    go_to(about)
    with in_editor():
        assert bpy.ops.transform.transform(mode="TIME_SCALE", value=(factor, 0, 0, 0)) == {"FINISHED"}


def rescale(owner, channel, scale, shift=0):
    """One channel's values and handles, as S and G along Y do in the Graph Editor."""
    for point in curves_of(owner)[channel].keyframe_points:
        for place in (point.handle_left, point.handle_right, point.co):
            place.y = scale * place.y + shift
    curves_of(owner)[channel].update()


def move(owner, frame, by):
    delete(owner, frame + by)
    retime(owner, lambda old: old + by, frame, frame)


def delete(owner, frame):
    for fcurve in curves_of(owner):
        for point in [point for point in fcurve.keyframe_points if point.co[0] == frame]:
            fcurve.keyframe_points.remove(point)
        fcurve.update()


def paste(owner, first, last, at):
    select_keys(owner, first, last)
    go_to(at)
    with in_editor():
        assert bpy.ops.action.copy() == bpy.ops.action.paste() == {"FINISHED"}


def interpolate(owner, frame, interpolation):
    for point in keys_of(owner):
        if point.co[0] == frame:
            point.interpolation = interpolation


def set_handles(point, left, right, kind="FREE"):
    """Offsets in frames and degrees."""
    point.handle_left_type = point.handle_right_type = kind
    point.handle_left = point.co[0] + left[0], point.co[1] + np.radians(left[1])
    point.handle_right = point.co[0] + right[0], point.co[1] + np.radians(right[1])


def catch_up():
    following.notice(keys=True)
    while following.advance(bpy.context):
        pass
