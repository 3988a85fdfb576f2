"""The Compare panel, with the figures and the overlay's switches."""

from typing import Any

from .. import following
from ..blender.scenes import shown_length
from ..core.report import ComparisonRow, short_label
from ..options import BAKED_METHODS, CompareOptions
from .forms import (
    MOST_MESSAGES,
    SidebarPanel,
    draw_cells,
    draw_common_options,
    draw_rare_options,
    draw_text,
    job_button,
)


class ROTATION_LAB_PT_compare(SidebarPanel):
    bl_label = "Compare"
    tasks = ("ANIMATE",)

    def draw(self, context: Any) -> None:
        layout, settings = self.layout, context.scene.rotation_lab.compare
        draw_common_options(layout, settings, CompareOptions, context)
        row = layout.row(align=True)
        job_button(row, context, "compare", text="Compare", icon="DUPLICATE")
        row.operator("rotation_lab.remove_comparison", text="", icon="X")
        draw_rare_options(layout, settings, CompareOptions, context, "Methods")


class ROTATION_LAB_PT_figures(SidebarPanel):
    bl_label = "Figures"
    bl_parent_id = "ROTATION_LAB_PT_compare"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.scene.rotation_lab.comparison.rows)

    def draw(self, context: Any) -> None:
        from ..blender.comparison.store import load

        layout, stored = self.layout, context.scene.rotation_lab.comparison
        if stored.trouble:
            draw_text(layout, context, f"Out of date: {stored.trouble}", "ERROR")
        elif following.state.job and following.state.scene == context.scene.name:
            draw_text(layout, context, "Following your edit", "TIME")
        else:
            for number, line in enumerate(stored.summary.splitlines()[: 1 + MOST_MESSAGES]):
                draw_text(layout, context, line, "INFO" if number else "NONE")
        if stored.step > 0.25:
            draw_text(layout, context, f"Measured every {stored.step:g} frames", "INFO")
        layout.prop(stored, "reference")
        if stored.source and stored.source.pose:
            layout.prop_search(stored, "bone", stored.source.pose, "bones")
        table = layout.column(align=True)
        table.scale_y = 0.9
        draw_cells(table.box(), ("Travel", "Peak/f", "Off by", "Apart"))
        for entry, figures in zip(stored.rows, load(stored)[1], strict=True):
            box = table.box().column(align=True)
            _draw_title(box.row(align=True), entry, figures, stored.source and stored.source.type == "CAMERA")
            _draw_figures(box, entry, figures, context.scene)


def _draw_title(layout: Any, entry: Any, figures: ComparisonRow, is_camera: bool) -> None:
    layout.template_node_socket(color=(*entry.colour, 1.0))
    layout.label(text=short_label(figures.label), translate=False)
    right = layout.row(align=True)
    right.alignment = "RIGHT"
    keys = right.row()
    keys.alignment, keys.active = "RIGHT", False
    keys.label(text=f"{figures.keys:,} keys")
    if is_camera:
        right.operator("rotation_lab.look_through", text="", icon="VIEW_CAMERA").row = entry.name


def _draw_figures(layout: Any, entry: Any, figures: ComparisonRow, scene: Any) -> None:
    cells = layout.grid_flow(row_major=True, columns=4, even_columns=True, align=True)
    for degrees in (figures.travelled, figures.peak_speed):
        holder = cells.row(align=True)
        holder.alignment = "RIGHT"
        holder.label(text=_angle(degrees))
    for as_length, text in enumerate((_angle(figures.worst_deviation), _length(figures, scene))):
        holder = cells.row(align=True)
        holder.enabled = bool(figures.distance if as_length else figures.worst_deviation)
        button = holder.operator("rotation_lab.show_difference", text=text, translate=False)
        button.row, button.as_length = entry.name, as_length
    if entry.name in BAKED_METHODS:
        layout.operator("rotation_lab.use_method", text="Use This").row = entry.name


def _length(figures: ComparisonRow, scene: Any) -> str:
    if not figures.distance_place:
        return "–"
    return shown_length(scene, round(figures.distance, 6))  # any less is float32's noise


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
