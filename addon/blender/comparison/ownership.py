"""Adding a comparison's data-blocks, and taking them all away again."""

import re
import uuid
from contextlib import suppress
from typing import Any

import bpy

from ..owned import OWNED
from ..transaction import Transaction

_KINDS = ("node_groups", "hair_curves", "actions", "meshes", "curves", "armatures", "materials")


class Owner:
    """Marks each block with one token, and records it in a transaction."""

    def __init__(self, transaction: Transaction) -> None:
        self.transaction, self._token = transaction, uuid.uuid4().hex
        self._blocks: list[Any] = []

    def claim(self, block: Any) -> Any:
        block[OWNED], block.use_fake_user = self._token, False
        block.asset_clear()
        self._blocks.append(block)
        return block

    def new(self, collection: Any, *arguments: Any) -> Any:
        return self.claim(self.transaction.new(collection, *arguments))

    def copy(self, collection: Any, block: Any, label: str) -> Any:
        copy = self.transaction.create(collection, block.copy)
        if copy.override_library:
            copy.make_local(clear_liboverride=True)
        self.claim(copy)
        copy.name = f"{block.name} ({label})"
        return copy

    def take_free_names(self) -> None:
        """Drop the numbers that the comparison before this one forced on the names."""
        for block in self._blocks:
            with suppress(ReferenceError):  # an action that no copy came to play has been swept
                if block.name != (plain := re.sub(r"\.\d{3}$", "", block.name)):
                    block.name = plain


def _owned(kind: str) -> list[Any]:
    return [block for block in getattr(bpy.data, kind) if OWNED in block and not block.library]


def _sweep(dropped: Any) -> None:
    """Delete a comparison's collection, and whatever else no scene's comparison has.

    An undo can bring back a half-made one. What the user has put into these collections, or taken out, stays.
    """
    scenes: Any = bpy.data.scenes
    bpy.data.batch_remove(_owned("scenes"))
    homes = [home for scene in scenes if (home := scene.rotation_lab.comparison.collection)]
    tokens = {home.get(OWNED) for home in homes}
    left = {own for own in _owned("collections") if own[OWNED] not in tokens or (own == dropped and own not in homes)}
    bpy.data.batch_remove(
        [
            obj
            for obj in _owned("objects")
            if (left.issuperset(holders) if (holders := obj.users_collection) else obj[OWNED] not in tokens)
        ]
    )
    bpy.data.batch_remove([own for own in left if not (own.objects or own.children)])
    while unused := [block for kind in _KINDS for block in _owned(kind) if not block.users]:
        bpy.data.batch_remove(unused)


def _update_layers(scene: Any) -> None:
    """Blender 4.3 crashes if an undo brings back node groups that a view layer has not yet seen go."""
    for layer in scene.view_layers:
        if layer.depsgraph:
            layer.depsgraph.update()


def release(scene: Any, home: Any) -> None:
    """Take any collection of copies from a scene whose comparison no longer has it, and delete what is left over."""
    scenes: Any = bpy.data.scenes
    is_shared = any(other.rotation_lab.comparison.collection == home for other in scenes if OWNED not in other)
    if home and is_shared and home in scene.collection.children.values():
        scene.collection.children.unlink(home)
    _sweep(home)
    _update_layers(scene)
