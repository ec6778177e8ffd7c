from typing import Self, TypeVar, final

_Record = TypeVar("_Record", bound=tuple[object, ...])

def new_record(kind: type[_Record], fields: tuple[object, ...]) -> _Record: ...
def regular_file_status(path: str) -> tuple[int, int, int, int, int, int] | None: ...

@final
class OpenFile:
    descriptor: int
    def __new__(cls, descriptor: int, length: int, version: tuple[object, ...]) -> Self: ...
