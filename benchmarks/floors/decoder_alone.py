"""Decompress a file with the library that the engine uses, and drop the bytes: decoder_alone.py INPUT."""

import sys
from collections import deque

from engine.storage.compression import codec_named

codec = codec_named(sys.argv[1].rpartition(".")[2])
with open(sys.argv[1], "rb") as file:
    deque(codec.plain_chunks(file), maxlen=0)
