"""All or nothing: every change records how to take it back, and deletions wait for the end."""

from collections.abc import Callable
from typing import Any


class Transaction:
    """A context manager. Leaving it through an exception takes every change back."""

    def __init__(self) -> None:
        self._undo: list[Callable[[], Any]] = []
        self._deletions: list[tuple[Any, Any]] = []

    def on_rollback(self, step: Callable[[], Any]) -> None:
        self._undo.append(step)

    def set(self, struct: Any, name: str, value: Any) -> None:
        old = getattr(struct, name)
        old = old[:] if isinstance(value, tuple | list) else old
        self.on_rollback(lambda: setattr(struct, name, old))
        setattr(struct, name, value)

    def create(self, collection: Any, make: Callable[..., Any], *arguments: Any, **settings: Any) -> Any:
        """Call something that adds an item to a collection, and give the item."""
        item = make(*arguments, **settings)
        self._undo.append(lambda: collection.remove(item))
        return item

    def new(self, collection: Any, *arguments: Any, **settings: Any) -> Any:
        return self.create(collection, collection.new, *arguments, **settings)

    def delete_at_end(self, collection: Any, item: Any) -> None:
        self._deletions.append((collection, item))

    def mark(self) -> tuple[int, int]:
        return len(self._undo), len(self._deletions)

    def roll_back(self, mark: tuple[int, int] = (0, 0)) -> None:
        del self._deletions[mark[1] :]
        while len(self._undo) > mark[0]:
            self._undo.pop()()

    def __enter__(self) -> "Transaction":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error:
            self.roll_back()
        for collection, item in self._deletions:
            collection.remove(item)
