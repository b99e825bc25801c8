#include "support/test.h"

#include "fg/fold/fold.h"
#include "format/perf/syntax.h"

#define FRAME(symbol) "\t            4a10 " symbol "+0x1a (/opt/kiln)\n"
#define PERF_SAMPLE(leaf) \
    "kiln 4101   512.250100:     250000 cpu-clock: \n" FRAME(leaf) FRAME("main") "\n"
#define OWN_SAMPLE(leaf) "kiln 4100/4101 512.250100: 1 cpu-clock:\n" FRAME(leaf) FRAME("main") "\n"

/* Folds `text`, and gives the result in `folded`; false if it held no stacks. */
static bool fold(struct fg_span text, struct fg_buffer *folded)
{
    const char *path = scratch_file("input", text);
    const char *result = scratch_path("result");
    struct fg_io_options io = {.inputs = &path, .input_count = 1};
    struct fg_error error = {0};
    FG_AUTO_PROFILE struct fg_profile *profile = fg_fold(&io, &(struct fg_fold_options){0}, &error);
    if (!profile)
        return false;

    FG_AUTO_OUTPUT struct fg_output *output = fg_output_open(result, FG_OUTPUT_STREAM, &error);
    assert_non_null(output);
    fg_folded_write(profile, false, output);
    folded->count = 0;
    fg_buffer_add(folded, fg_buffer_span(fg_output_buffer(output)));
    return true;
}

TEST(headers_give_their_fields_whatever_the_thread_is_called)
{
    static const struct {
        const char *line, *name, *pid, *tid, *event, *frame;
        uint64_t period;
    } rows[] = {
        {"oven 3 4101 cycles: ", "oven 3", "", "4101", "cycles", ""},
        {"oven  4101     250000 cycles:u: ", "oven", "", "4101", "cycles:u", "", 250000},
        {"tmux: server 41 cycles:", "tmux: server", "", "41", "cycles", ""},
        {"v 1.2: io 7/8 [003] 5.000100: 9 cs:", "v 1.2: io", "7", "8", "cs", "", 9},
        {"[1] 2/3 41 [000] 5.000100: cs:", "[1] 2/3", "", "41", "cs", ""},
        {":-1    -1/-1    [002] 5.000100: 1 cs:", ":-1", "-1", "-1", "cs", "", 1},
        {"U 41 U     2026-03-01 12:00:00.000001 5.000100: 2 cs:", "U", "", "41", "cs", "", 2},
        {"dd 41 5.000100: raw:enter: NR 1 (5, 7ffc)", "dd", "", "41", "raw:enter", ""},
        {"              dd      55ac4906314d work", "dd", "", "", "", "55ac4906314d work"},
        {"w 41 5.000100:             401155 work", "w", "", "41", "", "401155 work"},
        {"w 41 5.000100: 1 faults:     55cdb57eb010 data (/w) ffffffff8187cfb8 load ([k])", "w", "",
         "41", "faults", "ffffffff8187cfb8 load ([k])", 1},
    };
    for (size_t i = 0; i < FG_COUNT(rows); i++) {
        struct fg_perf_header header;
        assert_true(fg_perf_parse_header(fg_span_of(rows[i].line), &header));
        assert_span_is(header.thread.name, rows[i].name);
        assert_span_is(header.thread.pid, rows[i].pid);
        assert_span_is(header.thread.tid, rows[i].tid);
        assert_span_is(header.event, rows[i].event);
        assert_span_is(header.frame, rows[i].frame);
        assert_int_equal(header.period, rows[i].period);
    }
}

TEST(frames_give_their_symbol_and_module_whatever_the_brackets)
{
    static const struct {
        const char *line, *symbol, *module;
        enum fg_code code;
    } rows[] = {
        {"\t4a10 fire(int)+0x1a", "fire(int)", ""},
        {"\t4a10 fire(int)", "fire(int)", ""},
        {"\t4a10 fire (/opt/a (x86)/k.so (deleted))", "fire", "/opt/a (x86)/k.so"},
        {"\t4a10 fire (/opt/1) old/k.so)", "fire", "/opt/1) old/k.so"},
        {"\t4a10 fire+0x1 (/opt/k.so+0x4a10) insn: 01 c7", "fire", "/opt/k.so"},
        {"\t4a10  (/opt/k.so)", "", "/opt/k.so"},
        {"\t4a10 f (/a.js:1) (/tmp/perf-1.map)", "f (/a.js:1)", "/tmp/perf-1.map", FG_CODE_JIT},
        {"\t4a10 poll (/lib/modules/e.ko.xz)", "poll", "/lib/modules/e.ko.xz", FG_CODE_KERNEL},
        {"\t4a10 [unknown] ([heap])", "", "[heap]"},
    };
    for (size_t i = 0; i < FG_COUNT(rows); i++) {
        struct fg_frame_text text;
        assert_true(fg_perf_parse_frame(fg_span_of(rows[i].line), &text) >=
                    FG_PERF_FORMATTED_FRAME);
        assert_span_is(text.symbol, rows[i].symbol);
        assert_span_is(text.module, rows[i].module);
        assert_int_equal(text.code, rows[i].code);
    }
}

