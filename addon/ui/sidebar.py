"""The sidebar: a switch between the things that people come to do, and each one's panels in order."""

from typing import Any

from . import compare_panels, fault_panels, job_panels, tool_panels
from .forms import SidebarPanel


class ROTATION_LAB_PT_tasks(SidebarPanel):
    bl_label = "Rotation Lab"  # with no header, Blender would put the tab before its own

    def draw(self, context: Any) -> None:
        self.layout.row().prop(context.window_manager, "rotation_lab_task", expand=True)
        if context.window_manager.rotation_lab_task == "ANIMATE":
            self.layout.operator_menu_enum(
                "rotation_lab.add_example", "example", text="Open an Example", icon="SCENE_DATA"
            )


# Bake comes before Compare, whose table would push it out of view.
PANELS = (
    ROTATION_LAB_PT_tasks,
    job_panels.ROTATION_LAB_PT_bake,
    *compare_panels.CLASSES,
    *fault_panels.CLASSES,
    *job_panels.CLEANING,
    *tool_panels.CLASSES,
)
