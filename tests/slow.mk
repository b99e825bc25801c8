# Tests that are statistical or long. `make test` runs neither.

BATS = FG_BUILD='$(abspath $(BUILD))' bats --print-output-on-failure

.PHONY: test-accuracy test-stress
test-accuracy: all ## test the statistical claims, on an idle machine
	@$(BATS) tests/accuracy

test-stress: all ## repeat the tests for deadlocks and for killed recorders 200 times
	@FG_STRESS_RUNS=200 $(BATS) --filter 'churn|killed and stopped recorders' tests/cli
