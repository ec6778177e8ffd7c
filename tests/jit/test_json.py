"""json.loads and json.dumps in compiled code."""

import json

import pytest

from tests.jit import random_json
from tests.jit.comparison import compare, load

EVENTS = [
    '{"user": {"name": "ann", "id": 1}, "n": 3, "tags": [{"text": "A"}, {"text": "b"}], "geo": null}',
    r'{"n":-1.5e1,"tags":[],"geo":{"city":"K\u00f8ge"},"user":{"n\u0061me":"b\"ob 😀"},"n":4}',
]


def compiled_records(mapper, lines):
    return compare(lambda: [mapper], list(enumerate(lines)))[0]


def picks(offset, line):
    event = json.loads(line)
    yield event["user"]["name"].upper(), (event.get("n", 0) + 1, event["geo"]["city"] if event["geo"] else None)
    yield "id" in event["user"], [tag["text"].lower() for tag in event.get("tags", [])]


def walks(offset, line):
    event = json.loads(line.encode())
    for name, value in event.items():
        yield name, (len(value) if isinstance(value, (list, dict)) else value, name in event)
    yield len(event), event


def changes(offset, line):
    event = json.loads(line)
    user = event["user"]
    user["seen"] = event.pop("n")
    event["tags"].append({1: (0.5, None), None: True})
    yield json.dumps(event), json.dumps(user, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
    yield json.dumps(user, indent=1), json.dumps([1e-9, float("inf"), "\ud800"])


@pytest.mark.parametrize("mapper", [picks, walks, changes])
def test_usual_uses_run_compiled(mapper):
    assert compiled_records(mapper, EVENTS) == len(EVENTS)


def parsed(line):
    try:
        return json.loads(line)
    except json.JSONDecodeError:
        return None


def tolerant(offset, line):
    event = parsed(line)
    if isinstance(event, dict) and type(event) is dict and event and "n" in event.keys():  # noqa: SIM118
        yield event.get("n"), (event.get("user") or {}).get("name")
    else:
        yield "bad", 1


def test_a_bad_line_goes_to_its_handler():
    ends = [
        "",
        ",}",
        "}}",
        ', "x": 01}',
        ', "x": [1,]}',
        r', "x": "\q"}',
        ', "x": "\t"}',
        ', "x": -NaN}',
        ', "x": tru}',
    ]
    lines = ["", "\ufeff{}", "n", *['{"n": 1' + end for end in ends]]
    assert compiled_records(tolerant, lines) == len(lines)


def test_what_is_not_used_is_not_built():
    """Compiled code cannot hold these numbers."""
    lines = [f'{{"n": NaN, "x": [{10**30}], "user": {{"name": "a", "id": {2**64}}}}}']
    assert compiled_records(tolerant, lines) == 1


@pytest.mark.parametrize("value", ["1" * 5000, "1" * 700, "[" * 40 + "]" * 40, "[" * 10**5 + "]" * 10**5], ids=len)
def test_what_is_past_a_limit_goes_to_the_interpreter(value):
    assert compiled_records(picks, [EVENTS[0][:-1] + f', "x": {value}}}']) == 0


def compare_random(seed):
    source, lines = random_json.program(seed)
    return compiled_records(load(source, f"<json program {seed}>")["mapper"], lines) / len(lines)


def test_random_programs():
    assert sum(map(compare_random, range(20))) > 12
