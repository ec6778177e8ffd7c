"""Word count as plain streaming scripts, with the mark of jobs/task_wordcount.py: streaming_wordcount.py ROLE."""

import sys
from itertools import groupby
from operator import itemgetter


def main(role: str) -> None:
    with open(0, encoding="utf-8") as lines, open(1, "w", encoding="utf-8") as out:
        if role == "map":
            out.writelines(f"={word}\t1\n" for line in lines for word in line.split())
        else:
            for word, rows in groupby((line.split("\t") for line in lines), itemgetter(0)):
                out.write(f"{word}\t{sum([int(count) for _, count in rows])}\n")


main(sys.argv[1])
