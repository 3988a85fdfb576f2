"""The jobs in Blender's own menus, where search finds them."""

from typing import Any

import bpy

from .forms import job_button

HOSTS = ("VIEW3D_MT_object_animation", "GRAPH_MT_key")


class ROTATION_LAB_MT_jobs(bpy.types.Menu):
    bl_label = "Rotation Lab"
    layout: Any

    def draw(self, context: Any) -> None:
        layout = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        for job in ("bake", "reduce"):
            job_button(layout, context, job)
        layout.operator_menu_enum("rotation_lab.convert", "mode")
        layout.separator()
        job_button(layout, context, "scan")
        job_button(layout, context, "repair", "scan")
        layout.separator()
        job_button(layout, context, "compare")
        layout.operator("rotation_lab.remove_comparison")
        layout.operator("rotation_lab.cross_check")
        layout.operator_menu_enum("rotation_lab.add_example", "example")
        layout.separator()
        for job in ("rotate_about_axis", "aim"):
            job_button(layout, context, job)


def draw_entry(menu: Any, _context: Any) -> None:
    menu.layout.separator()
    menu.layout.menu(ROTATION_LAB_MT_jobs.__name__)


CLASSES = (ROTATION_LAB_MT_jobs,)
