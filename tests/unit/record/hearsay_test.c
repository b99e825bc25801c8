/* An unverified pid may belong to any process. Here it is ours, which must not be looked at. */
#include <sys/mman.h>
#include <unistd.h>

#include "record/starvation.h"
#include "record/walker.h"
#include "support/test.h"

TEST(the_schedule_of_an_unverified_thread_is_not_read)
{
    /* The kernel brings a thread's running time up to date when it sleeps. */
    usleep(1);
    struct fg_starvation starvation = {0};
    struct fg_event event = {FG_EVENT_SAMPLE, 1, getpid(), gettid(), .is_hearsay = true};
    fg_starvation_observe(&starvation, &event);
    assert_int_equal(starvation.looks, 0);
    event.is_hearsay = false;
    fg_starvation_observe(&starvation, &event);
    assert_int_equal(starvation.looks, 1);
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
    struct fg_processes *processes = fg_processes_create();
    struct fg_event event = {FG_EVENT_EXEC, 1, getpid(), getpid(), .name = "kiln"};
    fg_processes_apply(processes, &event);
    event.kind = FG_EVENT_MAP;
    event.map = (struct fg_map_event){(uintptr_t)code, size, .path = "//anon"};
    fg_processes_apply(processes, &event);

    uint64_t words[8] = {0};
    event.kind = FG_EVENT_SAMPLE;
    event.sample = (struct fg_sample){.stack = (void *)words, .stack_size = sizeof(words)};
    fg_register_set(&event.sample.registers, FG_PC, (uintptr_t)code + size / 2);
    fg_register_set(&event.sample.registers, FG_SP, (uintptr_t)words);
    struct fg_process *process = fg_processes_get(processes, event.pid);
    struct fg_walker *walker = fg_walker_create(&(struct fg_record_options){0});
    struct fg_frames frames = {0};
    struct fg_stack stack = {0};

    event.is_hearsay = true;
    fg_walker_walk(walker, process, &event, &frames, &stack);
    assert_false(is_resident(code));
    event.is_hearsay = false;
    fg_walker_walk(walker, process, &event, &frames, &stack);
    assert_true(is_resident(code));

    FG_ARRAY_FREE(&frames);
    fg_walker_destroy(walker);
    fg_processes_destroy(processes);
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
