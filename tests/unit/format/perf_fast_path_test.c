/* The perf reader's fast paths, against its parsers, for every change of one byte to some lines. */
#include "support/test.h"

#include "format/perf/syntax.h"

static const char replacements[] = "07a .:/()+x-#\t";

static size_t variant_count(const char *text)
{
    return strlen(text) * strlen(replacements);
}

static struct fg_span variant(const char *text, size_t index, struct fg_buffer *buffer)
{
    buffer->count = 0;
    fg_buffer_add_text(buffer, text);
    buffer->items[index / strlen(replacements)] = replacements[index % strlen(replacements)];
    return fg_buffer_span(buffer);
}

static void assert_same_header(const struct fg_perf_header *a, const struct fg_perf_header *b)
{
    assert_true(a->has_time == b->has_time && a->time == b->time);
    assert_true(a->has_period == b->has_period && a->period == b->period);
    assert_true(fg_span_equals(a->thread.name, b->thread.name));
    assert_true(fg_span_equals(a->thread.pid, b->thread.pid));
    assert_true(fg_span_equals(a->thread.tid, b->thread.tid));
    assert_true(fg_span_equals(a->event, b->event));
    assert_true(fg_span_equals(a->frame, b->frame));
    assert_true(fg_span_equals(a->record, b->record));
}

TEST(a_repeated_header_has_the_fields_that_parsing_gives)
{
    static const char *const lines[] = {
        "kiln 4100/4101 512.250100: 1 cpu-clock:",
        "oven 3  4101 [002] 512.250100:     250000 cycles:u: ",
        "dd 41 5.000100: raw:enter: NR 1 (5, 7ffc)",
        "w 41 5.000100: 18446744073709551615 faults:      55ac4906314d work (/w)",
    };
    FG_AUTO_BUFFER struct fg_buffer buffer = {0};
    struct fg_perf_header_cache cache = {0};
    for (size_t i = 0; i < FG_COUNT(lines); i++) {
        struct fg_perf_header parsed;
        assert_true(fg_perf_parse_header(fg_span_of(lines[i]), &parsed));
        fg_perf_header_cache_set(&cache, fg_span_of(lines[i]), &parsed);
        size_t new_times = 0;
        uint64_t first_time = parsed.time;
        for (size_t index = 0; index < variant_count(lines[i]); index++) {
            struct fg_span line = variant(lines[i], index, &buffer);
            const struct fg_perf_header *repeat = fg_perf_header_cache_match(&cache, line);
            if (!repeat)
                continue;
            assert_true(fg_perf_parse_header(line, &parsed));
            assert_same_header(repeat, &parsed);
            new_times += repeat->time != first_time;
        }
        assert_true(new_times >= 7);
    }
    fg_buffer_deinit(&cache.line);
}

static void assert_same_frame(struct fg_span one, struct fg_span other)
{
    struct fg_frame_text a;
    struct fg_frame_text b;
    assert_int_equal(fg_perf_parse_frame(fg_perf_without_line_end(one), &a),
                     fg_perf_parse_frame(fg_perf_without_line_end(other), &b));
    assert_true(fg_span_equals(a.symbol, b.symbol));
    assert_true(fg_span_equals(a.module, b.module));
    assert_true(a.code == b.code && a.is_inlined == b.is_inlined);
}

TEST(a_zeroed_frame_differs_in_its_address_and_offset_alone)
{
    static const char *const lines[] = {
        "\t            4a10 glaze(int)+0x1a (/opt/kiln)\n",
        "\tffffffff816d92ca zap+0x77a ([kernel.kallsyms])\r\n",
        "\t4a10 [unknown] (/opt/a+0x12 (deleted))\n",
        "\t4a10 dip+0x1+0x2 (inlined)\n",
        "\t4a10 (/opt/kiln)\n",
    };
    FG_AUTO_BUFFER struct fg_buffer buffer = {0};
    FG_AUTO_BUFFER struct fg_buffer zeroed = {0};
    assert_true(fg_perf_zero_address(fg_span_of(lines[0]), &zeroed));
    assert_span_is(fg_buffer_span(&zeroed), "\t0 glaze(int)+0x0 (/opt/kiln)\n");
    for (size_t i = 0; i < FG_COUNT(lines); i++) {
        for (size_t index = 0; index < variant_count(lines[i]); index++) {
            struct fg_span line = variant(lines[i], index, &buffer);
            if (fg_perf_zero_address(line, &zeroed))
                assert_same_frame(line, fg_buffer_span(&zeroed));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_repeated_header_has_the_fields_that_parsing_gives),
        cmocka_unit_test(a_zeroed_frame_differs_in_its_address_and_offset_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
