"""Word count with multiprocessing and Counter: counter_wordcount.py INPUT OUTPUT CORES."""

import os
import sys
from collections import Counter
from multiprocessing import Pool

BLOCK = 1 << 16  # small enough that a block's words are still in the cache when they are counted


def count(path: str, start: int, end: int) -> Counter[str]:
    """Count the words of the lines that begin in [start, end)."""
    counts: Counter[str] = Counter()
    with open(path, "rb") as file:
        if start:
            file.seek(start - 1)
            file.readline()
        while (left := end - file.tell()) > 0:
            counts.update((file.read(min(BLOCK, left) - 1) + file.readline()).decode().split())
    return counts


def main(path: str, output: str, cores: int) -> None:
    size = os.path.getsize(path)
    # One share a core: each further one would be another Counter to pickle and merge.
    shares = [(path, size * n // cores, size * (n + 1) // cores) for n in range(cores)]
    with Pool(cores) as pool:
        total, *rest = pool.starmap(count, shares)
    for counts in rest:
        total.update(counts)
    with open(output, "w", encoding="utf-8") as out:
        out.writelines(f"{word}\t{total[word]}\n" for word in sorted(total))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
