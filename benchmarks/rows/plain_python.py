"""Plain Python mappers, which the engine compiles: beside the peers, and beside the interpreter."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from benchmarks import inputs
from benchmarks.cache import Input
from benchmarks.goals import TWICE, AtMost
from benchmarks.inputs import generated, shapes, sizes
from benchmarks.program import Program, duckdb, job, polars
from benchmarks.row import Row
from benchmarks.rows.tables import FLIGHTS_2GB
from benchmarks.rows.wordcount import COUNTER, DUCKDB_SPACES, POLARS_SPACES

_AGENTS = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/120.0.0.0 Safari/537.36",
    "Mozilla/5.0 (X11; Linux x86_64; rv:121.0) Gecko/20100101 Firefox/121.0",
    "curl/8.5.0",
]


def access_log(rng: Random) -> Iterator[str]:
    """Apache's combined format."""
    folders = ["docs", "blog", "static/img", "api/orders"]
    names = ("".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(4, 14))) for _ in range(40_000))
    pages = shapes.zipf(rng, [f"/{rng.choice(folders)}/{name}" for name in names])
    while True:
        status = rng.choice([200] * 16 + [304, 304, 404, 500])
        size = "-" if status == 304 else int(rng.lognormvariate(8, 1.4))
        host = ".".join(str(rng.randrange(1, 255)) for _ in range(3))
        time = f"{rng.randint(1, 28):02}/Mar/2024:{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}"
        referrer = rng.choice(["-", f"https://www.example.com{next(pages)}"])
        request = f"GET {next(pages)} HTTP/1.1"
        yield f'10.{host} - - [{time} +0000] "{request}" {status} {size} "{referrer}" "{rng.choice(_AGENTS)}"\n'


ACCESS_LOG_2GB = Input("access-log-20-copies.txt", generated.repeated(sizes.drawn("access.txt", access_log).medium, 20))
# The dictionary has 40 MB.
PROSE_SIZES = {"1mb": 0.025, "30mb": 0.75, "1gb": 25}


def peers(name: str) -> list[Program]:
    return [duckdb("duckdb_plain_python.py", name), polars("polars_plain_python.py", name)]


def beside_peers(name: str, source: Input, others: list[Program], reference: Program) -> list[Row]:
    """The job with `Sum()`, and with a reducer that adds up in Python."""
    with_sum, with_python = job("plain_python.py", name), job("plain_python.py", name, "python-reducer")
    programs = [with_python, replace(with_sum, name="with Sum"), *others]
    return [
        Row(f"compiled-{name}", source, [with_sum, *others], [TWICE], reference),
        Row(f"compiled-{name}-python-reducer", source, programs, [TWICE, AtMost(1.05, "with Sum")], reference),
    ]


def beside_interpreter(name: str, label: str) -> Row:
    source = Input(f"dictionary-{label}.txt", generated.repeated(inputs.GCIDE, PROSE_SIZES[label]))
    ours = job("plain_python.py", name)
    interpreter = replace(ours, name="interpreter", env={"MRENGINE_JIT": "0"})
    return Row(f"never-slower-{name}-{label}", source, [ours, interpreter], [AtMost(1.05, "interpreter")], interpreter)


ROWS = [
    *beside_peers("words", inputs.PROSE, [DUCKDB_SPACES, POLARS_SPACES], COUNTER),
    *(
        row
        for name, source in [("clean-words", inputs.PROSE), ("delays", FLIGHTS_2GB), ("page-bytes", ACCESS_LOG_2GB)]
        for row in beside_peers(name, source, peers(name), peers(name)[0])
    ),
    *beside_peers("pattern", ACCESS_LOG_2GB, peers("pattern"), peers("pattern")[0]),
    *(beside_interpreter(name, label) for name in ("words", "all-returned") for label in PROSE_SIZES),
]
