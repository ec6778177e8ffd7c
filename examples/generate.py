"""Print seeded, made-up data for an example, with the faults that real files have."""

import argparse
import sys
from collections.abc import Iterator
from random import Random

PLACES = ["Austin, TX", "Seattle, WA", "Fresno, CA", "Reno (near), NV", "Portland, or", "Albany, NY ", "Iowa City, IA"]
PLACES += ["Toronto (Canada), ON", "Zürich (Switzerland),", "Pasadena", ""]
SHAPES = ["light", "light", "disk", " Disk", "triangle", "fireball", "cigar", "", ""]
DURATIONS = ["{} seconds", "{}minutes", "{}-{} seconds", "about {} min.", "{} - {} Mins", "{}.5 hrs", "a while", ""]
WORDS = ["the", "the", "The", "of", "a", "night", "sky,", "light", "moved", "slowly", "café", "and", "was", "gone."]
STATES = ["CALIFORNIA", "TEXAS", "NEW YORK", "OHIO", "OHIO ", "PUERTO RICO", "VERMONT"]


def ufo(rng: Random, records: int) -> Iterator[str]:
    for _ in range(records):
        day, low = f"{rng.randint(1990, 2010)}{rng.randint(1, 12):02}{rng.randint(1, 28):02}", rng.randint(1, 30)
        duration = rng.choice(DURATIONS).format(low, low + rng.randint(1, 20))
        story = " ".join(rng.choices(WORDS, k=rng.randint(0, 12)))
        row = [day, rng.choice([day, day, ""]), rng.choice(PLACES), rng.choice(SHAPES), duration, story]
        fault = rng.random()
        yield (
            "\t".join([*row, "a tab in the story"] if fault < 0.03 else row[: low % 6] if fault < 0.05 else row) + "\n"
        )


def prose(rng: Random, records: int) -> Iterator[str]:
    yield "\ufeff"
    for _ in range(records):
        yield rng.choice(["", "", "  "]) + rng.choice([" ", " ", "  "]).join(rng.choices(WORDS, k=rng.randint(1, 12)))
        yield rng.choice(["\r\n", "\r\n", "\r\n", "\r\n\r\n", "\r\n \t\r\n\r\n"])


def flights(rng: Random, records: int) -> Iterator[str]:
    yield "Year,Month,DayofMonth,UniqueCarrier,ArrDelay,DepDelay,Origin"
    for _ in range(records):
        delay = rng.choice(["NA", ""]) if rng.random() < 0.03 else round(rng.expovariate(1 / 15)) - 8
        origin = rng.choice(["DEN", "PHL", '"Washington, DC"'])
        yield f"\r\n2004,{rng.choice([3, 11])},{rng.randint(1, 30)},UA,{rng.randint(-20, 60)},{delay},{origin}"


def mortgages(rng: Random, records: int) -> Iterator[str]:
    for _ in range(records):
        pool, money = f"AB{rng.randrange(10_000):04}", f"${rng.randrange(10**9) / 100:,.2f}"
        state = [pool, "09", rng.choice(STATES), str(rng.randint(1, 40)), f"{rng.uniform(0, 100):.2f}", money]
        others = [[pool, "01", "FIXED", money], [pool, "02", "09", "3.5", "360", "1", "0", money], [pool], [""]]
        row = state[: rng.randint(2, 5)] if rng.random() < 0.02 else rng.choice([state, state, state, *others])
        yield "|".join(row) + "\n"


def customers(rng: Random, records: int) -> Iterator[str]:
    yield "BEGIN; CREATE TABLE customers (id INTEGER, name TEXT);\n"
    for number in rng.sample(range(records // 10 + 1), records // 11):  # some have been deleted
        name = rng.choice(["Café", "Baker''s", "Tools, Ltd."])
        yield f"INSERT INTO customers VALUES ({number}, '{name} {number}');\n"
    yield "COMMIT;\n"


def orders(rng: Random, records: int) -> Iterator[str]:
    yield "customer,date,amount,note\n"
    for _ in range(records):
        number = "" if rng.random() < 0.01 else rng.randrange(records // 10 + 1)
        note = rng.choice(["", "", '"ring twice,\nthen leave it"'])
        day = f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        yield f"{number},{day},{rng.randint(-500, 9999) / 100:.2f},{note}\n"


GENERATORS = {generator.__name__: generator for generator in (ufo, prose, flights, mortgages, customers, orders)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=GENERATORS)
    parser.add_argument("--records", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    sys.stdout.buffer.writelines(map(str.encode, GENERATORS[options.data](Random(options.seed), options.records)))
