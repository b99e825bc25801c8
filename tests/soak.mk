# A long recording, to find slow leaks. `make test` does not run it.

SOAK_SECONDS ?= 600

.PHONY: test-soak
test-soak: all ## record for SOAK_SECONDS (600), and check that memory and descriptors stay flat
	@tests/soak/run $(BUILD) $(SOAK_SECONDS)
