"""Lists, dicts and sets on their way from compiled mappers to compiled reducers."""

from collections import defaultdict

import pytest

from engine import Job


def both_ways(mapper, reducer, source):
    """Asserts that both agree, and returns how many records and keys ran compiled."""
    expected, found = (Job(mapper, reducer).run(source, jit=jit) for jit in (False, True))
    assert repr(list(found)) == repr(list(expected))
    return found.counters["task"]["JIT_MAP_RECORDS"], found.counters["task"]["JIT_REDUCE_GROUPS"]


def containers(offset, line):
    numbers = [n * 8 for n in range(int(line))]
    yield line, (set(numbers), {n: [n] for n in numbers}, [{str(n) for n in numbers[:9]}, numbers])


def listed(key, values):
    for members, table, (texts, numbers) in values:
        members.add(-1)
        yield key, (list(members), list(table.items()), list(texts), numbers)


def test_containers_of_any_size_keep_their_order(write):
    assert both_ways(containers, listed, write("0\n1\n5\n40\n700\n")) == (5, 5)


def repeats_list(offset, line):
    yield line, [[]] * int(line)


def repeats_set(offset, line):
    yield line, [set()] * int(line)


def repeats_in_defaultdict(offset, line):
    table = defaultdict(list)
    table[0] = table[1] = []
    yield line, table


@pytest.mark.parametrize("mapper", [repeats_list, repeats_set, repeats_in_defaultdict])
def test_shared_items_arrive_as_from_the_interpreter(mapper, write):
    def reducer(key, values):
        yield key, [id(value[0]) == id(value[1]) for value in values]

    both_ways(mapper, reducer, write("2\n300\n"))
