"""Argument checks and cache-sized blocks, for the public face of the core functions."""

import functools
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array
from .errors import RotationError

BLOCK = 8192  # rows whose temporaries stay in the processor's cache


@dataclass(frozen=True)
class Kind:
    """What an argument's last axes must be. No shapes means vectors of any one size."""

    shapes: tuple[tuple[int, ...], ...]
    nonzero_from: int | None = None  # the components from here on may not all be zero
    zero_name: str = "vector"

    @property
    def ndim(self) -> int:
        return len(self.shapes[0]) if self.shapes else 1

    def array(self, name: str, value: Any) -> Array:
        """The argument as a float64 array of this kind's shape."""
        try:
            array = np.asarray(value, dtype=float)
        except (TypeError, ValueError) as error:
            raise RotationError(f"{name} must be an array of numbers") from error
        tail = array.shape[array.ndim - self.ndim :]
        if array.ndim < self.ndim or (self.shapes and tail not in self.shapes):
            wanted = " or ".join(f"(..., {', '.join(map(str, shape))})" for shape in self.shapes) or "(..., n)"
            raise RotationError(f"{name} must have shape {wanted}; got {array.shape}")
        return array

    def check(self, name: str, array: Array) -> None:
        if not np.isfinite(array).all():
            raise RotationError(f"{name} holds NaN or infinity")
        if self.nonzero_from is None or not array.size or array[..., -1].all():
            return
        if not array[..., self.nonzero_from :].any(axis=-1).all():
            raise RotationError(f"{name} holds a zero {self.zero_name}")

    def checked(self, name: str, value: Any) -> Array:
        array = self.array(name, value)
        self.check(name, array)
        return array


def in_blocks(function: Callable[..., Array], leading: tuple[int, ...], *rows: Array) -> Array:
    """Apply a function to arrays with one row per item, a block at a time, and shape the result."""
    count, result = math.prod(leading), None
    if count <= BLOCK:
        whole = np.ascontiguousarray(function(*map(np.asfortranarray, rows)))
        return whole.reshape(leading + whole.shape[1:])[()]
    for start in range(0, count, BLOCK):
        block = function(*(np.asfortranarray(array[start : start + BLOCK]) for array in rows))
        if result is None:
            result = np.empty((count, *block.shape[1:]), dtype=block.dtype)
        result[start : start + BLOCK] = block
    assert result is not None
    return result.reshape(leading + result.shape[1:])[()]


def checked(function: Callable[..., Any], *kinds: Kind, blocks: bool = True) -> Callable[..., Any]:
    """The function, with its first arguments checked against `kinds` and broadcast together."""
    names = list(inspect.signature(function).parameters)[: len(kinds)]

    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        given = list(args[: len(kinds)])
        for name in names[len(given) :]:
            if name not in options:
                raise TypeError(f"{function.__name__}() is missing the argument {name!r}")
            given.append(options.pop(name))
        arrays = [kind.array(name, value) for kind, name, value in zip(kinds, names, given, strict=True)]
        shapes = [array.shape[: array.ndim - kind.ndim] for kind, array in zip(kinds, arrays, strict=True)]
        try:
            leading = shapes[0] if len(set(shapes)) == 1 else np.broadcast_shapes(*shapes)
            if len({array.shape[-1] for kind, array in zip(kinds, arrays, strict=True) if not kind.shapes}) > 1:
                raise ValueError("vectors of different sizes")
        except ValueError as error:
            listed = ", ".join(f"{name} {array.shape}" for name, array in zip(names, arrays, strict=True))
            raise RotationError(f"shapes do not fit together: {listed}") from error

        def call(*parts: Array) -> Any:
            for kind, name, part in zip(kinds, names, parts, strict=True):
                kind.check(name, part)
            return function(*parts, *args[len(kinds) :], **options)

        if not blocks:
            return call(*arrays)
        rows = []
        for array, shape in zip(arrays, shapes, strict=True):
            tail = array.shape[len(shape) :]
            rows.append((array if shape == leading else np.broadcast_to(array, leading + tail)).reshape(-1, *tail))
        return in_blocks(call, leading, *rows)

    return wrapper
