#include "machine.h"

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

/* However 32-bit code entered the kernel, it is set to go on after an int $0x80. */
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

static enum fg_call classify(enum fg_syscall_name name, long result)
{
    static const bool is_wait[FG_SYS_COUNT] = {
        [FG_SYS_EPOLL_WAIT] = true,   [FG_SYS_EPOLL_PWAIT2] = true, [FG_SYS_SIGTIMEDWAIT] = true,
        [FG_SYS_SEMOP] = true,        [FG_SYS_SEMTIMEDOP] = true,   [FG_SYS_IPC_SEMTIMEDOP] = true,
        [FG_SYS_IO_GETEVENTS] = true, [FG_SYS_VFORK] = true,        [FG_SYS_SLEEP] = true,
        [FG_SYS_SELECT] = true,       [FG_SYS_POLL] = true,
    };
    if (fg_is_interruption(result))
        return FG_CALL_SUSPENDED;
    if (name == FG_SYS_EXECVE && (result == 0 || result == -ENOSYS))
        return FG_CALL_EXEC;
    return is_wait[name] ? FG_CALL_WAIT : FG_CALL_FINISHED;
}

bool fg_machine_read(pid_t tid, struct fg_machine *machine)
{
    struct user_regs_struct user;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &user) != 0)
        return false;
    *machine = (struct fg_machine){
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
    machine->syscall = fg_syscall_decode(tid, is_narrow, (int32_t)user.orig_rax, arguments);
    machine->result = result_of(&machine->syscall, user.rax);
    machine->call = classify(machine->syscall.name, machine->result);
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

bool fg_machine_is_after_call(pid_t tid, const struct fg_machine *machine)
{
    unsigned char code[CALL_INSTRUCTION_SIZE];
    if (machine->call == FG_CALL_NONE ||
        fg_read_remote(tid, machine->user.rip - sizeof(code), code, sizeof(code)) != sizeof(code))
        return false;
    if (!is_32_bit(&machine->syscall))
        return memcmp(code, syscall_instruction, sizeof(code)) == 0;
    return memcmp(code, int80_instruction, sizeof(code)) == 0 &&
           !is_entering_32_bit_handler(tid, &machine->user);
}

static struct user_regs_struct before_call(const struct fg_machine *machine, long number)
{
    struct user_regs_struct user = machine->user;
    user.rip -= CALL_INSTRUCTION_SIZE;
    user.rax = (uint64_t)number;
    user.orig_rax = (uint64_t)NO_CALL;
    return user;
}

bool fg_machine_prepare_call(pid_t tid, const struct fg_machine *machine,
                             const struct fg_syscall *call)
{
    struct user_regs_struct user = before_call(machine, call->number);
    if (call->subcall) {
        user.rbx = call->subcall;
        user.rcx = machine->scratch + FG_SCRATCH_SIZE / 2;
        if (!fg_write_words(tid, user.rcx, call->word_size, call->arguments,
                            FG_CALL_ARGUMENT_COUNT))
            return false;
    }
    for (size_t index = 0; !call->subcall && index < FG_CALL_ARGUMENT_COUNT; index++)
        *argument_of(&user, is_32_bit(call), index) = call->arguments[index];
    return ptrace(PTRACE_SETREGS, tid, NULL, &user) == 0;
}

bool fg_machine_repeat_call(pid_t tid, const struct fg_machine *machine)
{
    struct user_regs_struct user = before_call(machine, machine->syscall.number);
    return ptrace(PTRACE_SETREGS, tid, NULL, &user) == 0;
}

bool fg_machine_read_result(pid_t tid, const struct fg_syscall *call, long *result)
{
    errno = 0;
    *result = result_of(call, (uint64_t)ptrace(PTRACE_PEEKUSER, tid, PLACE(rax), NULL));
    return errno == 0;
}

bool fg_machine_restore(pid_t tid, const struct fg_machine *machine)
{
    struct user_regs_struct user = machine->user;
    user.rax = (uint64_t)machine->result;
    return ptrace(PTRACE_SETREGS, tid, NULL, &user) == 0;
}
