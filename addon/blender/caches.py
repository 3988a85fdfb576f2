"""The caches of simulations, which a stand-in for the scene shares with the real one."""

from typing import Any


def caches_of(obj: Any) -> list[Any]:
    """Those of its cloth, soft body and particles."""
    bodies = [own for own in obj.modifiers if own.type in ("CLOTH", "SOFT_BODY")]
    return [own.point_cache for own in (*bodies, *obj.particle_systems)]


def outdate(obj: Any) -> None:
    """Have Blender simulate it afresh, since frames that were played out of order leave wrong steps behind."""
    for cache in (own for own in caches_of(obj) if not own.is_baked):
        cache.frame_step = cache.frame_step
