"""A column of text that is not made of Python strings until someone asks for them."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine._core.arrays.batches import cells_as_list, cells_equal_to, fixed_width_as_cells


class TextColumn:
    """A sequence of str, or of bytes, with None for what is missing.

    Yielding it, comparing it with a string, `isin`, and indexing it with an array or a slice make no Python strings.
    Iteration, `tolist()` and `numpy.asarray()` do.
    """

    def __init__(
        self, cells: NDArray[np.uint64], text: NDArray[np.uint8], mask: NDArray[np.bool_], is_text: bool
    ) -> None:
        """`cells` and `text` are as for a Column of `_core/sinks/columns.pxd`."""
        self.cells, self.text, self.is_text = np.ascontiguousarray(cells), text, is_text
        self.mask = mask
        """True where a value is missing."""

    @classmethod
    def of(cls, strings: NDArray[Any], mask: NDArray[np.bool_]) -> Self:
        """Make a column from an array of NumPy's fixed-width str or bytes."""
        is_text = strings.dtype.kind == "U"
        strings = np.require(strings, strings.dtype.newbyteorder("="), ["C", "A"])
        cells, text = fixed_width_as_cells(strings.view(np.uint8), strings.itemsize, is_text)
        return cls(np.frombuffer(cells, np.uint64), np.frombuffer(text, np.uint8), mask, is_text)

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            return self[[index]].tolist()[0]
        cells = self.cells[index]
        if cells.ndim != 1:
            raise IndexError("a text column has one dimension")
        return TextColumn(cells, self.text, self.mask[index], self.is_text)

    def tolist(self) -> list[Any]:
        """Return the values as a list, with None for those that are missing."""
        items = cells_as_list(self.cells.view(np.uint8), self.text, self.is_text)
        for row in np.flatnonzero(self.mask).tolist():
            items[row] = None
        return items

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """Return an array of NumPy's StringDType, or of objects if the column has bytes or a missing value."""
        if copy is False:
            raise ValueError("a text column becomes an array only by a copy")
        if dtype is None:
            dtype = np.dtypes.StringDType() if self.is_text and not self.mask.any() else object
        return np.array(self.tolist(), dtype)

    def __eq__(self, other: object) -> NDArray[np.bool_]:  # type: ignore[override]
        if other is None:
            return self.mask.copy()
        if not isinstance(other, str | bytes):
            return np.asarray(np.asarray(self, object) == np.asarray(other, object))
        if isinstance(other, str) != self.is_text:
            return np.zeros(len(self), np.bool_)
        wanted = other.encode("utf-8", "surrogatepass") if isinstance(other, str) else other
        return np.frombuffer(cells_equal_to(self.cells.view(np.uint8), self.text, wanted), np.bool_) & ~self.mask

    def __ne__(self, other: object) -> NDArray[np.bool_]:  # type: ignore[override]
        return ~(self == other)

    def isin(self, strings: Iterable[str | bytes | None]) -> NDArray[np.bool_]:
        """Return an array of booleans that is true where the column has one of a few strings."""
        found = np.zeros(len(self), np.bool_)
        for string in [strings] if isinstance(strings, str | bytes) else strings:
            found |= self == string
        return found

    def __repr__(self) -> str:
        return f"TextColumn([{', '.join(map(repr, self[:5]))}{', ...' * (len(self) > 5)}])"
