# The agent is a shared library that fg-record carries inside itself. It runs in other people's
# programs, so it takes none of the flags that bring a run-time library with them, and it is bound
# at load time, since its signal handler must not enter the dynamic linker.

AGENT := $(BUILD)/agent/fg-agent.so
AGENT_OBJECTS := $(patsubst src/agent/%.c,$(BUILD)/obj/agent/%.o,$(wildcard src/agent/*.c))
AGENT_FLAGS := -O2 -fPIC -fvisibility=hidden -fasynchronous-unwind-tables \
               $(filter -Werror,$(CHECK_FLAGS))

$(BUILD)/obj/agent/%.o: src/agent/%.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(AGENT_FLAGS) -MMD -MP -c -o $@ $<

# Before version 2.34, glibc kept threads and dlsym in libraries of their own.
$(AGENT): $(AGENT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared -Wl,-z,now,-z,defs,-z,noexecstack -o $@ $^ $(AS_NEEDED) -pthread -ldl

$(BUILD)/obj/src/source/timer/image.o: src/source/timer/image.S $(AGENT)
	@mkdir -p $(@D)
	$(CC) -DAGENT_FILE='"$(AGENT)"' -c -o $@ $<

$(BUILD)/lib/source.a: $(BUILD)/obj/src/source/timer/image.o $(BUILD)/obj/src/agent/obstacle.o \
                       $(BUILD)/obj/src/agent/chain.o $(BUILD)/obj/src/agent/goroutine_x86_64.o
