"""Writes one function of LLVM IR as text. Every value is an i64 or an i1, and floats travel as their bits."""

import operator
from collections.abc import Callable
from typing import TypeAlias

Operand: TypeAlias = int | str
"""A number, or the name of a register."""
Condition: TypeAlias = bool | str

_FOLDED = {"eq": operator.eq, "ne": operator.ne, "slt": operator.lt, "sle": operator.le}
_START = """\
declare {i64, i1} @llvm.sadd.with.overflow.i64(i64, i64)
declare {i64, i1} @llvm.ssub.with.overflow.i64(i64, i64)
declare {i64, i1} @llvm.smul.with.overflow.i64(i64, i64)
define i32 @map(ptr %frame, ptr noalias readonly %constants, i64 %key.head, i64 %key.word, i64 %value.head, \
i64 %value.word) nounwind "no-builtins" "no-jump-tables"="true" {"""
_END = """}
!0 = !{!"branch_weights", i32 1, i32 200}
"""
VALUE_BYTES = 16


class Code:
    """The blocks of the function. Instructions go to the end of the current one."""

    def __init__(self) -> None:
        self._blocks: list[list[str]] = [[]]
        self._stack_slots: list[str] = []
        self._late: list[tuple[str, Callable[[], int]]] = []
        self._registers = 0
        self.block = 0
        self.size = 0

    def text(self) -> str:
        lines = [_START]
        first = self._stack_slots + [f"{register} = add i64 0, {number()}" for register, number in self._late]
        for number, instructions in enumerate(self._blocks):
            lines += [f"b{number}:", *(() if number else first), *instructions]
        return "\n".join([*lines, _END])

    def new_block(self) -> int:
        self._blocks.append([])
        return len(self._blocks) - 1

    def register(self) -> str:
        self._registers += 1
        return f"%r{self._registers}"

    def late_number(self, number: Callable[[], int]) -> str:
        """A constant that is known only once the whole function has been emitted."""
        self._late.append((self.register(), number))
        return self._late[-1][0]

    def do(self, instruction: str) -> None:
        self._blocks[self.block].append(instruction)
        self.size += 1

    def get(self, instruction: str) -> str:
        result = self.register()
        self.do(f"{result} = {instruction}")
        return result

    def go_to(self, block: int) -> None:
        self.do(f"br label %b{block}")

    def branch(self, condition: str, yes: int, no: int, is_rare: bool) -> None:
        self.do(f"br i1 {condition}, label %b{yes}, label %b{no}{', !prof !0' if is_rare else ''}")

    def put_phi(self, block: int, register: str, sources: list[tuple[Operand, int]]) -> None:
        """Define the register at the start of the block, as the operand of whichever block came before."""
        choices = ", ".join(f"[{operand}, %b{source}]" for operand, source in sources)
        self._blocks[block].insert(0, f"{register} = phi i64 {choices}")

    def calculate(self, instruction: str, a: Operand, b: Operand) -> str:
        return self.get(f"{instruction} i64 {a}, {b}")

    def compare(self, predicate: str, a: Operand, b: Operand) -> Condition:
        if isinstance(a, int) and isinstance(b, int) and predicate in _FOLDED:
            return bool(_FOLDED[predicate](a, b))
        return self.get(f"icmp {predicate} i64 {a}, {b}")

    def negate(self, condition: Condition) -> Condition:
        return not condition if isinstance(condition, bool) else self.get(f"xor i1 {condition}, true")

    def both(self, a: Condition, b: Condition) -> Condition:
        if isinstance(a, bool) or isinstance(b, bool):
            return a is not False and b is not False and (b if a is True else a)
        return self.get(f"and i1 {a}, {b}")

    def select(self, condition: Condition, yes: Operand, no: Operand) -> Operand:
        if isinstance(condition, bool):
            return yes if condition else no
        return self.get(f"select i1 {condition}, i64 {yes}, i64 {no}")

    def as_number(self, condition: Condition) -> Operand:
        return int(condition) if isinstance(condition, bool) else self.get(f"zext i1 {condition} to i64")

    def as_double(self, bits: Operand) -> str:
        return self.get(f"bitcast i64 {bits} to double")

    def as_bits(self, double: str) -> str:
        return self.get(f"bitcast double {double} to i64")

    def pointer(self, address: Operand) -> str:
        return self.get(f"inttoptr i64 {address} to ptr")

    def at(self, pointer: str, offset: Operand) -> str:
        return pointer if offset == 0 else self.get(f"getelementptr i8, ptr {pointer}, i64 {offset}")

    def load(self, pointer: str, offset: Operand = 0) -> str:
        return self.get(f"load i64, ptr {self.at(pointer, offset)}, align 1")

    def load_position(self, pointer: str, index: Operand) -> str:
        """Load item `index` of an array of 32-bit numbers."""
        place = self.get(f"getelementptr i32, ptr {pointer}, i64 {index}")
        return self.get(f"sext i32 {self.get(f'load i32, ptr {place}')} to i64")

    def store(self, operand: Operand, pointer: str, offset: int = 0) -> None:
        self.do(f"store i64 {operand}, ptr {self.at(pointer, offset)}")

    def stack_slot(self, words: int) -> str:
        slot = self.register()
        self._stack_slots.append(f"{slot} = alloca i64, i64 {max(words, 1)}")
        return slot

    def call(self, constant: int, arguments: list[Operand]) -> tuple[str, str]:
        """Call the operation whose address is that constant. Returns the head and the word of its result."""
        target = self.get(f"load ptr, ptr {self.at('%constants', constant * VALUE_BYTES + 8)}")
        passed = "".join(f", i64 {argument}" for argument in arguments)
        result = self.get(f"call {{i64, i64}} {target}(ptr %frame{passed})")
        return self.get(f"extractvalue {{i64, i64}} {result}, 0"), self.get(f"extractvalue {{i64, i64}} {result}, 1")
