"""What a source of records shows the compiler when one key or value would be too little."""

from typing import Any


class Samples(list[Any]):
    """Several keys or values, whose types a program is to cover."""
