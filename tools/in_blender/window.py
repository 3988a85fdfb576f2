"""Driving a real Blender window from a script: a generator that yields whenever Blender should redraw."""

import os
import sys
import traceback
from collections.abc import Iterator
from typing import Any

import bpy

context: Any = bpy.context
ops: Any = bpy.ops
PACKAGE = "bl_ext.user_default.rotation_lab.addon"
Steps = Iterator[None]


def area_of(kind: str) -> Any:
    return next(area for area in context.window_manager.windows[0].screen.areas if area.type == kind)


def viewport() -> tuple[Any, Any]:
    return context.window_manager.windows[0], area_of("VIEW_3D")


def region(kind: str) -> Any:
    return next(region for region in viewport()[1].regions if region.type == kind)


def in_viewport(operator: Any, *arguments: Any, **settings: Any) -> set[str]:
    window, area = viewport()
    with context.temp_override(window=window, area=area, region=region("WINDOW")):
        return operator(*arguments, **settings)


def press(job: str, **settings: Any) -> set[str]:
    """Run one of the add-on's operators as its button would."""
    return in_viewport(getattr(ops.rotation_lab, job), "INVOKE_DEFAULT", True, **settings)


def tap(key: str, area: Any = None, text: str = "", **held: bool) -> None:
    """Press a key with the pointer over an area, by default the viewport."""
    window, area = viewport()[0], area or viewport()[1]
    place = {"x": area.x + area.width // 3, "y": area.y + area.height // 4}
    window.event_simulate("MOUSEMOVE", "NOTHING", **place)
    window.event_simulate(key, "PRESS", **place, **held, **({"unicode": text} if text else {}))
    window.event_simulate(key, "RELEASE", **place, **held)


def type_text(text: str, area: Any = None) -> Steps:
    """Letters and digits."""
    for character in text:
        yield
        tap(f"NUMPAD_{character}" if character.isdigit() else character, area, character.lower())
    yield


def redraw() -> Steps:
    for _ in range(3):
        viewport()[1].tag_redraw()
        yield


def settled() -> Steps:
    """Until Live has nothing left to do."""
    yield from redraw()
    while bpy.app.timers.is_registered(sys.modules[f"{PACKAGE}.live"]._tick):
        yield


def finished() -> Steps:
    """Until a job is done, and all that comes of it."""
    while viewport()[0].modal_operators:
        yield
    yield from settled()


def run(job: str, **settings: Any) -> Steps:
    press(job, **settings)
    yield from finished()


def sidebar_panels() -> list[Any]:
    panels = sys.modules[f"{PACKAGE}.registration"].PANELS
    return [panel for panel in panels if issubclass(panel, bpy.types.Panel)]


def show_sidebar(*labels: str) -> Steps:
    """The add-on's tab with these panels alone, all open, under the first one's task.

    Python cannot open a panel, so they are registered anew.
    """
    for panel in reversed(sidebar_panels()):
        if panel.is_registered:
            bpy.utils.unregister_class(panel)
    for panel in (own for own in sidebar_panels() if own.bl_label in ("Rotation Lab", *labels)):
        panel.bl_options = getattr(panel, "bl_options", set()) - {"DEFAULT_CLOSED"}
        bpy.utils.register_class(panel)
        if panel.bl_label == labels[0] and panel.tasks:
            context.window_manager.rotation_lab_task = panel.tasks[0]
    viewport()[1].spaces.active.show_region_ui = True
    yield from redraw()
    region("UI").active_panel_category = "Rotation Lab"
    yield from redraw()


def drive(steps: Steps) -> None:
    """Run the steps, then end Blender: with status 1 if they, or any drawing, raised an error."""

    def end(error: BaseException | None) -> None:
        if error:
            traceback.print_exception(error)
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(bool(error))

    def advance() -> float:
        try:
            next(steps)
        except BaseException as error:
            end(None if isinstance(error, StopIteration) else error)
        return 0.1

    context.preferences.view.show_splash = False
    context.preferences.view.smooth_view = 0
    sys.excepthook = lambda _kind, error, _trace: end(error)
    bpy.app.timers.register(advance, first_interval=1, persistent=True)
