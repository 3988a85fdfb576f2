"""The part of the viewport that the toolbar and sidebar leave free, and a view that fills it."""

import math
from typing import Any

TILT = math.radians(58)


def free_span(area: Any, region: Any, overlapping: bool) -> tuple[int, int]:
    """The first and last pixel column of the main region that nothing covers."""
    widths = {other.type: other.width * overlapping for other in area.regions}
    return widths["TOOLS"], region.width - widths["UI"]


def frame_row(context: Any, scene: Any) -> None:
    """Look at the original and its row from the front, leaving room for the chart."""
    area, stored = context.area, scene.rotation_lab.comparison
    if not area or area.type != "VIEW_3D" or area.spaces.active.region_3d.view_perspective == "CAMERA":
        return
    from ..blender.comparison_store import source_of
    from ..blender.spaces import world_matrix

    space, region = area.spaces.active, next(region for region in area.regions if region.type == "WINDOW")
    source = source_of(stored)
    assert source
    (left, y, z), right = world_matrix(source)[:3, 3], stored.rows[-1].copy.location.x
    first, last = free_span(area, region, context.preferences.system.use_region_overlap)
    per_pixel = max((right - left + 3.2 * stored.radius) / max(last - first, 100), 7 * stored.radius / region.height)
    view = space.region_3d
    view.view_perspective, view.view_rotation = "ORTHO", (math.cos(TILT / 2), math.sin(TILT / 2), 0, 0)
    # The viewport's sensor is 72 mm wide.
    view.view_distance = per_pixel * max(region.width, region.height) * space.lens / 72
    lift = 0.13 * region.height * per_pixel
    centre = (left + right) / 2 + (region.width - first - last) / 2 * per_pixel
    view.view_location = (centre, y - lift * math.cos(TILT), z - lift * math.sin(TILT))
