"""The look-ups that a program rests on: which function a name stood for, and what type each global had."""

from collections.abc import Sequence
from re import Pattern
from types import BuiltinMethodType, CodeType
from typing import Any, NamedTuple

from engine.jit.runtime.lookups import MISSING, look_up


class _Step(NamedTuple):
    how: int
    owner: int
    name: object


class Bindings:
    """A binding is an index into `objects`. The first are each mapper's function and context, and each of the others
    is found from an earlier one. The same steps can be taken from another copy of the mappers.
    """

    def __init__(self, mappings: Sequence[tuple[Any, Any]]) -> None:
        self.objects: list[Any] = [each for mapping in mappings for each in mapping]
        self._steps: dict[_Step, int] = {}
        self._pinned: set[int] = set()

    def follow(self, how: int, owner: int, name: object) -> int:
        step = _Step(how, owner, name)
        if step not in self._steps:
            self._steps[step] = len(self.objects)
            self.objects.append(look_up(how, self.objects[owner], name))
        return self._steps[step]

    def pin(self, binding: int) -> Any:
        """The object, on whose value the program now depends. Otherwise it depends only on its type."""
        self._pinned.add(binding)
        return self.objects[binding]

    def retrace(self, mappings: Sequence[tuple[Any, Any]]) -> bool:
        """Take the steps again from these mappers. If the program holds for what they find, keep that."""
        found = [each for mapping in mappings for each in mapping]
        if not all(self._fits(binding, each) for binding, each in enumerate(found)):
            return False
        for how, owner, name in self._steps:
            found.append(look_up(how, found[owner], name))
            if not self._fits(len(found) - 1, found[-1]):
                return False
        self.objects = found
        return True

    def _fits(self, binding: int, found: Any) -> bool:
        before = self.objects[binding]
        if found is before:
            return True
        if type(found) is not type(before) or before is MISSING or found is MISSING:
            return False
        if binding in self._pinned:
            return _is_same(found, before)
        if type(found) is int:
            return max(found.bit_length(), before.bit_length()) < 64
        return type(found) is not tuple or len(found) == len(before)

    def watched(self) -> list[tuple[int, object, object, object]]:
        """The argument for `lookups.are_unchanged`."""
        return [(how, self.objects[owner], name, self.objects[at]) for (how, owner, name), at in self._steps.items()]


def _is_same(a: Any, b: Any) -> bool:
    if type(a) is tuple and type(b) is tuple:
        return len(a) == len(b) and all(map(_is_same, a, b))
    return a is b or (
        type(a) is type(b) and type(a) in (str, bytes, int, CodeType, Pattern, BuiltinMethodType) and a == b
    )
