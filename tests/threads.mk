# The programs that have threads, under ThreadSanitizer. `make test` does not run it.

THREAD_UNIT_TESTS := $(if $(CAN_RECORD),$(BUILD)/threads/unit/event/queue_test)

.PHONY: test-threads
test-threads: ## run the tests of threaded code under TSan
	@$(MAKE) --no-print-directory all $(THREAD_UNIT_TESTS) BUILD=$(BUILD)/threads \
	    CHECK_FLAGS=-fsanitize=thread
	@tests/threads/run $(BUILD)/threads $(THREAD_UNIT_TESTS)
