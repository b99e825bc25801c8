/* Reads blocked children from outside, with no frame pointer. Then stops them to get all of their
 * registers, and requires the same frames. */
#include "support/test.h"

#include <alloca.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fg/arch/tracee.h"
#include "fg/offcpu/blocked_stack.h"
#include "live.h"

#define FRAME __attribute__((noinline, no_sanitize("address", "undefined")))
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")
#define KEEP_FRAME_POINTER() KEEP(__builtin_frame_address(0))

/* So that the compiler makes no copy of a function for a constant argument. */
static volatile size_t none = 0;
static volatile size_t page = 4096;

/* As the C library's wrappers, it saves no register. */
void plain_pause(void);
__asm__(".text\nplain_pause: .cfi_startproc\nmov $34, %eax\nsyscall\nret\n.cfi_endproc");

static FRAME void fixed(size_t waits)
{
    char room[600];
    KEEP_FRAME_POINTER();
    if (waits)
        plain_pause();
    KEEP(room);
}

static FRAME void growing(size_t size)
{
    char *room = alloca(size);
    KEEP(room);
    if (size)
        plain_pause();
    KEEP(room);
}

static FRAME void aligned(size_t size)
{
    _Alignas(64) char room[100];
    KEEP(alloca(size));
    plain_pause();
    KEEP(room);
}

static FRAME void leave_frames_behind(size_t size)
{
    char room[200];
    KEEP_FRAME_POINTER();
    fixed(size);
    growing(size);
    KEEP(room);
}

static FRAME void growing_late(size_t size)
{
    leave_frames_behind(none);
    char *room = alloca(size);
    KEEP(room);
    plain_pause();
    KEEP(room);
}

static FRAME void over_stale_frames(size_t size)
{
    KEEP_FRAME_POINTER();
    leave_frames_behind(none);
    growing(size);
    KEEP(size);
}

/* NOLINTNEXTLINE(misc-no-recursion): nested frames of one function are the case at hand */
static FRAME void recursive(size_t size)
{
    char *room = alloca(size);
    KEEP(room);
    if (size > page / 8)
        recursive(size / 2);
    else
        plain_pause();
    KEEP(room);
}

/* A call through a pointer does not say what it called, so these are called by name. */
#define CALLER_OF(function)                        \
    static FRAME void call_##function(size_t size) \
    {                                              \
        function(size);                            \
        KEEP(size);                                \
    }
CALLER_OF(growing)
CALLER_OF(aligned)
CALLER_OF(recursive)
CALLER_OF(growing_late)

/* One call through a pointer leads to two callers in turn. The first leaves a whole chain of frames
 * behind, within the array of the second. */
#define TWO_CALLERS(name, small, large)                                        \
    static FRAME void name##_early(void)                                       \
    {                                                                          \
        char room[500];                                                        \
        KEEP_FRAME_POINTER();                                                  \
        KEEP(room);                                                            \
        with_array(small, none);                                               \
        KEEP(room);                                                            \
    }                                                                          \
    static FRAME void name##_late(void)                                        \
    {                                                                          \
        KEEP_FRAME_POINTER();                                                  \
        with_array(large, page);                                               \
        KEEP(0);                                                               \
    }                                                                          \
    static FRAME void name(size_t size)                                        \
    {                                                                          \
        static void (*volatile callers[])(void) = {name##_early, name##_late}; \
        for (volatile size_t index = 0; index < size; index++)                 \
            callers[index % 2]();                                              \
    }

static FRAME void with_array(size_t size, size_t waits)
{
    KEEP(alloca(size));
    if (waits)
        plain_pause();
    KEEP(size);
}
TWO_CALLERS(with_constant_sizes, 16, 2048)
TWO_CALLERS(with_unknown_sizes, none + 16, page)

static void run_shell(size_t unused)
{
    (void)unused;
    int ends[2];
    if (pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) >= 0)
        execlp("bash", "bash", "-c", "f() { read -r x; }; g() { f; }; g", NULL);
}

