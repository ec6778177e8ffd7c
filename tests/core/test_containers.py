"""Lists, dicts and sets in the value codec, against pickle."""

import pickle
import random

import pytest

from engine._core.codec.values import append_pair, replay_pairs


def stored(value):
    """The value as it comes back, and whether it was pickled."""
    data, found = bytearray(), []
    append_pair(data, None, value)
    replay_pairs(bytes(data), lambda _, value: found.append(value))
    return found[0], pickle.PROTO + bytes([pickle.HIGHEST_PROTOCOL]) in data


@pytest.mark.parametrize(
    "value",
    [
        [n % 100 for n in range(5000)],
        {0: [0.5, None, ("é", ())]} | {f"k{n}": {"a": [True]} for n in range(300)},
        set(),
        [{"a", b"b", (1, frozenset({2.5}))}],
    ],
    ids=["list", "dict", "empty set", "sets"],
)
def test_plain_containers_are_not_pickled(value):
    found, was_pickled = stored(value)
    assert repr(found) == repr(pickle.loads(pickle.dumps(value))) and not was_pickled


def test_a_set_has_the_order_that_pickle_gives():
    rng = random.Random(0)
    for size in [*range(40), 999, 1001, 60_000]:
        members = {rng.randrange(10**6) * 8 for _ in range(size)}
        members -= set(rng.sample(sorted(members), size // 3))
        for value in members, frozenset(members):
            assert repr(stored(value)[0]) == repr(pickle.loads(pickle.dumps(value)))


@pytest.mark.parametrize("item", [[], {}, set(), "long " * 20, ([],)], ids=repr)
def test_an_item_that_a_long_container_holds_twice_stays_one(item):
    found, _ = stored([item, *range(300), {"deeper": item}])
    assert found[0] is found[-1]["deeper"]


def test_a_long_list_may_hold_itself():
    value = list(range(300))
    value.append(value)
    found, _ = stored(value)
    assert found[-1] is found
