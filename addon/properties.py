"""Blender properties: made from the declared options, and for what a scene or the window manager keeps."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import bpy
from bpy import props
from bpy.types import PropertyGroup

from . import live
from . import options as declarations
from .options import Option, declared


def _property(default: Any, option: Option, flags: Iterable[str]) -> Any:
    # No option is animatable, so none has Blender's default flag.
    common: dict[str, Any] = {"name": option.label, "description": option.help, "options": set(flags)}
    if option.kind == "ENUM":
        return props.EnumProperty(items=option.items, default=default, **common)
    if option.kind == "SET":
        common["options"] |= {"ENUM_FLAG"}
        return props.EnumProperty(items=option.items, default=set(default), **common)
    if option.kind == "ANGLE":
        low, high = option.limits
        step = 100 if low < 0 else 100 * math.radians(1)
        return props.FloatProperty(
            default=default, min=low, max=high, subtype="ANGLE", precision=3, step=step, **common
        )
    if option.kind == "DISTANCE":
        low, high = option.limits
        return props.FloatProperty(
            default=default, min=low, max=high, subtype="DISTANCE", precision=4, step=0.1, **common
        )
    if option.kind == "HERTZ":
        return props.FloatProperty(
            default=default, min=0, max=option.limits[1], soft_max=30, precision=1, step=50, **common
        )
    if option.kind == "INTEGER":
        return props.IntProperty(default=default, min=int(option.limits[0]), max=int(option.limits[1]), **common)
    if option.kind in ("VECTOR", "POINT"):
        return props.FloatVectorProperty(
            default=default, subtype="XYZ" if option.kind == "VECTOR" else "TRANSLATION", **common
        )
    return (props.BoolProperty if option.kind == "FLAG" else props.StringProperty)(default=default, **common)


def properties_of(options: type, in_panel: bool = False, flags: Iterable[str] = ()) -> dict[str, Any]:
    """The annotations that give an operator or a panel's group these options."""
    return {
        name: _property(option.in_panel if in_panel and option.in_panel is not None else default, option, flags)
        for name, default, option in declared(options)
    }


SETTINGS = {
    "bake": declarations.BakeOptions,
    "compare": declarations.CompareOptions,
    "convert": declarations.ConvertOptions,
    "reduce": declarations.ReduceOptions,
    "smooth": declarations.SmoothOptions,
    "flatten": declarations.FlattenOptions,
    "scan": declarations.ScanOptions,
    "rotate_about_axis": declarations.RotateOptions,
    "aim": declarations.AimOptions,
}
_GROUPS = {
    name: type(f"ROTATION_LAB_PG_{name}", (PropertyGroup,), {"__annotations__": properties_of(options, True)})
    for name, options in SETTINGS.items()
}


def _keeps_horizon(settings: Any, objects: Sequence[Any]) -> bool:
    from .blender.facing import are_level_cameras

    return bool(settings.keep_horizon if settings.is_property_set("keep_horizon") else are_level_cameras(objects))


def panel_bake(scene: Any, objects: Sequence[Any]) -> declarations.BakeOptions:
    """What the Bake panel would do with these objects selected."""
    settings = scene.rotation_lab.bake
    values = {name: getattr(settings, name) for name, _, _ in declared(declarations.BakeOptions)}
    values["keep_horizon"] = _keeps_horizon(settings, objects)
    return declarations.BakeOptions(**values)


# The panel's own switch, which follows the selection until the user sets it.
_GROUPS["bake"].__annotations__["shown_horizon"] = props.BoolProperty(
    name="Keep Horizon",
    description="Add no roll about the line of sight. It starts on for a level camera",
    options=set(),
    get=lambda settings: _keeps_horizon(settings, bpy.context.view_layer.objects.selected),  # type: ignore
    set=lambda settings, value: setattr(settings, "keep_horizon", value),
)


class ROTATION_LAB_PG_row(PropertyGroup):
    label: props.StringProperty()
    colour: props.FloatVectorProperty(name="Colour", subtype="COLOR_GAMMA", min=0, max=1)
    key_count: props.IntProperty()
    copy: props.PointerProperty(type=bpy.types.Object)
    stand: props.PointerProperty(type=bpy.types.Object)


class ROTATION_LAB_PG_target(PropertyGroup):
    obj: props.PointerProperty(type=bpy.types.Object)
    bone: props.StringProperty()


