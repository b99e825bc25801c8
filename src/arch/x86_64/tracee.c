/* The ptrace registers of x86-64, and its two system call conventions: syscall, and i386's int
 * $0x80. */
#include "fg/arch/tracee.h"

#include <linux/audit.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>

#include "fg/os/remote.h"

#define CODE_SEGMENT_32 0x23
#define NO_CALL (-1)
#define RED_ZONE_SIZE 128
#define STACK_ALIGNMENT 16

/* Even if 32-bit code used sysenter or syscall, the kernel returns to just after an int $0x80. */
#define CALL_INSTRUCTION_SIZE 2
static const unsigned char syscall_instruction[] = {0x0f, 0x05};
static const unsigned char int80_instruction[] = {0xcd, 0x80};

/* PTRACE_GET_SYSCALL_INFO, of Linux 5.3, and the start of its answer. */
#define GET_SYSCALL_INFO 0x420e
struct syscall_info {
    uint32_t operation;
    uint32_t architecture;
};

#define PLACE(name) offsetof(struct user_regs_struct, name)

static unsigned long long *argument_of(struct user_regs_struct *user, bool is_32_bit, size_t index)
{
    static const size_t places[][FG_CALL_ARGUMENT_COUNT] = {
        {PLACE(rdi), PLACE(rsi), PLACE(rdx), PLACE(r10), PLACE(r8), PLACE(r9)},
        {PLACE(rbx), PLACE(rcx), PLACE(rdx), PLACE(rsi), PLACE(rdi), PLACE(rbp)},
    };
    return (unsigned long long *)((char *)user + places[is_32_bit][index]);
}

static bool is_32_bit(const struct fg_syscall *call)
{
    return call->word_size == sizeof(uint32_t);
}

static long result_of(const struct fg_syscall *call, uint64_t value)
{
    return is_32_bit(call) ? (int32_t)value : (long)value;
}

/* 64-bit code may make a 32-bit call too. */
static bool makes_32_bit_call(pid_t tid, const struct user_regs_struct *user)
{
    struct syscall_info info = {0};
    return user->cs == CODE_SEGMENT_32 || (ptrace(GET_SYSCALL_INFO, tid, sizeof(info), &info) > 0 &&
                                           info.architecture == AUDIT_ARCH_I386);
}

bool fg_tracee_read(pid_t tid, struct fg_tracee *tracee)
{
    struct user_regs_struct user;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &user) != 0)
        return false;
    *tracee = (struct fg_tracee){
        .registers.values = {user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi, user.rbp,
                             user.rsp, user.r8, user.r9, user.r10, user.r11, user.r12, user.r13,
                             user.r14, user.r15, user.rip},
        .registers.known = (UINT64_C(1) << FG_REGISTER_COUNT) - 1,
        .thread_pointer = user.fs_base,
        .is_foreign = user.cs == CODE_SEGMENT_32,
        .result = (long)user.rax,
        .scratch = (user.rsp - RED_ZONE_SIZE - FG_SCRATCH_SIZE) & -(uint64_t)STACK_ALIGNMENT,
        .user = user,
    };
    if ((int32_t)user.orig_rax <= NO_CALL)
        return true;
    bool is_narrow = makes_32_bit_call(tid, &user);
    uint64_t arguments[FG_CALL_ARGUMENT_COUNT];
    for (size_t index = 0; index < FG_CALL_ARGUMENT_COUNT; index++)
        arguments[index] = *argument_of(&user, is_narrow, index);
    tracee->syscall = fg_syscall_decode(tid, is_narrow, (int32_t)user.orig_rax, arguments);
    tracee->result = result_of(&tracee->syscall, user.rax);
    return true;
}

/* A 32-bit handler starts with its signal in eax, where it looks like the call's result. The signal
 * is also its first argument, and edx is 0 or points to the siginfo above the third. */
static bool is_entering_32_bit_handler(pid_t tid, const struct user_regs_struct *user)
{
    uint32_t frame[4];
    return user->rax < NSIG && (user->rdx == 0 || user->rdx == user->rsp + sizeof(frame)) &&
           fg_read_remote(tid, user->rsp, frame, sizeof(frame)) == sizeof(frame) &&
           frame[1] == user->rax;
}

bool fg_tracee_is_after_syscall(pid_t tid, const struct fg_tracee *tracee)
{
    unsigned char code[CALL_INSTRUCTION_SIZE];
    if (tracee->syscall.word_size == 0 ||
        fg_read_remote(tid, tracee->user.rip - sizeof(code), code, sizeof(code)) != sizeof(code))
        return false;
    if (!is_32_bit(&tracee->syscall))
        return memcmp(code, syscall_instruction, sizeof(code)) == 0;
    return memcmp(code, int80_instruction, sizeof(code)) == 0 &&
           !is_entering_32_bit_handler(tid, &tracee->user);
}

static struct user_regs_struct before_call(const struct fg_tracee *tracee, long number)
{
    struct user_regs_struct user = tracee->user;
    user.rip -= CALL_INSTRUCTION_SIZE;
    user.rax = (uint64_t)number;
    user.orig_rax = (uint64_t)NO_CALL;
    return user;
}

bool fg_tracee_set_syscall(pid_t tid, const struct fg_tracee *tracee, const struct fg_syscall *call)
{
    struct user_regs_struct user = before_call(tracee, call->number);
    if (call->subcall) {
        user.rbx = call->subcall;
        user.rcx = tracee->scratch + FG_SCRATCH_SIZE / 2;
        if (!fg_write_words(tid, user.rcx, call->word_size, call->arguments,
                            FG_CALL_ARGUMENT_COUNT))
            return false;
    }
    for (size_t index = 0; !call->subcall && index < FG_CALL_ARGUMENT_COUNT; index++)
        *argument_of(&user, is_32_bit(call), index) = call->arguments[index];
    return ptrace(PTRACE_SETREGS, tid, NULL, &user) == 0;
}

bool fg_tracee_repeat_syscall(pid_t tid, const struct fg_tracee *tracee)
{
    struct user_regs_struct user = before_call(tracee, tracee->syscall.number);
    return ptrace(PTRACE_SETREGS, tid, NULL, &user) == 0;
}

bool fg_tracee_read_result(pid_t tid, const struct fg_syscall *call, long *result)
{
    errno = 0;
    *result = result_of(call, (uint64_t)ptrace(PTRACE_PEEKUSER, tid, PLACE(rax), NULL));
    return errno == 0;
}

bool fg_tracee_has_new_result(const struct fg_tracee *tracee)
{
    return tracee->result != (long)tracee->user.rax;
}

bool fg_tracee_restore(pid_t tid, const struct fg_tracee *tracee)
{
    struct user_regs_struct user = tracee->user;
    user.rax = (uint64_t)tracee->result;
    return ptrace(PTRACE_SETREGS, tid, NULL, &user) == 0;
}
