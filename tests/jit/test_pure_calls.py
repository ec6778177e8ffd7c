"""Calls of the library's pure functions from compiled code, and the memo that some of them go through."""

import textwrap

import pytest

from tests.jit.comparison import calls_of_python, compare, load

PRELUDE = """\
import base64, hashlib, ipaddress, os.path, statistics, uuid
from decimal import Decimal
from fractions import Fraction
from urllib.parse import parse_qs, parse_qsl, quote, unquote, urlparse, urlsplit
INSIDE = ipaddress.ip_network("10.0.0.0/8")
"""
URLS = ["http://A.example:81/x/y.png?q=1&tag=t&q=%C3%A9", "/?", "https://ü@b.example/#f", "/" + "long" * 500]


def mappers(body):
    source = f"{PRELUDE}\ndef mapper(n, line):\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"
    return lambda: [load(source, f"<calls {hash(body)}>")["mapper"]]


@pytest.mark.parametrize(
    ("result", "usual", "odd"),
    [
        ("urlparse(line).hostname, (urlsplit(line).port, urlparse(line), urlparse(line).path)", URLS, ["//[", "//a:b"]),
        ("unquote(line, errors='ignore'), (quote(line, safe=''), parse_qsl(line, True))", URLS, ["\udc80"]),
        ("urlsplit(line)[1:3], urlsplit(line)._replace(query='').geturl()", URLS, []),
        ("os.path.splitext(line)[1], os.path.join('a', os.path.basename(line))", URLS, []),
        (
            "hashlib.md5(line.encode()).hexdigest(), hashlib.new('sha1', line.encode('utf-8')).digest()",
            URLS,
            ["\udc80"],
        ),
        ("base64.urlsafe_b64encode(line.encode()).decode(), str(uuid.uuid5(uuid.NAMESPACE_URL, line))", URLS, []),
        ("ipaddress.ip_address(line).is_private, ipaddress.ip_address(line) in INSIDE", ["10.1.2.3", "::1"], ["x"]),
        ("Decimal(line) * 3, (Decimal(line).quantize(Decimal('0.1')), Fraction(line).numerator)", ["1.25", "7"], ["x"]),
        ("int(hashlib.md5(line.encode()).hexdigest(), 16) % 10, dict(parse_qsl(line)).get('tag')", URLS, []),
        ("statistics.mean(map(int, line)), statistics.fmean(ord(c) for c in line)", ["123", "8"], ["", "1x"]),
        ("statistics.median([n, 2, len(line)]), statistics.variance([n, 1.5, len(line)])", URLS, []),
    ],
)
def test_the_real_function_is_called(result, usual, odd):
    assert compare(mappers(f"yield {result}"), list(enumerate(usual * 2)))[0] == 2 * len(usual)
    compare(mappers(f"yield {result}"), list(enumerate([*odd, *usual, *odd])))


def test_a_slow_function_runs_once_for_each_argument():
    assert calls_of_python(mappers("yield unquote(line), 1")(), ["a%20b", "c"] * 50) == 2


def test_each_record_may_change_what_it_was_given():
    body = """
        query = parse_qs(urlsplit(line).query)
        query.setdefault("tag", []).append(n)
        yield 1, (query.pop("q", None), query)
    """
    assert compare(mappers(body), list(enumerate(URLS * 3)))[0] == 3 * len(URLS)


def test_equal_arguments_of_other_types_are_not_confused():
    body = "yield 1, (str(ipaddress.ip_address(line)), quote(line) if n > 2 else 0)"
    compare(mappers(body), list(enumerate([1, 1.0, True, "1.2.3.4", b"1.2.3.4", b"abcd", "abcd", [1]])))


def test_the_memo_starts_afresh_when_it_is_full():
    lines = [f"{n:0900}" for n in range(2000)]
    assert calls_of_python(mappers("yield len(unquote(line)), 1")(), [*lines, lines[0], lines[-1]]) == len(lines) + 1


def test_a_hash_is_fed_in_steps():
    body = """
        digest = hashlib.sha256()
        for word in line.split("/"):
            digest.update(word.encode())
        yield digest.hexdigest(), 1
    """
    assert compare(mappers(body), list(enumerate(URLS)))[0] == len(URLS)


def test_a_hash_that_outlasts_the_record_is_fed_once():
    source = f"{PRELUDE}ALL = [hashlib.md5()]\ndef mapper(n, line):\n    ALL[0].update(b'x')\n"
    source += "    yield ALL[0].hexdigest(), 2 ** (30 * n)\n"
    compare(lambda: [load(source, "<lasting hash>")["mapper"]], list(enumerate(URLS)))


def test_utf8_needs_no_python():
    body = "yield line.encode(), line.encode('utf-8')[1:].decode('utf8')"
    assert calls_of_python(mappers(body)(), ["abc", "xé😀"]) == 0
    compare(mappers(body), list(enumerate(["é", "a\udc80", "a한", "", b"x", None])))
