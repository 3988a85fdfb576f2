"""Rotation Lab: compare, bake, convert and repair rotations to a stated angle."""


def register() -> None:
    from . import operators
    from .addon import registration

    registration.register(operators.CLASSES)


def unregister() -> None:
    from .addon import registration

    registration.unregister()


def glTF2ExportUserExtension() -> object:
    """Blender's glTF exporter looks for this name in each add-on."""
    from .addon.gltf.hooks import Hooks

    return Hooks()
