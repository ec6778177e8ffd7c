"""The users' code of the Python jobs over events. It does not import the engine, so that its floor need not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

Pairs = Iterator[tuple[Any, Any]]


def large(offset: int, row: tuple[str, int, int]) -> Pairs:
    if row[2] > 2000:
        yield offset, row


def by_place(offset: int, row: tuple[str, int, int]) -> Pairs:
    yield f"{row[0]}/{row[1] % 10}", row[2]


@dataclass
class Sale:
    user: int
    amount: int


def sale(offset: int, row: tuple[int, int, int]) -> Pairs:
    yield row[0], Sale(row[1], row[2])


def odd_users(shop: int, sales: Iterator[Sale]) -> Pairs:
    yield shop, sum(sale.amount for sale in sales if sale.user % 2)


def by_shop(offset: int, row: tuple[int, int, int]) -> Pairs:
    yield row[0], row[1:]


def highest_balance(shop: int, events: Iterator[tuple[int, int]]) -> Pairs:
    """It depends on the order of the events."""
    yield shop, max(accumulate(amount - 5000 for _, amount in events))


def shop_name(offset: int, row: tuple[int, str]) -> Pairs:
    yield row[0], (0, row[1])


def with_name(shop: int, records: Iterator[tuple[int, Any]]) -> Pairs:
    _, name = next(records)
    for record in records:
        yield name, record


class Code(NamedTuple):
    columns: dict[str, type]
    mappers: list[Callable[..., Pairs]]
    reducer: Callable[..., Pairs] | None


_IDS = {"shop": int, "id": int, "amount": int}
CODE = {
    "chain": Code({"region": str, "shop": int, "amount": int}, [large, by_place], None),
    "pickled": Code({"shop": int, "user": int, "amount": int}, [sale], odd_users),
    "secondary-sort": Code(_IDS, [by_shop], highest_balance),
    "join": Code(_IDS, [by_shop], with_name),
}