_item_strings: dict[tuple[str, ...], list[tuple[str, str, str]]] = {}  # Blender keeps no copy of dynamic items


def _reference_items(comparison: Any, _context: Any) -> list[tuple[str, str, str]]:
    labels = tuple(row.label for row in comparison.rows)
    return _item_strings.setdefault(
        labels, [(str(i), label, f"Measure against {label}") for i, label in enumerate(labels)]
    )


class ROTATION_LAB_PG_comparison(PropertyGroup):
    source: props.PointerProperty(type=bpy.types.Object)
    bone: props.StringProperty(name="Trail", description="The bone that the trails and the chart follow", options=set())
    targets: props.CollectionProperty(type=ROTATION_LAB_PG_target)
    members: props.CollectionProperty(type=ROTATION_LAB_PG_target)
    stride: props.FloatVectorProperty()
    keys_mark: props.StringProperty()
    setup_mark: props.StringProperty()
    action: props.StringProperty()
    timing: props.FloatVectorProperty(size=2, default=(1, 0))
    collection: props.PointerProperty(type=bpy.types.Collection)
    rows: props.CollectionProperty(type=ROTATION_LAB_PG_row)
    first_frame: props.FloatProperty()
    step: props.FloatProperty()
    radius: props.FloatProperty()
    stamp: props.StringProperty()
    trouble: props.StringProperty()  # why it is out of date
    trouble_mark: props.StringProperty()  # of what could not be followed
    summary: props.StringProperty()  # the report's headline, and a line for each note
    reference: props.EnumProperty(
        name="Against", description="The row that deviations are measured from", items=_reference_items, options=set()
    )


def _toggle(name: str, description: str) -> Any:
    return props.BoolProperty(name=name, description=description, default=True, options=set())


class ROTATION_LAB_PG_overlay(PropertyGroup):
    trails: _toggle("Trails", "Draw the path of an axis tip, with a tick on each frame")
    rings: _toggle("Rings", "Draw the gimbal rings of an Euler target")
    chart: _toggle("Chart", "Chart speed and deviation against the frame")
    axis: props.EnumProperty(
        name="Trail Axis",
        description="The local axis whose tip leaves the trail",
        items=[(axis, axis, f"The local {axis} axis") for axis in "XYZ"],
        default="Y",
        options=set(),
    )


_KEPT = {
    "comparison": ROTATION_LAB_PG_comparison,
    "focus": ROTATION_LAB_PG_comparison,
    "overlay": ROTATION_LAB_PG_overlay,
}
_LIVE = props.BoolProperty(
    name="Live",
    description="Update baked curves by themselves as you key and retime",
    options=set(),
    update=live.switched,
)
ROTATION_LAB_PG_scene = type(
    "ROTATION_LAB_PG_scene",
    (PropertyGroup,),
    {
        "__annotations__": {name: props.PointerProperty(type=group) for name, group in (_GROUPS | _KEPT).items()}
        | {"live": _LIVE, "lesson": props.StringProperty(options=set())}
        | {"lesson_mark": props.StringProperty(options=set())}  # of the keys that its dart came with
        | {"findings_mark": props.IntProperty(options=set())}  # tells which list of faults an undo has gone back to
    },
)


CLASSES = (
    *_GROUPS.values(),
    ROTATION_LAB_PG_row,
    ROTATION_LAB_PG_target,
    ROTATION_LAB_PG_comparison,
    ROTATION_LAB_PG_overlay,
    ROTATION_LAB_PG_scene,
)
_TASKS = (
    ("ANIMATE", "Animate", "Interpolate, compare and pose"),
    ("CLEAN", "Clean Up", "Repair, smooth, reduce, convert and deliver"),
    ("LEARN", "Learn", "Lessons, and a rotation in every form"),
)
ATTACHED = (
    (
        bpy.types.WindowManager,
        "rotation_lab_task",
        props.EnumProperty(name="Task", description="The tools to show", items=_TASKS),
    ),
    (bpy.types.Scene, "rotation_lab", props.PointerProperty(type=ROTATION_LAB_PG_scene)),
    (
        bpy.types.WindowManager,
        "rotation_lab_page",
        props.IntProperty(description="The page of the list of faults", min=1, default=1),
    ),
)
