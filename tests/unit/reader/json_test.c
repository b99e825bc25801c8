#include "support/test.h"

#include "fg/reader/json.h"

static void open_text(struct fg_json *json, const char *text, struct fg_error *error)
{
    fg_json_open_text(json, fg_span_of(text), NULL, error);
}

TEST(values_that_are_not_read_are_skipped)
{
    struct fg_error error;
    FG_AUTO_JSON struct fg_json json;
    open_text(&json, "{\"a\":{\"id\":1,\"b\":[{\"id\":2}]},\"id\":null,\"c\":[],\"id\":3}", &error);
    assert_true(fg_json_find(&json, "id"));
    assert_int_equal(fg_json_integer(&json), 3);
    assert_true(fg_json_finish(&json, false));
}

TEST(a_loop_ends_with_its_container)
{
    struct fg_error error;
    FG_AUTO_JSON struct fg_json json;
    open_text(&json, "[[1,null],[],7,[[2]]]", &error);
    FG_AUTO_BUFFER struct fg_buffer lengths = {0};
    for (unsigned outer = fg_json_array(&json); fg_json_next(&json, outer);) {
        size_t length = 0;
        for (unsigned inner = fg_json_array(&json); fg_json_next(&json, inner);)
            length++;
        fg_buffer_add_decimal(&lengths, length);
    }
    assert_string_equal(fg_buffer_text(&lengths), "2001");
}

TEST(strings_are_unescaped_and_lone_surrogates_replaced)
{
    static const char *const pairs[][2] = {
        {"\"a\\n\\\"\\u00e9\"", "a\n\"\xc3\xa9"},
        {"\"\\ud83d\\uDE00\"", "\xf0\x9f\x98\x80"},
        {"\"\\ud800\"", "\xef\xbf\xbd"},
        {"\"\\ud800x\\udc00\"", "\xef\xbf\xbdx\xef\xbf\xbd"},
        {"\"\\ud800\\u0078\"", "\xef\xbf\xbdx"},
        {"\"\\ud800\\ud83d\\ude00\"", "\xef\xbf\xbd\xf0\x9f\x98\x80"},
        {"\"\\\\ud800\"", "\\ud800"},
        {"\"\xff\xc3\"", "\xff\xc3"},
        {"\"a\\u0000b\"", "a"},
    };
    for (size_t i = 0; i < FG_COUNT(pairs); i++) {
        struct fg_error error;
        FG_AUTO_JSON struct fg_json json;
        open_text(&json, pairs[i][0], &error);
        assert_span_is(fg_json_text(&json), pairs[i][1]);
    }
}

TEST(raw_control_characters_in_strings_are_kept)
{
    static const char *const expected[] = {"a\tb", "\xff\1", "\n\\\xff\2", "\t\3\xef\xbf\xbd\4",
                                           "NaN"};
    struct fg_error error;
    FG_AUTO_JSON struct fg_json json;
    open_text(&json, "[\"a\tb\",\n\"\xff\1\",\t\"\n\\\\\xff\2\",\"\\t\3\\ud800\4\",\"NaN\"]",
              &error);
    unsigned array = fg_json_array(&json);
    for (size_t i = 0; i < FG_COUNT(expected); i++) {
        assert_true(fg_json_next(&json, array));
        assert_span_is(fg_json_text(&json), expected[i]);
    }
    assert_true(fg_json_finish(&json, false));
}

TEST(nan_and_infinity_are_values_that_are_never_valid_numbers)
{
    static const char *const expected[] = {"NaN", "Infinity", "-Infinity"};
    struct fg_error error;
    FG_AUTO_JSON struct fg_json json;
    open_text(&json, "[NaN, Infinity,-Infinity,1NaN]", &error);
    unsigned array = fg_json_array(&json);
    for (size_t i = 0; i < FG_COUNT(expected); i++) {
        assert_true(fg_json_next(&json, array));
        assert_span_is(fg_json_text(&json), expected[i]);
        assert_int_equal(fg_json_integer(&json), FG_JSON_INVALID);
        assert_int_equal(fg_json_scale(fg_json_number(&json), 1000), FG_JSON_INVALID);
    }
    assert_false(fg_json_finish(&json, false));
    assert_contains(error.message, "bad JSON at byte 27");
}

