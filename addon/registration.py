"""Everything that enabling the add-on adds to Blender, each with the step that takes it away."""

from collections.abc import Sequence
from contextlib import ExitStack

import bpy

from . import live, properties, results, unreduced
from .ui import menus, overlay
from .ui.sidebar import PANELS
from .ui.viewport import forget_view

_added = ExitStack()


def _run_command(arguments: list[str]) -> int:
    from .cli import main

    return main(arguments)


def register(operators: Sequence[type]) -> None:
    with ExitStack() as added:
        for cls in (*properties.CLASSES, *operators, *PANELS, *menus.CLASSES):
            bpy.utils.register_class(cls)
            added.callback(bpy.utils.unregister_class, cls)
        for owner, name, definition in properties.ATTACHED:
            setattr(owner, name, definition)
            added.callback(delattr, owner, name)
        added.callback(results.forget_all)
        added.callback(unreduced.forget)
        added.callback(live.stop)
        for event, handler in (*results.HANDLERS, *unreduced.HANDLERS, *live.HANDLERS):
            getattr(bpy.app.handlers, event).append(handler)
            added.callback(getattr(bpy.app.handlers, event).remove, handler)
        for name, entry in menus.ENTRIES.items():
            getattr(bpy.types, name).append(entry)
            added.callback(getattr(bpy.types, name).remove, entry)
        for draw, stage in overlay.HANDLERS:
            handle = bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage)
            added.callback(bpy.types.SpaceView3D.draw_handler_remove, handle, "WINDOW")
        added.callback(overlay.release)
        added.callback(forget_view)
        added.callback(bpy.utils.unregister_cli_command, bpy.utils.register_cli_command("rotation_lab", _run_command))
        _added.push(added.pop_all())


def unregister() -> None:
    _added.close()
