/* Measures text in columns, shortens names to fit a width, and wraps prose. */
#include "fg/render/elide.h"

#include "fg/analyze/frame_name.h"
#include "fg/base/utf8.h"

#define ELLIPSIS "\u2026"

/* Two characters and the ellipsis. */
#define SHORTEST_CUT 3

/* wcwidth would make the picture depend on the locale. The wide ranges are generous, because too
 * short a label does less harm than one that spills over its neighbour. */
static const struct {
    uint32_t first;
    uint32_t last;
    size_t columns;
} widths[] = {
    {0x0300, 0x036f, 0},   /* combining accents */
    {0x1100, 0x11ff, 2},   /* Hangul jamo */
    {0x2600, 0x27bf, 2},   /* symbols and dingbats */
    {0x2e80, 0xd7ff, 2},   /* CJK, kana, Yi, Hangul */
    {0xf900, 0xfaff, 2},   /* CJK compatibility ideographs */
    {0xfe00, 0xfe0f, 0},   /* variation selectors */
    {0xfe10, 0xfe6f, 2},   /* vertical and small forms */
    {0xff00, 0xffe6, 2},   /* full-width forms */
    {0x1f000, 0x3ffff, 2}, /* emoji and rare ideographs */
};

static size_t columns_of(uint32_t character)
{
    for (size_t i = 0; i < FG_COUNT(widths) && character >= widths[i].first; i++)
        if (character <= widths[i].last)
            return widths[i].columns;
    return 1;
}

size_t fg_columns_of(struct fg_span text)
{
    size_t columns = fg_plain_length(text);
    text = fg_span_drop(text, columns);
    while (text.length > 0)
        columns += columns_of(fg_utf8_next(&text));
    return columns;
}

static struct fg_span longest_prefix(struct fg_span text, size_t columns)
{
    for (struct fg_span rest = text; rest.length > 0;) {
        const char *start = rest.bytes;
        size_t needed = columns_of(fg_utf8_next(&rest));
        if (needed > columns)
            return fg_span_between(text.bytes, start);
        columns -= needed;
    }
    return text;
}

static bool fits(struct fg_span text, size_t columns)
{
    return text.length <= columns || longest_prefix(text, columns).length == text.length;
}

/* "Map<K, V>::find" becomes "Map<…>::find". Rust's leading "<T as Trait>" is kept. */
static void add_without_arguments(struct fg_buffer *shorter, struct fg_span function)
{
    size_t depth = 0;
    for (size_t index = 0; index < function.length; index++) {
        char byte = function.bytes[index];
        bool opens = byte == '<' && index > 0 &&
                     (depth > 0 || !strchr(" .:<", function.bytes[index - 1])) &&
                     !fg_span_ends_with(fg_span_take(function, index), "operator");
        if (opens && depth++ == 0)
            fg_buffer_add_text(shorter, "<" ELLIPSIS);
        else if (byte == '>' && depth > 0)
            depth--;
        if (depth == 0)
            fg_buffer_add_byte(shorter, byte);
    }
    /* A "<" that is never closed did not start template arguments. */
    if (depth > 0) {
        shorter->count = 0;
        fg_buffer_add(shorter, function);
    }
}

/* The unnamed functions of a module differ only in their address, so that is kept. */
static void add_cut(struct fg_buffer *label, struct fg_span name, size_t columns)
{
    const char *at = fg_span_ends_with(name, "]") ? fg_span_find(name, "@0x") : NULL;
    struct fg_span address = fg_span_drop(name, at ? (size_t)(at - name.bytes) : name.length);
    if (address.length + SHORTEST_CUT >= columns)
        address.length = 0;
    fg_buffer_add(label, longest_prefix(name, columns - 1 - address.length));
    fg_buffer_add_text(label, ELLIPSIS);
    fg_buffer_add(label, address);
}

