"""Keeps copies of a random generator from repeating each other, unless the user gave it a seed."""

import gc
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import compress
from typing import Any

_STATE_WORDS = 624  # The Mersenne Twister behind `random.Random` has this many words of state.
_WORD = 0xFFFFFFFF
_MAX_TWISTS_UNDONE = 64  # This reaches back over about 20,000 calls of random().
_MIN_ENTROPY_BITS = 97  # NumPy takes 128 bits from the system, and a seed that someone typed is shorter.


def reduced_generator(obj: Any) -> Any:
    """Return how a job's pickle holds `obj` if it is a generator with no seed, and otherwise NotImplemented."""
    random, numpy_random = sys.modules.get("random"), sys.modules.get("numpy.random")
    if random is not None and isinstance(obj, random.Random):
        if obj is random.random.__self__:
            return _shared_generator, ("random",)
        if type(obj) is random.SystemRandom or _is_unseeded_twister(obj):
            return type(obj), ()
    elif numpy_random is not None:
        if obj is numpy_random.random.__self__:
            return _shared_generator, ("numpy.random",)
        if isinstance(obj, numpy_random.BitGenerator) and _has_system_entropy(obj):
            return type(obj), ()
        if isinstance(obj, numpy_random.RandomState) and _has_system_entropy(bits := _bit_generator_of(obj)):
            return type(obj), (bits,)  # Its own pickle would put the old state back.
    return NotImplemented


def _shared_generator(module: str) -> object:
    """Return the generator behind a module's functions, which `from random import random` binds."""
    return import_module(module).random.__self__


def touched_random_modules() -> list[str]:
    """Return those of `random` and `numpy.random` whose shared generator may have been given a seed."""
    touched = []
    if random := sys.modules.get("random"):
        shared = random.random.__self__
        if shared.getstate()[1][-1] != _STATE_WORDS or not _is_unseeded_twister(shared):
            touched.append("random")
    if (numpy_random := sys.modules.get("numpy.random")) and not _has_system_entropy(numpy_random.get_bit_generator()):
        touched.append("numpy.random")
    return touched


def live_bit_generators() -> list[Any]:
    """Return NumPy's bit generators. The search writes to every object, so in a fork it would copy all their pages."""
    if (numpy_random := sys.modules.get("numpy.random")) is None:
        return []
    kinds = set(map(id, numpy_random.BitGenerator.__subclasses__()))
    objects = gc.get_objects()
    return list(compress(objects, map(kinds.__contains__, map(id, map(type, objects)))))


def reseeders(bit_generators: list[Any]) -> list[Callable[[], object]]:
    """Return what a forked process calls so that its unseeded generators differ from its siblings'."""
    found: list[Callable[[], object]] = [partial(_reseed_bits, g) for g in bit_generators if _has_system_entropy(g)]
    if numpy_random := sys.modules.get("numpy.random"):
        found.append(numpy_random.seed)
    if random := sys.modules.get("random"):
        kinds = [random.Random, *random.Random.__subclasses__()]
        # These two notice a fork by themselves, and it takes milliseconds to tell that a used one has no seed.
        spared = (random.random.__self__, _generator_of_tempfile())
        generators = [obj for obj in gc.get_referrers(*kinds) if type(obj) in kinds and obj not in spared]
        found += [generator.seed for generator in generators if _is_unseeded_twister(generator)]
    return found


def _bit_generator_of(random_state: Any) -> Any:
    """Return the bit generator of a NumPy RandomState, or None. This alone uses its private `_bit_generator`."""
    return getattr(random_state, "_bit_generator", None)


def _generator_of_tempfile() -> object:
    """Return the generator of temporary names, or None. This alone uses the private names of `tempfile`."""
    return getattr(getattr(sys.modules.get("tempfile"), "_name_sequence", None), "_rng", None)


def _reseed_bits(bit_generator: Any) -> None:
    bit_generator.__setstate__(type(bit_generator)().__getstate__())


def _has_system_entropy(bit_generator: Any) -> bool:
    entropy = getattr(getattr(bit_generator, "seed_seq", None), "entropy", None)
    return isinstance(entropy, int) and entropy.bit_length() >= _MIN_ENTROPY_BITS


def _is_unseeded_twister(generator: Any) -> bool:
    """Random keeps no note of its seed, so this winds its state back to the seeding and looks at what went in."""
    # 1. Read the 624 words of the state.
    # 2. If they are what seeding with a few words gives, the user chose the seed.
    # 3. Otherwise undo one twist, which the generator does after every 624 words, and go back to step 2.
    # A generator that shows no such seed within _MAX_TWISTS_UNDONE twists is taken to have none.
    try:
        *state, position = generator.getstate()[1]
    except (NotImplementedError, TypeError, ValueError, LookupError):  # It is another algorithm.
        return False
    if len(state) != _STATE_WORDS:
        return False
    is_unused = position == _STATE_WORDS and state[0] == 1 << 31
    for _ in range(1 if is_unused else _MAX_TWISTS_UNDONE):
        if _comes_from_short_seed(state):
            return False
        _undo_twist(state)
    return True


def _comes_from_short_seed(state: list[int]) -> bool:
    """Undo the two passes of `init_by_array`. They repeat a seed's few words, but take 624 from the system."""
    seed_words: set[int] = set()
    constant, before = 19650218, 0
    for i in range(1, 100):
        constant = (1812433253 * (constant ^ constant >> 30) + i) & _WORD
        mixed = ((state[i] + i) ^ (state[i - 1] ^ state[i - 1] >> 30) * 1566083941) & _WORD
        seed_words.add((mixed - (constant ^ (before ^ before >> 30) * 1664525)) & _WORD)
        before = mixed
    return len(seed_words) < 90


def _undo_twist(state: list[int]) -> None:
    """Each new word was made of the top bit of the old word in its place, and the other bits of the one after that."""
    for i in range(_STATE_WORDS - 1, -2, -1):
        shifted = state[i] ^ state[i - _STATE_WORDS + 397]
        joined = ((shifted ^ 0x9908B0DF) << 1 | 1) & _WORD if shifted >> 31 else shifted << 1
        if i + 1 < _STATE_WORDS:
            state[i + 1] |= joined & 0x7FFFFFFF
        if i >= 0:
            state[i] = joined & 0x80000000
