#include "sentence.h"

#include <math.h>

#include "fg/base/number.h"
#include "fg/base/utf8.h"

enum {
    NAME_COLUMNS = 60,
    PATTERN_BYTES = 100, /* a longer name is matched by its start */
    MOST_FILES = 3,
};

static const struct fg_column columns[] = {
    {"FINDING", "kind", true},
    {NULL, "weight"},
    {NULL, "percent"},
    {NULL, "name", true},
    {"DETAILS", "text", true, .wraps = true},
};

void fg_start_findings(struct fg_top_writer *writer)
{
    fg_top_start_grid(writer, columns, FG_COUNT(columns));
}

void fg_say(struct fg_top_writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fg_buffer_vprintf(&writer->text, format, arguments);
    va_end(arguments);
}

void fg_say_name(struct fg_top_writer *writer, const char *before, fg_name name)
{
    fg_buffer_add_text(&writer->text, before);
    fg_elide_name(&writer->text, fg_top_text(writer->top, name), NAME_COLUMNS);
}

void fg_say_share(struct fg_top_writer *writer, const char *before, fg_weight weight)
{
    fg_buffer_add_text(&writer->text, before);
    fg_add_share(&writer->text, weight, writer->top->whole);
}

void fg_say_time(struct fg_top_writer *writer, const char *before, double seconds)
{
    fg_buffer_add_text(&writer->text, before);
    fg_add_rough_time(&writer->text, seconds);
}

void fg_say_count(struct fg_top_writer *writer, const char *before, double count)
{
    fg_buffer_add_text(&writer->text, before);
    fg_add_grouped(&writer->text, count < 0x1p63 ? (uint64_t)round(count) : UINT64_MAX);
}

void fg_say_weight(struct fg_top_writer *writer, const char *before, fg_weight weight)
{
    fg_say_share(writer, before, weight);
    fg_say(writer, " (");
    fg_add_rounded_amount(&writer->text, weight, writer->unit);
    fg_say(writer, ")");
}

void fg_say_path(struct fg_top_writer *writer, const char *before, const struct fg_short_path *path)
{
    for (size_t i = 0; i < path->count; i++) {
        const char *separator = path->frames[i].follows_gap ? " > … > " : " > ";
        fg_say_name(writer, i == 0 ? before : separator, path->frames[i].name);
    }
}

/* How much of the start of `text`, up to `limit` bytes, a terminal shows as it is. */
static size_t printable_length(struct fg_span text, size_t limit)
{
    size_t length = 0;
    for (struct fg_span rest = text; rest.length > 0;) {
        uint32_t character = fg_utf8_next(&rest);
        if (fg_is_control(character) || character == FG_REPLACEMENT_CHARACTER ||
            text.length - rest.length > limit)
            break;
        length = text.length - rest.length;
    }
    return length;
}

void fg_say_pattern(struct fg_top_writer *writer, const char *before, fg_name name)
{
    struct fg_span text = fg_profile_text(writer->top->profile, name);
    size_t length = printable_length(text, PATTERN_BYTES);
    fg_say(writer, "%s'^", before);
    for (size_t i = 0; i < length; i++) {
        char byte = text.bytes[i];
        if (byte == '\'')
            fg_say(writer, "\\x27");
        else
            fg_say(writer, "%s%c", strchr("\\^$.[]|()?*+{}", byte) ? "\\" : "", byte);
    }
    fg_say(writer, length == text.length ? "$'" : "'");
}

static bool can_be_typed(const char *path)
{
    struct fg_span text = fg_span_of(path);
    return !fg_span_is(text, "-") && !fg_span_starts_with(text, "/dev/") &&
           !fg_span_starts_with(text, "/proc/") && printable_length(text, SIZE_MAX) == text.length;
}

static void say_file(struct fg_top_writer *writer, const char *path)
{
    bool is_plain = fg_span_identifier_length(fg_span_of(path), "_-+./:,@%") == strlen(path);
    const char *quote = is_plain ? "" : "'";
    fg_say(writer, " %s%s", quote, path[0] == '-' ? "./" : "");
    for (; *path; path++)
        fg_say(writer, *path == '\'' ? "'\\%c'" : "%c", *path);
    fg_say(writer, "%s", quote);
}

void fg_say_files(struct fg_top_writer *writer)
{
    const struct fg_top_options *options = writer->top->options;
    bool are_named = options->file_count > 0 && options->file_count <= MOST_FILES;
    for (size_t i = 0; i < options->file_count; i++)
        are_named &= can_be_typed(options->files[i]);
    if (!are_named)
        fg_say(writer, " FILE");
    for (size_t i = 0; are_named && i < options->file_count; i++)
        say_file(writer, options->files[i]);
}

const char *fg_list_separator(size_t index, size_t count)
{
    return index == 0 ? "" : index + 1 < count ? ", " : " and ";
}

void fg_end_finding(struct fg_top_writer *writer, const char *kind, fg_name name, fg_weight weight)
{
    fg_grid_add_text(writer->grid, fg_span_of(kind));
    fg_top_add_weight(writer, weight);
    fg_grid_add_text(writer->grid, fg_profile_text(writer->top->profile, name));
    fg_grid_add_text(writer->grid, fg_buffer_span(&writer->text));
    writer->text.count = 0;
}

void fg_end_command(struct fg_top_writer *writer)
{
    fg_grid_add_text(writer->grid, fg_span_of("next"));
    fg_grid_add_number(writer->grid, "", NULL);
    fg_grid_add_number(writer->grid, "", NULL);
    fg_grid_add_text(writer->grid, fg_span_of(""));
    fg_grid_add_command(writer->grid, fg_buffer_span(&writer->text));
    writer->text.count = 0;
}
