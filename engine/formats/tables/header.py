"""A table's header, and the indexes of the wanted columns in it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from engine.errors import InputError
from engine.formats.tables.dialect import Dialect


class Header(NamedTuple):
    """What a file's first lines say about its rows. A file that has no header has one of these with no names."""

    dialect: Dialect
    comment: bytes = b""
    start: int = 0
    """Where the first row starts. The lines before it need not be rows, and may have any quotes in them."""
    offset: int = -1
    """The data starts after the row at this offset, which is the header or the ruler under it."""
    fields: tuple[bytes, ...] = ()
    names: tuple[str, ...] = ()
    """The fields, decoded."""
    usual_width: int = 0
    """How many fields most rows have. Rows may all end in more separators than the header does, or in fewer."""
    units: tuple[int, bytes] | None = None
    """The offset and the line of a first row that seems to give the columns' units."""

    @property
    def spaced(self) -> bool:
        """Whether a space follows each separator."""
        later = [name for name in self.names[1:] if name]
        return bool(later) and all(name.startswith(" ") for name in later)


@lru_cache(4096)
def _plain(name: str) -> str:
    import unicodedata

    plain = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("\ufeff", "")
    return "".join(plain.split()).strip('"')  # Quotes stay on a name that has a space before them.


def indexes_of(name: str, names: Sequence[object]) -> list[int]:
    """Return the columns that have this name. If none has it exactly, case, spaces and underscores do not count."""
    return [i for i, other in enumerate(names) if other == name] or [
        i for i, other in enumerate(names) if isinstance(other, str) and _plain(other) == _plain(name)
    ]


def index_of(name: str, names: Sequence[object]) -> int:
    indexes = indexes_of(name, names)
    if not indexes:
        raise InputError(f"there is no column {name!r}; there are {listed_names(names)}")
    if len(indexes) > 1:
        raise InputError(
            f"the columns {indexes[0]} and {indexes[1]} could both be {name!r}; give the one you mean by its index"
        )
    return indexes[0]


def listed_names(names: Sequence[object]) -> str:
    return ", ".join(f"{name!r:.60}" for name in names[:40]) + ", ..." * (len(names) > 40)
