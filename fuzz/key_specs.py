"""Key options, and the partitioning of a key by them."""

from contextlib import suppress

from engine import EngineError
from engine.streaming.key_specs import KeyFieldPartitioner
from fuzz.harness import run


def test_one_input(data: bytes) -> None:
    options, _, key = data.partition(b"\n")
    with suppress(EngineError):
        assert 0 <= KeyFieldPartitioner(options.decode("latin-1"), b"..").partition(key, 7) < 7


if __name__ == "__main__":
    run(test_one_input)
