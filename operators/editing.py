"""The operators that change a target's rotation."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import bpy

from ..addon import options, results
from ..addon.blender.targets import Target, selected_targets, target_at
from .base import JobOperator, in_working_mode, with_options

if TYPE_CHECKING:
    from ..addon.core.report import Job
    from ..addon.edits.file import File


def _left_alone() -> list[Target]:
    return list(filter(None, map(target_at, results.to_flatten())))


@with_options
class ROTATION_LAB_OT_convert(JobOperator):
    """Change the rotation mode, and every action with it, without changing the motion"""

    bl_idname = "rotation_lab.convert"
    bl_label = "Convert Mode, Keeping the Motion"
    job_options = options.ConvertOptions

    def start(self, context: Any, file: "File", options: options.ConvertOptions) -> "Job":
        from ..addon.jobs.convert import convert

        return convert(file, self.targets(context), options)


@with_options
class ROTATION_LAB_OT_rank_orders(JobOperator):
    """Count the keys that each Euler order would need, without changing anything"""

    bl_idname = "rotation_lab.rank_orders"
    bl_label = "Rank Euler Orders"
    bl_options = {"INTERNAL"}
    job_options = options.ConvertOptions

    def start(self, context: Any, file: "File", options: options.ConvertOptions) -> "Job":
        from ..addon.jobs.convert import rank_orders

        results.rankings.clear()
        return rank_orders(file, self.targets(context), options, results.rankings)


@with_options
class ROTATION_LAB_OT_reduce(JobOperator):
    """Remove the keys that the motion does not need, judged by how far joints move and turn in the world"""

    bl_idname = "rotation_lab.reduce"
    bl_label = "Reduce Keys"
    job_options = options.ReduceOptions
    needs_keys = True

    def start(self, context: Any, file: "File", options: options.ReduceOptions) -> "Job":
        from ..addon.jobs.reduce import reduce

        return reduce(file, self.targets(context), options)


@with_options
class ROTATION_LAB_OT_flatten(JobOperator):
    """Write what the scene plays into one new action of few keys, and switch off the constraints, drivers and layers"""

    bl_idname = "rotation_lab.flatten"
    bl_label = "Flatten to Keys"
    job_options = options.FlattenOptions
    left_alone: bpy.props.BoolProperty(
        name="Left Alone",
        description="In place of the selection, what the latest Convert left alone and whatever held that back",
        options={"HIDDEN", "SKIP_SAVE"},
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        return in_working_mode(cls, context) if _left_alone() else super().poll(context)

    def start(self, context: Any, file: "File", options: options.FlattenOptions) -> "Job":
        from ..addon.edits.moved import with_obstacles
        from ..addon.jobs.flatten import flatten

        targets = with_obstacles(file, _left_alone()) if self.left_alone else self.targets(context)
        return flatten(file, targets, options, context.scene)


@with_options
class ROTATION_LAB_OT_rotate_about_axis(JobOperator):
    """Turn about any axis and pivot, as a pose or keyed over a range"""

    bl_idname = "rotation_lab.rotate_about_axis"
    bl_label = "Rotate About Axis"
    job_options = options.RotateOptions

    def start(self, context: Any, file: "File", options: options.RotateOptions) -> "Job":
        from ..addon.jobs.rotate import rotate

        return rotate(
            file, selected_targets(context, whole_armatures=False), options, context.scene, context.view_layer
        )


@with_options
class ROTATION_LAB_OT_aim(JobOperator):
    """Point at an object or the 3D cursor, as a pose or baked over a range, with no flip overhead"""

    bl_idname = "rotation_lab.aim"
    bl_label = "Aim at Target"
    job_options = options.AimOptions

    def start(self, context: Any, file: "File", options: options.AimOptions) -> "Job":
        from ..addon.jobs.aim import aim

        if self.options.is_repeat and not getattr(bpy.data.objects.get(options.target), "pose", None):
            options = replace(options, bone="")  # its field is hidden
        return aim(file, selected_targets(context, whole_armatures=False), options, context.scene, context.view_layer)


class ROTATION_LAB_OT_copy_report(bpy.types.Operator):
    """Copy the whole report to the clipboard: every target, note and warning"""

    bl_idname = "rotation_lab.copy_report"
    bl_label = "Copy Full Report"
    bl_options = {"INTERNAL"}
    job: bpy.props.StringProperty(description="The job whose latest report to copy")

    def execute(self, context: Any) -> set[str]:
        from ..addon.core.report_text import as_text

        context.window_manager.clipboard = as_text(results.reports[self.job])
        self.report({"INFO"}, "Copied the report to the clipboard")
        return {"FINISHED"}


CLASSES = (
    ROTATION_LAB_OT_copy_report,
    ROTATION_LAB_OT_convert,
    ROTATION_LAB_OT_rank_orders,
    ROTATION_LAB_OT_reduce,
    ROTATION_LAB_OT_flatten,
    ROTATION_LAB_OT_rotate_about_axis,
    ROTATION_LAB_OT_aim,
)
