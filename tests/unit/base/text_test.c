#include "support/test.h"

#include "fg/base/number.h"
#include "fg/base/pairs.h"
#include "fg/base/utf8.h"

typedef bool parser(struct fg_span, uint64_t *);

static const struct {
    parser *parse;
    const char *text;
    uint64_t value;
} good_numbers[] = {
    {fg_parse_decimal, "18446744073709551615", UINT64_MAX},
    {fg_parse_hex, "0xFFff", 0xffff},
    {fg_parse_seconds, "512.2501", 512250100000},
    {fg_parse_seconds, ".0000000019", 1},
    {fg_parse_duration, "30", 30 * FG_SECOND},
    {fg_parse_duration, "500ms", 500 * FG_MILLISECOND},
    {fg_parse_duration, "1.5m", 90 * FG_SECOND},
    {fg_parse_utc, "2026-03-01T12:00:00.250Z", 1772366400250000000},
    {fg_parse_utc, "2026-03-01 12:00", 1772366400000000000},
    {fg_parse_utc, "1970-01-02", 86400 * FG_SECOND},
};

static const struct {
    parser *parse;
    const char *text;
} bad_numbers[] = {
    {fg_parse_decimal, ""},
    {fg_parse_decimal, "-1"},
    {fg_parse_decimal, "1a"},
    {fg_parse_decimal, "18446744073709551616"},
    {fg_parse_hex, "0x"},
    {fg_parse_hex, "10000000000000000"},
    {fg_parse_seconds, "."},
    {fg_parse_seconds, "1.2.3"},
    {fg_parse_seconds, "18446744074"},
    {fg_parse_duration, "ms"},
    {fg_parse_duration, "5x"},
    {fg_parse_duration, "300000d"},
    {fg_parse_utc, "2026-02-30"},
    {fg_parse_utc, "2026-03-01T24:00"},
    {fg_parse_utc, "2026-03-01T12:00:00+02:00"},
};

TEST(numbers_parse_exactly)
{
    for (size_t i = 0; i < FG_COUNT(good_numbers); i++) {
        uint64_t value = 0;
        if (!good_numbers[i].parse(fg_span_of(good_numbers[i].text), &value))
            fail_msg("refused: %s", good_numbers[i].text);
        assert_int_equal(value, good_numbers[i].value);
    }
}

TEST(malformed_and_overflowing_numbers_are_refused)
{
    for (size_t i = 0; i < FG_COUNT(bad_numbers); i++)
        if (bad_numbers[i].parse(fg_span_of(bad_numbers[i].text), &(uint64_t){0}))
            fail_msg("accepted: %s", bad_numbers[i].text);
}

TEST(numbers_print_with_their_zeros)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_add_seconds(&text, 512000100999, 6);
    fg_buffer_add_byte(&text, ' ');
    fg_add_grouped(&text, 1000020003);
    fg_buffer_add_byte(&text, ' ');
    fg_add_grouped(&text, UINT64_MAX);
    fg_buffer_add_byte(&text, ' ');
    fg_add_utc(&text, 1772366400005000000);
    assert_string_equal(fg_buffer_text(&text), "512.000100 1,000,020,003 "
                                               "18,446,744,073,709,551,615 "
                                               "2026-03-01T12:00:00.005Z");
}

TEST(any_byte_survives_as_a_value)
{
    char all[256];
    for (int i = 0; i < 256; i++)
        all[i] = (char)i;
    FG_AUTO_BUFFER struct fg_buffer line = {0};
    FG_AUTO_BUFFER struct fg_buffer decoded = {0};
    fg_buffer_add_text(&line, "word =keyless");
    fg_pairs_add(&line, "key", (struct fg_span){all, sizeof(all)});
    assert_null(strchr(fg_buffer_text(&line), ';'));

    struct fg_span rest = fg_buffer_span(&line);
    struct fg_span key;
    struct fg_span value;
    assert_true(fg_pairs_next(&rest, &key, &value));
    assert_span_is(key, "key");
    fg_pairs_decode(&decoded, value);
    assert_true(fg_span_equals(fg_buffer_span(&decoded), (struct fg_span){all, sizeof(all)}));
    assert_false(fg_pairs_next(&rest, &key, &value));
}

TEST(every_character_survives_utf8)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    for (uint32_t character = 0; character <= 0x10ffff; character++) {
        if (character == 0xd800)
            character = 0xe000;
        text.count = 0;
        fg_utf8_add(&text, character);
        struct fg_span rest = fg_buffer_span(&text);
        assert_int_equal(fg_utf8_next(&rest), character);
        assert_int_equal(rest.length, 0);
    }
}

TEST(controls_and_invalid_bytes_are_made_printable)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_add_printable(&text, fg_span_of("\x1b[1m \xc2\x9b \xc0\xaf \xed\xa0\x80 窯 \xe7\xaa"));
    assert_string_equal(fg_buffer_text(&text),
                        "\\x1b[1m \\xc2\\x9b \\xc0\\xaf \\xed\\xa0\\x80 窯 \\xe7\\xaa");
}

TEST(a_long_error_keeps_its_place_and_its_remedy)
{
    struct fg_error error;
    fg_error_set(&error, 0, "%5000s; remedy", "cause");
    fg_error_locate(&error, "file:%d", 7);
    assert_true(fg_span_starts_with(fg_span_of(error.message), "file:7: "));
    assert_true(fg_span_ends_with(fg_span_of(error.message), "cause; remedy"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_parse_exactly),
        cmocka_unit_test(malformed_and_overflowing_numbers_are_refused),
        cmocka_unit_test(numbers_print_with_their_zeros),
        cmocka_unit_test(any_byte_survives_as_a_value),
        cmocka_unit_test(every_character_survives_utf8),
        cmocka_unit_test(controls_and_invalid_bytes_are_made_printable),
        cmocka_unit_test(a_long_error_keeps_its_place_and_its_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
