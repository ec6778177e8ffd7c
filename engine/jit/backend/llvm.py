"""The program that compiles functions: LLVM IR on standard input, machine code on standard output.

Each message is a line with its length, and then its bytes. The program is started as a file, and imports nothing
of the engine's, so that it is ready sooner.
"""

import gc
import os
import struct
import sys
from typing import Any

_ALLOCATED = 2
_CONTENTS, _SYMBOLS, _RELOCATIONS = 1, 2, 4
# Relocations by their number in the ELF supplements for x86-64 and AArch64.
_RELATIVE_32 = {2, 4, 261}
_ARM_LITERAL, _ARM_ADDRESS = 273, 274


def target_machine() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    architecture = binding.get_process_triple().partition("-")[0]
    # The code calls nothing by name, so ELF serves on every system. Any processor of its kind can run it.
    target = binding.Target.from_triple(f"{architecture}-unknown-linux-gnu")
    return target.create_target_machine(opt=1, reloc="pic", codemodel="small" if "86" in architecture else "tiny")


def compile_function(code: str, machine: Any) -> bytes:
    """Machine code that runs at any address, and starts at its first byte."""
    from llvmlite import binding

    with binding.create_context() as context, binding.parse_assembly(code, context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, binding.create_pass_builder(machine, binding.create_pipeline_tuning_options()))
        return _link(machine.emit_object(module))


def _link(elf: bytes) -> bytes:
    """Lay the code and its constants end to end, and fill in the distances between them."""
    (table,), (entry_size, count) = struct.unpack_from("<Q", elf, 0x28), struct.unpack_from("<HH", elf, 0x3A)
    sections = [struct.unpack_from("<4xIQ8xQQII", elf, table + number * entry_size) for number in range(count)]
    image, starts = bytearray(), {}
    for number, (kind, flags, offset, size, _, _) in enumerate(sections):
        if flags & _ALLOCATED and kind == _CONTENTS:
            image += bytes(-len(image) % 64)
            starts[number] = len(image)
            image += elf[offset : offset + size]
    symbols = next(offset for kind, _, offset, *_ in sections if kind == _SYMBOLS)
    for kind, _, offset, size, _, patched in sections:
        if kind == _RELOCATIONS and patched in starts:
            for place, relocation, symbol, addend in struct.iter_unpack("<QIIq", elf[offset : offset + size]):
                section, value = struct.unpack_from("<6xHQ", elf, symbols + 24 * symbol)
                place += starts[patched]
                _patch(image, place, relocation, starts[section] + value + addend - place)
    return bytes(image)


def _patch(image: bytearray, place: int, relocation: int, distance: int) -> None:
    (word,) = struct.unpack_from("<I", image, place)
    if relocation in _RELATIVE_32:
        word = distance & 0xFFFFFFFF
    elif relocation in (_ARM_LITERAL, _ARM_ADDRESS):
        word |= (distance >> 2 & 0x7FFFF) << 5 | (distance & 3) << 29
    else:
        raise ValueError(f"the relocation {relocation} is not supported")
    struct.pack_into("<I", image, place, word)


if __name__ == "__main__":
    sys.path[:] = sys.argv[1:]
    gc.disable()  # Loading makes no garbage, and the job is waiting for it.
    ready = target_machine()
    gc.freeze()
    gc.enable()
    while length := sys.stdin.buffer.readline():
        machine_code = compile_function(sys.stdin.buffer.read(int(length)).decode(), ready)
        sys.stdout.buffer.write(b"%d\n%b" % (len(machine_code), machine_code))
        sys.stdout.flush()
    os._exit(0)  # Tearing LLVM down would only keep the job waiting.
