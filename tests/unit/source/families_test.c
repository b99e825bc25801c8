/* The replacement of a thread's clock events while it forks. The events are real, and the tests
 * give the times of the forks and of the rounds. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "source/perf/families.h"
#include "support/test.h"

struct fixture {
    struct fg_event_spec spec;
    struct fg_event_set events;
    struct fg_families families;
    bool is_open;
    struct fg_error error; /* if it is not */
    pid_t parent;
    pid_t children[2];
};

static pid_t start_sleeper(void)
{
    pid_t pid = fork();
    if (pid == 0)
        _exit(pause());
    assert_true(pid > 0);
    return pid;
}

static void end_sleeper(pid_t pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = FG_NEW(struct fixture);
    *fixture = (struct fixture){.parent = start_sleeper()};
    for (size_t index = 0; index < FG_COUNT(fixture->children); index++)
        fixture->children[index] = start_sleeper();
    struct fg_error *error = &fixture->error;
    assert_true(fg_event_spec_parse("cpu-clock", &fixture->spec, error));
    fg_event_spec_set_period(&fixture->spec,
                             &(struct fg_source_options){.period = 10 * FG_MILLISECOND});
    struct fg_cpus cpus = {0};
    fg_cpus_online(&cpus);
    fixture->is_open =
        fg_event_set_init(&fixture->events, &fixture->spec, &cpus, false, error) &&
        fg_event_set_open(&fixture->events, FG_PERF_ON_THREAD_TREE, fixture->parent, error);
    FG_ARRAY_FREE(&cpus);
    fg_families_init(&fixture->families, &fixture->events);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    fg_families_deinit(&fixture->families);
    fg_event_set_deinit(&fixture->events);
    end_sleeper(fixture->parent);
    for (size_t index = 0; index < FG_COUNT(fixture->children); index++)
        end_sleeper(fixture->children[index]);
    free(fixture);
    return 0;
}

/* Only the kernel's refusal is a reason to skip. */
static void need_events(const struct fixture *fixture)
{
    if (fixture->is_open)
        return;
    const char *message = fixture->error.message;
    print_message("%s\n", message);
    assert_true(strstr(message, "perf_event_open is refused") ||
                strstr(message, "perf_event_open is missing"));
    skip();
}

static const struct fg_family_member *member(const struct fixture *fixture, pid_t tid)
{
    return fg_map_pointer(&fixture->families.threads, (uint64_t)tid);
}

static struct fg_family *family_of(const struct fixture *fixture, pid_t tid)
{
    return fg_map_pointer(&fixture->families.by_number, member(fixture, tid)->family);
}

static bool is_open(const struct fixture *fixture, uint64_t number)
{
    const struct fg_family *family = fg_map_pointer(&fixture->families.by_number, number);
    return family && family->state != FG_FAMILY_CLOSED;
}

/* Begins to retire the parent's family, and returns when the parent got its new events. */
static uint64_t replace_events(struct fixture *fixture)
{
    need_events(fixture);
    struct fg_family *family = family_of(fixture, fixture->parent);
    family->has_costly_copy = true; /* the most urgent cause */
    family->retirement = family->due = fixture->families.due = 0;
    fg_families_end_round(&fixture->families, fg_now());
    assert_ptr_not_equal(family_of(fixture, fixture->parent), family);
    return member(fixture, fixture->parent)->opening_end;
}

static void report_fork(struct fixture *fixture, pid_t child, uint64_t time)
{
    struct fg_event event = {FG_EVENT_FORK, time, child, child,
                             .parent = {fixture->parent, fixture->parent}};
    fg_families_follow(&fixture->families, &event, 0);
}

TEST(the_old_events_sample_a_child_that_may_lack_the_new_until_it_has_its_own)
{
    struct fixture *fixture = *state;
    pid_t child = fixture->children[0];
    uint64_t since = replace_events(fixture);
    uint64_t old = member(fixture, fixture->parent)->previous_family;
    fg_families_end_round(&fixture->families, since + 100 * FG_MICROSECOND);
    assert_true(is_open(fixture, old));

    report_fork(fixture, child, since + 300 * FG_MICROSECOND);
    assert_int_equal(member(fixture, child)->family, old);
    fg_families_end_round(&fixture->families, since + 400 * FG_MICROSECOND);
    assert_int_equal(family_of(fixture, child)->opening.id, child);

    fg_families_end_round(&fixture->families, fg_now() + FG_SECOND);
    assert_false(is_open(fixture, old));
}

TEST(the_child_of_a_fork_that_outlasts_the_old_events_gets_its_own_at_once)
{
    struct fixture *fixture = *state;
    uint64_t time = replace_events(fixture) + FG_SECOND;
    fg_families_end_round(&fixture->families, time);
    assert_false(is_open(fixture, member(fixture, fixture->parent)->previous_family));

    report_fork(fixture, fixture->children[0], time + 1);
    report_fork(fixture, fixture->children[1], time + 2);
    fg_families_end_round(&fixture->families, time + 3);
    assert_int_equal(family_of(fixture, fixture->children[0])->opening.id, fixture->children[0]);
    /* The second fork began after the first, and so it has copied the new events. */
    assert_ptr_equal(family_of(fixture, fixture->children[1]), family_of(fixture, fixture->parent));
}

TEST(events_that_cannot_be_closed_are_not_repeated_for_a_much_later_child)
{
    struct fixture *fixture = *state;
    need_events(fixture);
    fixture->events.combines_side_band = true;
    uint64_t time = fg_now() + FG_SECOND;
    report_fork(fixture, fixture->children[0], time);
    fg_families_end_round(&fixture->families, time + 1);
    assert_ptr_equal(family_of(fixture, fixture->children[0]), family_of(fixture, fixture->parent));
}

#define WITH_EVENTS(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_EVENTS(the_old_events_sample_a_child_that_may_lack_the_new_until_it_has_its_own),
        WITH_EVENTS(the_child_of_a_fork_that_outlasts_the_old_events_gets_its_own_at_once),
        WITH_EVENTS(events_that_cannot_be_closed_are_not_repeated_for_a_much_later_child),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
