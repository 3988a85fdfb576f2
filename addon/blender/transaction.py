"""All or nothing: every change records how to take it back, and deletions wait for the end."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

Setting = tuple[Any, str, Any]  # a struct, the name of a property, and its new value


class Transaction:
    """A context manager. Leaving it through an exception takes every change back."""

    def __init__(self) -> None:
        self._undo: list[Callable[[], Any]] = []
        self._at_end: list[tuple[Callable[..., Any], tuple[Any, ...]]] = []
        self._afterwards: list[tuple[Callable[..., Any], tuple[Any, ...]]] = []

    def on_rollback(self, step: Callable[[], Any]) -> None:
        self._undo.append(step)

    def set(self, struct: Any, name: str, value: Any) -> None:
        old = getattr(struct, name)
        old = old[:] if isinstance(value, tuple | list) else old
        self.on_rollback(partial(setattr, struct, name, old))
        setattr(struct, name, value)

    def set_item(self, block: Any, name: str, value: Any) -> None:
        """A custom property that holds a number or text."""
        self.on_rollback(partial(block.__setitem__, name, block[name]) if name in block else partial(block.pop, name))
        block[name] = value

    def create(self, collection: Any, make: Callable[..., Any], *arguments: Any, **settings: Any) -> Any:
        """Call something that adds an item to a collection, and give the item."""
        item = make(*arguments, **settings)
        self._undo.append(partial(collection.remove, item))
        return item

    def new(self, collection: Any, *arguments: Any, **settings: Any) -> Any:
        return self.create(collection, collection.new, *arguments, **settings)

    def borrow(self, collection: Any, make: Callable[..., Any], *arguments: Any) -> Any:
        """Create an item that lasts only as long as the transaction."""
        item = self.create(collection, make, *arguments)
        self.delete_at_end(collection, item)
        return item

    def however_it_ends(self, call: Callable[..., Any], *arguments: Any) -> None:
        self._undo.append(partial(call, *arguments))
        self._at_end.append((call, arguments))

    def delete_at_end(self, collection: Any, item: Any) -> None:
        self._at_end.append((collection.remove, (item,)))

    def afterwards(self, call: Callable[..., Any], *arguments: Any, even_on_error: bool = False) -> None:
        """One of Blender's own calls, to make once the deletions are done."""
        step = call, arguments
        self._afterwards.append(step)
        if not even_on_error:
            self.on_rollback(lambda: self._afterwards.remove(step))

    def mark(self) -> tuple[int, int]:
        return len(self._undo), len(self._at_end)

    def roll_back(self, mark: tuple[int, int] = (0, 0)) -> None:
        del self._at_end[mark[1] :]
        while len(self._undo) > mark[0]:
            self._undo.pop()()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error:
            self.roll_back()
        with ExitStack() as steps:  # one that fails keeps no other from running
            for call, arguments in reversed((*self._at_end, *self._afterwards)):
                steps.callback(call, *arguments)


class Scratch(Transaction):
    """A transaction that is always taken back."""

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with ExitStack() as steps:
            for step in self._undo:
                steps.callback(step)
            self._undo.clear()
