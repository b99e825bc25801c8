#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/resources.h"
#include "support/test.h"

static __attribute__((noinline)) int use_much_stack(void)
{
    volatile char bytes[512 << 10];
    bytes[0] = 0;
    return bytes[0];
}

TEST(the_stack_has_room_after_the_address_space_has_run_out)
{
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(SIGSEGV, SIG_DFL);
        /* Finite, and yet enough for a sanitizer. */
        const rlim_t large = (rlim_t)1 << 60;
        setrlimit(RLIMIT_AS, &(struct rlimit){large, large});
        fg_prepare_resources();
        setrlimit(RLIMIT_AS, &(struct rlimit){0});
        _exit(use_much_stack());
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stack_has_room_after_the_address_space_has_run_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
