"""Copies of users' objects. Each task works on its own, so that no state passes from one task to another."""

from typing import Any

from engine.errors import JobError, describe


def pickled(obj: object, definitions: bool = False) -> bytes:
    """The pickle of `obj`, or with `definitions` that of the classes which it needs and no import can give."""
    from engine._core.pickles import pickling

    try:
        return pickling.define_classes(obj) if definitions else pickling.dumps_job(obj)
    except JobError:  # A Template inside `obj` has named the culprit already.
        raise
    except Exception as error:
        culprit = pickling.name_of_uncopyable(obj)
        raise JobError(
            f"the job cannot be copied for its tasks{f', because {culprit} cannot' if culprit else ''} "
            f"({describe(error)}); make such an object in setup(), not before the job runs"
        ) from error


def unpickled(data: bytes) -> Any:
    from pickle import loads  # A native job starts sooner without this import.

    return loads(data)


class Template:
    """Call it for a fresh copy of an object. One that `is_shared` holds no state, and needs no copy.

    Pickling can run the user's code, so it waits until a task needs the object.
    """

    def __init__(self, original: Any, is_shared: bool = False, data: bytes = b"") -> None:
        self.original, self._is_shared, self._data = original, is_shared, data

    def __call__(self) -> Any:
        return self.original if self._is_shared else unpickled(self._pickle())

    def __reduce__(self) -> tuple[Any, ...]:
        return Template, (self.original, True) if self._is_shared else (None, False, self._pickle())

    def _pickle(self) -> bytes:
        self._data = self._data or pickled(self.original)
        return self._data
