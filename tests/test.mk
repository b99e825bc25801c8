# Unit tests are tests/unit/LAYER/NAME_test.c, one program each; the other files in such a folder,
# and those of tests/unit/support, are linked into them. Command-line tests are tests/cli/*.bats.

UNIT_LAYERS := $(sort $(PROFILE_LAYERS) $(if $(CAN_RECORD),$(CAPTURE_LAYERS)))
UNIT_SOURCES := $(wildcard $(UNIT_LAYERS:%=tests/unit/%/*_test.c))
UNIT_TESTS := $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/unit/%)
UNIT_ARCHIVES := $(if $(CAN_RECORD),$(CAPTURE_ARCHIVES)) $(PROFILE_ARCHIVES)
UNIT_LIBRARIES := -lcmocka $(if $(CAN_RECORD),$(CAPTURE_LIBRARIES)) $(PROFILE_LIBRARIES)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

SANITIZED := BUILD=$(BUILD)/sanitized CHECK_FLAGS='$(SANITIZERS)'

unit_helpers = $(filter-out %_test.o,$(call objects,tests/unit/$(1)) $(call objects,tests/unit/support))

# A unit test may include the private headers of the layer that it tests, as "LAYER/NAME.h".
UNIT_INCLUDES := -Isrc -Itests/unit
$(BUILD)/obj/tests/%.o: tests/%.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(COMPILE) $(UNIT_INCLUDES) -c -o $@ $<

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $$(call unit_helpers,$$(*D)) $(UNIT_ARCHIVES)
	@mkdir -p $(@D)
	$(LINK) -o $@ $(filter %.o,$^) $(UNIT_ARCHIVES) $(AS_NEEDED) $(UNIT_LIBRARIES) $(LDLIBS)

run_tests = ONLY='$(ONLY)' tests/run $(1) -- $(UNIT_SOURCES:tests/unit/%.c=%)

.PHONY: test test-programs sanitized-test-programs test-plain test-sanitized
test: test-programs sanitized-test-programs ## run every test, plainly and under ASan and UBSan
	@$(call run_tests,$(BUILD) $(BUILD)/sanitized)

test-programs: all $(UNIT_TESTS)

sanitized-test-programs:
	@$(MAKE) --no-print-directory test-programs $(SANITIZED)

test-plain: test-programs ## run the tests once; ONLY=PATTERN picks files by name
	@$(call run_tests,$(BUILD))

test-sanitized: sanitized-test-programs ## run the tests under ASan and UBSan only
	@$(call run_tests,$(BUILD)/sanitized)

.PHONY: test-guest
test-guest: all ## test whole-system recording and kernel settings in a QEMU guest
	@tests/guest/run $(BUILD)
