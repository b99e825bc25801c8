/* An unverified pid may belong to any process. Here it is ours, which must not be looked at. */
#include <sys/mman.h>
#include <unistd.h>

#include "record/statistics.h"
#include "record/walker.h"
#include "support/test.h"

TEST(the_schedule_of_an_unverified_thread_is_not_read)
{
    /* The kernel brings a thread's running time up to date when it sleeps. */
    usleep(1);
    struct fg_target *target = fg_target_create(NULL, NULL);
    struct fg_statistics statistics = {0};
    struct fg_event event = {FG_EVENT_SAMPLE, 1, getpid(), gettid(), .is_unverified = true};
    fg_count_run_queue_time(&statistics, target, &event);
    assert_int_equal(statistics.schedstat_count, 0);
    event.is_unverified = false;
    fg_count_run_queue_time(&statistics, target, &event);
    assert_int_equal(statistics.schedstat_count, 1);
    fg_target_destroy(target);
}

static bool is_resident(void *page)
{
    unsigned char flags = 0;
    assert_int_equal(mincore(page, 1, &flags), 0);
    return flags & 1;
}

/* The process was verified when it began. Reading its untouched page makes that resident. */
TEST(generated_code_is_not_read_for_an_unverified_sample)
{
    size_t size = (size_t)getpagesize();
    void *code = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(code, MAP_FAILED);
    struct fg_target *target = fg_target_create(NULL, NULL);
    struct fg_event event = {FG_EVENT_EXEC, 1, getpid(), getpid(), .name = "kiln"};
    fg_target_apply(target, &event);
    event.kind = FG_EVENT_MAP;
    event.map = (struct fg_map_event){(uintptr_t)code, size, .path = "//anon"};
    fg_target_apply(target, &event);

    uint64_t words[8] = {0};
    event.kind = FG_EVENT_SAMPLE;
    event.sample = (struct fg_sample){.stack = (void *)words, .stack_size = sizeof(words)};
    fg_register_set(&event.sample.registers, FG_PC, (uintptr_t)code + size / 2);
    fg_register_set(&event.sample.registers, FG_SP, (uintptr_t)words);
    struct fg_process *process = fg_target_process(target, event.pid);
    struct fg_walker *walker = fg_walker_create(&(struct fg_setup){0}, target);
    struct fg_frames frames = {0};
    struct fg_stack stack = {0};

    event.is_unverified = true;
    fg_walker_walk(walker, process, &event, &frames, &stack);
    assert_false(is_resident(code));
    event.is_unverified = false;
    fg_walker_walk(walker, process, &event, &frames, &stack);
    assert_true(is_resident(code));

    FG_ARRAY_FREE(&frames);
    fg_walker_destroy(walker);
    fg_target_destroy(target);
    munmap(code, size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_schedule_of_an_unverified_thread_is_not_read),
        cmocka_unit_test(generated_code_is_not_read_for_an_unverified_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
