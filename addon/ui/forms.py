"""The pieces that panels are built from: a job's options, its button and its report."""

import textwrap
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import bpy

from .. import results, unreduced
from ..core.report import short_label
from ..options import BakeOptions, CompareOptions, FlattenOptions, ReduceOptions, declared
from ..properties import SETTINGS


def _can_ease(values: Any) -> bool:
    if hasattr(values, "method"):
        return bool(values.method == "SLERP")
    return bool(values.use_range and values.blend != "OFFSET")


def _target_rig(values: Any) -> Any:
    obj: Any = bpy.data.objects.get(values.target)
    return obj.pose if obj else None


_SHOWN_IF: dict[str, Callable[[Any], Any]] = {
    "timing": lambda values: not _can_ease(values) or values.easing == "NONE",
    "easing": _can_ease,
    "ease": lambda values: _can_ease(values) and values.easing != "NONE",
    "pivot": lambda values: values.around == "PIVOT",
    "bone": _target_rig,
    "animated_only": lambda _: bpy.context.mode == "OBJECT" and any(o.pose for o in bpy.context.selected_objects or ()),
    "unreduced": lambda values: values.unreduced or unreduced.has_any(),
    "selected_keys": lambda values: isinstance(values, bpy.types.Operator),
    **dict.fromkeys(("frame_start", "frame_end", "blend_frames", "blend"), lambda values: values.use_range),
}
_RANGE = ("use_range", "frame_start", "frame_end", "blend_frames", "blend")
_RARE: dict[type, set[str]] = {
    BakeOptions: {"easing", "ease", "mode", "keys", "tolerance", "path", "actions", *_RANGE},
    CompareOptions: {"methods", "orders", "unreduced"},
    ReduceOptions: {"channels", "samples_only"},
    FlattenOptions: {"despite_other_actions"},
}
_ZERO_MEANS = {"DISTANCE": "0.1% of the size", "HERTZ": "automatic"}
MOST_MESSAGES = 3


class SidebarPanel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Rotation Lab"
    layout: Any
    tasks: ClassVar[tuple[str, ...]] = ()  # under which it shows; with none, under all

    @classmethod
    def poll(cls, context: Any) -> bool:
        return not cls.tasks or context.window_manager.rotation_lab_task in cls.tasks


def _shown_name(values: Any, name: str) -> str:
    return "shown_horizon" if name == "keep_horizon" and hasattr(values, "shown_horizon") else name


def draw_rare_options(layout: Any, values: Any, options: type, context: Any, title: str = "") -> None:
    """Folded away, under a title that says if any is at work."""
    rare = [(name, default) for name, default, _ in declared(options) if name in _RARE.get(options, ())]
    if not rare:
        return
    count = sum(_differs(getattr(values, name), default) for name, default in rare if _SHOWN_IF.get(name, bool)(values))
    header, body = layout.panel(f"rotation_lab_{options.__name__}", default_closed=True)
    header.label(text=title or "More Options" + f" ({count} set)" * bool(count))
    if body:
        _draw_some(body, values, options, context, {name for name, _ in rare})


def _differs(value: Any, default: Any) -> bool:
    return bool(abs(value - default) > 1e-7 if isinstance(default, float) else value != default)


def draw_common_options(layout: Any, values: Any, options: type, context: Any) -> None:
    _draw_some(layout, values, options, context, {name for name, _, _ in declared(options)} - _RARE.get(options, set()))


def draw_options(layout: Any, values: Any, options: type, context: Any) -> None:
    _draw_some(layout, values, options, context, {name for name, _, _ in declared(options)})


def _draw_some(layout: Any, values: Any, options: type, context: Any, names: set[str]) -> None:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    last = _RANGE + (("easing", "ease") if hasattr(values, "blend") else ())
    for name, _, option in sorted(declared(options), key=lambda entry: entry[0] in last):
        if name not in names or not _SHOWN_IF.get(name, bool)(values):
            continue
        if option.kind == "SET":
            _draw_set(layout, values, name, option)
        elif option.kind == "NAME":
            column.prop_search(values, name, context.scene, "objects")
        elif option.kind == "BONE":
            column.prop_search(values, name, _target_rig(values), "bones")
        elif name in ("actions", "timing", "layout", "channels"):
            column.row().prop(values, name, expand=True)
        else:
            column.prop(values, _shown_name(values, name))
        if option.kind in _ZERO_MEANS and not getattr(values, name):
            hint = column.row()
            hint.alignment, hint.active = "RIGHT", False
            hint.label(text=f"0 means {_ZERO_MEANS[option.kind]}")


def _draw_set(layout: Any, values: Any, name: str, option: Any) -> None:
    narrow = len(option.items[0][1]) <= 3
    column = layout.column(align=True)
    column.label(text=f"{option.label} (Shift-click for several)" if not narrow else "Same Angles in Other Orders")
    grid = column.grid_flow(row_major=True, columns=3 if narrow else 2, even_columns=True, align=True)
    for identifier, label, _ in option.items:
        grid.prop_enum(values, name, identifier, text=short_label(label).replace("Spherical ", ""))


def job_button(layout: Any, context: Any, job: str, settings: str = "", **looks: Any) -> Any:
    """A button that runs a job with the sidebar's settings."""
    button = layout.operator(f"rotation_lab.{job}", **looks)
    values = getattr(context.scene.rotation_lab, settings or job)
    # Where a job is called from decides whether it takes the selected keys.
    for name in (name for name, _, _ in declared(SETTINGS[settings or job]) if name != "selected_keys"):
        if name in button.bl_rna.properties and (name != "bone" or _target_rig(values)):
            setattr(button, name, getattr(values, _shown_name(values, name)))
    return button


def draw_text(layout: Any, context: Any, text: str, icon: str = "NONE") -> None:
    """Labels cannot wrap, so long text is broken to the region's width."""
    width = context.region.width / context.preferences.system.ui_scale
    column = layout.column(align=True)
    column.scale_y = 0.85
    for number, line in enumerate(textwrap.wrap(text, max(int((width - 62 - 22 * (icon != "NONE")) / 6.1), 12))):
        column.label(text=line, icon=icon if not number or icon == "NONE" else "BLANK1", translate=False)


def draw_cells(layout: Any, cells: Sequence[str], first_width: float = 0.0) -> None:
    """One row of a table: figures in even columns, after a name if `first_width` makes room for one."""
    for number, cell in enumerate(cells, 1):
        layout = layout.split(
            factor=1 / (len(cells) - number + 1) if number > 1 or not first_width else first_width, align=True
        )
        holder = layout.row(align=True)
        holder.alignment = "LEFT" if number == 1 and first_width else "RIGHT"
        holder.label(text=cell, translate=False)


def draw_report(layout: Any, context: Any, *jobs: str) -> None:
    """The latest report of these jobs."""
    if not (job := next((job for job in reversed(results.reports) if job in jobs), None)):
        return
    report = results.reports[job]
    box = layout.box().column(align=True)
    for fact in report.facts:
        draw_text(box, context, fact[:1].upper() + fact[1:])
        if fact.startswith("worst error") and len(report.edits) > 1 and report.worst_angle[0] >= 0.0005:
            draw_text(box, context, f"on {report.worst_angle[2]}")
    for messages, icon in ((report.skipped, "ERROR"), (report.notes, "INFO")):
        for message in messages[:MOST_MESSAGES]:
            box.separator()
            draw_text(box, context, str(message), icon)
    if max(len(report.skipped), len(report.notes)) > MOST_MESSAGES or len(report.edits) > 1:
        box.separator()
        box.operator("rotation_lab.copy_report", icon="COPYDOWN").job = job
