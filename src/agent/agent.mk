# The agent is a shared library that is embedded in fg-record. It runs inside the profiled programs,
# so it is built without the flags that need a run-time library, such as the sanitizers'. It is
# linked with -z now, since its signal handler must not enter the dynamic linker.

AGENT := $(BUILD)/agent/fg-agent.so
AGENT_SOURCES := $(wildcard src/agent/*.c) src/arch/$(ARCH)/agent.c src/arch/$(ARCH)/goroutine.c \
                 $(addprefix src/language/,blocks.c frames.c text.c walk.c) $(wildcard src/language/*/*.c)
AGENT_OBJECTS := $(patsubst src/%.c,$(BUILD)/obj/pic/%.o,$(AGENT_SOURCES))
AGENT_FLAGS := -O2 -fPIC -fvisibility=hidden -fasynchronous-unwind-tables \
               $(filter -Werror,$(CHECK_FLAGS))

$(BUILD)/obj/pic/%.o: src/%.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(AGENT_FLAGS) -MMD -MP -c -o $@ $<

# Before version 2.34, glibc kept threads and dlsym in libraries of their own.
$(AGENT): $(AGENT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared -Wl,-z,now,-z,defs,-z,noexecstack -o $@ $^ $(AS_NEEDED) -pthread -ldl

$(BUILD)/obj/src/source/timer/image.o: src/source/timer/image.S $(AGENT)
	@mkdir -p $(@D)
	$(CC) -DAGENT_FILE='"$(AGENT)"' -c -o $@ $<

$(BUILD)/lib/source.a: $(BUILD)/obj/src/source/timer/image.o $(BUILD)/obj/src/agent/preload_check.o \
                       $(BUILD)/obj/src/agent/frame_pointers.o
