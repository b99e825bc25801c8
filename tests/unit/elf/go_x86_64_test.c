/* Assembles a small pclntab, with the moduledata of several versions of Go. Run it from the top of
 * the tree. */
#include "fg/elf/go.h"

#include <fcntl.h>

#include "fg/base/descriptor.h"
#include "support/test.h"

struct program {
    struct fg_image image;
    struct fg_go_table *table;
};

static void close_program(struct program *program)
{
    free(program->table);
    fg_image_deinit(&program->image);
}

static void open_source(struct program *program, const char *name, const char *flags)
{
    FG_AUTO_FREE char *command =
        fg_format("gcc -shared -nostdlib %s -o '%s' tests/fuzz/programs/%s", flags,
                  scratch_path("program"), name);
    assert_int_equal(system(command), 0);
    FG_AUTO_CLOSE int descriptor = open(scratch_path("program"), O_RDONLY);
    fg_images_prepare();
    assert_true(fg_image_load(&program->image, descriptor));
    program->table = fg_go_table_find(&program->image);
}

/* The numbers are of the words before minpc, and between text and gofunc. */
static void open_program(struct program *program, int before_text, int before_calls)
{
    FG_AUTO_FREE char *flags =
        fg_format("-DBEFORE_TEXT=%d -DBEFORE_CALLS=%d", before_text, before_calls);
    open_source(program, "go_x86_64.S", flags);
}

/* Returns an address within the call that is inlined into main.main. */
static uint64_t find_main(const struct program *program, struct fg_go_function *function)
{
    assert_non_null(program->table);
    assert_true(fg_go_function_at(program->table, fg_go_code_start(program->table), function));
    assert_true(fg_go_function_at(program->table, function->end, function));
    assert_string_equal(function->name, "main.main");
    return function->start + 4;
}

TEST(inlined_calls_are_found_as_go_1_20_and_go_1_27_place_them)
{
    const int gaps[] = {17, 20};
    for (size_t i = 0; i < FG_COUNT(gaps); i++) {
        FG_CLEANUP(close_program) struct program program = {0};
        open_program(&program, 18, gaps[i]);
        struct fg_go_function function;
        struct fg_go_call call;
        assert_true(fg_go_inlined_call(&function, find_main(&program, &function), &call));
        assert_string_equal(call.name, "main.main.func1");
    }
}

TEST(the_tables_of_go_1_12_and_go_1_13_give_frames_lines_and_inlined_calls)
{
    const char *const flags[] = {"-DGO_1_12", ""};
    for (size_t i = 0; i < FG_COUNT(flags); i++) {
        FG_CLEANUP(close_program) struct program program = {0};
        open_source(&program, "old_go_x86_64.S", flags[i]);
        struct fg_go_function function;
        uint64_t address = find_main(&program, &function);
        uint32_t delta;
        assert_true(fg_go_stack_delta(&function, address, &delta));
        assert_int_equal(delta, 24);
        const char *path;
        unsigned line;
        assert_true(fg_go_line(&function, address, &path, &line));
        assert_string_equal(path, "main.go");
        assert_int_equal(line, 7);
        struct fg_go_call call;
        assert_true(fg_go_inlined_call(&function, address, &call));
        assert_string_equal(call.name, "main.inlined");
    }
}

TEST(inlined_calls_that_cannot_be_found_have_no_name_and_no_line)
{
    FG_CLEANUP(close_program) struct program program = {0};
    open_program(&program, 18, 100);
    struct fg_go_function function;
    uint64_t address = find_main(&program, &function);
    const char *path;
    unsigned line;
    assert_false(fg_go_inlined_call(&function, address, &(struct fg_go_call){0}));
    assert_false(fg_go_line(&function, address, &path, &line));
    assert_true(fg_go_line(&function, function.start, &path, &line));
}

TEST(a_table_whose_code_cannot_be_placed_is_not_used)
{
    const int gaps[] = {17, 19, 21};
    for (size_t i = 0; i < FG_COUNT(gaps); i++) {
        FG_CLEANUP(close_program) struct program program = {0};
        open_program(&program, gaps[i], 17);
        assert_null(program.table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inlined_calls_are_found_as_go_1_20_and_go_1_27_place_them),
        cmocka_unit_test(the_tables_of_go_1_12_and_go_1_13_give_frames_lines_and_inlined_calls),
        cmocka_unit_test(inlined_calls_that_cannot_be_found_have_no_name_and_no_line),
        cmocka_unit_test(a_table_whose_code_cannot_be_placed_is_not_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
