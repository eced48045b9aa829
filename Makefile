# A thin front for CMake. Each target installs the packages that it needs.

JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
# Debian's Python modules are visible to Debian's own interpreter only.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
C_FILES = $(shell find $(wildcard src runtime plugin include tests/unit tests/fuzz tests/programs scripts bench examples) \
	-name '*.[ch]' -o -name '*.cpp')
TARGETS = aarch64 riscv64
# How far clang-tidy's analyzer follows the paths of one function. Its own default of 225000 takes
# five times as long.
ANALYZER_NODES ?= 30000
# Versions lay some code out differently, and Debian 12 and 13 both have this one.
CLANG_FORMAT ?= clang-format-19
MAKEFLAGS += --no-print-directory

INSTALLED = bin/sear include/sear.h lib/sear share/sear share/doc/sear share/man/man1/sear.1 \
	share/bash-completion/completions/sear share/zsh/site-functions/_sear \
	share/fish/vendor_completions.d/sear.fish

# $(call path,PATH) is one word for the shell. Not all shells expand the ~ of PREFIX=~/.local.
path = $(subst '~/,"$$HOME"'/,'$(subst ','\'',$(1))')
# $(call cmake_build,FOLDER,OPTIONS)
cmake_build = cmake -S . -B $(1) $(2) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF \
	-DCMAKE_TARGET_MESSAGES=OFF >/dev/null && MAKEFLAGS=--no-print-directory cmake --build $(1) --parallel $(JOBS)
# $(call sysroot_build,FOLDER,COMMAND THAT PRINTS THE SYSROOT,OPTIONS). A folder that was set up for
# another sysroot starts anew.
sysroot_build = sysroot=$$($(2)) && \
	{ grep -qs "SEAR_SYSROOT.*=$$sysroot$$" $(1)/CMakeCache.txt || rm -rf $(1); } && \
	$(call cmake_build,$(1),-DSEAR_SYSROOT=$$sysroot --no-warn-unused-cli $(3))
# $(call cross_build,FOLDER,TARGET,OPTIONS)
cross_build = $(call sysroot_build,$(1),scripts/fetch-target $(2) sysroot,\
	-DCMAKE_TOOLCHAIN_FILE=cmake/cross.cmake -DSEAR_TARGET=$(2) $(3))
# $(call portable_build,FOLDER,OPTIONS)
portable_build = $(call sysroot_build,$(1),scripts/fetch-portable,\
	-DCMAKE_TOOLCHAIN_FILE=cmake/portable.cmake $(2))
PYTEST = $(PYTHON) -B -m pytest -q -rfE -p no:cacheprovider --strict-markers --durations=5 --reruns-delay 5
TESTS = $(wildcard tests/test_*.py)
IN_PARALLEL = -n $(JOBS) --dist loadfile
PREPARED = test-packages downloads checked sanitized
# $(call unit_tests,FOLDER)
unit_tests = ctest --test-dir $(1) --parallel $(JOBS) --output-on-failure --no-tests=error
# $(call tidy,BUILD FOLDER AND OPTIONS,FILES)
tidy = printf '%s\n' $(filter %.c,$(2)) | xargs -P $(JOBS) -n 1 clang-tidy --quiet -p $(1) \
	$(addprefix --extra-arg=,-fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES))
