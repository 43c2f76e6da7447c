# The front door to the CMake build. Each target installs what it needs; `make help` lists them.

BUILD ?= build
PREFIX ?= /usr/local
CMAKE_ARGS ?=
PYTEST_ARGS ?=
FIELD_ARGS ?=
FUZZ_SECONDS ?= 600
# Follows `make -jN` where given. Recursive, since make shows -j in MAKEFLAGS only once recipes run.
JOBS ?= $(or $(patsubst -j%,%,$(filter -j%,$(MAKEFLAGS))),$(shell getconf _NPROCESSORS_ONLN))

PRODUCT_PACKAGES := g++ cmake ninja-build libfmt-dev libcli11-dev nlohmann-json3-dev libhwy-dev \
  libtomlplusplus-dev libxxhash-dev liblz4-dev libzstd-dev
TEST_PACKAGES := libgtest-dev libgmock-dev
LINT_PACKAGES := clang-format clang-tidy

VENV := $(BUILD)/venv
FIELD_VENV := $(BUILD)/field/venv
SANITIZED := $(BUILD)/sanitized
PIP_INSTALL := $(VENV)/bin/python -m pip install --quiet --disable-pip-version-check
CONFIGURE := cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_ARGS)
COMPILE = cmake --build $(BUILD) --parallel $(JOBS)

export SYNCPROVE_BUILD := $(abspath $(BUILD))
# Unlike -G, this applies only to a new build folder.
export CMAKE_GENERATOR ?= Ninja

.PHONY: all help demo test test-cpp test-python bench fuzz lint install clean configure-tests
.PHONY: command field python wheel test-newest test-slow bench-gpu bench-inference fake-driver
.PHONY: plant-bugs survey racecheck
.PHONY: sanitize fuzz-reader configure-sanitized
# The targets share one CMake folder, whose own build is parallel.
.NOTPARALLEL:

all: command ## Build $(BUILD)/syncprove, and the MLIR plugin where MLIR 22 is installed
	$(COMPILE) --target mlir-plugin

command:
	@scripts/install-packages.sh $(PRODUCT_PACKAGES)
	@grep -qsx 'SYNCPROVE_TESTS:BOOL=ON' $(BUILD)/CMakeCache.txt && tests=ON || tests=OFF; \
	  $(CONFIGURE) -DSYNCPROVE_TESTS=$$tests
	$(COMPILE) --target syncprove

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 14

demo: command ## Find a race and remove a barrier; needs no CUDA
	@demo/run.sh $(BUILD)/syncprove $(BUILD)

test: test-cpp test-python ## Run every test, and say which were skipped

test-cpp: configure-tests ## Run the tests that CTest knows
	$(COMPILE)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error

test-python: python fake-driver $(VENV)/.pytest $(VENV)/.corpus ## Run the end-to-end tests; PYTEST_ARGS selects some
	$(VENV)/bin/python -m pytest -n $(JOBS) $(PYTEST_ARGS)

test-slow: python fake-driver $(VENV)/.corpus ## Run the slow end-to-end tests: CMake projects, a browser, pip installs
	@scripts/install-packages.sh chromium git
	$(VENV)/bin/python -m pytest -n $(JOBS) -m slow $(PYTEST_ARGS)

test-newest: python $(VENV)/.created ## Run the tests that depend on other tools with the newest nvcc, cuobjdump and Triton
	@scripts/test-newest.sh $(BUILD)/newest $(JOBS)

python: all $(VENV)/.pytest ## Build the Python package in $(BUILD)/python
	@scripts/install-packages.sh python3-dev
	@$(CONFIGURE) -DSYNCPROVE_PYTHON=ON -DPython_EXECUTABLE="$(abspath $(VENV))/bin/python"
	$(COMPILE) --target _core

wheel: $(VENV)/.created ## Build a wheel in $(BUILD)/dist, with the command, the headers and the Python package
	@scripts/install-packages.sh $(PRODUCT_PACKAGES) python3-dev
	$(VENV)/bin/python -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir $(BUILD)/dist .

bench: all $(VENV)/.corpus $(VENV)/.inference bench-gpu ## Time `check` against ptxas, and run bench-gpu
	@scripts/install-packages.sh time
	@PYTHONPATH=tests $(VENV)/bin/python bench/check_speed.py
	@PYTHONPATH=tests $(VENV)/bin/python bench/scaling.py
	@PYTHONPATH=tests:bench $(VENV)/bin/python bench/pipeline_speed.py
	@PYTHONPATH=tests $(VENV)/bin/python bench/global_speed.py
	@PYTHONPATH=tests $(VENV)/bin/python bench/mlir_passes.py

bench-gpu: all $(VENV)/.corpus ## On a GPU, time kernels before and after `opt`, and draw $(BUILD)/gpu/speedup.svg
	@PYTHONPATH=tests:bench $(VENV)/bin/python -m gpu_table $(BUILD)/gpu

