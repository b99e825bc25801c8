/* Walks a model of Ruby 3.4's structs, built in this process, for the cases that a live interpreter
 * seldom gives: every position of a long method, and memory that is corrupt. */
#include <errno.h>
#include <unistd.h>

#include "fg/base/memory.h"
#include "fg/language/reader.h"
#include "fg/language/walk.h"
#include "fg/os/remote.h"
#include "runtime/ruby/layout.h"
#include "support/test.h"

#define ADDRESS(object) ((uint64_t)(uintptr_t)(object))

#define STRING_TYPE 0x05
#define ISEQ_TYPE 0x701a
#define TOP_FRAME 0x44440003
#define BLOCK_FRAME 0x22220001

#define WORD_COUNT 1200
#define DIRECT_POSITIONS 54
#define STACK_WORDS 64
#define CONTROL_FRAME_WORDS 7

struct string {
    uint64_t flags, class, length;
    char bytes[16];
};

struct model {
    uint64_t context[32];
    uint64_t thread[64];
    uint64_t vm_stack[STACK_WORDS];
    uint64_t machine_stack[8];
    uint64_t iseq[3];
    uint64_t body[24];
    uint64_t words[WORD_COUNT];
    struct string label, path;
    int32_t entries[WORD_COUNT][3];
    struct {
        uint64_t direct[DIRECT_POSITIONS / 9];
        struct {
            uint32_t rank;
            uint64_t word_ranks, marks[8];
        } blocks[3];
    } table;
    uint64_t *frame;
    struct fg_registers registers;
    struct fg_language_plan plan;
    struct fg_walk *walk;
};

static bool starts_line(size_t position)
{
    return position % 7 == 0 || position % 11 == 0;
}

/* Each stretch of instructions is on the line that is its first position plus one. */
static void build_lines(struct model *model)
{
    uint64_t rank = 0;
    for (size_t position = 0; position < WORD_COUNT; position++) {
        bool is_direct = position < DIRECT_POSITIONS;
        size_t later = is_direct ? 0 : position - DIRECT_POSITIONS;
        __auto_type block = &model->table.blocks[later / 512];
        if (!is_direct && later % 512 == 0)
            block->rank = (uint32_t)rank;
        else if (!is_direct && later % 64 == 0)
            block->word_ranks |= (rank - block->rank) << 9 * (later % 512 / 64 - 1);
        if (starts_line(position))
            model->entries[rank++][0] = (int32_t)position + 1;
        if (is_direct)
            model->table.direct[position / 9] |= rank << 7 * (position % 9);
        else
            block->marks[later % 512 / 64] |= (uint64_t)starts_line(position) << later % 64;
    }
    model->body[14] = ADDRESS(model->entries);
    model->body[16] = rank;
    model->body[17] = ADDRESS(&model->table);
}

static int set_up(void **state)
{
    struct model *model = *state = FG_NEW(struct model);
    model->walk = fg_allocate(1, fg_walk_size());
    struct fg_ruby_layout layout = {.offsets = *fg_ruby_offsets_of((struct fg_ruby_version){3, 4})};
    model->plan = (struct fg_language_plan){FG_LANGUAGE_RUBY, .wants_lines = true};
    memcpy(model->plan.layout, &layout, sizeof(layout));

    model->label = (struct string){STRING_TYPE, 0, 6, "<main>"};
    model->path = (struct string){STRING_TYPE, 0, 7, "/app.rb"};
    model->iseq[0] = ISEQ_TYPE;
    model->iseq[2] = ADDRESS(model->body);
    model->body[0] = (uint64_t)WORD_COUNT << 32;
    model->body[1] = ADDRESS(model->words);
    model->body[8] = ADDRESS(&model->path);
    model->body[9] = model->body[10] = ADDRESS(&model->label);
    build_lines(model);

    model->vm_stack[2] = TOP_FRAME;
    model->frame = &model->vm_stack[STACK_WORDS - CONTROL_FRAME_WORDS];
    model->frame[0] = ADDRESS(model->words + 1);
    model->frame[2] = ADDRESS(model->iseq);
    model->frame[4] = ADDRESS(&model->vm_stack[2]);

    model->context[0] = ADDRESS(model->vm_stack);
    model->context[1] = STACK_WORDS;
    model->context[2] = ADDRESS(model->frame);
    model->context[6] = ADDRESS(model->thread);
    model->context[18] = ADDRESS(model->machine_stack + FG_COUNT(model->machine_stack));
    model->context[20] = sizeof(model->machine_stack) + 1;
    model->machine_stack[3] = ADDRESS(model->context);
    fg_register_set(&model->registers, FG_SP, ADDRESS(model->machine_stack));
    return 0;
}

static int tear_down(void **state)
{
    struct model *model = *state;
    free(model->walk);
    free(model);
    return 0;
}

static ssize_t read_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    ssize_t count = fg_read_remote(tid, address, bytes, size);
    return count < 0 ? -errno : count;
}

/* `frame` is the innermost one, or zeroed. */
static enum fg_walk_end walk(struct model *model, struct fg_language_frame *frame)
{
    struct fg_walked_thread thread = {
        .reader = read_memory,
        .pid = getpid(),
        .tid = getpid(),
        .registers = &model->registers,
        .stack = {(const char *)model->machine_stack, sizeof(model->machine_stack)},
    };
    struct fg_span records = fg_walk_thread(model->walk, &model->plan, &thread);
    for (struct fg_span rest = records; fg_next_language_frame(&rest, frame);)
        if (frame->name.length > 0)
            return fg_walk_end_of(records, FG_LANGUAGE_RUBY);
    *frame = (struct fg_language_frame){0};
    return fg_walk_end_of(records, FG_LANGUAGE_RUBY);
}