/* As much of the end as fits, unless that cuts the last word, whose start says more. */
static void add_last_words(struct fg_buffer *label, struct fg_span words, size_t columns)
{
    const char *space = fg_span_find_last(words, ' ');
    struct fg_span last = fg_span_drop(words, space ? (size_t)(space + 1 - words.bytes) : 0);
    last = fg_span_base_name(last);
    if (fits(words, columns)) {
        fg_buffer_add(label, words);
    } else if (fits(last, columns - 1)) {
        for (size_t width = fg_columns_of(words); width >= columns;)
            width -= columns_of(fg_utf8_next(&words));
        fg_buffer_add_text(label, ELLIPSIS);
        fg_buffer_add(label, fg_span_trim(words));
    } else if (fits(last, columns)) {
        fg_buffer_add(label, last);
    } else {
        add_cut(label, last, columns);
    }
}

/* Processes of one program differ at the end of their arguments or titles. The program's name is
 * kept only if it leaves most of the room for that. */
static void add_process(struct fg_buffer *label, struct fg_span arguments, size_t columns)
{
    arguments.length -= fg_span_ends_with(arguments, "]");
    struct fg_span rest = arguments;
    struct fg_span program = fg_span_base_name(fg_span_split(&rest, ' '));
    size_t width = fg_columns_of(program) + strlen("[ ]");
    if (rest.length == 0 || width * 3 > columns) {
        add_last_words(label, arguments, columns);
        return;
    }
    fg_buffer_add_byte(label, '[');
    fg_buffer_add(label, program);
    fg_buffer_add_byte(label, ' ');
    add_last_words(label, rest, columns - width);
    fg_buffer_add_byte(label, ']');
}

void fg_elide_name(struct fg_buffer *label, struct fg_span name, size_t columns)
{
    if (fits(name, columns)) {
        fg_buffer_add(label, name);
        return;
    }
    if (columns < SHORTEST_CUT)
        return;
    if (fg_span_skip(&name, "[args: ")) {
        add_process(label, name, columns);
        return;
    }

    struct fg_name_parts parts = fg_name_split(name);
    FG_AUTO_BUFFER struct fg_buffer shorter = {0};
    add_without_arguments(&shorter, parts.function);
    if (parts.location.length > 0)
        fg_buffer_add_text(&shorter, ELLIPSIS);
    struct fg_span rest = fg_buffer_span(&shorter);
    bool is_whole = true;
    while (!fits(rest, columns - !is_whole) && fg_take_qualifier(&rest).length > 0)
        is_whole = false;

    /* The leading ellipsis is dropped before any of the function's own name is. */
    if (!is_whole && fits(rest, columns - 1))
        fg_buffer_add_text(label, ELLIPSIS);
    if (fits(rest, columns))
        fg_buffer_add(label, rest);
    else
        add_cut(label, rest, columns);
}

void fg_elide_stack(struct fg_buffer *text, const struct fg_profile *profile, fg_node node,
                    size_t limit)
{
    size_t depth = fg_profile_depth(profile, node);
    FG_AUTO_FREE fg_name *frames = fg_allocate(depth, sizeof(*frames));
    fg_profile_frames(profile, node, frames, depth);
    for (size_t i = 0; i < depth; i++) {
        if (i == 1 && depth > limit) {
            fg_buffer_add_text(text, ";...");
            i = depth - (limit - 2);
        }
        if (i > 0)
            fg_buffer_add_byte(text, ';');
        fg_buffer_add(text, fg_profile_text(profile, frames[i]));
    }
}

struct fg_span fg_wrap_line(struct fg_span *rest, size_t columns)
{
    struct fg_span line = longest_prefix(*rest, columns);
    const char *space = NULL;
    if (line.length < rest->length)
        space = fg_span_find_last(fg_span_take(*rest, line.length + 1), ' ');
    if (space)
        line = fg_span_between(line.bytes, space);
    *rest = fg_span_drop(*rest, line.length + (space != NULL));
    return line;
}
