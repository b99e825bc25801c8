/* The names of system calls, from a list that the build generates, and their calling convention. */
#include <sys/syscall.h>

#include "fg/arch/syscall_names.h"
#include "fg/base/memory.h"
#include "fg/os/procfs.h"
#include "fg/os/remote.h"

#define SYSCALL(name) [__NR_##name] = #name,
static const char *const names[] = {
#include <syscall_list.h>
};

const char *fg_call_name(uint64_t number)
{
    return number < FG_COUNT(names) ? names[number] : NULL;
}

enum fg_register fg_call_argument_register(size_t index)
{
    static const enum fg_register holders[FG_CALL_ARGUMENT_COUNT] = {FG_RDI, FG_RSI, FG_RDX,
                                                                     FG_R10, FG_R8,  FG_R9};
    return holders[index];
}

/* However 32-bit code entered the kernel, it resumes after an int $0x80. */
bool fg_call_is_foreign(pid_t tid, const struct fg_registers *registers)
{
    unsigned char code[2] = {0};
    if (registers->values[FG_RSP] <= UINT32_MAX)
        fg_read_remote(tid, registers->values[FG_RIP] - sizeof(code), code, sizeof(code));
    return code[0] == 0xcd && code[1] == 0x80;
}
