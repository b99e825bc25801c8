# Tests that are statistical or long. `make test` runs neither. tests/cli/common.bash explains the tags.

.PHONY: test-accuracy test-stress
test-accuracy: all ## test the statistical claims, idle and loaded; LOAD=idle|loaded and ONLY=PATTERN pick
	@LOAD='$(LOAD)' ONLY='$(ONLY)' tests/accuracy/run $(BUILD)

test-stress: all ## repeat the tests for races 200 times, and run the sweeps in full
	@FG_STRESS_RUNS=200 FG_BUILD='$(abspath $(BUILD))' \
	    bats --print-output-on-failure --filter-tags stress tests/cli
