# Each target sets up what it needs, in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
# cython-lint runs pycodestyle by name.
export PATH := $(BIN):$(PATH)
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
KERNELS := $(wildcard rir_plugin/kernels/*.pyx rir_plugin/kernels/*.pxd rir_plugin/kernels/simd/*.h)
KERNEL_TESTS := solvers logit discrete hamming float_search bad_input contract

.PHONY: demo test lint sanitize check-packages

demo: $(VENV)/built
	$(BIN)/rir benchmark ml-100k --models rir,rir-logit,discrete-rir,als,als-tuned,bpr,popularity
	@mkdir -p build/demo
	cd build/demo && $(BIN)/rir recbole --model RIR,WRMF,BPR --dataset ml-100k \
		--eval_batch_size=4000000

test: $(VENV)/tools
	$(BIN)/pytest -q

# mypy does not follow setup.py's mapping of adapters/, so it reads an assembled tree.
lint: $(VENV)/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint rir_plugin/kernels/*.pyx rir_plugin/kernels/*.pxd
	rm -rf build/typed
	$(BIN)/python setup.py --quiet build_py --build-lib build/typed
	cd build/typed && $(BIN)/mypy --config-file ../../pyproject.toml -p rir_plugin

# With GCC's AddressSanitizer and UBSan. CPython itself leaks, so leaks are not reported.
sanitize: $(VENV)/tools
	RIR_SANITIZE=1 $(BIN)/python setup.py --quiet build --force \
		--build-lib build/sanitized --build-temp build/sanitized-objects
	cd build/sanitized && ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
		$(BIN)/python -m pytest -q --capture=sys $(addprefix ../../tests/test_,$(addsuffix .py,$(KERNEL_TESTS)))

check-packages: $(VENV)/tools
	.ci/check-packages $(BIN)/python

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	@echo "Installing and compiling; the first time takes a few minutes."
	$(PIP) --editable ".[recbole]"
	touch $@

$(VENV)/tools: $(VENV)/built requirements-dev.txt
	$(PIP) --requirement requirements-dev.txt
	touch $@
