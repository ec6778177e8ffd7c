"""The exact unpaid balance of mortgage pools in each state, greatest first.

The records are of several types and widths. Type 09 is pool|09|state|loans|percent|$339,366.00.

python examples/generate.py mortgages > pools.txt
mrengine run examples/mortgages.py pools.txt
"""

from collections.abc import Iterator
from decimal import Decimal

from engine import Context, Job
from engine.formats import DelimitedInputFormat
from engine.lib import SortByValue, Sum


def balance(offset: int, row: list[str], context: Context) -> Iterator[tuple[str, Decimal]]:
    if row[1:2] == ["09"] and len(row) < 6:
        context.increment("Pools", "short records")
    elif row[1:2] == ["09"]:
        yield row[2].strip(), Decimal(row[5].replace("$", "").replace(",", ""))


job = Job(balance, Sum(), input_format=DelimitedInputFormat("|")).then(SortByValue(descending=True))
