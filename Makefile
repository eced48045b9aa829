# A thin front for CMake. Each target installs the packages that it needs.

JOBS ?= $(shell nproc)
# Debian's Python modules are visible to Debian's own interpreter only.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
C_FILES = $(shell find src runtime tests/unit tests/programs bench examples -name '*.[ch]' -o -name '*.cpp')
MAKEFLAGS += --no-print-directory

# $(call cmake_build,FOLDER,OPTIONS)
cmake_build = cmake -S . -B $(1) $(2) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF \
	-DCMAKE_TARGET_MESSAGES=OFF >/dev/null && cmake --build $(1) --parallel $(JOBS)
# $(call run_tests,FOLDER)
run_tests = ctest --test-dir $(1) --output-on-failure --no-tests=error && \
	SEAR=$(1)/sear $(PYTHON) -B -m pytest -q -ra -p no:cacheprovider tests/test_*.py

.PHONY: build demo test lint format bench clean test-packages
.NOTPARALLEL:

build:
	@scripts/install-packages build
	@echo "Building build/sear"
	@$(call cmake_build,build)

demo: build
	build/sear record -o build/demo.sear -- build/demo
	build/sear report build/demo.sear --tree

test-packages:
	@scripts/install-packages test
	@cd tests/viewers && npm install --silent --no-package-lock --no-audit --no-fund

test: build lint
	$(call run_tests,build/checked)
	$(call cmake_build,build/sanitized,-DSEAR_TESTS=ON -DSEAR_SANITIZE=ON)
	$(call run_tests,build/sanitized)

# One file for each clang-tidy: given several, its analyzer can report faults that are not there.
lint: test-packages
	$(call cmake_build,build/checked,-DSEAR_TESTS=ON)
	@echo "Checking format, imports and types"
	@clang-format --dry-run --Werror $(C_FILES)
	@$(PYTHON) scripts/check_imports.py
	@$(PYTHON) -m mypy --cache-dir build/mypy --strict scripts bench
	@$(PYTHON) -m mypy --cache-dir build/mypy --ignore-missing-imports tests/*.py
	@for project in web tests/viewers; do tests/viewers/node_modules/.bin/tsc -p $$project || exit; done
	@echo "Running clang-tidy"
	@printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P $(JOBS) -n 1 clang-tidy --quiet \
		-p build/checked --extra-arg=-fno-caret-diagnostics
	@clang-tidy --quiet $(filter %.cpp,$(C_FILES)) -- -fno-caret-diagnostics

format:
	@clang-format -i $(C_FILES)

bench: build
	@scripts/install-packages bench
	@cmake --build build --target generate
	$(PYTHON) -B bench/run.py $(BENCH)

clean:
	rm -rf build
