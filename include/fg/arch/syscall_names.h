/* What depends on the processor in a blocked thread's system call. */
#ifndef FG_ARCH_SYSCALL_NAMES_H
#define FG_ARCH_SYSCALL_NAMES_H

#include <sys/types.h>

#include "fg/arch/registers.h"

/* As in the manual, such as "futex"; NULL for a number that is not known. */
const char *fg_call_name(uint64_t number);

/* The register that holds an argument for as long as the call lasts. */
enum fg_register fg_call_argument_register(size_t index);

/* Whether the thread, whose pc and stack pointer are known, is in a call of another ABI, which has
 * other numbers. */
bool fg_call_is_foreign(pid_t tid, const struct fg_registers *registers);

#endif