bench-inference: command $(VENV)/.corpus $(VENV)/.inference ## On a GPU, the same for other projects' sorts, scans and reductions
	@PYTHONPATH=tests:bench $(VENV)/bin/python -m inference $(BUILD)/inference

field: command $(FIELD_VENV)/.installed ## Measure verdicts, causes and time on third-party kernels; FIELD_ARGS selects some
	@PYTHONPATH=tests:bench $(FIELD_VENV)/bin/python -m field $(FIELD_ARGS)

fuzz: configure-tests ## Run the fuzzers
	$(COMPILE) --target fuzz

plant-bugs: configure-tests $(VENV)/.pytest ## Plant soundness bugs one at a time, and see the tests catch each
	$(COMPILE) --target syncprove syncprove_fuzz
	@PYTHONPATH=tests $(VENV)/bin/python -m fuzz.plant_bugs

survey: all $(VENV)/.created ## Check the kernels of Thrust, CUB, cooperative groups and cuda::pipeline
	@scripts/install-packages.sh clang-22 || echo "note: going on without clang-22" >&2
	@PYTHONPATH=tests $(VENV)/bin/python -m breadth.survey

racecheck: all $(VENV)/.corpus ## On a GPU, compare with compute-sanitizer on the corpus's mutants
	@PYTHONPATH=tests $(VENV)/bin/python -m racecheck.prepare $(BUILD)/racecheck
	@PYTHONPATH=tests $(VENV)/bin/python -m racecheck.compare $(BUILD)/racecheck

sanitize: configure-sanitized $(VENV)/.pytest ## Run the unit, file and command-line tests under ASan and UBSan
	cmake --build $(SANITIZED) --parallel $(JOBS) --target syncprove unit_tests fuzz_reader
	@scripts/run-sanitized.sh $(SANITIZED) $(VENV)/bin/python $(JOBS)

fuzz-reader: configure-sanitized ## Run libFuzzer on the PTX reader and the checker, for FUZZ_SECONDS
	cmake --build $(SANITIZED) --parallel $(JOBS) --target fuzz_reader
	@scripts/fuzz-reader.sh $(SANITIZED) $(FUZZ_SECONDS)

lint: configure-tests $(VENV)/.lint ## Run clang-format, clang-tidy, ruff and mypy
	@scripts/install-packages.sh $(LINT_PACKAGES)
	@PATH="$(abspath $(VENV))/bin:$$PATH" scripts/lint.sh $(BUILD) $(JOBS)

install: all ## Install under PREFIX, by default /usr/local
	cmake --install $(BUILD) --prefix $(PREFIX)

clean: ## Delete the build folder
	@test ! -e $(BUILD)/CMakeLists.txt || { echo "BUILD=$(BUILD) holds sources; not deleting it" >&2; exit 1; }
	rm -rf $(BUILD)

fake-driver: configure-tests
	$(COMPILE) --target fake_cuda

configure-tests:
	@scripts/install-packages.sh $(PRODUCT_PACKAGES) $(TEST_PACKAGES)
	@$(CONFIGURE) -DSYNCPROVE_TESTS=ON

# Older systems ship the sanitizers with clang itself. The link shares the PTX that nvcc has already made.
configure-sanitized:
	@scripts/install-packages.sh $(PRODUCT_PACKAGES) $(TEST_PACKAGES) clang
	@echo | clang++ -x c++ -fsanitize=address -shared -shared-libsan -o /dev/null - 2>/dev/null || \
	  scripts/install-packages.sh libclang-rt-dev
	@cmake -S . -B $(SANITIZED) --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Sanitize \
	  -DSYNCPROVE_UNITY=ON -DCMAKE_PROJECT_INCLUDE="$(CURDIR)/scripts/sanitize.cmake"
	@mkdir -p $(BUILD)/generated && ln -sfn ../generated $(SANITIZED)/generated

$(VENV)/.created:
	@scripts/install-packages.sh python3-venv
	python3 -m venv $(VENV)
	@touch $@

$(VENV)/.pytest: tests/requirements.txt $(VENV)/.created
	$(PIP_INSTALL) -r $<
	@touch $@

$(VENV)/.corpus: tests/corpus/requirements.txt $(VENV)/.created
	$(PIP_INSTALL) --no-deps --no-compile -r $<
	@touch $@

$(VENV)/.inference: bench/inference/requirements.txt $(VENV)/.created
	$(PIP_INSTALL) -r $<
	@touch $@

$(VENV)/.lint: scripts/lint-requirements.txt $(VENV)/.created
	$(PIP_INSTALL) -r $<
	@touch $@

$(FIELD_VENV)/.installed: bench/field/requirements.txt
	@scripts/install-packages.sh python3-venv
	python3 -m venv $(FIELD_VENV)
	$(FIELD_VENV)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@
