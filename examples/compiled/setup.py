"""Builds the compiled examples: python setup.py build_ext --inplace."""

from Cython.Build import cythonize
from setuptools import Extension, setup

import engine

include = [engine.get_include()]
setup(
    name="compiled-examples",
    py_modules=[],
    ext_modules=[
        *cythonize(Extension("fast_words", ["fast_words.pyx"], include_dirs=include), include_path=include),
        Extension("line_lengths", ["line_lengths.cpp"], include_dirs=include, extra_compile_args=["-std=c++17"]),
    ],
)
