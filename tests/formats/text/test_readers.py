"""Lines and paragraphs: the same records at every split size, in every encoding."""

import gc
import gzip
import itertools
import os
import random
import re
import subprocess
import sys
from collections import Counter

import pytest

from engine import InputError, Job, JobError, formats
from engine._core.base.system import kernel_kind
from engine.formats import ParagraphInputFormat, TextInputFormat
from engine.lib import Sum, Words
from engine.runtime.tasks._exclusive import ExclusiveWriter

SPACES = [chr(code) for code in range(0x3001) if chr(code).isspace()]
BOM = b"\xef\xbb\xbf"


def records(path, format, split_size=None):
    return list(Job(input_format=format, map_only=True).run(path, split_size=split_size, workers=0))


def model_lines(data, delimiter=rb"\r\n|\r|\n"):
    skipped = 3 if data.startswith(BOM) else 0
    lines, offset, start = [], 0, skipped
    for match in re.compile(delimiter).finditer(data, skipped):
        lines.append((offset, data[start : match.start()]))
        offset = start = match.end()
    return [*lines, (offset, data[start:])] if start < len(data) else lines


def model_paragraphs(data):
    lines = [(offset, line.decode()) for offset, line in model_lines(data)]
    runs = [list(run) for filled, run in itertools.groupby(lines, lambda pair: bool(pair[1].strip())) if filled]
    return [(run[0][0], " ".join(line for _, line in run)) for run in runs]


def random_data(rng, parts):
    return rng.choice([b"", BOM]) + "".join(rng.choices(parts, k=rng.randint(0, 40))).encode()


@pytest.mark.parametrize("seed", range(20))
def test_lines_and_paragraphs_at_every_split_size(write, seed):
    rng = random.Random(seed)
    data = random_data(rng, ["a", "é", "word", " ", "\u3000", "\n", "\n", "\r", "\r\n", "\r\n"])
    for path in (write(data), write(gzip.compress(data), "in.gz")):
        for size in (1, 2, 3, 7, None):
            assert records(path, TextInputFormat(encoding=None), size) == model_lines(data)
            assert records(path, ParagraphInputFormat(), size) == model_paragraphs(data)


@pytest.mark.parametrize("delimiter", ["|", "\n", "ab", "aa", "aba", "\n\n", "€"])
@pytest.mark.parametrize("seed", range(4))
def test_delimiters_at_every_split_size(write, seed, delimiter):
    data = random_data(random.Random(seed), ["a", "a", "b", "\n", "\r", delimiter])
    expected = [(offset, line.decode()) for offset, line in model_lines(data, re.escape(delimiter.encode()))]
    for path in (write(data), write(gzip.compress(data), "in.gz")):
        for size in (1, 2, 5, None):
            assert records(path, TextInputFormat(delimiter=delimiter), size) == expected


@pytest.mark.parametrize("split_size", [None, 100_003, 10**7])
def test_records_across_read_buffers(write, split_size):
    rng = random.Random(3)
    data = "".join(
        rng.choices(["\r\n", "\r", "\n", "ab", "é" * 40, "x" * 3000], [9, 2, 2, 9, 9, 0.02], k=60_000)
    ).encode()
    assert records(write(data), TextInputFormat(encoding=None), split_size) == model_lines(data)
    assert records(write(data), ParagraphInputFormat(), split_size) == model_paragraphs(data)
    assert records(write(data), TextInputFormat(encoding=None, delimiter="\n\r"), split_size) == model_lines(
        data, b"\n\r"
    )


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "utf-16", "utf-32-be", "utf-8-sig", "gb18030", "cp500"])
@pytest.mark.parametrize("split_size", [None, 3])
def test_encodings(write, encoding, split_size):
    path = write("café\r\nüber\n\xa0\nend".encode(encoding))
    lines = records(path, TextInputFormat(encoding=encoding), split_size)
    assert [line for _, line in lines] == ["café", "über", "\xa0", "end"]
    assert [text for _, text in records(path, ParagraphInputFormat(encoding=encoding), split_size)] == [
        "café über",
        "end",
    ]


@pytest.mark.parametrize("errors", ["replace", "ignore", "surrogateescape"])
@pytest.mark.parametrize("seed", range(3))
def test_bad_utf8_is_found_wherever_it_is(write, errors, seed):
    rng = random.Random(seed)
    odd = [0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0, 0xC1, 0xC2, 0xDF, 0xE0, 0xED, 0xEF, 0xF0, 0xF4, 0xF5, 0xFF, 0x41]
    lines = [
        "".join(rng.choices("aé€\U0001f600", k=rng.randrange(50))).encode()
        + bytes(rng.choices(odd, k=rng.randrange(5)))
        + b"z" * rng.randrange(2)
        for _ in range(3000)
    ]
    found = records(write(b"\n".join(lines) + b"\n"), TextInputFormat(errors=errors))
    assert [line for _, line in found] == [line.decode(errors=errors) for line in lines]


