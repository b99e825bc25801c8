/* Backslashes are not enough to keep a name from becoming a link: forges look for @mentions,
 * #references, commit ids, addresses and :emoji: in the rendered text, and skip only code. So
 * whatever is not known to be harmless goes in a code span. */
#include "markdown.h"

#include "fg/base/utf8.h"

/* A word of this many hexadecimal digits may be a commit's id. */
#define SHORTEST_COMMIT_ID 7

static size_t longest_backtick_run(struct fg_span text)
{
    size_t longest = 0;
    for (size_t i = 0, run = 0; i < text.length; i++) {
        run = text.bytes[i] == '`' ? run + 1 : 0;
        longest = FG_MAX(longest, run);
    }
    return longest;
}

static void add_backticks(struct fg_buffer *markdown, size_t count)
{
    for (; count > 0; count--)
        fg_buffer_add_byte(markdown, '`');
}

static void add_code_span(struct fg_buffer *markdown, struct fg_span text,
                          enum fg_markdown_place place)
{
    if (text.length == 0)
        return;
    size_t fence = longest_backtick_run(text) + 1;
    /* One space is removed from each end if both have one, unless there is nothing else. */
    bool has_edge = strchr("` ", text.bytes[0]) || strchr("` ", text.bytes[text.length - 1]);
    const char *padding = has_edge && fg_span_trim(text).length > 0 ? " " : "";
    add_backticks(markdown, fence);
    fg_buffer_add_text(markdown, padding);
    for (size_t i = 0; i < text.length; i++) {
        if (text.bytes[i] == '|' && place == FG_MARKDOWN_CELL)
            fg_buffer_add_byte(markdown, '\\');
        fg_buffer_add_byte(markdown, text.bytes[i]);
    }
    fg_buffer_add_text(markdown, padding);
    add_backticks(markdown, fence);
}

static void add_code(struct fg_buffer *markdown, struct fg_span printable,
                     enum fg_markdown_place place)
{
    /* Parsers disagree on whether "\\|" ends a cell, so such a bar goes between two spans. */
    for (const char *pair; place == FG_MARKDOWN_CELL && (pair = fg_span_find(printable, "\\|"));) {
        size_t length = (size_t)(pair - printable.bytes) + 1;
        add_code_span(markdown, fg_span_take(printable, length), place);
        fg_buffer_add_text(markdown, "&#124;");
        printable = fg_span_drop(printable, length + 1);
    }
    add_code_span(markdown, printable, place);
}

void fg_add_markdown_code(struct fg_buffer *markdown, struct fg_span text,
                          enum fg_markdown_place place)
{
    FG_AUTO_BUFFER struct fg_buffer printable = {0};
    fg_add_printable(&printable, text);
    add_code(markdown, fg_buffer_span(&printable), place);
}

static bool is_letter(char byte)
{
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

/* Whether all bytes are of `kind`, but for single `joiners` between two that are. */
static bool is_made_of(struct fg_span word, bool (*kind)(char), const char *joiners)
{
    for (size_t i = 0; i < word.length; i++) {
        bool is_joiner = i > 0 && i + 1 < word.length && kind(word.bytes[i - 1]) &&
                         strchr(joiners, word.bytes[i]);
        if (!kind(word.bytes[i]) && !is_joiner)
            return false;
    }
    return true;
}

static bool is_hex_digit(char byte)
{
    return fg_hex_digit(byte) >= 0;
}

static bool is_harmless(struct fg_span word)
{
    static const char *const symbols[] = {"\u00b7", "\u2026", ">", "<0.01%", ">99.99%", NULL};
    if (fg_span_matches_any(word, fg_span_is, symbols))
        return true;
    /* "www." starts a link. Our own programs are code to match the options after them. */
    if (fg_span_is(word, "www") || fg_span_starts_with(word, "fg-") ||
        (word.length >= SHORTEST_COMMIT_ID && is_made_of(word, is_hex_digit, "")))
        return false;
    if (is_made_of(word, is_letter, "-'"))
        return true;
    word.length -= word.length > 1 && fg_span_ends_with(word, "%");
    return is_made_of(word, fg_is_digit, ".,:-");
}

/* Without the punctuation of the sentence around it. */
static struct fg_span bare_word(struct fg_span word)
{
    fg_span_skip(&word, "(");
    bool has_own_brackets = fg_span_find(word, "(");
    while (word.length > 0 &&
           strchr(has_own_brackets ? ".,:;" : ".,:;)", word.bytes[word.length - 1]))
        word.length--;
    return word;
}

static void add_plain(struct fg_buffer *markdown, struct fg_span text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (text.bytes[i] == '<' || text.bytes[i] == '>')
            fg_buffer_add_byte(markdown, '\\');
        fg_buffer_add_byte(markdown, text.bytes[i]);
    }
}

/* Removes and returns the start of `rest` up to the end of its first run of words that need to be
 * code, which becomes `code`. */
static struct fg_span take_through_code(struct fg_span *rest, struct fg_span *code)
{
    const char *start = NULL;
    const char *end = NULL;
    for (struct fg_span words = *rest; words.length > 0;) {
        struct fg_span word = bare_word(fg_span_split(&words, ' '));
        if (start && (is_harmless(word) || word.bytes != end + 1))
            break;
        if (is_harmless(word))
            continue;
        start = start ? start : word.bytes;
        end = word.bytes + word.length;
    }
    if (!start)
        start = end = rest->bytes + rest->length;
    *code = fg_span_between(start, end);
    struct fg_span taken = fg_span_between(rest->bytes, end);
    *rest = fg_span_drop(*rest, taken.length);
    return taken;
}

void fg_add_markdown_prose(struct fg_buffer *markdown, struct fg_span text,
                           enum fg_markdown_place place)
{
    FG_AUTO_BUFFER struct fg_buffer printable = {0};
    fg_add_printable(&printable, text);
    struct fg_span rest = fg_span_trim(fg_buffer_span(&printable));
    /* "1." or "1)" would start a list. */
    size_t digits = fg_span_count_digits(rest);
    struct fg_span words = rest;
    struct fg_span mark = fg_span_drop(fg_span_split(&words, ' '), digits);
    if (digits > 0 && (fg_span_is(mark, ".") || fg_span_is(mark, ")"))) {
        fg_buffer_printf(markdown, "%.*s\\", (int)digits, rest.bytes);
        rest = fg_span_drop(rest, digits);
    }
    while (rest.length > 0) {
        struct fg_span code;
        struct fg_span taken = take_through_code(&rest, &code);
        add_plain(markdown, fg_span_take(taken, taken.length - code.length));
        add_code(markdown, code, place);
    }
}
