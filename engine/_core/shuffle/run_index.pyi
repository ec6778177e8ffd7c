from typing import Self, final

from engine._core.shuffle.order import Order

@final
class RunIndex:
    source: bytes | memoryview
    end: int
    def __new__(cls, source: bytes | memoryview, end: int) -> Self: ...
    def sample(self, share: float, order: Order) -> bytes: ...
    def find(self, bound: bytes) -> int: ...