static void every_position_has_its_line(void **state)
{
    struct model *model = *state;
    size_t line = 0;
    for (size_t position = 0; position < WORD_COUNT; position++) {
        line = starts_line(position) ? position + 1 : line;
        model->frame[0] = ADDRESS(model->words + position + 1);
        struct fg_language_frame frame;
        assert_int_equal(walk(model, &frame), FG_WALK_WHOLE);
        assert_span_is(frame.name, "rb::<main>:/app.rb");
        assert_span_is(frame.file, "/app.rb");
        assert_int_equal(frame.line, line);
    }
}

static void a_pc_outside_the_bytecode_has_no_line(void **state)
{
    struct model *model = *state;
    struct fg_language_frame frame;
    model->frame[0] = ADDRESS(model->words) - sizeof(uint64_t);
    assert_int_equal(walk(model, &frame), FG_WALK_WHOLE);
    assert_int_equal(frame.line, 0);
}

static void the_context_of_another_stack_is_not_taken(void **state)
{
    struct model *model = *state;
    struct fg_language_frame frame;
    assert_int_equal(walk(model, &frame), FG_WALK_WHOLE);
    model->context[18] += 1 << 20;
    assert_int_equal(walk(model, &frame), FG_WALK_CUT_SHORT);
    assert_int_equal(frame.name.length, 0);
}

static void freed_bytecode_cuts_the_walk_short(void **state)
{
    struct model *model = *state;
    struct fg_language_frame frame;
    assert_int_equal(walk(model, &frame), FG_WALK_WHOLE);
    model->iseq[0] = 0;
    assert_int_equal(walk(model, &frame), FG_WALK_CUT_SHORT);
    assert_int_equal(frame.name.length, 0);
}

static void an_environment_that_encloses_itself_has_no_method(void **state)
{
    struct model *model = *state;
    struct fg_language_frame frame;
    model->vm_stack[1] = ADDRESS(&model->vm_stack[2]) | 1;
    model->vm_stack[2] = BLOCK_FRAME;
    assert_int_equal(walk(model, &frame), FG_WALK_WHOLE);
    assert_span_is(frame.name, "rb::<main>:/app.rb");
}

static void an_endless_string_is_cut(void **state)
{
    struct model *model = *state;
    struct fg_language_frame frame;
    model->path.length = UINT64_MAX;
    assert_int_equal(walk(model, &frame), FG_WALK_WHOLE);
    assert_int_equal(frame.name.length, FG_LONGEST_FRAME_TEXT);
}

#define DEEP_COPY ((size_t)2 << 20)

/* How much a later sample of `asker` copies from 64 bytes below the VM stack. */
static size_t size_after_walk(struct model *model, uint64_t thread_pointer, pid_t asker)
{
    FG_AUTO_FREE struct fg_language_reader *reader = FG_NEW(struct fg_language_reader);
    reader->plans = fg_plans_create();
    model->plan.serial = 1;
    fg_plans_set(reader->plans, (struct fg_plan_change){getpid(), .plan = &model->plan});
    struct fg_sample sample = {
        .registers = model->registers,
        .stack = (const unsigned char *)model->machine_stack,
        .stack_size = sizeof(model->machine_stack),
    };
    FG_AUTO_BUFFER struct fg_buffer records = {0};
    fg_language_read(reader, (struct fg_read_thread){getpid(), getpid(), 0, thread_pointer},
                     &sample, &records);
    assert_int_equal(fg_walk_end_of(fg_buffer_span(&records), FG_LANGUAGE_RUBY), FG_WALK_WHOLE);
    size_t size = fg_language_stack_size(reader, asker, ADDRESS(model->vm_stack) - 64, DEEP_COPY);
    fg_plans_destroy(reader->plans);
    fg_language_reader_deinit(reader);
    return size;
}

static void a_copy_ends_at_a_vm_stack_that_is_on_the_threads_own_stack(void **state)
{
    struct model *model = *state;
    uint64_t near = ADDRESS(model->vm_stack + STACK_WORDS) + 4096;
    assert_int_equal(size_after_walk(model, near, getpid()), 64);
    assert_int_equal(size_after_walk(model, near, getpid() + (1 << 16)), DEEP_COPY);
    assert_int_equal(size_after_walk(model, near + (1 << 20), getpid()), DEEP_COPY);
    ((struct fg_ruby_layout *)model->plan.layout)->wants_thread_start = true;
    assert_int_equal(size_after_walk(model, near, getpid()), DEEP_COPY);
}

TEST(a_row_holds_for_the_later_patch_levels_of_its_version_alone)
{
    assert_non_null(fg_ruby_offsets_of((struct fg_ruby_version){3, 3, 99}));
    assert_null(fg_ruby_offsets_of((struct fg_ruby_version){2, 7, 8}));
    assert_null(fg_ruby_offsets_of((struct fg_ruby_version){4, 1, 0}));
    assert_ptr_not_equal(fg_ruby_offsets_of((struct fg_ruby_version){4, 0, 5}),
                         fg_ruby_offsets_of((struct fg_ruby_version){4, 0, 6}));
}

#define WITH_MODEL(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_MODEL(every_position_has_its_line),
        WITH_MODEL(a_pc_outside_the_bytecode_has_no_line),
        WITH_MODEL(the_context_of_another_stack_is_not_taken),
        WITH_MODEL(freed_bytecode_cuts_the_walk_short),
        WITH_MODEL(an_environment_that_encloses_itself_has_no_method),
        WITH_MODEL(an_endless_string_is_cut),
        WITH_MODEL(a_copy_ends_at_a_vm_stack_that_is_on_the_threads_own_stack),
        cmocka_unit_test(a_row_holds_for_the_later_patch_levels_of_its_version_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
