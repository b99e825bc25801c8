#include "support/test.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/input.h"
#include "fg/base/output.h"

#define BYTES(literal) ((struct fg_span){literal, sizeof(literal) - 1})

/* The file's lines, each followed by "|". */
static char *lines_of(const char *path, bool *is_cut)
{
    struct fg_error error = {0};
    FG_AUTO_INPUT struct fg_input *input = fg_input_open(path, NULL, &error);
    assert_non_null(input);
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    struct fg_span line;
    enum fg_read result;
    while ((result = fg_input_line(input, &line, &error)) == FG_READ_MORE)
        fg_buffer_printf(&text, "%.*s|", FG_SPAN_ARGUMENTS(line));
    if (is_cut)
        *is_cut = fg_input_is_cut(input);
    return fg_duplicate(result == FG_READ_END ? fg_buffer_text(&text) : error.message);
}

static void assert_lines(const char *path, const char *expected)
{
    FG_AUTO_FREE char *lines = lines_of(path, NULL);
    assert_string_equal(lines, expected);
}

static struct fg_output *start_output(const char *path, enum fg_output_mode mode, const char *text)
{
    struct fg_error error = {0};
    struct fg_output *output = fg_output_open(path, mode, &error);
    assert_non_null(output);
    fg_output_write(output, fg_span_of(text));
    return output;
}

TEST(every_encoding_and_line_end_gives_the_same_lines)
{
    const struct fg_span forms[] = {
        BYTES("a\n\n\xf0\x9f\x94\xa5\n"),
        BYTES("a\r\n\r\n\xf0\x9f\x94\xa5"),
        BYTES("\xef\xbb\xbf"
              "a\n\n\xf0\x9f\x94\xa5\n"),
        BYTES("\xff\xfe"
              "a\0\n\0\r\0\n\0\x3d\xd8\x25\xdd"),
        BYTES("\xfe\xff\0a\0\n\0\n\xd8\x3d\xdd\x25\0\n"),
    };
    for (size_t i = 0; i < FG_COUNT(forms); i++)
        assert_lines(scratch_file("form", forms[i]), "a||\xf0\x9f\x94\xa5|");
}

TEST(large_output_comes_back_whole_in_every_compression)
{
    static const char *const names[] = {"large", "large.gz", "large.zst"};
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    for (uint64_t i = 0; i < 100000; i++)
        fg_buffer_printf(&text, "%llx\n", i * i * 0x9e3779b97f4a7c15ULL);
    for (size_t i = 0; i < FG_COUNT(names); i++) {
        struct fg_error error = {0};
        const char *path = scratch_path(names[i]);
        FG_AUTO_OUTPUT struct fg_output *output =
            start_output(path, FG_OUTPUT_ATOMIC, fg_buffer_text(&text));
        assert_true(fg_output_finish(output, &error));

        FG_AUTO_INPUT struct fg_input *input = fg_input_open(path, NULL, &error);
        FG_AUTO_BUFFER struct fg_buffer copy = {0};
        for (struct fg_span lines; fg_input_lines(input, &lines, &error) == FG_READ_MORE;) {
            assert_true(fg_span_ends_with(lines, "\n"));
            fg_buffer_add(&copy, lines);
        }
        assert_true(fg_span_equals(fg_buffer_span(&copy), fg_buffer_span(&text)));
        assert_false(fg_input_is_cut(input));
    }
}

TEST(an_unfinished_compressed_stream_gives_its_whole_lines_and_is_marked)
{
    static const char *const names[] = {"cut.gz", "cut.zst"};
    for (size_t i = 0; i < FG_COUNT(names); i++) {
        const char *path = scratch_path(names[i]);
        FG_AUTO_OUTPUT struct fg_output *output = start_output(path, FG_OUTPUT_STREAM, "a 1\nb 2");
        assert_true(fg_output_flush(output, &(struct fg_error){0}));
        bool is_cut = false;
        FG_AUTO_FREE char *lines = lines_of(path, &is_cut);
        assert_string_equal(lines, "a 1|");
        assert_true(is_cut);
    }
}

TEST(damaged_and_unknown_compression_is_named)
{
    FG_AUTO_FREE char *gzip = lines_of(scratch_file("bad", BYTES("\x1f\x8bnonsense")), NULL);
    assert_contains(gzip, "bad: damaged gzip data");
    FG_AUTO_FREE char *xz = lines_of(scratch_file("xz", BYTES("\xfd\x37zXZ\0")), NULL);
    assert_contains(xz, "xz -dc");
}

TEST(a_line_at_the_limit_is_refused_by_number)
{
    const char *path = scratch_file("long", BYTES("short\n"));
    assert_int_equal(truncate(path, 2 * FG_LINE_LIMIT), 0);
    FG_AUTO_FREE char *message = lines_of(path, NULL);
    assert_contains(message, "long:2: the line reaches the limit of 64 MiB");
}

TEST(an_unfinished_result_leaves_the_old_file)
{
    const char *path = scratch_file("old", BYTES("old\n"));
    struct fg_output *output = start_output(path, FG_OUTPUT_ATOMIC, "new\n");
    assert_true(fg_output_flush(output, &(struct fg_error){0}));
    fg_output_destroy(output);
    assert_lines(path, "old|");

    fg_output_destroy(start_output(path, FG_OUTPUT_STREAM, "never flushed\n"));
    assert_lines(path, "old|");
}

TEST(replacing_keeps_a_link_and_the_mode)
{
    const char *target = scratch_file("target", BYTES("old\n"));
    const char *link = scratch_path("link");
    assert_int_equal(chmod(target, 0600), 0);
    assert_int_equal(symlink(target, link), 0);
    FG_AUTO_OUTPUT struct fg_output *output = start_output(link, FG_OUTPUT_ATOMIC, "new\n");
    assert_true(fg_output_finish(output, &(struct fg_error){0}));
    assert_lines(target, "new|");
    struct stat status;
    assert_int_equal(stat(target, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

TEST(a_full_device_is_an_error)
{
    if (access("/dev/full", W_OK) != 0) {
        print_message("skipped: there is no /dev/full\n");
        skip();
    }
    struct fg_error error = {0};
    FG_AUTO_OUTPUT struct fg_output *output = start_output("/dev/full", FG_OUTPUT_ATOMIC, "x");
    assert_false(fg_output_finish(output, &error));
    assert_int_equal(error.number, ENOSPC);
}

TEST(a_reader_that_has_gone_is_noticed_without_a_write)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    struct fg_error error = {0};
    FG_AUTO_FREE char *path = fg_format("/dev/fd/%d", ends[1]);
    FG_AUTO_OUTPUT struct fg_output *output = fg_output_open(path, FG_OUTPUT_STREAM, &error);
    assert_true(fg_output_check_reader(output, &error));
    close(ends[0]);
    assert_false(fg_output_check_reader(output, &error));
    assert_int_equal(error.number, EPIPE);
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_and_line_end_gives_the_same_lines),
        cmocka_unit_test(large_output_comes_back_whole_in_every_compression),
        cmocka_unit_test(an_unfinished_compressed_stream_gives_its_whole_lines_and_is_marked),
        cmocka_unit_test(damaged_and_unknown_compression_is_named),
        cmocka_unit_test(a_line_at_the_limit_is_refused_by_number),
        cmocka_unit_test(an_unfinished_result_leaves_the_old_file),
        cmocka_unit_test(replacing_keeps_a_link_and_the_mode),
        cmocka_unit_test(a_full_device_is_an_error),
        cmocka_unit_test(a_reader_that_has_gone_is_noticed_without_a_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
