#include "fg/tasks/poller.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/test.h"

static void poll_with_no_descriptors(struct fg_poller *poller)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}), 0);
    fg_poller_poll(poller);
    fg_poller_sweep(poller);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

static void a_lack_of_descriptors_is_not_taken_for_a_threads_exit(void **state)
{
    (void)state;
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        _exit((int)sleep(60));
    struct fg_scope scope = {0};
    FG_ARRAY_PUSH(&scope.processes, child);
    struct fg_queue *queue = fg_queue_create(1000000);
    struct fg_poller poller;
    fg_poller_init(&poller, &scope, queue);
    fg_task_files_close(&fg_poller_thread(&poller, child)->files);

    poll_with_no_descriptors(&poller);
    bool was_kept = fg_poller_thread(&poller, child) != NULL;
    kill(child, SIGKILL);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_true(was_kept);
    fg_poller_poll(&poller);
    assert_null(fg_poller_thread(&poller, child));

    fg_poller_deinit(&poller);
    fg_queue_destroy(queue);
    FG_ARRAY_FREE(&scope.processes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lack_of_descriptors_is_not_taken_for_a_threads_exit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
