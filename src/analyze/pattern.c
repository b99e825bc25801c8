/* Matching and replacing with PCRE2. Replacements are parsed here, since they also accept \1 and
 * \=. */
#include "fg/analyze/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "fg/base/number.h"

/* A part of a replacement. */
struct replacement_part {
    bool is_group;
    uint32_t group;
    char byte;
};

struct fg_pattern {
    bool is_literal;
    FG_ARRAY(struct replacement_part) replacement;
    char *text;
    pcre2_code *code;
    pcre2_match_data *match;
};

struct pcre2_message {
    PCRE2_UCHAR text[160];
};

static struct pcre2_message message_of(int code)
{
    struct pcre2_message cause = {0};
    pcre2_get_error_message(code, cause.text, sizeof(cause.text));
    return cause;
}

struct fg_pattern *fg_pattern_create(struct fg_span text, struct fg_pattern_options options,
                                     struct fg_error *error)
{
    uint32_t flags = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF;
    flags |= options.ignores_case ? PCRE2_CASELESS : 0;
    flags |= options.is_literal ? PCRE2_LITERAL : 0;
    int code = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *compiled =
        pcre2_compile((PCRE2_SPTR)text.bytes, text.length, flags, &code, &offset, NULL);
    if (!compiled && code == PCRE2_ERROR_HEAP_FAILED)
        fg_out_of_memory();
    if (!compiled) {
        fg_error_set(error, 0, "bad pattern '%.*s': %s, at byte %zu", FG_SPAN_ARGUMENTS(text),
                     (const char *)message_of(code).text, (size_t)offset);
        return NULL;
    }
    /* If the JIT is not available, PCRE2's interpreter is used. */
    pcre2_jit_compile(compiled, PCRE2_JIT_COMPLETE);

    struct fg_pattern *pattern = FG_NEW(struct fg_pattern);
    pattern->text = fg_format("%.*s", FG_SPAN_ARGUMENTS(text));
    pattern->is_literal = options.is_literal;
    pattern->code = compiled;
    pattern->match = pcre2_match_data_create_from_pattern(compiled, NULL);
    if (!pattern->match)
        fg_out_of_memory();
    return pattern;
}

void fg_pattern_destroy(struct fg_pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    FG_ARRAY_FREE(&pattern->replacement);
    free(pattern->text);
    free(pattern);
}

const char *fg_pattern_text(const struct fg_pattern *pattern)
{
    return pattern->text;
}

static bool match_from(struct fg_pattern *pattern, struct fg_span name, size_t start,
                       uint32_t flags, bool *is_match, struct fg_error *error)
{
    PCRE2_SPTR subject = (PCRE2_SPTR)name.bytes;
    int result =
        pcre2_match(pattern->code, subject, name.length, start, flags, pattern->match, NULL);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT)
        result = pcre2_match(pattern->code, subject, name.length, start, flags | PCRE2_NO_JIT,
                             pattern->match, NULL);
    if (result == PCRE2_ERROR_NOMEMORY)
        fg_out_of_memory();
    *is_match = result >= 0;
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH)
        return true;
    return fg_fail(error, "pattern '%s' cannot be matched against '%.*s': %s; simplify it",
                   pattern->text, FG_SPAN_ARGUMENTS(name), (const char *)message_of(result).text);
}

bool fg_pattern_match(struct fg_pattern *pattern, struct fg_span name, bool *is_match,
                      struct fg_error *error)
{
    return match_from(pattern, name, 0, 0, is_match, error);
}

/* If `rest` starts with a reference to a group, removes it and returns its number or name. */
static struct fg_span take_reference(struct fg_span *rest)
{
    struct fg_span text = *rest;
    const char *closing = memchr(text.bytes, '}', text.length);
    if (fg_span_starts_with(text, "${") && closing && closing > text.bytes + 2) {
        *rest = fg_span_between(closing + 1, text.bytes + text.length);
        return fg_span_between(text.bytes + 2, closing);
    }
    size_t end = 1;
    while (strchr("$\\", text.bytes[0]) && end < text.length && fg_is_digit(text.bytes[end]))
        end++;
    if (end > 1)
        *rest = fg_span_drop(text, end);
    return fg_span_between(text.bytes + 1, text.bytes + end);
}

