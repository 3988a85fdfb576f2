"""The operators that show rotations side by side."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import bpy

from ..addon import following, live, options, results
from ..addon.blender.targets import Target, active_target, existing, select_only, selected_with_rigs, skinned_to
from ..addon.core.errors import RotationError
from ..addon.core.report import Report
from ..addon.properties import panel_bake
from ..addon.ui.viewport import across_the_view, look_through, stop_looking_through_copies
from .base import JobOperator, announce, has_selection, in_working_mode, with_options

if TYPE_CHECKING:
    from ..addon.core.report import Job
    from ..addon.edits.file import File


def has_comparison(cls: Any, context: Any) -> bool:
    if not in_working_mode(cls, context):
        return False
    cls.poll_message_set("There is no comparison. Press Compare first")
    return bool(context.scene.rotation_lab.comparison.rows)


def _row() -> Any:
    return bpy.props.StringProperty(name="Row", description="The name of a compared method or order", default="SLERP")


def _number_of(operator: Any, context: Any) -> int:
    rows = context.scene.rotation_lab.comparison.rows
    if operator.row not in rows:
        raise RotationError(f'The comparison has no row "{operator.row}". It has {", ".join(rows.keys())}')
    return int(rows.find(operator.row))


@with_options
class ROTATION_LAB_OT_compare(JobOperator):
    """Show a copy of the selected character or objects for each chosen method, as Bake would write it"""

    bl_idname = "rotation_lab.compare"
    bl_label = "Compare Rotation Methods"
    job_options = options.CompareOptions

    @classmethod
    def poll(cls, context: Any) -> bool:
        return has_selection(cls, context, animated=not skinned_to(context))

    def targets(self, context: Any) -> list[Target]:
        return selected_with_rigs(context)

    def start(self, context: Any, file: "File", options: options.CompareOptions) -> "Job":
        from ..addon.jobs.compare import compare

        following.drop()
        live.look_soon()  # if this one fails, the one before goes on following
        surroundings = context.scene, context.view_layer, active_target(context), across_the_view(context)
        return compare(file, self.targets(context), options, *surroundings)


class ROTATION_LAB_OT_use_method(JobOperator):
    """Bake this method onto the original, on the compared targets and with the Bake panel's settings"""

    bl_idname = "rotation_lab.use_method"
    bl_label = "Use This Method"
    bl_options = {"UNDO"}
    row: _row()
    poll = classmethod(has_comparison)

    def start(self, context: Any, file: "File", _: options.NoOptions) -> "Job":
        from ..addon.blender.comparison.store import targets_in
        from ..addon.jobs.bake import bake

        _number_of(self, context)
        if self.row not in options.BAKED_METHODS:
            raise RotationError(f'"{self.row}" would move your poses, so it cannot be baked. Choose another row')
        targets = targets_in(context.scene.rotation_lab.comparison)
        settings = panel_bake(context.scene, [target.obj for target in targets])
        return bake(file, targets, replace(settings, method=self.row))

    def done(self, context: Any, report: Report) -> None:
        context.scene.rotation_lab.bake.method = self.row


class RowOperator(bpy.types.Operator):
    poll = classmethod(has_comparison)

    def act(self, context: Any, stored: Any, number: int) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> set[str]:
        try:
            self.act(context, context.scene.rotation_lab.comparison, _number_of(self, context))
        except RotationError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class ROTATION_LAB_OT_show_difference(RowOperator):
    """Go to the bone and the frame on which this row is furthest from the reference"""

    bl_idname = "rotation_lab.show_difference"
    bl_label = "Show Greatest Difference"
    bl_options = {"UNDO", "INTERNAL"}
    row: _row()
    as_length: bpy.props.BoolProperty(name="Length", description="The greatest length, rather than the greatest angle")

    def act(self, context: Any, stored: Any, number: int) -> None:
        from ..addon.blender.comparison.store import load
        from ..addon.blender.scenes import go_to

        own = load(stored)[1][number]
        place, frame = (
            (own.distance_place, own.distance_frame) if self.as_length else (own.worst_place, own.worst_frame)
        )
        go_to(context.scene, frame)
        if place and (target := existing(context.scene.objects.get(place.object), place.bone)):
            stored.source, stored.bone = target.obj, target.bone
            if target.obj.visible_get():
                select_only(target, context.view_layer)


class ROTATION_LAB_OT_look_through(RowOperator):
    """Look through this row's camera in this viewport. The scene keeps its own"""

    bl_idname = "rotation_lab.look_through"
    bl_label = "Look Through Copy"
    bl_options = {"INTERNAL"}
    row: _row()

    def act(self, context: Any, stored: Any, number: int) -> None:
        camera = stored.rows[number].copy if number else stored.source
        if not (camera and camera.type == "CAMERA" and context.area and context.area.type == "VIEW_3D"):
            raise RotationError("Compare a camera first, and look from a 3D Viewport")
        look_through(context.space_data, camera, context.scene)


class ROTATION_LAB_OT_remove_comparison(bpy.types.Operator):
    """Delete the copies, and clear the overlay"""

    bl_idname = "rotation_lab.remove_comparison"
    bl_label = "Remove Comparison"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.scene.rotation_lab.focus.rows) or has_comparison(cls, context)

    def execute(self, context: Any) -> set[str]:
        from ..addon.jobs.compare import remove_comparison

        following.drop()
        stop_looking_through_copies(context.scene)
        remove_comparison(context.scene)
        results.reports.pop("compare", None)
        return announce(self, context, Report("remove_comparison", "Removed the comparison"))


CLASSES = (
    ROTATION_LAB_OT_compare,
    ROTATION_LAB_OT_use_method,
    ROTATION_LAB_OT_show_difference,
    ROTATION_LAB_OT_look_through,
    ROTATION_LAB_OT_remove_comparison,
)
