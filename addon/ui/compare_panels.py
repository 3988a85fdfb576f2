"""The Compare panel, with the figures and the overlay's switches."""

from typing import Any

from .. import results
from ..core.report import short_label
from ..options import CompareOptions
from .forms import SidebarPanel, draw_cells, draw_options, draw_text, job_button


class ROTATION_LAB_PT_compare(SidebarPanel):
    bl_label = "Compare"

    def draw(self, context: Any) -> None:
        layout = self.layout
        layout.operator_menu_enum("rotation_lab.add_example", "example", text="Open an Example", icon="SCENE_DATA")
        draw_options(layout, context.scene.rotation_lab.compare, CompareOptions, context)
        row = layout.row(align=True)
        job_button(row, context, "compare", text="Compare", icon="DUPLICATE")
        row.operator("rotation_lab.remove_comparison", text="", icon="X")


class ROTATION_LAB_PT_figures(SidebarPanel):
    bl_label = "Figures"
    bl_parent_id = "ROTATION_LAB_PT_compare"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.scene.rotation_lab.comparison.rows)

    def draw(self, context: Any) -> None:
        from ..blender.comparison_store import load

        layout, stored = self.layout, context.scene.rotation_lab.comparison
        if report := results.reports.get("compare"):
            for text in (report.headline, *(note.text.capitalize() for note in report.notes)):
                draw_text(layout, context, text)
        layout.prop(stored, "reference")
        table = layout.column(align=True)
        table.scale_y = 0.9
        draw_cells(table.box(), ("Travel", "Peak/f", "Off by", "Frame"))
        for entry, figures in zip(stored.rows, load(stored)[1], strict=True):
            box = table.box().column(align=True)
            title = box.row()
            title.template_node_socket(color=(*entry.colour, 1.0))
            title.label(text=short_label(figures.label), translate=False)
            keys = title.row()
            keys.alignment, keys.active = "RIGHT", False
            keys.label(text=f"{figures.keys:,} keys")
            frame = f"{figures.worst_frame:g}" if figures.worst_deviation >= 0.05 else "–"
            draw_cells(
                box,
                (*(_angle(value) for value in (figures.travelled, figures.peak_speed, figures.worst_deviation)), frame),
            )


def _angle(degrees: float) -> str:
    return f"{degrees:.0f}°" if degrees >= 99.95 else f"{degrees:.1f}°"


class ROTATION_LAB_PT_overlay(SidebarPanel):
    bl_label = "Overlay"
    bl_parent_id = "ROTATION_LAB_PT_compare"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        overlay = context.scene.rotation_lab.overlay
        switches = self.layout.row(align=True)
        for name in ("trails", "rings", "chart"):
            switches.prop(overlay, name, toggle=True)
        row = self.layout.row()
        row.use_property_split, row.active = True, overlay.trails
        row.prop(overlay, "axis", expand=True)


CLASSES = (ROTATION_LAB_PT_compare, ROTATION_LAB_PT_figures, ROTATION_LAB_PT_overlay)
