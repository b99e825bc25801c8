# `make help` lists the targets.

CFLAGS ?= -O2 -g
BUILD ?= build

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wundef \
            -Wvla -Wno-missing-field-initializers
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iinclude
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(CHECK_FLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(CHECK_FLAGS) $(LDFLAGS)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.SUFFIXES:

# Each folder of src/ is an archive. A layer stands before those that it uses.
PROFILE_LAYERS := view report render terminal analyze fold format reader profile base
CAPTURE_LAYERS := record runtime symbol unwind source tracee offcpu language target perf tasks elf event arch os base

PROFILE_LIBRARIES := -lncursesw -lprotobuf-c -lyajl -lpcre2-8 -lunistring -liberty -lzstd -lz -lm -pthread
CAPTURE_LIBRARIES := -lunwind-generic -lunwind -lcapstone -ldw -lelf -ldeflate -llzma -lunistring -liberty -lzstd -lz -lm -pthread

# fg-record needs Linux on a processor that it knows. Elsewhere the other programs are built alone.
TARGET := $(shell $(CC) -dumpmachine 2>/dev/null)
ARCH := $(firstword $(subst -, ,$(TARGET)))
CAN_RECORD ?= $(and $(wildcard src/arch/$(ARCH)/*.c),$(findstring linux,$(TARGET)),yes)

PROGRAMS := $(filter-out $(if $(CAN_RECORD),,fg-record),$(basename $(notdir $(wildcard tools/*.c))))
PAGES := $(wildcard man/*.[157])

objects = $(patsubst %.c,$(BUILD)/obj/%.o, \
                     $(wildcard $(1)/*.c $(1)/$(if $(filter src/arch,$(1)),$(ARCH),*)/*.c))
archives = $(foreach layer,$(1),$(if $(call objects,src/$(layer)),$(BUILD)/lib/$(layer).a))
PROFILE_ARCHIVES := $(call archives,$(PROFILE_LAYERS))
CAPTURE_ARCHIVES := $(call archives,$(CAPTURE_LAYERS))

# So that a program depends only on the shared libraries that it calls.
AS_NEEDED := $(if $(findstring darwin,$(TARGET)),-Xlinker -dead_strip_dylibs,-Xlinker --as-needed)

.PHONY: all
all: $(addprefix $(BUILD)/bin/,$(PROGRAMS)) ## build the programs into build/bin

# Rewritten only when the flags change, so that everything is then rebuilt. Each make has a
# temporary file of its own, since two may share the folder.
PRINT_FLAGS = printf '%s\n' '$(subst ','\'',$(COMPILE) $(LINK) $(LDLIBS))'
$(BUILD)/flags: FORCE
	@$(PRINT_FLAGS) | cmp -s - $@ || { \
	    scripts/check-libraries $(if $(CAN_RECORD),record,profile) $(CC) $(CPPFLAGS) $(CFLAGS) && \
	    mkdir -p $(@D) && $(PRINT_FLAGS) >$@.$$$$ && mv $@.$$$$ $@; }

.PHONY: FORCE
FORCE:

$(BUILD)/obj/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

.SECONDEXPANSION:
$(BUILD)/lib/%.a: $$(call objects,src/$$*)
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/bin/fg-record: $(BUILD)/obj/tools/fg-record.o $(CAPTURE_ARCHIVES)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(AS_NEEDED) $(CAPTURE_LIBRARIES) $(LDLIBS)

$(BUILD)/bin/%: $(BUILD)/obj/tools/%.o $(PROFILE_ARCHIVES)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(AS_NEEDED) $(PROFILE_LIBRARIES) $(LDLIBS)

.PHONY: demo bench clean help
demo: all ## profile a small workload and print the picture's path
	@CC='$(CC)' scripts/demo $(BUILD)

bench: all ## measure against the peers found on PATH; ONLY=NAME runs one benchmark
	@tests/bench/run $(BUILD) $(ONLY)

clean: ## remove all build output
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.* ## /\1:/p' $(MAKEFILE_LIST:%.d=) | awk -F: '{ printf "%-16s%s\n", $$1, $$2 }'

include $(wildcard src/*/*.mk) labs/labs.mk scripts/package.mk
include tests/test.mk $(filter-out tests/test.mk,$(wildcard tests/*.mk))
-include $(wildcard $(addprefix $(BUILD)/obj/,*/*.d */*/*.d */*/*/*.d))
