"""Turns Python's parse tree of a pattern into steps, or finds that they could not have exactly its meaning."""

import re
from functools import lru_cache, partial
from typing import Any

from engine.patterns import syntax
from engine.patterns.program import ASCII, BEYOND_ASCII, UNBOUNDED, CharacterSet, Code, Program, Step
from engine.patterns.syntax import Node
from engine.patterns.tuning import tune

_MAX_STEPS = 2000
_MAX_GROUPS = 200
_MAX_TEXT_BYTES = 8
_CHARACTERS = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
_ALPHABETS = re.ASCII | re.UNICODE | re.LOCALE
# The step for each anchor, without and with re.MULTILINE.
_ANCHORS = {
    "AT_BEGINNING": (Code.TEXT_START, Code.LINE_START),
    "AT_BEGINNING_STRING": (Code.TEXT_START, Code.TEXT_START),
    "AT_END": (Code.LAST_LINE_END, Code.LINE_END),
    "AT_END_STRING": (Code.TEXT_END, Code.TEXT_END),
}


class _LeftToRe(Exception):
    """Only `re` can match this pattern."""


def translate(pattern: re.Pattern[Any]) -> Program | None:
    if pattern.pattern is None or pattern.flags & re.LOCALE or pattern.groups > _MAX_GROUPS:
        return None
    translation = _Translation(Program(pattern))
    try:
        translation.add_all(syntax.parse(pattern), pattern.flags & ~re.DEBUG)
        translation.add(Step(Code.MATCH))
    except (_LeftToRe, RecursionError):
        return None
    tune(translation.program)
    return translation.program


