#include "fg/profile/dialect.h"
#include "fg/profile/location.h"
#include "fg/profile/modes.h"
#include "support/test.h"

TEST(unknown_modes_and_units_give_the_row_of_zeroes)
{
    assert_string_equal(fg_mode_of_pprof_type(fg_span_of("delay"))->name, "off-cpu");
    assert_int_equal(fg_unit_of_long_name(fg_span_of("microseconds"))->size, 1000);
    assert_null(fg_mode_named(fg_span_of("alloc"))->name);
    assert_null(fg_unit_named(fg_span_of("KiB"))->name);
    assert_int_equal(fg_unit_of(&(struct fg_facts){0})->quantity, FG_QUANTITY_UNKNOWN);
}

TEST(a_location_is_split_off_only_if_it_clearly_is_one)
{
    static const struct {
        const char *frame;
        const char *function;
        const char *file;
        int64_t line;
    } cases[] = {
        {"glaze:kiln.c:41_[k]", "glaze_[k]", "kiln.c", 41},
        {"a::b:https://x/a.js:7:12", "a::b", "https://x/a.js", 7},
        {"com.acme.Oven.heat:9", "com.acme.Oven.heat", "", 9},
        {"my-jvm`com.acme.Oven.heat:9", "my-jvm`com.acme.Oven.heat", "", 9},
        {"jit`JS:*spin /pot.js:10:3", "jit`JS:*spin /pot.js:10:3", "", 0},
        {"app:reader:1", "app:reader:1", "", 0},
        {"JS:spin /pot.js:10:3", "JS:spin /pot.js:10:3", "", 0},
    };
    for (size_t i = 0; i < FG_COUNT(cases); i++) {
        FG_AUTO_BUFFER struct fg_buffer function = {0};
        FG_AUTO_BUFFER struct fg_buffer joined = {0};
        struct fg_source_location location = fg_frame_split(fg_span_of(cases[i].frame), &function);
        assert_span_is(fg_buffer_span(&function), cases[i].function);
        assert_span_is(location.file, cases[i].file);
        assert_int_equal(location.line, cases[i].line);
        fg_frame_join(&joined, fg_buffer_span(&function), location);
        assert_span_is(fg_buffer_span(&joined), cases[i].frame);
    }
    assert_span_is(fg_frame_parse(fg_span_of("app:reader:1")).location.file, "reader");
}

TEST(java_descriptors_are_recognised)
{
    assert_true(fg_is_java_descriptor(fg_span_of("[[I")));
    assert_true(fg_is_java_descriptor(fg_span_of("Ljava/lang/Obj")));
    assert_false(fg_is_java_descriptor(fg_span_of(" const")));
    assert_span_is(fg_without_java_class_prefix(fg_span_of("Lorg/Foo;::bar")), "org/Foo;::bar");
    assert_span_is(fg_without_java_class_prefix(fg_span_of("Lexer::next")), "Lexer::next");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_modes_and_units_give_the_row_of_zeroes),
        cmocka_unit_test(a_location_is_split_off_only_if_it_clearly_is_one),
        cmocka_unit_test(java_descriptors_are_recognised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
