/* Parses one line of folded text, and parses and prints the facts line. */
#include "line.h"

#include "fg/base/input.h"
#include "fg/base/pairs.h"

#define FACTS_MARK "# fg "

struct fg_span fg_line_trim_end(struct fg_span line)
{
    while (line.length > 0 &&
           (fg_is_blank(line.bytes[line.length - 1]) || line.bytes[line.length - 1] == '\r'))
        line.length--;
    return line;
}

bool fg_line_is_comment(struct fg_span line)
{
    return line.length > 0 && line.bytes[0] == '#' && (line.length == 1 || line.bytes[1] == ' ');
}

static bool may_be_in_weight(char byte)
{
    return fg_is_digit(byte) || byte == '.' || byte == 'e' || byte == 'E' || byte == '+' ||
           byte == '-';
}

bool fg_line_take_weight(struct fg_span *line, fg_weight *weight)
{
    size_t start = line->length;
    while (start > 0 && may_be_in_weight(line->bytes[start - 1]))
        start--;
    if (start == 0 || !fg_is_blank(line->bytes[start - 1]))
        return false;
    size_t end = start;
    while (end > 0 && fg_is_blank(line->bytes[end - 1]))
        end--;

    /* One space and a weight is the empty stack; an indented number is some other format's. */
    if ((end == 0 && start > 1) || !fg_weight_parse(fg_span_drop(*line, start), weight))
        return false;
    line->length = end;
    return true;
}

bool fg_line_has_cr_endings(struct fg_span line)
{
    const char *end = fg_span_find_last(line, '\r');
    if (!end)
        return false;
    struct fg_span earlier = fg_line_trim_end(fg_span_between(line.bytes, end));
    fg_weight weight;
    return fg_line_is_comment(earlier) || fg_line_take_weight(&earlier, &weight);
}

const char *fg_line_error(struct fg_span line)
{
    size_t start = line.length;
    while (start > 0 && !fg_is_blank(line.bytes[start - 1]))
        start--;
    struct fg_span word = fg_span_drop(line, start);
    fg_weight weight;
    if (fg_weight_parse(word, &weight))
        return "a weight with no stack before it";
    if (start > 0 && word.length > 1 && word.bytes[0] == '-' && fg_is_digit(word.bytes[1]))
        return "the weight is negative";
    if (start > 0 && word.length > 0 && fg_is_digit(word.bytes[0]))
        return "the weight is not a number such as 1234, 0.5 or 1.5e6";
    return "no weight at the end of the line";
}

bool fg_line_is_facts(struct fg_span line)
{
    return fg_span_skip(&line, FACTS_MARK) && fg_span_find(fg_span_word(&line), "=");
}

size_t fg_line_before_joined_facts(struct fg_span line)
{
    line = fg_line_trim_end(line);
    const char *mark = fg_span_ends_with(line, " 0") ? fg_span_find(line, FACTS_MARK "v=") : NULL;
    if (!mark)
        return 0;
    struct fg_span before = fg_span_between(line.bytes, mark);
    if (fg_span_ends_with(before, FG_BYTE_ORDER_MARK))
        before.length -= strlen(FG_BYTE_ORDER_MARK);
    return before.length > 0 && fg_is_digit(before.bytes[before.length - 1]) ? before.length : 0;
}

bool fg_line_parse_facts(struct fg_span line, struct fg_facts *facts, size_t *zeros,
                         struct fg_error *error)
{
    fg_weight weight;
    for (*zeros = 0; fg_line_take_weight(&line, &weight);)
        ++*zeros;

    FG_AUTO_BUFFER struct fg_buffer name = {0};
    FG_AUTO_BUFFER struct fg_buffer decoded = {0};
    for (struct fg_span key, value; fg_pairs_next(&line, &key, &value);) {
        if (facts->list.count == FG_FACT_LIMIT)
            return fg_fail(error, "the facts line passes the limit of %d keys", FG_FACT_LIMIT);
        name.count = decoded.count = 0;
        fg_buffer_add(&name, key);
        fg_pairs_decode(&decoded, value);
        fg_facts_set(facts, fg_buffer_text(&name), fg_buffer_span(&decoded));
    }
    const char *version = fg_facts_get(facts, "v");
    if (version && strcmp(version, "1") != 0)
        return fg_fail(error, "the facts line has v=%s, and only v=1 is known; upgrade fg-tools",
                       version);
    fg_facts_remove(facts, "v");
    return true;
}

static int compare_facts(const void *left, const void *right)
{
    const struct fg_fact *a = left;
    const struct fg_fact *b = right;
    return a->position != b->position ? FG_COMPARE(a->position, b->position)
                                      : strcmp(a->key, b->key);
}

void fg_line_add_facts(struct fg_buffer *buffer, const struct fg_facts *facts, bool is_differential)
{
    FG_AUTO_FACTS struct fg_facts sorted = {0};
    fg_facts_copy(&sorted, facts);
    if (is_differential)
        fg_facts_set(&sorted, "diff", fg_span_of("1"));
    FG_ARRAY_SORT(&sorted.list, compare_facts);

    fg_buffer_add_text(buffer, FACTS_MARK "v=1");
    for (size_t i = 0; i < sorted.list.count; i++)
        fg_pairs_add(buffer, sorted.list.items[i].key, fg_span_of(sorted.list.items[i].value));
    fg_buffer_add_text(buffer, is_differential ? " 0 0\n" : " 0\n");
}
