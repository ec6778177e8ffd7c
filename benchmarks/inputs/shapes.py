"""Seeded inputs of many shapes, each at three sizes."""

import csv
import io
import json
from collections.abc import Iterator
from itertools import accumulate
from random import Random
from typing import BinaryIO

from benchmarks.cache import Cache, Input
from benchmarks.inputs import GCIDE, sizes

SHOPS = range(1, 1000)
_WORDS = ["parcel", "late", "gift", "refund", "door", "thanks", "café", "again", "fragile", "noon"]
_REGIONS = [f"{side}-{land}" for side in ("north", "south", "east", "west", "inner") for land in _WORDS]


def zipf(rng: Random, items: list[str]) -> Iterator[str]:
    """The item of rank r comes with a weight of 1/r."""
    weights = list(accumulate(1 / rank for rank in range(1, len(items) + 1)))
    while True:
        yield from rng.choices(items, cum_weights=weights, k=10_000)


def sentences(rng: Random, letters: str, word_sizes: range, line_words: int) -> Iterator[str]:
    words = zipf(rng, ["".join(rng.choices(letters, k=rng.choice(word_sizes))) for _ in range(300_000)])
    while True:
        yield " ".join([next(words) for _ in range(rng.randint(line_words // 2, line_words))]) + "\n"


def chinese(rng: Random) -> Iterator[str]:
    return sentences(rng, "".join(map(chr, range(0x4E00, 0x4E00 + 3500))), range(1, 5), 24)


def accented(rng: Random) -> Iterator[str]:
    return sentences(rng, "aaeeeiioubcdlmnnprrsstt" * 2 + "áàâçéèêíñóöüčřšžłÉČABCDLMPS", range(2, 12), 16)


def crlf(rng: Random) -> Iterator[str]:
    return (line[:-1] + "\r\n" for line in sentences(rng, "etaoinshrdlucmfwyp", range(2, 10), 14))


def long_lines(rng: Random) -> Iterator[str]:
    return sentences(rng, "etaoinshrdlucmfwyp0123456789", range(2, 10), 60_000)


def short_lines(rng: Random) -> Iterator[str]:
    while True:
        yield "".join([f"{rng.getrandbits(rng.randrange(4, 25)):x}\n" for _ in range(1000)])


def urls(rng: Random) -> Iterator[str]:
    shop = "https://www.example.org/catalogue/departments"
    pages = [f"{shop}/{rng.choice(_WORDS)}/{rng.choice(_WORDS)}/item?id={rng.getrandbits(30)}\n" for _ in range(10**6)]
    return zipf(rng, pages)


def logs(rng: Random) -> Iterator[str]:
    while True:
        time = f"2024-03-{rng.randint(10, 12)}T{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.random() * 60:09.6f}Z"
        status = rng.choice([200] * 7 + [304, 404, 500])
        yield f"eu-west/frontend/access {time} GET /api/{rng.choice(_WORDS)}/{rng.getrandbits(20)} {status}\n"


def pairs(rng: Random) -> Iterator[str]:
    while True:
        yield f"user-{rng.randrange(100_000)}\t{' '.join(rng.choices(_WORDS, k=6))}\n"


def wide_pairs(rng: Random) -> Iterator[str]:
    while True:
        yield f"{rng.randrange(10**17, 10**18)}\t{rng.randbytes(rng.randint(200, 800)).hex()}\n"


def orders(rng: Random) -> Iterator[str]:
    while True:
        order = {
            "id": rng.getrandbits(30),
            "time": f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T{rng.randrange(24):02}:00:00Z",
            "shop": f"shop-{rng.randrange(10_000)}",
            "cents": rng.randrange(100_000),
            "weight": round(rng.random() * 20, 3),
            "tags": rng.sample(_WORDS, 2),
            "buyer": {"id": rng.getrandbits(40), "new": rng.random() < 0.2},
            "note": " ".join(rng.choices(_WORDS, k=6)),
        }
        yield json.dumps(order, separators=(",", ":"), ensure_ascii=False) + "\n"


def _event(rng: Random, user: str) -> tuple[object, ...]:
    price = rng.randrange(100, 100_000) / 100
    return rng.randrange(10**15, 10**16), user, price, rng.choice(_REGIONS), rng.choice(SHOPS), rng.randrange(10_000)


def _users(rng: Random) -> Iterator[str]:
    return zipf(rng, [str(rng.randrange(1, 10**6)) for _ in range(10**6)])


def events(rng: Random) -> Iterator[str]:
    for user in _users(rng):
        yield ",".join(map(str, _event(rng, user))) + f",{rng.choice(_WORDS)}\n"


def quoted_events(rng: Random) -> Iterator[str]:
    notes = ["left at the door, as asked", 'said "thanks"', "two lines:\nring, then wait", "noon"]
    for user in _users(rng):
        row = io.StringIO()
        csv.writer(row, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerow(
            [*_event(rng, user), rng.choice(notes)]
        )
        yield row.getvalue()


def write_shops(out: BinaryIO, cache: Cache) -> None:
    out.write(b"shop,name\n" + "".join(f"{shop},{_WORDS[shop % 10]}-{shop}\n" for shop in SHOPS).encode())


_EVENT_HEADER = "id,user,price,region,shop,amount,note\n"

PROSE = sizes.cut_from("prose.txt", GCIDE, 39_952_321)
CHINESE = sizes.drawn("chinese.txt", chinese)
ACCENTED = sizes.drawn("accented.txt", accented)
CRLF = sizes.drawn("crlf.txt", crlf)
LONG_LINES = sizes.drawn("long-lines.txt", long_lines)
SHORT_LINES = sizes.drawn("short-lines.txt", short_lines)
URLS = sizes.drawn("urls.txt", urls)
LOGS = sizes.drawn("logs.txt", logs)
PAIRS = sizes.drawn("pairs.tsv", pairs)
WIDE_PAIRS = sizes.drawn("wide-pairs.tsv", wide_pairs)
ORDERS = sizes.drawn("orders.jsonl", orders)
EVENTS = sizes.drawn("events.csv", events, _EVENT_HEADER)
QUOTED_EVENTS = sizes.drawn("quoted-events.csv", quoted_events, _EVENT_HEADER)
SHOP_NAMES = Input("shops.csv", write_shops, scaled=False)