# $(call translator_for,TARGETS): its files that only they compile, and the tests of those.
translator_for = $(wildcard $(addprefix runtime/translator/arch/,$(addsuffix /*.c,$(1) risc))) \
	$(addprefix tests/programs/translated/,any_instruction.c own_cache.c skipped_copies.c strict_cpu.c)
# $(call steps,TARGETS,TARGETS THAT ARE DONE)
steps = scripts/run-steps '$(MAKE) $(addprefix -o ,$(2))' $(1)

.PHONY: build plugin install demo cross test test-timing test-parallel test-cross test-cross-long lint format bench clean
.PHONY: manual uninstall package check-package checked-portable fuzz $(PREPARED)
.NOTPARALLEL:

build:
	@scripts/install-packages build
	@echo "Building build/sear"
	@$(call cmake_build,build)

# The Clang plugin for rooflines, which needs LLVM's headers.
plugin:
	@scripts/install-packages plugin
	@$(MAKE) build

install: build
	@umask 022 && DESTDIR=$(call path,$(DESTDIR)) cmake --install build --prefix $(call path,$(PREFIX)) >/dev/null
	@echo Installed $(call path,$(DESTDIR))$(call path,$(PREFIX))/bin/sear

uninstall:
	cd $(call path,$(DESTDIR))$(call path,$(PREFIX)) && rm -rf $(INSTALLED)

# A .deb and a tarball, in build/package.
package:
	@scripts/install-packages package
	@$(call portable_build,build/portable,-DCMAKE_BUILD_TYPE=Release "-DCMAKE_C_FLAGS_RELEASE=-O2 -DNDEBUG")
	@scripts/make-package build/portable build/package

# Tries the packages, or a clone, in bare Debian roots. It needs root.
check-package:
	@RELEASES='$(RELEASES)' scripts/check-package $(CHECKS)

demo: build
	build/sear record -o build/demo.sear -- build/demo
	build/sear report build/demo.sear --tree

cross: $(TARGETS:%=cross-%)

$(TARGETS:%=cross-%): cross-%:
	@scripts/install-packages cross
	@echo "Building build/$*/sear"
	@$(call cross_build,build/$*,$*)

# The same for tests: quicker to compile, and with warnings as errors.
$(TARGETS:%=checked-%): checked-%:
	@scripts/install-packages cross
	@$(call cross_build,build/$@,$*,-DCMAKE_BUILD_TYPE=Quick "-DCMAKE_C_FLAGS_QUICK=-O1 -Werror")

# The package's build for tests, as quick as can be. They skip without micromamba.
checked-portable: test-packages
	@! command -v micromamba >/dev/null || { $(call portable_build,build/$@,\
		-DCMAKE_BUILD_TYPE=Quick "-DCMAKE_C_FLAGS_QUICK=-O0 -Werror"); }

test-packages:
	@scripts/install-packages test

downloads:
	@cd tests/viewers && npm install --silent --no-package-lock --no-audit --no-fund
	@for target in $(TARGETS); do for part in sysroot kernel shell; do \
		scripts/fetch-target $$target $$part >/dev/null || exit; done; done
	@scripts/fetch-target riscv64 cross-gcc >/dev/null
	@scripts/fetch-target aarch64 valgrind >/dev/null
	@sed -n "s/.*conda_tool([\"']\([^\"']*\).*/\1/p" tests/*.py | sort -u | \
		xargs -n 1 scripts/install-conda-tool >/dev/null

checked: test-packages
	$(call cmake_build,build/checked,-DSEAR_TESTS=ON \
		-DCMAKE_BUILD_TYPE=Quick "-DCMAKE_C_FLAGS_QUICK=-O2 -g1")

sanitized: test-packages
	$(call cmake_build,build/sanitized,-DSEAR_TESTS=ON -DSEAR_SANITIZE=ON \
		-DCMAKE_BUILD_TYPE=Quick "-DCMAKE_C_FLAGS_QUICK=-O1 -g1")

# Nothing runs beside the timing tests. Even work of the lowest priority makes sear's threads wait for
# a CPU, and under that priority they could not take one to copy a deep stack.
test: test-packages
	@scripts/run-beside "$(call steps,downloads)" "$(call steps,checked sanitized,test-packages)"
	@$(call steps,lint test-timing test-cross fuzz test-parallel,$(PREPARED))

test-timing: $(PREPARED)
	SEAR=build/checked/sear $(PYTEST) -m timing $(TESTS)
	SEAR=build/sanitized/sear $(PYTEST) -m "timing and not once" $(TESTS)

# The two runs overlap, since the tests with containers mostly wait.
test-parallel: $(PREPARED) checked-portable
	$(call unit_tests,build/checked)
	$(call unit_tests,build/sanitized)
	@scripts/run-beside \
		'SEAR=build/sanitized/sear $(PYTEST) $(IN_PARALLEL) -m "not timing and not once" $(TESTS)' \
		'SEAR=build/checked/sear $(PYTEST) $(IN_PARALLEL) -m "not timing and once" $(TESTS)'

# A fixed number of runs from a fixed seed, or with FUZZ="--seconds N [TARGET...]" a search, which is
# worth the time that optimizing takes.
fuzz: test-packages checked
	$(call cmake_build,build/fuzz,-DCMAKE_C_COMPILER=clang -DSEAR_TESTS=ON -DSEAR_SANITIZE=ON \
		-DCMAKE_BUILD_TYPE=Quick "-DCMAKE_C_FLAGS_QUICK=$(if $(FUZZ),-O1,-O0) -g1") --target fuzz
	$(PYTHON) -B tests/fuzz/run.py build/fuzz/tests/fuzz/fuzz build/checked/sear $(FUZZ)

# What is built for other architectures and runs under QEMU.
test-cross: test-packages checked $(TARGETS:%=checked-%)
	SEAR=build/checked/sear $(PYTEST) -n $(JOBS) --dist loadgroup tests/cross

# Debian's own programs, other kernels and more random programs, under the translator in those machines.
test-cross-long: test-packages checked $(TARGETS:%=checked-%)
	SEAR=build/checked/sear SEAR_TEST_SEEDS=60 $(PYTEST) -n $(JOBS) --dist loadgroup \
		tests/cross/slow_programs.py tests/cross/test_oracle_cross.py

# One file for each clang-tidy: given several, its analyzer can report faults that are not there.
lint: test-packages downloads checked $(TARGETS:%=checked-%)
	@echo "Checking format, imports and types"
	@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)
	@$(PYTHON) scripts/check_imports.py
	@$(PYTHON) -m mypy --cache-dir build/mypy --strict scripts bench
	@tests/viewers/node_modules/.bin/tsc -p web
	@$(PYTHON) -m flake8 --select F,E9 scripts bench tests/*.py tests/cross tests/fuzz
	@for script in tests/viewers/*.mjs; do node --check $$script || exit; done
	@echo "Running clang-tidy"
	@$(call tidy,build/checked,$(filter-out $(call translator_for,aarch64 riscv64),$(C_FILES)))
	@$(call tidy,build/checked-aarch64 --extra-arg=-I"$$PWD"/runtime/translator/arch/aarch64,$(call translator_for,aarch64))
	@mkdir -p build/tidy && sed 's/ -ffixed-f[0-9]*//g' build/checked-riscv64/compile_commands.json \
		>build/tidy/compile_commands.json
	@$(call tidy,build/tidy,$(wildcard runtime/translator/arch/riscv64/*.c))
	@clang-tidy --quiet $(filter tests/%.cpp,$(C_FILES)) -- -fno-caret-diagnostics

# Writes the command reference, and the output that the pages show. See CONTRIBUTING.md.
manual: test-packages build
	$(PYTHON) scripts/make_reference.py
	SEAR_RENEW_MANUAL=1 $(PYTEST) -rf tests/test_docs.py -k "page_run or views_print"

format:
	@$(CLANG_FORMAT) -i $(C_FILES)

# The packages come first, so that the build finds LLVM. Standard output is the table alone.
bench:
	@{ scripts/install-packages bench && $(MAKE) build && cmake --build build --target generate; } >&2
	@$(PYTHON) -B bench/run.py $(BENCH)

clean:
	rm -rf build
