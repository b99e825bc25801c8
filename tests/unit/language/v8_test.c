/* Decodes objects and tables that are built in this process, in the forms that a live V8 seldom
 * gives, and corrupt. */
#include <errno.h>
#include <unistd.h>

#include "fg/base/memory.h"
#include "fg/language/walk.h"
#include "fg/os/remote.h"
#include "language/v8/lines.h"
#include "language/v8/positions.h"
#include "language/v8/safepoints.h"
#include "runtime/runtime.h"
#include "support/test.h"

#define ADDRESS(object) ((uint64_t)(uintptr_t)(object))
#define SMALL(number) ((uint64_t)(number) << 32)
#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})

enum {
    SEQUENTIAL = 8,
    CONS = 9,
    SLICED = 11,
    THIN = 13,
    BYTE_ARRAY = 200,
    ARRAY = 201
};

struct model {
    struct fg_registers registers;
    struct fg_walked_thread thread;
    struct fg_language_plan plan;
    struct fg_v8_layout layout;
    struct fg_v8_heap heap;
    size_t used;
    uint64_t words[512];
};

static ssize_t read_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    ssize_t count = fg_read_remote(tid, address, bytes, size);
    return count < 0 ? -errno : count;
}

/* A walk of an empty stack leaves the walk ready for more reads, with none of them cached. */
static struct fg_v8_heap *begin(struct model *model)
{
    fg_walk_thread(model->heap.walk, &model->plan, &model->thread);
    model->heap.counted_chunks = 0;
    return &model->heap;
}

static int set_up(void **state)
{
    struct model *model = *state = FG_NEW(struct model);
    model->thread = (struct fg_walked_thread){
        .reader = read_memory, .pid = getpid(), .tid = getpid(), .registers = &model->registers};
    model->plan.language = FG_LANGUAGE_V8;
    model->layout = (struct fg_v8_layout){
        .byte_array_types = {BYTE_ARRAY}, .bytecode_positions = 16, .bytecode_data = 24};
    model->heap.walk = fg_allocate(1, fg_walk_size());
    model->heap.layout = &model->layout;
    return 0;
}

static int tear_down(void **state)
{
    struct model *model = *state;
    free(model->heap.walk);
    free(model);
    return 0;
}

/* With a map of its own, and room for `size` bytes after its second word. */
static uint64_t *add_object(struct model *model, uint16_t type, uint64_t length, size_t size)
{
    uint64_t *map = &model->words[model->used];
    map[1] = SMALL(type);
    map[2] = ADDRESS(map) + 1;
    map[3] = SMALL(length);
    model->used += 4 + (size + 7) / 8;
    return map + 2;
}

static uint64_t add_bytes(struct model *model, uint16_t type, const void *bytes, size_t size)
{
    uint64_t *object = add_object(model, type, size, size);
    memcpy(object + 2, bytes, size);
    return ADDRESS(object) + 1;
}

static uint64_t *add_pair(struct model *model, uint16_t type, uint64_t length, uint64_t first,
                          uint64_t second)
{
    uint64_t *object = add_object(model, type, length, 16);
    object[2] = first;
    object[3] = second;
    return object;
}

static void assert_text(struct model *model, const uint64_t *string, const char *expected)
{
    struct fg_walk_text text = {0};
    assert_true(fg_v8_add_string(begin(model), ADDRESS(string) + 1, &text));
    assert_true(fg_span_is(fg_walk_text_span(&text), expected));
}

static void a_string_is_read_through_its_parts_and_the_collectors_copy(void **state)
{
    struct model *model = *state;
    uint64_t whole = add_bytes(model, SEQUENTIAL, "oat and rye", 11);
    uint64_t *slice = add_pair(model, SLICED, 3, whole, SMALL(8));
    uint64_t *thin = add_pair(model, THIN, 11, whole, 0);
    uint64_t *cons = add_pair(model, CONS, 14, ADDRESS(slice) + 1, ADDRESS(thin) + 1);
    assert_text(model, cons, "ryeoat and rye");
    uint64_t *moved = add_pair(model, CONS, 0, 0, 0);
    moved[0] = ADDRESS(slice);
    assert_text(model, moved, "rye");
}

