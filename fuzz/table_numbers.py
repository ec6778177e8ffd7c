"""Number columns against int() and float()."""

import re
import tempfile
from contextlib import suppress

from engine import Context
from engine.formats import DelimitedInputFormat
from fuzz.harness import run

SPELLING = bytes(b"0123456789012345678900099.e-+ \n_"[byte % 32] for byte in range(256))
WHOLE_WITH_POINT = re.compile(rb"\s*(?![-+]?[1-9]\d{0,2}\.000\s*$)([-+]?\d+)\.0+\s*")  # but 1.000 may be a thousand


def test_one_input(data: bytes) -> None:
    # Random bytes are seldom a number, so they are also tried in the characters that numbers have.
    lines = [line for line in (data + b"\n" + data.translate(SPELLING)).splitlines() if line and b"\t" not in line]
    lines = [line for line in lines if not line.startswith(b"\xef\xbb\xbf")]
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"\n" + b"\n".join(lines))
        file.flush()
        for kind in (int, float):
            expected = []
            for line in lines:
                whole = WHOLE_WITH_POINT.fullmatch(line) if kind is int else None
                with suppress(ValueError):
                    expected.append((kind(whole[1] if whole else line),))
            format = DelimitedInputFormat(columns={0: kind}, missing=[], bad_rows="skip", encoding=None)
            (split,) = format.splits([file.name], 1 << 40)
            with format.reader(split, Context()) as reader:
                assert repr([record for _, record in reader]) == repr(expected)


if __name__ == "__main__":
    run(test_one_input)
