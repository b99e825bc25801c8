/* The walker on an interpreter that is laid out in this process's memory, as 3.10 would do it. */
#include <errno.h>

#include "fg/base/buffer.h"
#include "fg/language/python.h"
#include "fg/language/walk.h"
#include "support/test.h"

#define THREAD_POINTER 0x7000

struct string {
    uint64_t header[2], length, hash, state, wide, compact[3];
    char data[16];
};

struct bytes {
    uint64_t header[2], size, hash;
    unsigned char data[16];
};

struct code {
    uint64_t header[2];
    struct string *name, *file;
    uint64_t first_line;
    struct bytes *line_table;
};

struct frame {
    struct frame *previous;
    struct code *code;
    int64_t instruction;
};

static _Alignas(4096) struct {
    void *head;
    struct {
        void *next, *threads;
    } interpreter;
    struct thread {
        struct thread *next;
        uint64_t id;
        struct frame *frame;
    } other, own;
    struct frame inner, outer;
    struct code code;
    struct string name, file;
    struct bytes line_table;
    char rest[4096];
} heap;

static struct fg_walk *walk;
static struct fg_language_plan plan;
static size_t call_count;
static int failure;

static ssize_t read_own(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    (void)tid;
    call_count++;
    uint64_t offset = address - (uintptr_t)&heap;
    if (failure != 0 || offset > sizeof(heap) - size)
        return failure != 0 ? -failure : -EFAULT;
    memcpy(bytes, (char *)&heap + offset, size);
    return (ssize_t)size;
}

static ssize_t read_ranges(pid_t tid, const struct iovec *local, size_t local_count,
                           const struct iovec *remote, size_t remote_count)
{
    size_t calls = call_count + 1;
    size_t filled = 0;
    ssize_t size = 0;
    for (size_t index = 0; index < remote_count; index++)
        for (size_t offset = 0; offset < remote[index].iov_len; offset += local[filled++].iov_len)
            size += read_own(tid, (uintptr_t)remote[index].iov_base + offset,
                             local[filled].iov_base, local[filled].iov_len);
    assert_int_equal(filled, local_count);
    call_count = calls;
    return size;
}

static void set_string(struct string *string, const void *data, size_t length, unsigned width)
{
    *string = (struct string){.length = length, .state = width << 2 | 32};
    memcpy(string->data, data, length * width);
}

static int set_up(void **state)
{
    (void)state;
    heap.head = &heap.interpreter;
    heap.interpreter.threads = &heap.other;
    heap.other = (struct thread){&heap.own, 0x9000, &heap.outer};
    heap.own = (struct thread){NULL, THREAD_POINTER, &heap.inner};
    heap.inner = (struct frame){&heap.outer, &heap.code, 3};
    heap.outer = (struct frame){NULL, &heap.code, 0};
    heap.code = (struct code){{0}, &heap.name, &heap.file, 10, &heap.line_table};
    heap.line_table = (struct bytes){.size = 4, .data = {4, 1, 4, 2}};
    set_string(&heap.name, "f", 1, 1);
    set_string(&heap.file, "a.py", 4, 1);
    const struct fg_python_layout layout = {
        .interpreters = (uintptr_t)&heap.head,
        .minor_version = 10,
        .interpreter_threads = 8,
        .thread_id = offsetof(struct thread, id),
        .thread_frame = offsetof(struct thread, frame),
        .frame_code = offsetof(struct frame, code),
        .frame_instruction = offsetof(struct frame, instruction),
        .code_name = offsetof(struct code, name),
        .code_file = offsetof(struct code, file),
        .code_first_line = offsetof(struct code, first_line),
        .code_line_table = offsetof(struct code, line_table),
    };
    plan = (struct fg_language_plan){FG_LANGUAGE_PYTHON, 1, .wants_lines = true};
    memcpy(plan.layout, &layout, sizeof(layout));
    walk = fg_allocate(1, fg_walk_size());
    failure = 0;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    free(walk);
    return 0;
}

static const struct fg_registers registers;
static const struct fg_walked_thread thread = {.reader = read_own,
                                               .vector_reader = read_ranges,
                                               .thread_pointer = THREAD_POINTER,
                                               .registers = &registers};

static void assert_frames(struct fg_span records, const char *expected, enum fg_walk_end end)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    assert_int_equal(fg_walk_end_of(records, FG_LANGUAGE_PYTHON), end);
    for (struct fg_language_frame frame; fg_next_language_frame(&records, &frame);)
        if (frame.name.length > 0)
            fg_buffer_printf(&text, "%.*s@%u ", FG_SPAN_ARGUMENTS(frame.name), frame.line);
    assert_string_equal(fg_buffer_text(&text), expected);
}

