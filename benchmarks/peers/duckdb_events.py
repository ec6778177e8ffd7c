"""The jobs of jobs/events.py in DuckDB: duckdb_events.py INPUT OUTPUT NAME [SHOPS]."""

import sys

import duckdb

EVENTS = """read_csv($source, header = true, auto_detect = false, columns = {'id': 'BIGINT', 'user': 'BIGINT',
    'price': 'DOUBLE', 'region': 'VARCHAR', 'shop': 'BIGINT', 'amount': 'BIGINT', 'note': 'VARCHAR'})"""


def grouped(columns: str, source: str = EVENTS) -> str:
    return f"SELECT {columns} FROM {source} GROUP BY ALL ORDER BY ALL"


QUERIES = {
    "int-keys": grouped("user, sum(amount)"),
    "float-keys": grouped("price, max(amount)"),
    "tuple-keys": grouped("region, shop, sum(amount) / count(*)"),
    "distinct-keys": grouped("id, sum(amount)"),
    "float-values": grouped("shop, min(price)"),
    "by-region": grouped("region, sum(amount)"),
    "distinct": grouped("shop, count(DISTINCT user)"),
    "map-only": f"SELECT region, price, amount FROM {EVENTS}",
    "sort-values": f"SELECT shop, id, amount FROM {EVENTS} ORDER BY ALL",
    "batch": grouped("user, sum(amount // 10)", f"{EVENTS} WHERE amount > 2000"),
    "chain": grouped("region || '/' || shop % 10, sum(amount)", f"{EVENTS} WHERE amount > 2000"),
    "pickled": grouped("shop, sum(amount * (user % 2))"),
    "secondary-sort": grouped(
        "shop, max(balance)",
        f"""(SELECT shop, sum(amount - 5000) OVER (PARTITION BY shop ORDER BY id, amount ROWS UNBOUNDED PRECEDING)
             AS balance FROM {EVENTS})""",
    ),
    "join": f"SELECT name, id, amount FROM {EVENTS} JOIN read_csv($shops) s USING (shop) ORDER BY shop, id, amount",
}

source, output, name, *shops = sys.argv[1:]
duckdb.execute(
    f"COPY ({QUERIES[name]}) TO $output (FORMAT csv, HEADER false, DELIMITER '\t')",
    {"source": source, "output": output} | ({"shops": shops[0]} if shops else {}),
)