class _Translation:
    def __init__(self, program: Program) -> None:
        self.program, self._steps = program, program.steps
        self._closed_groups: set[int] = set()
        self._sets: dict[tuple[str, int], int] = {}
        self._latest_target = 0

    def add(self, step: Step) -> Step:
        if len(self._steps) == _MAX_STEPS:
            raise _LeftToRe
        self._steps.append(step)
        return step

    def _target(self) -> int:
        """The number of the next step, to which others will jump."""
        self._latest_target = len(self._steps)
        return self._latest_target

    def _two_slots(self) -> int:
        self.program.slots += 2
        return self.program.slots - 2

    def add_all(self, nodes: Any, flags: int) -> None:
        for node in nodes:
            name, argument = node[0].name, node[1]
            if name == "LITERAL" and not (flags & re.IGNORECASE and (argument > 127 or chr(argument).isalpha())):
                self._add_text(chr(argument).encode("utf-8" if self.program.is_utf8 else "latin-1", "surrogatepass"))
            elif name in _CHARACTERS:
                self.add(Step(Code.ONE, self._set_of(node, flags)))
            elif name in ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT"):
                self._add_repeat(flags, name, *argument)
            elif name == "SUBPATTERN":
                self._add_group(flags, *argument)
            elif name == "BRANCH":
                self._add_branches(argument[1], flags)
            elif name == "AT":
                self._add_anchor(argument.name, flags)
            elif name in ("ASSERT", "ASSERT_NOT"):
                self._add_assertion(flags, name == "ASSERT", *argument)
            elif name == "ATOMIC_GROUP":
                mark = self.add(Step(Code.MARK, other=len(self._steps) + 1, slot=self._two_slots()))
                self.add_all(argument, flags)
                self.add(Step(Code.CUT, slot=mark.slot))
            elif name == "GROUPREF" and argument in self._closed_groups and not flags & re.IGNORECASE:
                self.add(Step(Code.SAME, slot=2 * argument))
            elif name == "GROUPREF_EXISTS" and argument[0] in self._closed_groups:
                self._add_condition(flags, *argument)
            elif name == "FAILURE":
                self.add(Step(Code.FAIL))
            else:
                raise _LeftToRe

    def _add_text(self, text: bytes) -> None:
        last = self._steps[-1] if len(self._steps) > self._latest_target else None
        if last is None or last.code is not Code.TEXT or last.least + len(text) > _MAX_TEXT_BYTES:
            last = self.add(Step(Code.TEXT))
        last.text += text
        last.least = len(last.text)

    def _set_of(self, node: Node, flags: int) -> int:
        key = repr(node), flags
        if key not in self._sets:
            self._sets[key] = self.program.number_of(_characters(node, flags, self.program.is_utf8))
        return self._sets[key]

    def _add_group(self, flags: int, group: int | None, added: int, removed: int, body: Any) -> None:
        if added & _ALPHABETS & ~flags:  # When `re` looks for the start of a match, it overlooks such a flag.
            raise _LeftToRe
        if group:
            self.add(Step(Code.SAVE, slot=2 * group))
        self.add_all(body, (flags | added) & ~removed)
        if group:
            self.add(Step(Code.SAVE, slot=2 * group + 1))
            self._closed_groups.add(group)

    def _add_branches(self, branches: list[Any], flags: int) -> None:
        jumps = []
        for branch in branches[:-1]:
            choice = self.add(Step(Code.PREFER_NEXT))
            self.add_all(branch, flags)
            jumps.append(self.add(Step(Code.JUMP)))
            choice.other = self._target()
        self.add_all(branches[-1], flags)
        for jump in jumps:
            jump.other = self._target()

    def _add_condition(self, flags: int, group: int, yes: Any, no: Any) -> None:
        test = self.add(Step(Code.IF_GROUP, slot=2 * group))
        self.add_all(yes, flags)
        jump = self.add(Step(Code.JUMP))
        test.other = self._target()
        self.add_all(no or (), flags)
        jump.other = self._target()

    def _add_anchor(self, name: str, flags: int) -> None:
        if name in _ANCHORS:
            self.add(Step(_ANCHORS[name][bool(flags & re.MULTILINE)]))
        elif name in ("AT_BOUNDARY", "AT_NON_BOUNDARY"):
            is_wanted = name == "AT_BOUNDARY"
            word = self._set_of(syntax.parse(re.compile(r"\w"))[0], flags & _ALPHABETS)
            in_empty_text = re.match(r"\b" if is_wanted else r"\B", "") is not None  # Python 3.14 changed this.
            self.add(Step(Code.BOUNDARY, word, least=is_wanted, most=in_empty_text))
        else:
            raise _LeftToRe

    def _add_assertion(self, flags: int, must_match: bool, direction: int, body: Any) -> None:
        mark = self.add(Step(Code.MARK, slot=self._two_slots()))
        way_round = None if must_match else self.add(Step(Code.PREFER_NEXT))
        if direction < 0:
            self.add(Step(Code.BACK, least=body.getwidth()[0]))
        self.add_all(body, flags)
        self.add(Step(Code.CUT, slot=mark.slot))
        self.add(Step(Code.REWIND if must_match else Code.FAIL, slot=mark.slot))
        mark.other = self._target()
        if way_round:
            way_round.other = mark.other

    def _add_repeat(self, flags: int, name: str, least: int, most: int, body: Any) -> None:
        most, is_lazy = UNBOUNDED if most == syntax.UNBOUNDED else most, name == "MIN_REPEAT"
        is_run = len(body) == 1 and body[0][0].name in _CHARACTERS
        if is_run and (most in (least, UNBOUNDED) or not is_lazy):
            code = Code.LAZY if is_lazy else Code.GREEDY if name == "MAX_REPEAT" else Code.POSSESSIVE
            self._add_run(code, self._set_of(body[0], flags), least, most)
        elif name == "POSSESSIVE_REPEAT":  # What `re` makes of these differs between its releases.
            raise _LeftToRe
        elif (least, most) == (0, 1) or (least <= 1 and most == UNBOUNDED and body.getwidth()[0]):
            skip = None if least else self.add(Step(Code.PREFER_OTHER if is_lazy else Code.PREFER_NEXT))
            start = self._target()
            self.add_all(body, flags)
            if most > 1:
                self.add(Step(Code.PREFER_NEXT if is_lazy else Code.PREFER_OTHER, other=start))
            if skip:
                skip.other = self._target()
        else:
            entry = self.add(Step(Code.START_LOOP, slot=self._two_slots()))
            start = self._target()
            self.add_all(body, flags)
            entry.other = self._target()
            self.add(Step(Code.LAZY_LOOP if is_lazy else Code.GREEDY_LOOP, 0, start, entry.slot, least, most))

    def _add_run(self, code: Code, characters: int, least: int, most: int) -> None:
        # The characters that must be there get a step of their own, so that going back needs no count of them.
        if least > 1 or least == most or (least and code is Code.LAZY):
            self.add(Step(Code.POSSESSIVE, characters, least=least, most=least))
            least, most = 0, most if most == UNBOUNDED else most - least
        if most:
            self.add(Step(code, characters, least=least, most=most))


def _characters(node: Node, flags: int, is_utf8: bool) -> CharacterSet:
    """The set that a node of one character matches. `re` decides, so case and Unicode are the running Python's."""
    alone = syntax.compile_node(node, flags)
    starts = sum(1 << code for code, is_member in enumerate(_members_on_page(alone, 0)) if is_member)
    if not is_utf8 or _treats_all_beyond_ascii_alike(node, flags):
        return CharacterSet(starts)
    return CharacterSet(starts & ASCII | BEYOND_ASCII, partial(_members_on_page, alone))


def _treats_all_beyond_ascii_alike(node: Node, flags: int) -> bool:
    name, argument = node[0].name, node[1]
    if name in ("ANY", "NEGATE"):
        return True
    if name == "IN":
        return all(_treats_all_beyond_ascii_alike(each, flags) for each in argument)
    if name == "CATEGORY":
        return bool(flags & re.ASCII)
    return (argument[1] if name == "RANGE" else argument) < 128 and not flags & re.IGNORECASE


@lru_cache(maxsize=1024)
def _members_on_page(alone: re.Pattern[str], page: int) -> bytes:
    return bytes(alone.match(chr(code)) is not None for code in range(256 * page, 256 * page + 256))
