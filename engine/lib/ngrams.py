"""The mapper of word sequences."""

from functools import partial
from typing import Any

from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.errors import JobError
from engine.lib._ngrams import NGramsMapper
from engine.mapper import SinkMapper


class NGrams(SinkMapper[object, str | bytes, Any, int]):
    """A native mapper that gives (gram, 1) for each `n` words in a row of a value, joined by one space.

    n: how many words a gram has. Default: 3.
    start: only the grams that begin with these words count. Default: all count.
    lower: whether the words are put in lower case. Default: False.

    Grams that the value's end cuts short are not emitted, and go to the counter ("NGrams", "partial").
    """

    def __init__(self, n: int = 3, start: str | bytes = "", lower: bool = False) -> None:
        if not isinstance(n, int) or not 0 < n < 1 << 31:
            raise JobError(f"the length of an n-gram must be a number of words, 1 or more, not {n!r}")
        if not isinstance(start, str | bytes):
            raise JobError(f"the start of an n-gram must be text or bytes, not {start!r}")
        if (length := len(start.split())) > n:
            raise JobError(f"the phrase {start!r} has {length} words, so no {n}-gram can start with it")
        self.n, self.start, self.lower = n, start, lower

    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        text = self.start if isinstance(self.start, str) else self.start.decode(errors="surrogateescape")
        raw = text.encode(errors="surrogateescape")
        if self.lower:
            text, raw = text.lower(), raw.lower()
        phrases = (
            b"".join(word + b" " for word in raw.split()),
            "".join(word + " " for word in text.split()).encode(errors="surrogatepass"),
        )
        count_partial = partial(context.increment, "NGrams", "partial")
        return NGramsMapper(context.meter, out, self.n, phrases, self.lower, count_partial)
