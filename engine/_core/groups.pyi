from .order import Order
from .segments import Segments
from .sink import Sink

class Groups:
    groups: int
    records: int
    def __init__(self, source: Segments, order: Order, distinct: bool = False) -> None: ...
    def largest(self) -> tuple[int, object]: ...
    def feed(self, sink: Sink) -> None: ...
