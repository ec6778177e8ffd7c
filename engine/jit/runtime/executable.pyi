from typing import Self, final

@final
class Executable:
    def __new__(cls, code: bytes) -> Self: ...
    @property
    def address(self) -> int: ...
