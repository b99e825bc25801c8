#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fg/base/program.h"
#include "record/resources.h"
#include "support/test.h"

static int status_after_crash(int number, int cause)
{
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        close(STDERR_FILENO);
        signal(number, SIG_DFL);
        fg_catch_failed_allocations();
        errno = cause;
        raise(number);
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static void a_crash_after_a_failed_allocation_is_running_out_of_memory(void **state)
{
    (void)state;
    int trouble = W_EXITCODE(fg_program.trouble_status, 0);
    assert_int_equal(status_after_crash(SIGSEGV, ENOMEM), trouble);
    assert_int_equal(status_after_crash(SIGABRT, ENOMEM), trouble);
}

static void any_other_crash_stays_a_crash(void **state)
{
    (void)state;
    assert_int_equal(WTERMSIG(status_after_crash(SIGSEGV, ENOENT)), SIGSEGV);
    assert_int_equal(WTERMSIG(status_after_crash(SIGABRT, 0)), SIGABRT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_after_a_failed_allocation_is_running_out_of_memory),
        cmocka_unit_test(any_other_crash_stays_a_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
