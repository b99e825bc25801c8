#include "fg/analyze/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct fg_pattern {
    char *text;
    pcre2_code *code;
    pcre2_match_data *match;
};

struct cause {
    PCRE2_UCHAR text[160];
};

static struct cause cause_of(int code)
{
    struct cause cause = {0};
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
    if (!compiled) {
        fg_error_set(error, 0, "bad pattern '%.*s': %s, at byte %zu", FG_SPAN_ARGUMENTS(text),
                     (const char *)cause_of(code).text, (size_t)offset);
        return NULL;
    }
    /* Where machine code cannot be made, the interpreter serves. */
    pcre2_jit_compile(compiled, PCRE2_JIT_COMPLETE);

    struct fg_pattern *pattern = FG_NEW(struct fg_pattern);
    pattern->text = fg_format("%.*s", FG_SPAN_ARGUMENTS(text));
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
    free(pattern->text);
    free(pattern);
}

const char *fg_pattern_text(const struct fg_pattern *pattern)
{
    return pattern->text;
}

bool fg_pattern_match(struct fg_pattern *pattern, struct fg_span name, bool *is_match,
                      struct fg_error *error)
{
    PCRE2_SPTR subject = (PCRE2_SPTR)name.bytes;
    int result = pcre2_match(pattern->code, subject, name.length, 0, 0, pattern->match, NULL);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT)
        result =
            pcre2_match(pattern->code, subject, name.length, 0, PCRE2_NO_JIT, pattern->match, NULL);
    *is_match = result >= 0;
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH)
        return true;
    return fg_fail(error, "pattern '%s' cannot be matched against '%.*s': %s; simplify it",
                   pattern->text, FG_SPAN_ARGUMENTS(name), (const char *)cause_of(result).text);
}

bool *fg_pattern_match_names(struct fg_pattern *pattern, const struct fg_profile *profile,
                             struct fg_error *error)
{
    size_t count = fg_profile_name_count(profile);
    bool *matches = fg_allocate(count, sizeof(*matches));
    for (fg_name name = 0; name < count; name++) {
        if (name != fg_profile_name(profile, FG_ROOT) &&
            !fg_pattern_match(pattern, fg_profile_text(profile, name), &matches[name], error)) {
            free(matches);
            return NULL;
        }
    }
    return matches;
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
