# The linters. Each is a target of its own, and clang-tidy runs again only on what changed.

C_FILES := $(shell find include src tools tests $(wildcard labs) -name node_modules -prune -o \
                   \( -name '*.[ch]' -o -name '*.cpp' \) -print)
SHELL_FILES := $(shell grep -rlsE --exclude-dir=node_modules '^.!.*(sh|bats)$$' .ci scripts tests labs) \
               $(wildcard tests/*/*.bash labs/*.bash)
JS_FILES := $(shell find src tests -name node_modules -prune -o -name '*.js' -print)
PYTHON_FILES := $(shell find scripts tests $(wildcard labs) -name node_modules -prune -o -name '*.py' -print)
# Tests and their workloads need no type hints.
TYPED_PYTHON_FILES := $(filter-out tests/cli/% tests/workloads/%,$(PYTHON_FILES))
NODE_TOOLS := tests/browser/node_modules/.bin
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

LINTERS := lint-format lint-shell lint-man lint-layers lint-js lint-python lint-tidy lint-warnings

.PHONY: format lint $(LINTERS)
format: ## reformat the C files
	clang-format -i $(C_FILES)

lint: $(LINTERS) ## run the linters, and build with -Werror under gcc and clang

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	@shellcheck -x -P SCRIPTDIR $(SHELL_FILES)

# Style messages count too, but for the one about pages that are not installed here.
lint-man:
	@command -v mandoc >/dev/null
	@! mandoc -Tlint $(PAGES) 2>/dev/null | grep -v 'referenced manual not found'

lint-layers:
	@scripts/check-layers

lint-js:
	@test -d $(NODE_TOOLS) || { echo "eslint and tsc are missing: run npm ci in tests/browser" >&2; exit 1; }
	@$(NODE_TOOLS)/eslint --config tests/browser/eslint.config.js --max-warnings 0 $(JS_FILES)
	@$(if $(filter src/%,$(JS_FILES)),$(NODE_TOOLS)/tsc --project tests/browser)

lint-python:
	@flake8 --max-line-length 100 $(PYTHON_FILES)
	@$(if $(TYPED_PYTHON_FILES),mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy $(TYPED_PYTHON_FILES))

lint-tidy: $(TIDY_STAMPS)

$(BUILD)/tidy/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(UNIT_INCLUDES) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- $(LANGUAGE) $(UNIT_INCLUDES) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

lint-warnings:
	@$(MAKE) -s test-programs BUILD=$(BUILD)/gcc CC=gcc CHECK_FLAGS=-Werror
	@$(MAKE) -s test-programs BUILD=$(BUILD)/clang CC=clang CHECK_FLAGS=-Werror

-include $(wildcard $(TIDY_STAMPS:.ok=.d))
