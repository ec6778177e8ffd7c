"""Each example on its generated data, against an answer in plain Python that shares no code with it."""

import csv
import io
import re
import runpy
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from datetime import date
from decimal import Decimal
from pathlib import Path
from random import Random

import pytest

from engine import InputError
from tests.support import mrengine

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def generated(name):
    return "".join(example("generate")["GENERATORS"][name](Random(1), 3000))


def run(job, input):
    return job.run(input, workers=0, split_size=20_000)


def seconds(duration):
    unit = next((size for name, size in {"sec": 1, "min": 60, "hr": 3600}.items() if name in duration.lower()), None)
    numbers = [float(number) for number in re.findall(r"\d+\.?\d*", duration)]
    return unit and unit * sum(numbers) / len(numbers)


def test_ufo(write):
    text, job = generated("ufo"), example("ufo")["job"]
    path, lines = write(text), [line.split("\t") for line in text.splitlines()]
    rows = [[field.strip() for field in row] for row in lines if len(row) == 6]
    many, few = sum(len(row) > 6 for row in lines), sum(len(row) < 6 for row in lines)
    assert many > 10 < few

    names = ["sighted", "reported", "location", "shape", "duration", "description"]
    filled = {name: sum(row[i] != "" for row in rows) for i, name in enumerate(names)}
    assert dict(run(job("summary"), path)) == {"total": 3000, "bad lines": many + few, **filled}
    assert dict(run(job("shapes"), path)) == Counter(row[3].lower() for row in rows if row[3])

    times = defaultdict(list)
    for row in rows:
        if row[3] and seconds(row[4]):
            times[row[3].lower()].append(seconds(row[4]))
    expected = {shape: (min(t), max(t), pytest.approx(sum(t) / len(t), abs=0.051)) for shape, t in times.items()}
    assert dict(run(job("durations"), path)) == expected

    states = {"TX": "Texas", "WA": "Washington", "CA": "California", "NV": "Nevada", "or": "Oregon"}
    states |= {"NY": "New York", "IA": "Iowa"}
    result = run(job("states"), path)
    assert dict(result) == Counter(states.get(row[2].rpartition(" ")[2], "Other") for row in rows)
    assert result.counters["Lines"] == {"BAD_LINES": many + few, "TOO_MANY_TABS": many, "TOO_FEW_TABS": few}


def test_ngrams(write):
    text = generated("prose")
    paragraphs = [paragraph.split() for paragraph in re.split(r"\n\s*\n", text[1:].lower())]
    found = [words[i : i + 3] for words in paragraphs for i, word in enumerate(words) if word == "the"]
    counts = Counter(" ".join(gram) for gram in found if len(gram) == 3)
    result = run(example("ngrams")["job"](start="The", least=20), write(text))
    assert list(result) == sorted(pair for pair in counts.items() if pair[1] >= 20) != []
    assert result.counters["NGrams"]["partial"] == len(found) - counts.total()


def test_flights_by_the_command(write):
    text, days = generated("flights"), defaultdict(list)
    for row in csv.DictReader(io.StringIO(text)):
        days[int(row["Month"]), int(row["DayofMonth"])].append(row["DepDelay"].isdigit() and int(row["DepDelay"]) > 15)
    expected = [
        f"2004\t{month}\t{day}\t{len(late)}\t{sum(late)}\t{100 * sum(late) / len(late):.1f}"
        for (month, day), late in sorted(days.items())
    ]
    done = mrengine("run", EXAMPLES / "flights.py", write(text), "--workers", 2, "--split-size", 20_000)
    assert done.stdout.decode().splitlines() == expected, done.stderr


def test_mortgages(write):
    text, cents = generated("mortgages"), Counter()
    rows = [line.split("|") for line in text.splitlines() if re.match(r"\w+\|09", line)]
    for row in rows:
        if len(row) == 6:
            cents[row[2].strip()] += int(re.sub(r"\D", "", row[5]))
    result = run(example("mortgages")["job"], write(text))
    assert [(state, str(total)) for state, total in result] == [
        (state, f"{total // 100}.{total % 100:02}") for state, total in cents.most_common()
    ]
    assert result.counters["Pools"]["short records"] == sum(len(row) < 6 for row in rows) > 0


def test_join(write, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript(generated("customers"))
        names = {str(number): name for number, name in database.execute("SELECT * FROM customers")}
    text, totals, expected = generated("orders"), Counter(), []
    known = [row for row in csv.reader(io.StringIO(text)) if row[0] in names]
    for number, day, amount in sorted((int(row[0]), row[1], Decimal(row[2])) for row in known):
        totals[number] += amount
        expected.append((names[str(number)], (date.fromisoformat(day), amount, totals[number])))
    join = example("join")
    result = run(join["job"], join["inputs"](tmp_path / "shop.db", write(text)))
    assert list(result) == expected
    assert result.counters["Join"]["orders with no customer"] == 3000 - len(known) > 0
    for row in ("1,31/01/2024,5", "1,2024-01-31,"):
        with pytest.raises(InputError, match="line 2: the column"):
            run(join["job"], join["inputs"](tmp_path / "shop.db", write(f"customer,date,amount\n{row}\n")))
