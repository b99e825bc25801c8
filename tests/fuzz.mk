# The fuzz targets, tests/fuzz/NAME.c. Each is linked twice: with libFuzzer for `make fuzz`, and with
# tests/fuzz/replay, so that `make test` runs it on tests/fuzz/seeds/NAME and tests/fuzz/findings/NAME.

FUZZ_SECONDS ?= 600
FUZZ_TARGETS := $(filter-out $(if $(CAN_RECORD),,channel code jit jitdump module perfdata procfs recording ring unwind), \
                             $(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_CHOSEN = $(or $(ONLY),$(FUZZ_TARGETS))
FUZZ_PARTS = $(call objects,tests/fuzz/support) $(UNIT_ARCHIVES)
FUZZ_LINK = $(LINK) $(FUZZ_FLAGS_$*) -o $@ $(filter %.o,$^) \
            $(UNIT_ARCHIVES) $(AS_NEEDED) $(UNIT_LIBRARIES) $(LDLIBS)
FUZZ_FLAGS_procfs := -Xlinker --wrap=open64

$(BUILD)/targets/unwind $(BUILD)/replay/unwind: $(filter-out %_test.o,$(call objects,tests/unit/unwind))

$(BUILD)/targets/%: $(BUILD)/obj/tests/fuzz/%.o $(FUZZ_PARTS)
	@mkdir -p $(@D)
	$(FUZZ_LINK) -fsanitize=fuzzer

$(BUILD)/replay/%: $(BUILD)/obj/tests/fuzz/%.o $(call objects,tests/fuzz/replay) $(FUZZ_PARTS)
	@mkdir -p $(@D)
	$(FUZZ_LINK)

UNIT_TESTS += $(FUZZ_TARGETS:%=$(BUILD)/replay/%)
test-programs: $(UNIT_TESTS)

.PHONY: fuzz
fuzz: $(BUILD)/bin/fg-pprof ## fuzz each target for FUZZ_SECONDS (600); ONLY=NAME runs one
	@$(MAKE) --no-print-directory $(FUZZ_CHOSEN:%=$(BUILD)/fuzz/targets/%) BUILD=$(BUILD)/fuzz \
	    CC=clang CFLAGS='-O1 -g' CHECK_FLAGS='$(SANITIZERS) -fsanitize=fuzzer-no-link'
	@tests/fuzz/run $(BUILD) $(FUZZ_SECONDS) $(FUZZ_CHOSEN)
