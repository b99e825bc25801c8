#include "fg/tasks/arguments.h"

#include <elf.h>
#include <unistd.h>

#include "support/test.h"

#define BASE UINT64_C(0x7ffc00000000)
#define PLATFORM 256
#define START 300
#define STRINGS "kiln\0-t\0KEY=secret\0/bin/kiln"
#define ENVIRONMENT (START + 8)

struct top {
    union {
        uint64_t words[48];
        unsigned char bytes[48 * 8];
    };
    struct fg_sample sample;
};

/* The top of the stack of "KEY=secret kiln -t", above two words of its frames. */
static void lay_out(struct top *top)
{
    *top = (struct top){{{1,
                          BASE,
                          2,
                          BASE + START,
                          BASE + START + 5,
                          0,
                          BASE + ENVIRONMENT,
                          0,
                          AT_SYSINFO_EHDR,
                          BASE + 4096,
                          AT_HWCAP,
                          0,
                          AT_PAGESZ,
                          (uint64_t)getpagesize(),
                          AT_CLKTCK,
                          100,
                          AT_EXECFN,
                          BASE + ENVIRONMENT + 11,
                          AT_PLATFORM,
                          BASE + PLATFORM}}};
    memcpy(top->bytes + PLATFORM, "x86_64", sizeof("x86_64"));
    memcpy(top->bytes + START, STRINGS, sizeof(STRINGS));
    top->sample = (struct fg_sample){.stack = top->bytes, .stack_size = sizeof(top->bytes)};
    fg_register_set(&top->sample.registers, FG_SP, BASE);
}

static void assert_frame(struct fg_span text, const char *expected)
{
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    fg_add_arguments_frame(&name, text);
    assert_string_equal(fg_buffer_text(&name), expected);
}

static void assert_title(const struct top *top, const char *expected)
{
    struct fg_span text;
    assert_true(fg_arguments_in_sample(
        &top->sample, (struct fg_argument_area){BASE + START, BASE + ENVIRONMENT}, &text));
    assert_frame(text, expected);
}

TEST(the_arguments_are_found_from_the_sample_alone)
{
    struct top top;
    lay_out(&top);
    struct fg_argument_area area;
    assert_true(fg_arguments_locate(&top.sample, &area));
    assert_int_equal(area.start, BASE + START);
    assert_int_equal(area.end, BASE + ENVIRONMENT);
    assert_title(&top, "[args: kiln -t]");
}

TEST(they_are_not_looked_for_where_the_environment_might_be_taken_for_them)
{
    struct top top;
    struct fg_argument_area area;
    lay_out(&top);
    memcpy(top.bytes + START, "glazing", sizeof("glazing"));
    assert_false(fg_arguments_locate(&top.sample, &area));
    lay_out(&top);
    top.words[6] = BASE + ENVIRONMENT + 11;
    assert_false(fg_arguments_locate(&top.sample, &area));
}

TEST(a_title_ends_where_the_kernel_would_end_it)
{
    struct top top;
    lay_out(&top);
    memcpy(top.bytes + START, "hot\0\0\0\0", 8);
    assert_title(&top, "[args: hot]");
    memcpy(top.bytes + START, "kiln: firing", sizeof("kiln: firing"));
    assert_title(&top, "[args: kiln: firing]");
}

TEST(a_copy_that_is_cut_anywhere_gives_all_or_nothing_and_no_secret_to_save)
{
    struct top top;
    lay_out(&top);
    for (size_t size = 0; size <= sizeof(top.bytes); size++) {
        FG_AUTO_FREE unsigned char *copy = memcpy(fg_allocate(1, size + 1), top.bytes, size);
        top.sample.stack = copy;
        top.sample.stack_size = size;
        struct fg_argument_area area;
        assert_int_equal(fg_arguments_locate(&top.sample, &area), size >= ENVIRONMENT);
        assert_int_equal(fg_size_below_arguments(&top.sample), FG_MIN(size, PLATFORM));
    }
}

TEST(only_the_folder_of_the_program_is_left_out)
{
    assert_frame(fg_span_of("/usr/bin/python3 /srv/app.py"), "[args: python3 /srv/app.py]");
    assert_frame(fg_span_of("nginx: master /usr/sbin/nginx"),
                 "[args: nginx: master /usr/sbin/nginx]");
    assert_frame(fg_span_of(""), "[args: ]");
}

TEST(long_arguments_stay_distinct_and_are_cut_between_characters)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    FG_AUTO_BUFFER struct fg_buffer one = {0};
    FG_AUTO_BUFFER struct fg_buffer other = {0};
    for (int index = 0; index < 200; index++)
        fg_buffer_add_text(&text, "\xe2\x82\xac");
    fg_add_arguments_frame(&one, fg_buffer_span(&text));
    text.items[302]++;
    fg_add_arguments_frame(&other, fg_buffer_span(&text));
    assert_string_not_equal(fg_buffer_text(&one), fg_buffer_text(&other));
    assert_in_range(one.count, 180, 210);
    assert_contains(fg_buffer_text(&one), "\xac ...");
    assert_contains(fg_buffer_text(&one), "... \xe2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_arguments_are_found_from_the_sample_alone),
        cmocka_unit_test(they_are_not_looked_for_where_the_environment_might_be_taken_for_them),
        cmocka_unit_test(a_title_ends_where_the_kernel_would_end_it),
        cmocka_unit_test(a_copy_that_is_cut_anywhere_gives_all_or_nothing_and_no_secret_to_save),
        cmocka_unit_test(only_the_folder_of_the_program_is_left_out),
        cmocka_unit_test(long_arguments_stay_distinct_and_are_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