static bool add_group(struct fg_pattern *pattern, struct fg_span reference, struct fg_error *error)
{
    uint64_t group = 0;
    if (!fg_parse_decimal(reference, &group)) {
        FG_AUTO_FREE char *name = fg_format("%.*s", FG_SPAN_ARGUMENTS(reference));
        int number = pcre2_substring_number_from_name(pattern->code, (PCRE2_SPTR)name);
        group = number < 0 ? UINT64_MAX : (uint64_t)number;
    }
    if (group >= pcre2_get_ovector_count(pattern->match))
        return fg_fail(error, "pattern '%s' has no group '%.*s'; write $$ for a dollar sign",
                       pattern->text, FG_SPAN_ARGUMENTS(reference));
    FG_ARRAY_PUSH(&pattern->replacement, (struct replacement_part){true, (uint32_t)group});
    return true;
}

static bool starts_with_escape(const struct fg_pattern *pattern, struct fg_span text)
{
    if (fg_span_starts_with(text, "\\="))
        return true;
    return !pattern->is_literal &&
           (fg_span_starts_with(text, "$$") || fg_span_starts_with(text, "\\\\"));
}

bool fg_pattern_set_replacement(struct fg_pattern *pattern, struct fg_span text,
                                struct fg_error *error)
{
    while (text.length > 0) {
        struct fg_span reference = pattern->is_literal ? fg_span_of("") : take_reference(&text);
        if (reference.length > 0) {
            if (!add_group(pattern, reference, error))
                return false;
            continue;
        }
        text = fg_span_drop(text, starts_with_escape(pattern, text));
        FG_ARRAY_PUSH(&pattern->replacement, (struct replacement_part){.byte = text.bytes[0]});
        text = fg_span_drop(text, 1);
    }
    return true;
}

/* A group that took no part in the match has equal bounds, and adds nothing. */
static void add_replacement(struct fg_buffer *result, const struct fg_pattern *pattern,
                            struct fg_span name)
{
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(pattern->match);
    for (size_t i = 0; i < pattern->replacement.count; i++) {
        struct replacement_part piece = pattern->replacement.items[i];
        const PCRE2_SIZE *group = &bounds[2 * (size_t)piece.group];
        if (!piece.is_group)
            fg_buffer_add_byte(result, piece.byte);
        else if (group[0] < group[1])
            fg_buffer_add(result, fg_span_between(name.bytes + group[0], name.bytes + group[1]));
    }
}

bool fg_pattern_replace(struct fg_pattern *pattern, struct fg_span name, struct fg_buffer *result,
                        bool *is_match, struct fg_error *error)
{
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(pattern->match);
    size_t done = 0;
    *is_match = false;
    for (uint32_t flags = 0;; flags = PCRE2_NOTEMPTY_ATSTART) {
        bool is_found = false;
        if (!match_from(pattern, name, done, flags, &is_found, error))
            return false;
        /* \K within an assertion can put a match's start anywhere. */
        if (!is_found || bounds[0] < done || bounds[0] > bounds[1] ||
            (*is_match && bounds[1] == done))
            break;
        *is_match = true;
        fg_buffer_add(result, fg_span_between(name.bytes + done, name.bytes + bounds[0]));
        add_replacement(result, pattern, name);
        done = bounds[1];
    }
    fg_buffer_add(result, fg_span_drop(name, done));
    return true;
}

fg_weight fg_weight_through(const struct fg_profile *profile, const bool *matches,
                            enum fg_side side)
{
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE bool *is_within = fg_allocate(count, sizeof(*is_within));
    fg_weight weight = 0;
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        is_within[node] =
            matches[fg_profile_name(profile, node)] || is_within[fg_profile_parent(profile, node)];
        if (is_within[node])
            weight += fg_profile_self(profile, node, side);
    }
    return weight;
}