TEST(a_token_that_starts_a_chunk_is_restored)
{
    static const char *const pairs[][2] = {{"NaN", "NaN"}, {"\"a\tb\"", "a\tb"}};
    for (size_t i = 0; i < FG_COUNT(pairs); i++) {
        FG_AUTO_BUFFER struct fg_buffer text = {0};
        fg_buffer_add_text(&text, "[");
        while (text.count < 64 << 10)
            fg_buffer_printf(&text, "%s,", pairs[i][0]);
        FG_ARRAY_LAST(&text) = ']';
        struct fg_error error;
        FG_AUTO_JSON struct fg_json json;
        open_text(&json, fg_buffer_text(&text), &error);
        for (unsigned array = fg_json_array(&json); fg_json_next(&json, array);)
            assert_span_is(fg_json_text(&json), pairs[i][1]);
        assert_true(fg_json_finish(&json, false));
    }
}

TEST(numbers_are_exact_or_invalid)
{
    static const struct {
        const char *text;
        int64_t integer;
        int64_t thousandths;
    } cases[] = {
        {"-7 ", -7, -7000},
        {"2e3 ", 2000, 2000000},
        {"0.25 ", FG_JSON_INVALID, 250},
        {"9007199254740993 ", 9007199254740993, 9007199254740993000},
        {"9223372036854775806 ", INT64_MAX - 1, FG_JSON_INVALID},
        {"18446744073709551617 ", FG_JSON_INVALID, FG_JSON_INVALID},
        {"1e999 ", FG_JSON_INVALID, FG_JSON_INVALID},
        {"\"1\"", FG_JSON_INVALID, FG_JSON_INVALID},
    };
    for (size_t i = 0; i < FG_COUNT(cases); i++) {
        struct fg_error error;
        FG_AUTO_JSON struct fg_json json;
        open_text(&json, cases[i].text, &error);
        assert_int_equal(fg_json_integer(&json), cases[i].integer);
        assert_int_equal(fg_json_scale(fg_json_number(&json), 1000), cases[i].thousandths);
    }
}

/* The file is larger than the head, and its members have many lengths, so that chunks and reads end
 * at every position within a member. */
TEST(a_long_file_is_read_whole_and_an_error_at_its_end_has_its_position)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_buffer_add_text(&text, "{");
    int count = 0;
    for (; text.count < FG_JSON_HEAD_SIZE * 5 / 4; count++)
        fg_buffer_printf(&text, "\"key\\t\": %*s\"\\udc00,\t%d\",\n", count % 13, "", count);
    fg_buffer_add_text(&text, "?");

    struct fg_error error;
    FG_AUTO_INPUT struct fg_input *input =
        fg_input_open(scratch_file("long", fg_buffer_span(&text)), NULL, &error);
    FG_AUTO_JSON struct fg_json json;
    fg_json_open(&json, input, NULL, &error);
    int seen = 0;
    for (unsigned object = fg_json_object(&json); fg_json_next(&json, object); seen++) {
        FG_AUTO_FREE char *expected = fg_format("\xef\xbf\xbd,\t%d", seen);
        assert_true(fg_json_key_is(&json, "key\t"));
        assert_span_is(fg_json_text(&json), expected);
    }
    assert_int_equal(seen, count);
    assert_false(fg_json_finish(&json, false));
    FG_AUTO_FREE char *position = fg_format("long:%d: bad JSON at byte %zu", count + 1, text.count);
    assert_contains(error.message, position);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_that_are_not_read_are_skipped),
        cmocka_unit_test(a_loop_ends_with_its_container),
        cmocka_unit_test(strings_are_unescaped_and_lone_surrogates_replaced),
        cmocka_unit_test(raw_control_characters_in_strings_are_kept),
        cmocka_unit_test(nan_and_infinity_are_values_that_are_never_valid_numbers),
        cmocka_unit_test(a_token_that_starts_a_chunk_is_restored),
        cmocka_unit_test(numbers_are_exact_or_invalid),
        cmocka_unit_test(a_long_file_is_read_whole_and_an_error_at_its_end_has_its_position),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