static void a_string_that_holds_itself_or_overruns_its_parent_is_not_read(void **state)
{
    struct model *model = *state;
    struct fg_walk_text text = {0};
    uint64_t *cons = add_pair(model, CONS, 5, 0, 0);
    cons[2] = cons[3] = ADDRESS(cons) + 1;
    fg_v8_add_string(begin(model), cons[2], &text);
    assert_int_equal(text.length, 0);
    uint64_t *slice = add_pair(model, SLICED, 3, add_bytes(model, SEQUENTIAL, "oat", 3), SMALL(1));
    assert_false(fg_v8_add_string(begin(model), ADDRESS(slice) + 1, &text));
}

static struct fg_v8_position position_at(struct model *model, uint64_t table, int64_t offset)
{
    bool is_last;
    struct fg_v8_heap *heap = begin(model);
    return fg_v8_find_position(heap, fg_v8_byte_array(heap, table), offset, &is_last);
}

/* Position 9 from offset 3, and then 4 in the first inlined call from offset 10. */
static void an_offset_has_the_last_position_before_it_in_both_encodings(void **state)
{
    struct model *model = *state;
    for (uint8_t bits = 1; bits <= 2; bits++) {
        model->layout.has_breakable_bit = bits == 2;
        uint64_t table = add_bytes(
            model, BYTE_ARRAY, BYTES(4 << bits, 40, 7 << bits | 1, 0xec, 0xff, 0xff, 0xff, 0x0f));
        assert_int_equal(position_at(model, table, 2).offset, FG_V8_NO_POSITION);
        assert_int_equal(position_at(model, table, 3).offset, 9);
        assert_int_equal(position_at(model, table, 9).inlining, FG_V8_NOT_INLINED);
        assert_int_equal(position_at(model, table, 10).offset, 4);
        assert_int_equal(position_at(model, table, 10).inlining, 0);
    }
}

/* The bytecodes are at offsets 0, 2 and 8, and have the positions 0, 1 and 2. */
static void sparkplugs_code_is_matched_with_bytecodes_of_any_width(void **state)
{
    struct model *model = *state;
    model->layout.bytecode_sizes[9] = 2 + 16;
    uint64_t positions = add_bytes(model, BYTE_ARRAY, BYTES(2, 4, 4, 4, 12, 4));
    uint64_t *bytecode = add_object(model, ARRAY, 10, 24);
    bytecode[2] = positions;
    const uint8_t bytecodes[] = {9, 0, 1, 9, 0, 0, 0, 0, 9, 0};
    memcpy(bytecode + 3, bytecodes, sizeof(bytecodes));
    uint64_t sizes = add_bytes(model, BYTE_ARRAY, BYTES(10, 5, 5, 5));
    struct fg_v8_heap *heap = begin(model);
    const uint32_t expected[] = {FG_V8_NO_POSITION, FG_V8_NO_POSITION, 0, 1, 2, FG_V8_NO_POSITION};
    for (size_t index = 0; index < FG_COUNT(expected); index++)
        assert_int_equal(fg_v8_baseline_position(heap, ADDRESS(bytecode),
                                                 fg_v8_byte_array(heap, sizes), 5 * index),
                         expected[index]);
}

