/* Single-steps a real program from its first instruction to its last, and unwinds at each one. */
#include "support/test.h"

#include <inttypes.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fg/base/map.h"
#include "live.h"

#define LONGEST_CALL 7 /* bytes */

struct call {
    uint64_t slot;
    uint64_t return_address;
};

/* The calls that were seen to be made and have not returned: the truth, with no unwind table. */
struct thread {
    FG_ARRAY(struct call) calls;
    uint64_t last_pc;
    uint64_t last_sp;
};

struct run {
    const char *flags;
    bool has_longjmp; /* its tables describe where it is going, and not the calls that led to it */
    bool has_no_tables;
    bool has_wrong_tables; /* by which libunwind is misled */

    pid_t pid;
    struct fg_target *target;
    struct fg_unwinder *rules;
    struct fg_unwinder *reference;
    struct fg_frames frames;
    struct fg_frames reference_frames;
    struct thread threads[3];
    struct fg_map thread_numbers;
    size_t steps;
    size_t vdso_steps;
    size_t deepest;
    size_t faults;
};

static void watch_calls(struct thread *thread, const struct fg_sample *sample)
{
    uint64_t sp = sample->registers.values[FG_SP];
    uint64_t pc = sample->registers.values[FG_PC];
    uint64_t top;
    memcpy(&top, sample->stack, sizeof(top));
    while (thread->calls.count > 0 && FG_ARRAY_LAST(&thread->calls).slot < sp)
        thread->calls.count--;
    if (sp == thread->last_sp - sizeof(top) && top - thread->last_pc <= LONGEST_CALL && top != pc)
        FG_ARRAY_PUSH(&thread->calls, {sp, top});
    thread->last_pc = pc;
    thread->last_sp = sp;
}

static bool shows_every_call(const struct thread *thread, struct fg_process *process,
                             const struct fg_frames *frames)
{
    size_t left = thread->calls.count;
    for (size_t index = 1; index < frames->count && left > 0; index++) {
        uint64_t address = thread->calls.items[left - 1].return_address - 1;
        const struct fg_mapping *mapping = fg_process_mapping(process, address);
        left -= frames->items[index].module == mapping->module &&
                frames->items[index].address == address - mapping->bias;
    }
    return left == 0;
}

static void check_sample(struct run *run, struct thread *thread, const struct fg_sample *sample)
{
    struct fg_process *process = fg_target_process(run->target, run->pid);
    enum fg_unwind_stop stop = fg_unwind(run->rules, process, sample, &run->frames);
    enum fg_unwind_stop other = fg_unwind(run->reference, process, sample, &run->reference_frames);
    watch_calls(thread, sample);

    const char *path = fg_module_path(run->frames.items[0].module);
    run->steps++;
    run->vdso_steps += strcmp(path, "[vdso]") == 0;
    run->deepest = FG_MAX(run->deepest, run->frames.count);
    bool is_alike = other == stop && run->frames.count == run->reference_frames.count &&
                    frames_start_with(&run->frames, &run->reference_frames);
    if (stop == FG_UNWIND_COMPLETE && (is_alike || run->has_wrong_tables) &&
        (run->has_longjmp || shows_every_call(thread, process, &run->frames)))
        return;
    if (run->faults++ < 20)
        print_error("%s+%" PRIx64 ": %zu frames and stop %d; libunwind: %zu and %d; %zu calls\n",
                    path, run->frames.items[0].address, run->frames.count, stop,
                    run->reference_frames.count, other, thread->calls.count);
}

static void check_thread(struct run *run, pid_t tid)
{
    struct user_regs_struct user;
    assert_int_equal(ptrace(PTRACE_GETREGS, tid, NULL, &user), 0);
    if (run->steps == 0 || user.orig_rax == SYS_mmap)
        announce_mappings(run->target, run->pid);

    struct fg_map_entry *number = fg_map_put(&run->thread_numbers, (uint64_t)tid);
    if (number->number == 0)
        number->number = run->thread_numbers.entries.count;
    assert_in_range(number->number, 1, FG_COUNT(run->threads));

    struct fg_registers registers = {
        {user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi, user.rbp, user.rsp, user.r8,
         user.r9, user.r10, user.r11, user.r12, user.r13, user.r14, user.r15, user.rip},
        (1U << FG_REGISTER_COUNT) - 1,
    };
    static unsigned char copy[64 << 10];
    struct fg_sample sample = take_sample(tid, registers, copy, sizeof(copy));
    check_sample(run, &run->threads[number->number - 1], &sample);
}

