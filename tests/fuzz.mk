# The libFuzzer targets, tests/fuzz/NAME.c, one program each. `make test` does not run them.

FUZZ_SECONDS ?= 600
FUZZ_TARGETS := $(filter-out $(if $(CAN_RECORD),,channel ring unwind), \
                             $(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_CHOSEN = $(or $(ONLY),$(FUZZ_TARGETS))

$(BUILD)/targets/unwind: $(filter-out %_test.o,$(call objects,tests/unit/unwind))
$(BUILD)/targets/%: $(BUILD)/obj/tests/fuzz/%.o $(call objects,tests/fuzz/support) $(UNIT_ARCHIVES)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer -o $@ $(filter %.o,$^) \
	    $(UNIT_ARCHIVES) $(AS_NEEDED) $(UNIT_LIBRARIES) $(LDLIBS)

.PHONY: fuzz
fuzz: $(BUILD)/bin/fg-pprof ## fuzz each target for FUZZ_SECONDS (600); ONLY=NAME runs one
	@$(MAKE) --no-print-directory $(FUZZ_CHOSEN:%=$(BUILD)/fuzz/targets/%) BUILD=$(BUILD)/fuzz \
	    CC=clang CFLAGS='-O1 -g' CHECK_FLAGS='$(SANITIZERS) -fsanitize=fuzzer-no-link'
	@tests/fuzz/run $(BUILD) $(FUZZ_SECONDS) $(FUZZ_CHOSEN)
