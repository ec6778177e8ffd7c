from .order import Order
from .segments import Segments
from .sink import Sink

class Groups:
    groups: int
    records: int
    def __init__(self, source: Segments, order: Order, distinct: bool = False) -> None: ...
    def feed(self, sink: Sink) -> None: ...
