"""The Scan and Repair panel, and its list."""

from typing import Any

import bpy

from .. import results
from ..core.report import LABELS
from ..options import ScanOptions
from .forms import SidebarPanel, draw_options, draw_report, draw_text, job_button


class ROTATION_LAB_UL_findings(bpy.types.UIList):
    def draw_item(
        self,
        context: Any,
        layout: Any,
        data: Any,
        item: Any,
        icon: Any,
        active_data: Any,
        active_property: Any,
        index: int = 0,
        flt_flag: int = 0,
    ) -> None:
        if index >= len(results.findings):
            return
        finding = results.findings[index]
        column = layout.column(align=True)
        column.scale_y = 0.85
        lines = (
            (finding.place.bone or finding.place.object, f"{finding.size:.0f}°"),
            (finding.place.action, f"frame {finding.frame:g}"),
        )
        for number, (name, figure) in enumerate(lines):
            row = column.row(align=True)
            row.active = not number
            row.label(
                text=name,
                translate=False,
                icon="BLANK1" if number else "CHECKMARK" if finding.safe else "QUESTION",
            )
            right = row.row()
            right.alignment = "RIGHT"
            right.label(text=figure)
        row = column.row()
        row.active = False
        row.label(text=finding.remedy, icon="BLANK1")


class ROTATION_LAB_PT_faults(SidebarPanel):
    bl_label = "Scan and Repair"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout, listing = self.layout, context.window_manager.rotation_lab
        draw_options(layout, context.scene.rotation_lab.scan, ScanOptions, context)
        row = layout.row(align=True)
        job_button(row, context, "scan", text="Scan", icon="VIEWZOOM")
        job_button(row, context, "repair", "scan", text="Repair Safe")
        draw_report(layout, context, "repair" if "repair" in results.reports else "scan")
        if not results.findings:
            return
        rows = min(len(results.findings), 4)
        layout.template_list(
            "ROTATION_LAB_UL_findings", "", listing, "findings", listing, "index", rows=rows, maxrows=4
        )
        if not 0 <= listing.index < len(results.findings):
            draw_text(layout, context, "Click a fault to go to it")
            return
        finding, box = results.findings[listing.index], layout.box()
        draw_text(
            box,
            context,
            f"{LABELS[finding.kind]} of {finding.size:.0f}° on {finding.place}. {finding.remedy}",
        )
        if finding.kind == "GIMBAL":
            job_button(box, context, "convert", text="Convert to Best Order").mode = "BEST_EULER"
        elif finding.mendable:
            job_button(box, context, "repair", "scan", text="Repair This One").finding = listing.index


CLASSES = (ROTATION_LAB_UL_findings, ROTATION_LAB_PT_faults)
