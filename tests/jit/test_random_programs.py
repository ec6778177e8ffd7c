import pytest

from tests.jit.comparison import compare_random


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_random_programs_do_what_the_interpreter_does(first):
    compiled, records = map(sum, zip(*map(compare_random, range(first, first + 100)), strict=True))
    assert compiled > records / 3