/* False if it could not be stopped, or did not come to wait. */
static bool observe(pid_t child, const char *wait, struct fg_sample **blocked,
                    struct fg_tracee *machine)
{
    for (int tries = 0; tries < 10000; tries++, usleep(1000)) {
        free(*blocked);
        if (fg_blocked_stack_read(child, child, NULL, NULL, blocked) == FG_BLOCKED_STACK_READ &&
            (*blocked)->wait && strcmp((*blocked)->wait, wait) == 0)
            return ptrace(PTRACE_ATTACH, child, 0, 0) == 0 && waitpid(child, NULL, 0) == child &&
                   fg_tracee_read(child, machine);
    }
    return false;
}

static void compare_frames(void (*body)(size_t), const char *wait, enum fg_unwind_stop stop)
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        body(page);
        _exit(1);
    }
    struct fg_sample *blocked = NULL;
    struct fg_tracee machine = {0};
    bool is_observed = observe(child, wait, &blocked, &machine);
    struct fg_target *target = fg_target_create(NULL, NULL);
    announce_mappings(target, child);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_true(is_observed);

    struct fg_process *process = fg_target_process(target, child);
    struct fg_unwinder *unwinder = fg_unwinder_create(FG_UNWIND_AUTO);
    struct fg_frames whole = {0};
    struct fg_frames frames = {0};
    struct fg_sample full = *blocked;
    full.registers = machine.registers;
    assert_int_equal(fg_unwind(unwinder, process, &full, &whole), FG_UNWIND_COMPLETE);
    assert_int_equal(fg_unwind(unwinder, process, blocked, &frames), stop);
    assert_int_equal(frames.count == whole.count, stop == FG_UNWIND_COMPLETE);
    assert_true(frames_start_with(&whole, &frames));

    FG_ARRAY_FREE(&whole);
    FG_ARRAY_FREE(&frames);
    fg_unwinder_destroy(unwinder);
    fg_target_destroy(target);
    free(blocked);
}

static void assert_same_frames(void (*body)(size_t), const char *wait)
{
    compare_frames(body, wait, FG_UNWIND_COMPLETE);
}

TEST(a_fixed_frame_is_derived_from_its_prologue)
{
    assert_same_frames(fixed, "sys_pause");
}

TEST(a_frame_that_grows_or_is_aligned_has_its_caller_if_no_other_fits)
{
    assert_same_frames(call_growing, "sys_pause");
    assert_same_frames(call_aligned, "sys_pause");
    assert_same_frames(call_growing_late, "sys_pause");
}

TEST(frames_that_earlier_calls_left_behind_are_passed_over)
{
    assert_same_frames(over_stale_frames, "sys_pause");
}

TEST(a_constant_argument_gives_the_size_of_an_array)
{
    assert_same_frames(with_constant_sizes, "sys_pause");
}

TEST(a_caller_that_cannot_be_told_from_a_stale_one_is_not_guessed)
{
    compare_frames(with_unknown_sizes, "sys_pause", FG_UNWIND_NO_INFORMATION);
    compare_frames(call_recursive, "sys_pause", FG_UNWIND_NO_INFORMATION);
}

TEST(a_stock_shell_has_its_whole_stack)
{
    assert_same_frames(run_shell, "sys_read");
}

TEST(a_thread_that_has_gone_is_not_read)
{
    struct fg_sample *blocked = NULL;
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        _exit(0);
    siginfo_t report;
    assert_int_equal(waitid(P_PID, (id_t)child, &report, WEXITED), 0);
    assert_int_equal(fg_blocked_stack_read(child, child, NULL, NULL, &blocked),
                     FG_BLOCKED_STACK_FAILED);
    assert_null(blocked);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fixed_frame_is_derived_from_its_prologue),
        cmocka_unit_test(a_frame_that_grows_or_is_aligned_has_its_caller_if_no_other_fits),
        cmocka_unit_test(a_constant_argument_gives_the_size_of_an_array),
        cmocka_unit_test(frames_that_earlier_calls_left_behind_are_passed_over),
        cmocka_unit_test(a_caller_that_cannot_be_told_from_a_stale_one_is_not_guessed),
        cmocka_unit_test(a_stock_shell_has_its_whole_stack),
        cmocka_unit_test(a_thread_that_has_gone_is_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
