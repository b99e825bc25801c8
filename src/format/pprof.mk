# The pprof messages as C. A pattern rule, so that one run of the compiler makes both files.
PROTOC_C ?= protoc-c
PPROF_GENERATED := $(BUILD)/generated/profile.pb-c
PPROF_SOURCES := $(wildcard src/format/pprof/*.c) 

# As a system folder: the linters have nothing to say about code that nobody edits.
LANGUAGE += -isystem $(BUILD)/generated

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: src/format/pprof/%.proto | $(BUILD)/flags
	@command -v $(PROTOC_C) >/dev/null || { \
	    echo "There is no $(PROTOC_C); install protobuf-c-compiler, or run scripts/bootstrap." >&2; \
	    exit 1; }
	@mkdir -p $(@D)
	$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(PPROF_GENERATED).o: $(PPROF_GENERATED).c $(PPROF_GENERATED).h $(BUILD)/flags
	$(COMPILE) -c -o $@ $<

$(PPROF_SOURCES:%.c=$(BUILD)/obj/%.o) $(PPROF_SOURCES:%=$(BUILD)/tidy/%.ok): $(PPROF_GENERATED).h
$(BUILD)/lib/format.a: $(PPROF_GENERATED).o
