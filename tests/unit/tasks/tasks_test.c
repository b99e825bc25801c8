#include "support/test.h"

#include "fg/tasks/tasks.h"

static int create(void **state)
{
    *state = FG_NEW(struct fg_tasks);
    return 0;
}

static int destroy(void **state)
{
    fg_tasks_deinit(*state);
    free(*state);
    return 0;
}

static void map(struct fg_tasks *tasks, pid_t pid, uint64_t start, uint64_t end)
{
    fg_tasks_add_mapping(tasks, pid, (struct fg_mapping){start, end});
}

static void apply(struct fg_tasks *tasks, enum fg_event_kind kind, pid_t pid, pid_t tid,
                  const char *name)
{
    fg_tasks_apply(tasks, &(struct fg_event){.kind = kind, .pid = pid, .tid = tid, .name = name});
}

static void start(struct fg_tasks *tasks, pid_t parent, pid_t pid, pid_t tid)
{
    struct fg_event event = {
        .kind = FG_EVENT_FORK, .pid = pid, .tid = tid, .parent = {parent, parent}};
    fg_tasks_apply(tasks, &event);
}

static size_t process_count(const struct fg_tasks *tasks)
{
    return tasks->processes.entries.count;
}

/* The end of the mapping at `address`, or 0. */
static uint64_t end_at(struct fg_tasks *tasks, pid_t pid, uint64_t address)
{
    const struct fg_mapping *found = fg_process_mapping(fg_tasks_process(tasks, pid), address);
    return found ? found->end : 0;
}

TEST(a_mapping_replaces_what_it_overlaps)
{
    map(*state, 1, 100, 200);
    map(*state, 1, 140, 160);
    assert_int_equal(end_at(*state, 1, 99), 0);
    assert_int_equal(end_at(*state, 1, 139), 140);
    assert_int_equal(end_at(*state, 1, 140), 160);
    assert_int_equal(end_at(*state, 1, 160), 200);
    assert_int_equal(end_at(*state, 1, 200), 0);

    map(*state, 1, 120, 180);
    assert_int_equal(end_at(*state, 1, 100), 120);
    assert_int_equal(end_at(*state, 1, 150), 180);
    assert_int_equal(end_at(*state, 1, 180), 200);

    map(*state, 1, 50, 250);
    assert_int_equal(end_at(*state, 1, 110), 250);
}

TEST(a_child_inherits_name_and_mappings_and_then_goes_its_own_way)
{
    apply(*state, FG_EVENT_EXEC, 1, 1, "shell");
    map(*state, 1, 100, 200);
    start(*state, 1, 2, 2);
    map(*state, 2, 300, 400);
    map(*state, 1, 500, 600);
    assert_string_equal(fg_tasks_thread_name(*state, 2, 2), "shell");
    assert_int_equal(end_at(*state, 2, 100), 200);
    assert_int_equal(end_at(*state, 1, 300), 0);
    assert_int_equal(end_at(*state, 2, 500), 0);

    apply(*state, FG_EVENT_EXEC, 2, 2, "make");
    assert_string_equal(fg_tasks_thread_name(*state, 2, 2), "make");
    assert_int_equal(end_at(*state, 2, 100), 0);
    assert_int_equal(end_at(*state, 1, 100), 200);
}

TEST(a_process_outlives_its_leader)
{
    map(*state, 1, 100, 200);
    start(*state, 1, 1, 2);
    apply(*state, FG_EVENT_NAME, 1, 2, "worker");
    apply(*state, FG_EVENT_EXIT, 1, 1, NULL);
    assert_int_equal(end_at(*state, 1, 100), 200);
    assert_string_equal(fg_tasks_thread_name(*state, 1, 2), "worker");
    apply(*state, FG_EVENT_EXIT, 1, 2, NULL);
    assert_int_equal(process_count(*state), 0);
}

TEST(a_thread_that_calls_exec_becomes_the_leader)
{
    apply(*state, FG_EVENT_EXEC, 1, 1, "old");
    start(*state, 1, 1, 2);
    apply(*state, FG_EVENT_EXIT, 1, 1, NULL);
    apply(*state, FG_EVENT_EXEC, 1, 1, "new");
    assert_string_equal(fg_tasks_thread_name(*state, 1, 1), "new");
    assert_string_equal(fg_tasks_thread_name(*state, 1, 2), "");
    apply(*state, FG_EVENT_EXIT, 1, 1, NULL);
    assert_int_equal(process_count(*state), 0);
}

TEST(short_processes_leave_nothing_behind_even_if_sampled_after_their_exit)
{
    map(*state, 1, 100, 200);
    for (pid_t pid = 2; pid < 5002; pid++) {
        start(*state, 1, pid, pid);
        map(*state, pid, 300, 400);
        apply(*state, FG_EVENT_EXIT, pid, pid, NULL);
        assert_int_equal(fg_process_pid(fg_tasks_process(*state, pid)), pid);
    }
    apply(*state, FG_EVENT_PROGRESS, 0, 0, NULL);
    assert_int_equal(process_count(*state), 1);
}

TEST(a_tid_that_another_process_claims_stays_with_its_own)
{
    apply(*state, FG_EVENT_EXEC, 1, 1, "first");
    apply(*state, FG_EVENT_EXEC, 2, 2, "second");
    apply(*state, FG_EVENT_NAME, 2, 1, "forged");
    apply(*state, FG_EVENT_EXIT, 2, 1, NULL);
    assert_string_equal(fg_tasks_thread_name(*state, 1, 1), "first");
}

struct extended_process {
    struct fg_process task;
    int *deinit_count;
};

static void count_deinit(struct fg_process *process)
{
    int *count = ((struct extended_process *)process)->deinit_count;
    if (count)
        ++*count;
}

TEST(an_extension_is_reset_by_exec_and_freed_with_the_last_thread)
{
    struct fg_tasks *tasks = *state;
    tasks->process_size = sizeof(struct extended_process);
    tasks->deinit_process = count_deinit;
    int count = 0;
    struct extended_process *process = (struct extended_process *)fg_tasks_add(tasks, 1);
    process->deinit_count = &count;
    apply(tasks, FG_EVENT_EXEC, 1, 1, "new");
    assert_int_equal(count, 1);
    assert_null(process->deinit_count);
    process->deinit_count = &count;
    apply(tasks, FG_EVENT_EXIT, 1, 1, NULL);
    assert_int_equal(count, 2);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, create, destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_mapping_replaces_what_it_overlaps),
        CASE(a_child_inherits_name_and_mappings_and_then_goes_its_own_way),
        CASE(a_process_outlives_its_leader),
        CASE(a_thread_that_calls_exec_becomes_the_leader),
        CASE(short_processes_leave_nothing_behind_even_if_sampled_after_their_exit),
        CASE(a_tid_that_another_process_claims_stays_with_its_own),
        CASE(an_extension_is_reset_by_exec_and_freed_with_the_last_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
