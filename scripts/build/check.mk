# Tests, linters, fuzzers and coverage.
.PHONY: check check-all check-slurm check-threads lint fuzz coverage

FUZZ_SECONDS ?= 300
FUZZERS ?= $(notdir $(FUZZ_PROGRAMS))
RUN_TESTS = BUILD=$(BUILD) SANITIZE=$(SANITIZE) tests/run

check: ## run the core tests, or those in TESTS; SANITIZE=address,undefined adds sanitizers
	@scripts/build/setup build record check
	@$(MAKE) $(IN_PARALLEL) --silent all test-programs
	@$(RUN_TESTS) $(TESTS)

check-all: ## install every compiler and peer (3 GB), and run every test; a skip is a failure
	@scripts/build/setup compilers peers slurm deb
	@for name in gcc15 gcc16 go rust; do scripts/build/conda-compiler $$name >/dev/null || exit; done
	@NO_SKIPS=1 $(MAKE) --no-print-directory check

check-slurm: ## install Slurm, and run the test that needs it
	@scripts/build/setup slurm
	@$(MAKE) --no-print-directory check TESTS=tests/pipeline/commands/slurm.bats

check-threads: ## run the decoder's threads under ThreadSanitizer
	@scripts/build/setup build record check
	@$(MAKE) $(IN_PARALLEL) --silent BUILD=$(BUILD)/thread SANITIZE=thread CFLAGS='-O1 -g' all
	@BUILD=$(BUILD)/thread SANITIZE=thread tests/run tests/pipeline/decode/threads.bats

lint: ## check the layout and warnings of all code and manuals
	@scripts/build/setup build record lint
	@$(MAKE) $(IN_PARALLEL) --silent --keep-going --output-sync $(LINTERS)
	@echo "lint: clean"

FUZZ_SELECTED = $(addprefix $(BUILD)/fuzz/tests/fuzz/,$(FUZZERS))
fuzz: ## run each of FUZZERS (default all) for FUZZ_SECONDS
	@scripts/build/setup build compilers check
	@$(MAKE) $(IN_PARALLEL) --silent BUILD=$(BUILD)/fuzz CC=clang-19 CFLAGS='-O1 -g' \
		SANITIZE=address,undefined,fuzzer-no-link FUZZ_DRIVER=-fsanitize=fuzzer $(FUZZ_SELECTED)
	@scripts/build/fuzz $(FUZZ_SECONDS) $(FUZZ_SELECTED)

coverage: ## measure which lines of lib/ the tests run, and fail under 90%
	@mkdir -p $(BUILD)/coverage && find $(BUILD)/coverage -name '*.gcda' -delete
	@$(MAKE) --no-print-directory check-all BUILD=$(BUILD)/coverage \
		CFLAGS='-Og -g --coverage -fprofile-update=atomic'
	@scripts/build/coverage $(BUILD)/coverage 90

find_files = $(shell find $1 -type f ! -path '*/inputs/*' \( $2 \) | sort)
find_scripts = $(shell grep -rlIE --exclude='*.mk' '^$(hash)!.*\b($1)$$' .ci scripts tests | sort)
hash := \#
C_FILES = $(call find_files,cmd lib scripts tests,-name '*.[ch]' -o -name '*.cc')
SHELL_FILES = $(sort $(call find_scripts,sh|bash) \
	$(call find_files,scripts tests,-name '*.bats' -o -name '*.bash'))
PYTHON_FILES = $(sort $(call find_scripts,python3) $(call find_files,scripts tests,-name '*.py'))

LINTERS := lint-format lint-layers lint-shell lint-python lint-web lint-man lint-gcc lint-tidy
.PHONY: $(LINTERS)

lint-format:
	clang-format-19 --dry-run --Werror $(C_FILES)

lint-layers:
	scripts/build/check-layers
	! grep -rho "^struct [a-z_0-9]* {" lib | sort | uniq -d | grep . # a tag has one meaning

lint-shell:
	shellcheck $(SHELL_FILES)

lint-python:
	flake8 $(PYTHON_FILES)
	$(if $(filter-out tests/%,$(PYTHON_FILES)),mypy $(filter-out tests/%,$(PYTHON_FILES)))

# Debian's modules are in a place where only Debian's node looks.
lint-web: export NODE_PATH = /usr/share/nodejs
lint-web:
	eslint --format unix --no-eslintrc --config scripts/build/eslint.json $(call find_files,lib scripts,-name '*.js')
	node scripts/build/lint-css.js $(call find_files,lib,-name '*.css')

# Style level would also want each page that is referred to installed.
lint-man:
	mandoc -Tlint -Wwarning $(MAN_PAGES)

lint-gcc:
	$(MAKE) BUILD=$(BUILD)/lint CC=gcc WERROR=1 all

# This gives clang's own warnings too.
lint-tidy: $(GENERATED)
	$(MAKE) $(addprefix tidy/,$(filter %.c,$(C_FILES)))

# The programs that tests trace are for AArch64, and some use attributes of GCC's.
tidy/tests/demo/% tidy/tests/server/% tidy/tests/programs/% tidy/%_neon.c: \
	TIDY_FLAGS = --target=aarch64-linux-gnu -Wno-unknown-attributes

tidy/%.c: %.c
	report=$$(clang-tidy-19 --quiet $< -- $(PROJECT_CPPFLAGS) -Itests $(PROJECT_CFLAGS) \
		-Wno-macro-redefined $(TIDY_FLAGS) 2>&1) || \
		{ printf "%s\n" "$$report" | grep -v ' generated.$$'; exit 1; }