TEST(a_warning_changes_nothing_wherever_it_lands)
{
    struct fg_span text = fg_span_of(PERF_SAMPLE("glaze") PERF_SAMPLE("glaze") PERF_SAMPLE("trim"));
    FG_AUTO_BUFFER struct fg_buffer expected = {0};
    FG_AUTO_BUFFER struct fg_buffer mixed = {0};
    FG_AUTO_BUFFER struct fg_buffer folded = {0};
    assert_true(fold(text, &expected));
    for (size_t place = 0; place <= text.length; place++) {
        mixed.count = 0;
        fg_buffer_add(&mixed, fg_span_take(text, place));
        fg_buffer_add_text(&mixed, "Warning:\nProcessed 9 events and lost 2 chunks!\n\n"
                                   "Check IO/CPU overload!\n\n"
                                   "Warning:\n3 out of order events recorded.\n");
        fg_buffer_add(&mixed, fg_span_drop(text, place));
        assert_true(fold(fg_buffer_span(&mixed), &folded));
        assert_string_equal(fg_buffer_text(&folded), fg_buffer_text(&expected));
    }
}

static void check_stacks_are_whole_or_marked(struct fg_span folded)
{
    fg_span_split(&folded, '\n');
    while (folded.length > 0) {
        struct fg_span line = fg_span_split(&folded, '\n');
        struct fg_span stack = fg_span_word(&line);
        if (!fg_span_starts_with(stack, "kiln;[truncated]"))
            assert_span_is(stack, "kiln;main;glaze");
    }
}

TEST(a_stream_cut_anywhere_is_partial_and_invents_no_stack)
{
    static const char first[] = "# fg-record v=1 unit=samples time=512.0\n" OWN_SAMPLE("glaze");
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    FG_AUTO_BUFFER struct fg_buffer folded = {0};
    fg_buffer_add_text(&text, first);
    fg_buffer_add_text(&text, OWN_SAMPLE("glaze") "# fg-record time=513.0 lost=0 end=1");
    for (size_t length = strlen(first); length <= text.count; length++) {
        assert_true(fold((struct fg_span){text.items, length}, &folded));
        assert_int_equal(strstr(fg_buffer_text(&folded), "partial=1") != NULL, length < text.count);
        check_stacks_are_whole_or_marked(fg_buffer_span(&folded));
    }
}

TEST(perf_text_cut_within_a_line_invents_no_stack)
{
    struct fg_span text = fg_span_of(PERF_SAMPLE("glaze") PERF_SAMPLE("glaze"));
    FG_AUTO_BUFFER struct fg_buffer folded = {0};
    for (size_t length = text.length / 2; length < text.length; length++) {
        if (text.bytes[length] == '\n' || text.bytes[length - 1] == '\n')
            continue;
        assert_true(fold(fg_span_take(text, length), &folded));
        check_stacks_are_whole_or_marked(fg_buffer_span(&folded));
    }
}

TEST(names_stay_right_when_the_cache_of_lines_starts_again)
{
    enum {
        SAMPLES = 12000,
        NAME_LENGTH = 900
    };
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    FG_AUTO_BUFFER struct fg_buffer folded = {0};
    for (int i = 0; i < SAMPLES; i++)
        fg_buffer_printf(&text, "kiln 1 5.000000: cs:\n\t%x f%d (/%0*d)\n" FRAME("main") "\n", i,
                         i % 2, NAME_LENGTH, 0);
    assert_true(fold(fg_buffer_span(&text), &folded));
    assert_contains(fg_buffer_text(&folded), "\nkiln;main;f0 6000\nkiln;main;f1 6000\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(headers_give_their_fields_whatever_the_thread_is_called),
        cmocka_unit_test(frames_give_their_symbol_and_module_whatever_the_brackets),
        cmocka_unit_test(a_warning_changes_nothing_wherever_it_lands),
        cmocka_unit_test(a_stream_cut_anywhere_is_partial_and_invents_no_stack),
        cmocka_unit_test(perf_text_cut_within_a_line_invents_no_stack),
        cmocka_unit_test(names_stay_right_when_the_cache_of_lines_starts_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
