# The system calls that the kernel's headers define, as lines of "SYSCALL(name)".
SYSCALL_LIST := $(BUILD)/generated/syscall_list.h
SYSCALL_NAMES := src/arch/$(ARCH)/syscall_names

$(SYSCALL_LIST): $(BUILD)/flags
	@mkdir -p $(@D)
	echo '#include <asm/unistd.h>' | $(CC) $(CPPFLAGS) $(CFLAGS) -dM -E -x c - | \
	    sed -n 's/^#define __NR_\([a-z0-9_]*\) .*/SYSCALL(\1)/p' | sort | grep . >$@

$(BUILD)/obj/$(SYSCALL_NAMES).o $(BUILD)/tidy/$(SYSCALL_NAMES).c.ok: $(SYSCALL_LIST)