static void assert_walk(const char *expected, enum fg_walk_end end)
{
    call_count = 0;
    assert_frames(fg_walk_thread(walk, &plan, &thread), expected, end);
}

TEST(the_sampled_thread_gives_its_frames_and_lines)
{
    assert_walk("py::f:a.py@13 py::f:a.py@11 ", FG_WALK_WHOLE);
}

TEST(a_walk_like_the_last_two_makes_one_call_and_reads_fresh_memory)
{
    for (int count = 0; count < 2; count++)
        assert_walk("py::f:a.py@13 py::f:a.py@11 ", FG_WALK_WHOLE);
    heap.inner.instruction = 0;
    assert_walk("py::f:a.py@11 py::f:a.py@11 ", FG_WALK_WHOLE);
    assert_int_equal(call_count, 1);
}

TEST(wide_names_become_utf8)
{
    heap.own.frame = &heap.outer;
    set_string(&heap.name, (uint32_t[]){0xe9, 0x540d, 0x20bb7, 0xdc80}, 4, 4);
    set_string(&heap.file, "\xe9", 1, 1);
    assert_walk("py::é名𠮷\xef\xbf\xbd:é@11 ", FG_WALK_WHOLE);
}

TEST(a_cycle_of_frames_or_of_threads_ends_the_walk)
{
    heap.outer.previous = &heap.inner;
    assert_int_equal(fg_walk_end_of(fg_walk_thread(walk, &plan, &thread), FG_LANGUAGE_PYTHON),
                     FG_WALK_CUT_SHORT);
    heap.own.id = 1;
    heap.own.next = &heap.other;
    assert_walk("", FG_WALK_CUT_SHORT);
}

TEST(a_bad_pointer_keeps_the_frames_inside_it)
{
    heap.inner.previous = (struct frame *)(uintptr_t)0x10000;
    assert_walk("py::f:a.py@13 ", FG_WALK_CUT_SHORT);
}

TEST(a_refusal_is_told_from_a_bad_pointer)
{
    failure = EPERM;
    assert_walk("", FG_WALK_FORBIDDEN);
}

TEST(a_walk_is_made_again_from_the_memory_that_it_kept)
{
    FG_AUTO_BUFFER struct fg_buffer kept = {0};
    plan.keeps_memory = true;
    fg_buffer_add(&kept, fg_walk_thread(walk, &plan, &thread));
    failure = EFAULT;
    plan.wants_lines = false;
    assert_frames(fg_walk_again(walk, &plan, thread, fg_buffer_span(&kept)),
                  "py::f:a.py@0 py::f:a.py@0 ", FG_WALK_WHOLE);
}

TEST(it_is_made_again_without_the_part_of_the_stack_that_only_the_walker_had)
{
    FG_AUTO_BUFFER struct fg_buffer kept = {0};
    struct fg_registers known = {0};
    fg_register_set(&known, FG_SP, (uintptr_t)&heap.inner);
    struct fg_walked_thread deep = thread;
    deep.registers = &known;
    deep.stack =
        (struct fg_span){(const char *)&heap.inner, (size_t)(heap.rest - (char *)&heap.inner)};
    deep.extension_size = deep.stack.length - sizeof(heap.inner);
    plan.keeps_memory = true;
    fg_buffer_add(&kept, fg_walk_thread(walk, &plan, &deep));
    deep.stack.length = sizeof(heap.inner);
    deep.extension_size = 0;
    plan.wants_lines = false;
    assert_frames(fg_walk_again(walk, &plan, deep, fg_buffer_span(&kept)),
                  "py::f:a.py@0 py::f:a.py@0 ", FG_WALK_WHOLE);
}

#define WITH_HEAP(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_HEAP(the_sampled_thread_gives_its_frames_and_lines),
        WITH_HEAP(a_walk_like_the_last_two_makes_one_call_and_reads_fresh_memory),
        WITH_HEAP(wide_names_become_utf8),
        WITH_HEAP(a_cycle_of_frames_or_of_threads_ends_the_walk),
        WITH_HEAP(a_bad_pointer_keeps_the_frames_inside_it),
        WITH_HEAP(a_refusal_is_told_from_a_bad_pointer),
        WITH_HEAP(a_walk_is_made_again_from_the_memory_that_it_kept),
        WITH_HEAP(it_is_made_again_without_the_part_of_the_stack_that_only_the_walker_had),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
