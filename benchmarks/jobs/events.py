"""Jobs over the table of events: events.py INPUT OUTPUT NAME [SHOPS]."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import engine
from engine import Input, Job, chain, formats, lib

TYPES = {"id": int, "user": int, "price": float, "region": str, "shop": int, "amount": int, "name": str}


def table(*names: str) -> Any:
    return formats.CsvInputFormat(columns={name: TYPES[name] for name in names})


def fields(key: list[str], value: list[str], reducer: Any = None, **options: Any) -> Job[Any, Any]:
    mapper = lib.Fields(*(names if len(names) > 1 else names[0] for names in (key, value)))
    return Job(mapper, reducer, input_format=table(*key, *value), **options)


def batch_job() -> Job[Any, Any]:
    class Large(engine.BatchMapper):
        def map_batch(self, batch: Any, context: Any) -> Iterator[tuple[Any, Any]]:
            amounts = batch["amount"].filled(0)
            yield batch["user"][amounts > 2000], amounts[amounts > 2000] // 10

    return Job(Large(), lib.Sum(), input_format=table("user", "amount"))


def python_job(name: str, source: Any, *shops: str) -> tuple[Job[Any, Any], Any]:
    import event_code

    columns, mappers, reducer = event_code.CODE[name]
    if name == "join":
        source = [Input(*shops, table("shop", "name"), event_code.shop_name), Input(source, table(*columns), *mappers)]
        return Job(None, reducer, sort_values=True, parallel_reduce=True), source
    options = {"input_format": table(*columns), "sort_values": name == "secondary-sort", "parallel_reduce": True}
    return Job(chain(*mappers) if mappers[1:] else mappers[0], reducer or lib.Sum(), **options), source


_NOWHERE = formats.NullOutputFormat()
JOBS: dict[str, Callable[[], Job[Any, Any]]] = {
    "int-keys": lambda: fields(["user"], ["amount"], lib.Sum()),
    "float-keys": lambda: fields(["price"], ["amount"], lib.Max()),
    "tuple-keys": lambda: fields(["region", "shop"], ["amount"], lib.Mean()),
    "distinct-keys": lambda: fields(["id"], ["amount"], lib.Sum()),
    "float-values": lambda: fields(["shop"], ["price"], lib.Min()),
    "by-region": lambda: fields(["region"], ["amount"], lib.Sum()),
    "distinct": lambda: fields(["shop"], ["user"], lib.Distinct(count=True)),
    "map-only": lambda: fields(["region"], ["price", "amount"], map_only=True),
    "sort-values": lambda: fields(["shop"], ["id", "amount"], sort_values=True),
    "batch": batch_job,
    # The native shuffles of the Python jobs' pairs.
    "chain-shuffle": lambda: fields(["region", "shop"], ["amount"], lib.Sum()),
    "pickled-shuffle": lambda: fields(["shop"], ["user", "amount"], output_format=_NOWHERE),
    "secondary-sort-shuffle": lambda: fields(["shop"], ["id", "amount"], sort_values=True, output_format=_NOWHERE),
    "join-shuffle": lambda: JOBS["sort-values"](),
}

if __name__ == "__main__":
    source, output, name, *shops = sys.argv[1:]
    job, source = (JOBS[name](), source) if name in JOBS else python_job(name, source, *shops)
    job.run(source, output)
