"""Word count with the Cython mapper of examples/compiled: compiled_wordcount.py INPUT OUTPUT MODULE."""

import sys
from importlib.machinery import ExtensionFileLoader
from importlib.util import module_from_spec, spec_from_loader

from engine import Job
from engine.lib import Sum

loader = ExtensionFileLoader("fast_words", sys.argv[3])
spec = spec_from_loader(loader.name, loader)
assert spec is not None
loader.exec_module(fast_words := module_from_spec(spec))
Job(fast_words.words, Sum()).run(sys.argv[1], sys.argv[2])
