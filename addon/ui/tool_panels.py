"""The posing tools, the inspector and the cross-check table."""

from typing import Any

from .. import results
from ..blender.targets import active_target
from ..options import EXAMPLES
from .forms import SidebarPanel, draw_cells, draw_text
from .job_panels import JobPanel


class ROTATION_LAB_PT_rotate(JobPanel):
    bl_label = "Rotate About Axis"
    tasks = ("ANIMATE",)
    job, button = "rotate_about_axis", ("Rotate", "DRIVER_ROTATIONAL_DIFFERENCE")


class ROTATION_LAB_PT_aim(JobPanel):
    bl_label = "Aim"
    tasks = ("ANIMATE",)
    job, button = "aim", ("Aim", "CON_TRACKTO")


class ROTATION_LAB_PT_lessons(SidebarPanel):
    bl_label = "Lessons"
    tasks = ("LEARN",)

    def draw(self, context: Any) -> None:
        column = self.layout.column(align=True)
        for name, (label, _) in EXAMPLES.items():
            is_open = name == context.scene.rotation_lab.lesson
            column.operator("rotation_lab.add_example", text=label, depress=is_open).example = name


class ROTATION_LAB_PT_inspector(SidebarPanel):
    bl_label = "Inspector"
    bl_options, tasks = {"DEFAULT_CLOSED"}, ("LEARN",)

    def draw(self, context: Any) -> None:
        from .inspector import inspected

        layout, target = self.layout, active_target(context)
        if not target:
            draw_text(layout, context, "Select an object or a bone")
            return
        layout.label(
            text=target.bone or target.obj.name, icon="BONE_DATA" if target.bone else "OBJECT_DATA", translate=False
        )
        readings = inspected(target)
        draw_text(
            layout, context, "Grey rows are mathutils' values" if readings else "Its rotation is zero or not a number"
        )
        for reading in readings:
            column = layout.column(align=True)
            column.scale_y = 0.85
            title = column.box().row()
            title.label(text=reading.title)
            if reading.lock_distance is not None:
                lock = title.row()
                lock.alignment, lock.alert = "RIGHT", reading.lock_distance < 10
                lock.label(text=f"{reading.lock_distance:.1f}° from lock")
            for rows, is_ours in ((reading.ours, True), (reading.theirs, False)):
                block = column.column(align=True)
                block.active = is_ours
                for cells in rows:
                    draw_cells(block, cells)


class ROTATION_LAB_PT_cross_check(SidebarPanel):
    bl_label = "Cross-Check"
    bl_options, tasks = {"DEFAULT_CLOSED"}, ("LEARN",)

    def draw(self, context: Any) -> None:
        layout = self.layout
        layout.operator("rotation_lab.cross_check", text="Check Against mathutils", icon="CHECKMARK")
        if not (report := results.reports.get("cross_check")):
            return
        draw_text(layout, context, report.summary)
        table = layout.column(align=True)
        table.scale_y = 0.85
        for check in report.checks:
            box = table.box().column(align=True)
            box.alert = not check.passed
            box.label(text=check.operation, icon="CHECKMARK" if check.passed else "CANCEL")
            figures = box.column()
            figures.active = not check.passed
            draw_cells(figures, (f"{check.cases:,} cases", f"worst {check.worst_difference:.1e}°"), 0.45)


CLASSES = (
    ROTATION_LAB_PT_rotate,
    ROTATION_LAB_PT_aim,
    ROTATION_LAB_PT_lessons,
    ROTATION_LAB_PT_inspector,
    ROTATION_LAB_PT_cross_check,
)
