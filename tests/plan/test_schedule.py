"""How a stage is cut into tasks, for this machine and for a cluster."""

import random
from types import SimpleNamespace

import pytest

from engine.formats import FileSplit, TextOutputFormat
from engine.plan.budget import Budget
from engine.plan.plan import plan_stage
from engine.plan.schedule import Capacity, Placement, key_ranges, merge_groups, split_sequences
from engine.plan.splitting import Stream
from engine.plan.stage import Stage

PLAN = plan_stage(Stage(), [], None, TextOutputFormat())


def split(length):
    return FileSplit("file", 0, length, length)


@pytest.mark.parametrize("placement", [Placement.THREADS, None])
def test_equal_work_is_shared_equally_and_large_work_in_whole_waves(placement):
    capacity = Capacity(4, Budget(1 << 30, 4), placement)
    assert [len(each) for each in split_sequences(PLAN, [[(0, split(1000))]] * 20, capacity)] == [5] * 4
    sequences = split_sequences(PLAN, [[(0, split(60 << 20))]] * 160, capacity)
    assert len(sequences) == (8 if placement else 12)


def test_work_keeps_its_order_and_a_local_stream_stands_alone():
    rng = random.Random(1)
    for _ in range(100):
        splits = [split(rng.choice([0, 10, 5000])) for _ in range(rng.randint(1, 20))]
        work = [Stream(0, each, None) if rng.random() < 0.2 else [(0, each)] for each in splits]
        for placement in (None, Placement.PROCESSES):
            sequences = split_sequences(PLAN, work, Capacity(rng.randint(1, 5), Budget(1 << 30), placement))
            assert [item for each in sequences for item in each] == work
        assert all(len(each) == 1 for each in sequences if any(isinstance(item, Stream) for item in each))


@pytest.mark.parametrize("slots", [1, 3])
def test_merge_passes_keep_the_order_and_end_within_the_budget(slots):
    budget = Budget(4 << 20)
    fan_in = budget.read_buffers // (32 << 10)
    for count in (0, fan_in, fan_in + 1, 100, 1000):
        runs = [SimpleNamespace(largest=1, in_memory=False, held=[number]) for number in range(count)]
        while groups := merge_groups(runs, budget, slots):
            assert count > fan_in >= max(map(len, groups))
            runs = [SimpleNamespace(largest=1, in_memory=False, held=[n for r in g for n in r.held]) for g in groups]
        assert len(runs) <= fan_in
        assert [number for run in runs for number in run.held] == list(range(count))


def test_key_ranges_cover_all_keys_in_numbered_pieces():
    samples = [(bytes([letter]), 10) for letter in b"fedcba"]
    assert list(key_ranges(1, samples, 20)) == [(0, 0, b"", b"c"), (0, 1, b"c", b"e"), (0, 2, b"e", None)]
    assert [(keys.partition, keys.piece) for keys in key_ranges(3, [], None)] == [(0, 0), (1, 0), (2, 0)]