@pytest.mark.parametrize("format", [TextInputFormat(), ParagraphInputFormat()])
@pytest.mark.parametrize("split_size", [None, 5])
@pytest.mark.parametrize("name", ["in.txt", "in.gz"])
def test_undecodable_input_is_located(write, tmp_path, nothing_left, format, split_size, name):
    data = b"one\r\n\r\n" + b"x\r\n" * 9 + b"\xe9t\r\nlast"
    path = write(gzip.compress(data) if name == "in.gz" else data, name)
    with pytest.raises(InputError, match=r"encoding=.*errors=") as caught:
        Job(Words(), Sum(), input_format=format).run(path, tmp_path / "out", split_size=split_size)
    assert (caught.value.path, caught.value.line) == (str(path), 12)
    nothing_left()


def test_utf16_needs_its_option_and_its_faults_are_located(write):
    with pytest.raises(InputError, match="encoding="):
        records(write("text".encode("utf-16")), TextInputFormat())
    with pytest.raises(InputError) as caught:
        records(write("a\nb\nc".encode("utf-16") + b"\x00\xd8x\x00"), TextInputFormat(encoding="utf-16"))
    assert caught.value.line == 3


@pytest.mark.parametrize("options", [{"encoding": "klingon"}, {"errors": "guess"}, {"delimiter": ""}])
def test_wrong_text_options(options):
    with pytest.raises(JobError):
        TextInputFormat(**options)


@pytest.mark.parametrize("format", [TextInputFormat, ParagraphInputFormat])
@pytest.mark.parametrize("size", [101, 900_000])
def test_a_record_past_the_limit_is_located(write, format, size):
    with pytest.raises(InputError, match="max_record_size") as caught:
        records(write("a" * 100 + "\n\n" + "b" * size + "\n"), format(max_record_size=100))
    assert caught.value.line == 3


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("format", [TextInputFormat(), ParagraphInputFormat(), TextInputFormat(delimiter="|")])
def test_words_are_those_of_str_split(write, lower, format):
    rng = random.Random(5)
    letters = ["a", "B", "é", "É", "|", "\0", "\u200b", "\u2010", "\u3001", "Ⱥ", "K", "𐐀", "x" * 70]
    text = "".join(rng.choices([*letters, *SPACES], [10] * len(letters) + [1] * len(SPACES), k=200_000))
    text += " ΟΔΟΣ Σ İ " + "y" * 100_000 + " a" * 5000
    plain = (text.lower() if lower else text).replace((format.text_options.delimiter and "|") or " ", " ")
    result = Job(Words(lower=lower), Sum(), input_format=format).run(write(text))
    assert dict(result) == Counter(plain.split())


def test_lower_casing_agrees_with_python_on_every_character(write):
    text = " ".join(chr(code) for code in range(0x20000) if not (0xD800 <= code < 0xE000 or chr(code) in "Σİ"))
    assert dict(Job(Words(lower=True), Sum()).run(write(text))) == Counter(text.lower().split())


def test_words_of_bytes(write):
    data = bytes(random.Random(1).choices(range(256), k=50_000))
    result = Job(Words(lower=True), Sum(), input_format=TextInputFormat(encoding=None)).run(write(data))
    assert dict(result) == Counter(data.lower().split())


@pytest.mark.parametrize("kind", ["portable", "avx2"])
def test_the_narrower_kernels_pass_these_tests_too(kind):
    if kernel_kind() in ("portable", kind):
        pytest.skip("this processor has none that are wider")
    environment = {**os.environ, "MRENGINE_KERNELS": kind}
    probe = "from engine._core.base.system import kernel_kind; print(kernel_kind())"
    assert subprocess.check_output([sys.executable, "-c", probe], env=environment, text=True) == f"{kind}\n"
    files = [__file__, __file__.replace("text/test_readers", "tables/test_tables")]
    chosen = "words or bad_utf8 or buffers or lower_casing or pythons_records"
    subprocess.run([sys.executable, "-m", "pytest", "-q", *files, "-k", chosen], env=environment, check=True)


@pytest.mark.parametrize("kind", ["Text", "Paragraph", "KeyValueText", "Csv", "Delimited", "JsonLines"])
@pytest.mark.parametrize("map_only", [False, True])
def test_no_buffer_waits_for_the_garbage_collector(write, tmp_path, kind, map_only):
    def holders():
        return [
            each
            for each in gc.get_objects()
            if str(type(each).__module__).startswith("engine.")
            and (type(each).__name__.endswith(("Scanner", "Writer", "Collector", "Merger", "Buffer")))
            and not isinstance(each, ExclusiveWriter)  # It is only a lock, and has no buffer.
        ]

    job = Job(input_format=getattr(formats, f"{kind}InputFormat")(), map_only=map_only)
    gc.collect()
    before = holders()
    gc.disable()
    try:
        job.run(write("1\n\n2\n" * 50), tmp_path / "out", split_size=100, workers=0)
        assert [each for each in holders() if each not in before] == []
    finally:
        gc.enable()