static void a_translation_takes_frames_from_its_basis(void **state)
{
    struct model *model = *state;
    /* The second keeps the first's outer frame and a value, and has an inner frame of its own. */
    uint64_t translations = add_bytes(model, BYTE_ARRAY,
                                      BYTES(14, 0, 4, 4, 1, 10, 2, 0, 0, 37, 1, 12, 4, 2, 0, /**/
                                            14, 15, 4, 4, 47, 1, 14, 6, 4, 0));
    uint64_t *data = add_object(model, ARRAY, 18, 18 * sizeof(uint64_t));
    data[2] = translations;
    data[2 + 16] = SMALL(15);
    /* Each field of an entry takes one byte. The last entry has no point of deoptimisation. */
    uint64_t table = add_bytes(model, BYTE_ARRAY,
                               BYTES(0, 0, 0, 0, 3, 0, 0, 0, 0x91, 0, 0, 0, 0, 0, 0, 0, /**/
                                     20, 1, 91, 0, 30, 2, 101, 0, 40, 0, 0, 0)) -
                     1 + FG_V8_ARRAY_DATA;
    struct fg_v8_heap *heap = begin(model);
    struct fg_v8_safepoint_frame frames[FG_V8_MOST_SAFEPOINT_FRAMES];
    const struct fg_v8_safepoint_frame first[] = {{1, 0, 5}, {2, 1, 6}};
    const struct fg_v8_safepoint_frame second[] = {{1, 0, 5}, {3, 2, 7}};
    assert_int_equal(fg_v8_read_safepoint(heap, table, ADDRESS(data), 20, frames), 2);
    assert_memory_equal(frames, first, sizeof(first));
    for (uint64_t offset = 30; offset <= 100; offset += 70) {
        assert_int_equal(fg_v8_read_safepoint(heap, table, ADDRESS(data), offset, frames), 2);
        assert_memory_equal(frames, second, sizeof(second));
    }
    assert_int_equal(fg_v8_read_safepoint(heap, table, ADDRESS(data), 25, frames), 0);
    assert_int_equal(fg_v8_read_safepoint(heap, table, ADDRESS(data), 40, frames), 0);
}

/* Each line has 4,097 characters with its CR LF, so one of those pairs spans two chunks. */
static void lines_are_counted_over_several_walks(void **state)
{
    enum {
        LINE_LENGTH = FG_V8_CHUNK_LENGTH + 1,
        LINE_COUNT = 400
    };
    struct model *model = *state;
    FG_AUTO_FREE char *source = fg_allocate(LINE_COUNT, LINE_LENGTH);
    memset(source, 'x', (size_t)LINE_COUNT * LINE_LENGTH);
    for (size_t line = 1; line <= LINE_COUNT; line++) {
        source[line * LINE_LENGTH - 2] = '\r';
        source[line * LINE_LENGTH - 1] = '\n';
    }
    struct fg_v8_place place = {
        .source = {.address = ADDRESS(source), .length = LINE_COUNT * LINE_LENGTH, .width = 1},
        .line_offset = 10,
        .column_offset = 20,
    };
    uint32_t last = (LINE_COUNT - 1) * LINE_LENGTH + 7;
    assert_int_equal(fg_v8_count_lines(begin(model), &place, last).line, 0);
    struct fg_v8_line found = fg_v8_count_lines(begin(model), &place, last);
    assert_int_equal(found.line, LINE_COUNT + 10);
    assert_int_equal(found.column, 8);
    assert_int_equal(fg_v8_count_lines(begin(model), &place, 7).column, 28);
    assert_int_equal(fg_v8_count_lines(begin(model), &place, place.source.length + 1).line, 0);
}

static void a_perf_maps_marks_of_tiers_are_dropped(void **state)
{
    (void)state;
    const char *const names[] = {"JS:~oat a", "JS:o+oat a", "JS:o*'oat a", "JS:+'oat a",
                                 "JS:oat a"};
    for (size_t index = 0; index < FG_COUNT(names); index++) {
        FG_AUTO_BUFFER struct fg_buffer name = {0};
        fg_add_untiered_name(&name, fg_span_of(names[index]));
        assert_string_equal(fg_buffer_text(&name), "JS:oat a");
    }
}

#define WITH_MODEL(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_MODEL(a_string_is_read_through_its_parts_and_the_collectors_copy),
        WITH_MODEL(a_string_that_holds_itself_or_overruns_its_parent_is_not_read),
        WITH_MODEL(an_offset_has_the_last_position_before_it_in_both_encodings),
        WITH_MODEL(sparkplugs_code_is_matched_with_bytecodes_of_any_width),
        WITH_MODEL(a_translation_takes_frames_from_its_basis),
        WITH_MODEL(lines_are_counted_over_several_walks),
        cmocka_unit_test(a_perf_maps_marks_of_tiers_are_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