static void launch(struct run *run)
{
    const char *program = scratch_path("program");
    FG_AUTO_FREE char *command = fg_format(
        "gcc -O2 -fomit-frame-pointer -pthread %s -o '%s' tests/workloads/awkward_frames.c",
        run->flags, program);
    assert_int_equal(system(command), 0);
    FG_AUTO_FREE char *removal = fg_format("objcopy -R .eh_frame -R .eh_frame_hdr '%s'", program);
    assert_int_equal(run->has_no_tables ? system(removal) : 0, 0);

    /* Handing over on one CPU is several times faster than waking another. */
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof(one), &one);

    run->pid = fork();
    if (run->pid == 0) {
        char *const environment[] = {run->has_longjmp ? "WITH_LONGJMP=1" : NULL, NULL};
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execle(program, program, NULL, environment);
        _exit(EXIT_FAILURE);
    }
    int status;
    assert_int_equal(waitpid(run->pid, &status, 0), run->pid);
    if (!WIFSTOPPED(status))
        skip(); /* ptrace is refused here */
    ptrace(PTRACE_SETOPTIONS, run->pid, NULL,
           PTRACE_O_TRACECLONE | PTRACE_O_TRACEVFORK | PTRACE_O_EXITKILL);
}

static void step_through(struct run run)
{
    launch(&run);
    run.target = fg_target_create(NULL, NULL);
    run.rules = fg_unwinder_create(FG_UNWIND_AUTO);
    run.reference = fg_unwinder_create(FG_UNWIND_LIBUNWIND);

    int status = W_STOPCODE(SIGTRAP);
    for (pid_t tid = run.pid; tid > 0; tid = waitpid(-1, &status, __WALL)) {
        if (!WIFSTOPPED(status))
            continue;
        check_thread(&run, tid);
        ptrace(PTRACE_SINGLESTEP, tid, NULL, (long)(WSTOPSIG(status) == SIGUSR1 ? SIGUSR1 : 0));
    }
    assert_int_equal(run.faults, 0);
    assert_int_equal(run.thread_numbers.entries.count, FG_COUNT(run.threads));
    assert_true(run.steps > 5000 && run.vdso_steps > 0 && run.deepest > 300);

    for (size_t index = 0; index < FG_COUNT(run.threads); index++)
        FG_ARRAY_FREE(&run.threads[index].calls);
    fg_map_deinit(&run.thread_numbers);
    FG_ARRAY_FREE(&run.frames);
    FG_ARRAY_FREE(&run.reference_frames);
    fg_unwinder_destroy(run.rules);
    fg_unwinder_destroy(run.reference);
    fg_target_destroy(run.target);
}

TEST(every_instruction_of_a_lazily_bound_program_unwinds_alike_and_whole)
{
    step_through((struct run){.flags = "-Wl,-z,lazy"});
}

TEST(so_does_a_static_program_with_no_table_of_entries)
{
    step_through((struct run){.flags = "-static -Wl,--no-eh-frame-hdr"});
}

TEST(so_does_a_program_with_only_debug_frame_that_calls_longjmp)
{
    step_through((struct run){
        .flags = "-static -g -fno-asynchronous-unwind-tables -DWITHOUT_EXPRESSIONS",
        .has_longjmp = true,
    });
}

TEST(so_does_a_program_whose_tables_were_removed)
{
    step_through((struct run){.flags = "-Wl,-z,lazy", .has_no_tables = true});
}

TEST(so_does_a_static_one_with_all_of_the_c_library)
{
    step_through((struct run){.flags = "-static", .has_no_tables = true});
}

TEST(a_realigned_frame_keeps_a_caller_that_has_a_frame_pointer_to_its_last_instruction)
{
    step_through((struct run){.flags = "-fno-omit-frame-pointer", .has_wrong_tables = true});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_of_a_lazily_bound_program_unwinds_alike_and_whole),
        cmocka_unit_test(so_does_a_static_program_with_no_table_of_entries),
        cmocka_unit_test(so_does_a_program_with_only_debug_frame_that_calls_longjmp),
        cmocka_unit_test(so_does_a_program_whose_tables_were_removed),
        cmocka_unit_test(so_does_a_static_one_with_all_of_the_c_library),
        cmocka_unit_test(
            a_realigned_frame_keeps_a_caller_that_has_a_frame_pointer_to_its_last_instruction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
