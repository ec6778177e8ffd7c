"""Builds the compiled modules. Everything else is in pyproject.toml."""

import os
import re
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# A comma list for -fsanitize=, such as "address,undefined". It also turns Cython's own checks on.
SANITIZERS = os.environ.get("MRENGINE_SANITIZE", "")
# The header has to state the version, for users' compiled stages, so everything else takes it from there.
[VERSION] = re.findall(r'#define MRE_VERSION "(.+)"', Path("engine/include/mrengine.h").read_text())
CORES = os.cpu_count() or 1
HEADERS = sorted(map(str, [*Path("csrc").glob("*.h"), *Path("engine").rglob("*.h")]))
CHECKS = [f"-fsanitize={SANITIZERS}", "-fno-sanitize-recover=all"] if SANITIZERS else []
# Cython's error paths make small functions look too large to inline.
OPTIMIZED = ["-O2", "-g0", "-finline-limit=800"]
FLAGS = ["-O1", "-g", "-fno-omit-frame-pointer", "-DMR_SANITIZED", *CHECKS] if SANITIZERS else OPTIMIZED
# GCC would gather the two words of the compiler's values into a vector through memory, which stalls each call.
SCALAR = ["-fno-tree-slp-vectorize", "-Wno-unused-function"]


class BuildWithKernels(build_ext):
    def run(self) -> None:
        self.run_command("build_clib")
        self.parallel = CORES
        super().run()


kernels = {
    "sources": sorted(map(str, Path("csrc").glob("*.c"))),
    "cflags": [*FLAGS, *([] if SANITIZERS else ["-O3"]), "-fvisibility=hidden"],
    "obj_deps": {"": HEADERS},
}
modules = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        include_dirs=["csrc"],
        depends=[*HEADERS, *kernels["sources"]],
        extra_compile_args=FLAGS + (SCALAR if "jit" in source.parts else []),
        extra_link_args=CHECKS,
    )
    for source in sorted(Path("engine").rglob("*.pyx"))
]
directives = {
    "language_level": 3,
    "boundscheck": bool(SANITIZERS),
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
}

if __name__ == "__main__":  # cythonize starts processes that import this file
    setup(
        version=VERSION,
        libraries=[("mrkernels", kernels)],
        ext_modules=cythonize(
            modules,
            build_dir="build/sanitized" if SANITIZERS else "build/generated",
            compiler_directives=directives,
            nthreads=CORES,
        ),
        cmdclass={"build_ext": BuildWithKernels},
    )
