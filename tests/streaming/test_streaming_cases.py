"""The jobs in streaming_cases/, whose results were recorded from Hadoop."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.streaming_case_runner import fault

CASES = sorted(path.parent for path in Path(__file__).parents[1].joinpath("streaming_cases").glob("*/case.json"))
INTERPRETERS = {".rb": "ruby", ".pl": "perl", ".pm": "perl", ".awk": "awk", ".py": "python3"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_result_is_hadoops(case):
    for path in case.rglob("*"):
        if (needed := INTERPRETERS.get(path.suffix)) and not shutil.which(needed):
            pytest.skip(f"{needed} is missing")
    assert fault(case, [sys.executable, "-m", "engine", "streaming"]) is None
