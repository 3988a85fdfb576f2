"""The part of the viewport that the toolbar and sidebar leave free, and what the viewport looks at."""

from copy import copy
from itertools import product
from typing import Any

import bpy
import numpy as np

from .. import results
from ..blender.owned import OWNED
from ..core.arrays import Array

SENSOR = 72  # millimetres: the viewport's
GIZMO_MARGIN = 20  # pixels
_VIEW = ("view_rotation", "view_location", "view_distance", "view_perspective")


def _space(context: Any) -> Any:
    return context.area.spaces.active if context.area and context.area.type == "VIEW_3D" else None


def free_span(area: Any, region: Any, overlapping: bool) -> tuple[int, int]:
    """The first and last pixel column of the main region that nothing covers."""
    widths = {other.type: other.width * overlapping for other in area.regions}
    return widths["TOOLS"], region.width - widths["UI"]


def free_top(area: Any, region: Any, overlapping: bool) -> int:
    """The first pixel row of the main region that a header covers."""
    headers = [own for own in area.regions if "HEADER" in own.type and own.alignment == "TOP" and own.height > 1]
    return int(region.height - overlapping * sum(header.height for header in headers))


def free_bottom(area: Any, overlapping: bool) -> int:
    """The first pixel row of the main region above the asset shelf, and any header there."""
    covering = [own for own in area.regions if own.type.startswith("ASSET_SHELF") or own.alignment == "BOTTOM"]
    return int(overlapping * sum(own.height for own in covering if own.height > 1))


def gizmo_width(context: Any) -> int:
    """Of the navigation gizmo in the top right corner, with its margin."""
    space, preferences = context.space_data, context.preferences
    is_shown = space.show_gizmo and space.show_gizmo_navigate
    return int(is_shown * (preferences.view.gizmo_size_navigate_v3d + GIZMO_MARGIN) * preferences.system.ui_scale)


def across_the_view(context: Any) -> Array:
    """The level axis of the world that points most nearly to the right."""
    right = np.array(space.region_3d.view_rotation.to_matrix().col[0][:2] if (space := _space(context)) else (1, 0))
    axis = np.abs(right).argmax()
    return np.eye(3)[axis] * (-1 if right[axis] < 0 else 1)


def remember_view(context: Any) -> None:
    """A view belongs to no scene, so it is put back by hand when the user returns from the lessons."""
    if not (space := _space(context)) or context.scene.rotation_lab.lesson:
        return
    view = space.region_3d
    left = {name: copy(getattr(view, name)) for name in _VIEW}
    pointer, window = view.as_pointer(), context.window.as_pointer()

    def put_back() -> None:
        windows: Any = bpy.context.window_manager.windows  # type: ignore[union-attr]
        for own in (own for own in windows if own.as_pointer() == window and not own.scene.rotation_lab.lesson):
            bpy.app.timers.register(forget_view)  # a subscriber cannot be removed while it is being told
            results.forget_all()
            views = (area.spaces.active.region_3d for area in own.screen.areas if area.type == "VIEW_3D")
            for view, (name, value) in product([v for v in views if v.as_pointer() == pointer], left.items()):
                setattr(view, name, value)

    forget_view()
    scene_shown: Any = bpy.types.Window, "scene"
    bpy.msgbus.subscribe_rna(key=scene_shown, owner=_VIEW, args=(), notify=put_back)


def forget_view() -> None:
    bpy.msgbus.clear_by_owner(_VIEW)


def frame_lesson(context: Any, scene: Any) -> None:
    """Look as the lesson's camera does, with its picture in the free part of the viewport."""
    if not (space := _space(context)):
        return
    region, camera = next(region for region in context.area.regions if region.type == "WINDOW"), scene.camera
    first, last = free_span(context.area, region, context.preferences.system.use_region_overlap)
    width = camera.data.ortho_scale
    height = width * scene.render.resolution_y / scene.render.resolution_x
    per_pixel, view = max(width / max(last - first, 100), height / region.height), space.region_3d
    view.view_perspective, view.view_rotation = "ORTHO", camera.rotation_euler.to_quaternion()
    view.view_distance = per_pixel * max(region.width, region.height) * space.lens / SENSOR
    shift = (region.width - first - last) / 2 * per_pixel, 0, -camera.data.dof.focus_distance
    view.view_location = camera.location + view.view_rotation @ type(camera.location)(shift)


def look_through(space: Any, camera: Any, scene: Any) -> None:
    space.use_local_camera = camera != scene.camera
    space.camera, space.region_3d.view_perspective = camera, "CAMERA"


def stop_looking_through_copies(scene: Any) -> None:
    screens: Any = bpy.data.screens
    for space in (area.spaces.active for screen in screens for area in screen.areas if area.type == "VIEW_3D"):
        if space.camera and OWNED in space.camera:
            space.use_local_camera, space.camera = False, scene.camera
