PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
NATIVE := $(shell find csrc engine -name '*.[ch]' -o -name '*.pyx' -o -name '*.pxd') setup.py
SOURCES := csrc engine benchmarks docs examples fuzz tests README.md pyproject.toml setup.py

.PHONY: run test test-lowest test-peers test-cluster test-install lint sanitize fuzz faults benchmark microbenchmark clean

## Count the words of INPUT, or of the Python language reference that comes with Python.
run: $(VENV)/built
	@mkdir -p build
ifndef INPUT
	@$(BIN)/python -X utf8 -c "from pydoc_data.topics import topics; print(*topics.values())" > build/reference.txt
endif
	$(BIN)/mrengine wordcount "$${INPUT:-build/reference.txt}" -o build/wordcount --overwrite
	@echo "The commonest words in build/wordcount/part-00000:"
	@LC_ALL=C sort -k2,2nr build/wordcount/part-00000 | sed -n 1,10p

test: $(VENV)/built $(VENV)/has-test $(VENV)/has-remote
	$(BIN)/pytest -q -n auto

## The tests that lean on libraries, with the lowest version of each that pyproject.toml allows.
## They import the checkout, so the modules that are already compiled serve.
LOWEST := $(abspath $(VENV))/lowest
LOWEST_TESTS := batch codecs compression json_lines json_output language overwrite progress struct_classes text_output ui urls
test-lowest: $(VENV)/built $(LOWEST)/installed
	PYTHONPATH=$(CURDIR) $(LOWEST)/bin/pytest -q -n auto $(foreach name,$(LOWEST_TESTS),$(shell find tests -name test_$(name).py))

## The tests that need Java or a browser.
test-peers: $(VENV)/built $(VENV)/has-test $(VENV)/has-test-peers
	$(BIN)/pytest -q -m peer

## The tests on a Spark cluster and an S3 server, which they start on 127.0.0.1. Java comes from apt if it is missing.
## The server is SeaweedFS if it is installed or micromamba can get it, and moto otherwise.
SEAWEED := $(abspath $(VENV))/seaweedfs
test-cluster: $(VENV)/built $(VENV)/has-test $(VENV)/has-test-cluster
	@command -v "$${JAVA_HOME:+$$JAVA_HOME/bin/}java" > /dev/null || \
		{ apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq default-jre-headless procps > /dev/null; } || \
		{ echo "Spark needs Java 17 or later: install it, or run this as root on Debian or Ubuntu."; exit 1; }
	@command -v weed > /dev/null || test -x $(SEAWEED)/bin/weed || \
		{ command -v micromamba > /dev/null && micromamba create -q -y -p $(SEAWEED) -c conda-forge seaweedfs=4.18; } || \
		echo "SeaweedFS cannot be had, so the S3 tests use moto."
	PATH="$$PATH:$(SEAWEED)/bin" AWS_EC2_METADATA_DISABLED=true SPARK_LOCAL_IP=127.0.0.1 \
		$(BIN)/pytest -q -m cluster --timeout 600

## Install from the sdist's wheel and from git, each into an empty environment outside the checkout.
test-install: $(VENV)/has-lint
	tests/check-install $(BIN)/python

lint: $(VENV)/built $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $$(git ls-files '*.pyx' '*.pxd')
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --concise --ignore-missing-stub --ignore-disjoint-bases \
		$(subst /,.,$(basename $(shell find engine -name '*.pyi')))
	$(BIN)/lint-imports --no-cache

# $(call instrumented,FOLDER,VARIABLES) builds a copy of the project with sanitizers and bounds checks.
instrumented = mkdir -p $(1) && tar -cf - --exclude '*.so' $(SOURCES) | tar -xf - -C $(1) && \
	cd $(1) && $(2) $(BIN)/python setup.py -q build_ext --inplace && $(BIN)/python -m compileall -q engine
# The interpreter itself leaks at exit, and some tests crash a worker on purpose.
CHECKED := PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0:handle_segv=0:allocator_may_return_null=1:malloc_context_size=0

sanitize: export MRENGINE_SANITIZE = address,undefined
sanitize: $(VENV)/has-test
	$(call instrumented,build/sanitize,CC=gcc)
	cd build/sanitize && $(CHECKED) PYTHONPATH=$$PWD \
		LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		$(BIN)/pytest -q -n auto --timeout 900

## Run each harness in fuzz/, or those in TARGETS, for FUZZ_SECONDS. It needs clang.
FUZZ_SECONDS ?= 60
TARGETS ?= $(filter-out harness __init__,$(basename $(notdir $(wildcard fuzz/*.py))))
fuzz: $(VENV)/has-test $(VENV)/has-fuzz
	$(call instrumented,build/fuzz,CC=clang LDSHARED='clang -shared' MRENGINE_SANITIZE=address$(comma)fuzzer-no-link)
	cd build/fuzz && for target in $(TARGETS); do mkdir -p corpus/$$target && $(CHECKED) PYTHONPATH=$$PWD \
		LD_PRELOAD=$$($(BIN)/python -c 'import atheris; print(atheris.path())')/asan_with_fuzzer.so \
		$(BIN)/python -m fuzz.$$target corpus/$$target -max_total_time=$(FUZZ_SECONDS) || exit; done
comma := ,

RUNS ?= 300
faults: $(VENV)/built $(VENV)/has-test
	$(BIN)/python -m benchmarks.faults --runs $(RUNS)

## Us and the peers, side by side. ROWS holds patterns and options, such as ROWS='sort-* --repeat 1'.
benchmark: $(VENV)/built $(VENV)/has-test $(VENV)/has-peers
	$(BIN)/python -m compileall -q engine
	set -f; $(BIN)/python -m benchmarks $(ROWS)

microbenchmark: $(VENV)/built $(VENV)/has-test
	$(BIN)/pytest -q benchmarks/micro

clean:
	rm -rf build dist $(VENV) *.egg-info
	find engine -name '*.so' -delete

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: pyproject.toml $(NATIVE) | $(VENV)/pyvenv.cfg
	@echo "Compiling the engine; this takes a minute or two."
	$(BIN)/pip install -q --disable-pip-version-check --config-settings editable_mode=compat -e .
	$(BIN)/python -m compileall -q engine
	@touch $@

$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	@$(LOWEST)/bin/python -c "import tomllib; p = tomllib.load(open('$<', 'rb'))['project']; \
		print(*(d.replace('>=', '==', 1) for d in p['dependencies'] + p['optional-dependencies']['remote']), sep='\n')" > $@.txt
	$(LOWEST)/bin/pip install -q --disable-pip-version-check -r $@.txt ipykernel psutil pytest pytest-timeout pytest-xdist
	@mv $@.txt $@

# An extra's packages alone, since `pip install -e .[extra]` would compile the engine again.
$(VENV)/has-%: pyproject.toml | $(VENV)/pyvenv.cfg
	@$(BIN)/python -c "import tomllib; p = tomllib.load(open('$<', 'rb'))['project']; \
		print(*p['dependencies'], *p['optional-dependencies']['$*'], sep='\n')" > $@.txt
	$(BIN)/pip install -q --disable-pip-version-check -r $@.txt
	@mv $@.txt $@
