# Tests that are statistical or long. `make test` runs neither. tests/cli/common.bash explains the tags.

BATS = FG_BUILD='$(abspath $(BUILD))' bats --print-output-on-failure

# The files of tests/accuracy have the tag too.
.PHONY: test-accuracy test-stress
test-accuracy: all ## test the statistical claims, on an idle machine
	@FG_ACCURACY=1 $(BATS) --filter-tags accuracy tests/accuracy tests/cli

test-stress: all ## repeat the tests for races 200 times, and run the sweeps in full
	@FG_STRESS_RUNS=200 $(BATS) --filter-tags stress tests/cli
