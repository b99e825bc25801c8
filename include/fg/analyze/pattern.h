/* A PCRE2 pattern for frame names. Names are bytes, and need not be valid UTF-8. */
#ifndef FG_ANALYZE_PATTERN_H
#define FG_ANALYZE_PATTERN_H

#include "fg/profile/profile.h"

struct fg_pattern_options {
    bool ignores_case;
    bool is_literal;
};

struct fg_pattern;

/* The error quotes the pattern, and says what is wrong and where. */
struct fg_pattern *fg_pattern_create(struct fg_span text, struct fg_pattern_options options,
                                     struct fg_error *error);
void fg_pattern_destroy(struct fg_pattern *pattern);

static inline void fg_pattern_cleanup(struct fg_pattern **pattern)
{
    fg_pattern_destroy(*pattern);
}
#define FG_AUTO_PATTERN FG_CLEANUP(fg_pattern_cleanup)

/* As it was given. */
const char *fg_pattern_text(const struct fg_pattern *pattern);

/* Fails, instead of reporting no match, if the pattern passes PCRE2's limits. */
bool fg_pattern_match(struct fg_pattern *pattern, struct fg_span name, bool *is_match,
                      struct fg_error *error);

/* Sets what fg_pattern_replace puts for a match. In `text`, $1, ${1}, ${name} and \1 are groups, $0
 * is the whole match, and $$, \\ and \= are the second character; for a literal pattern only \= is
 * special. Fails on a group that the pattern lacks. */
bool fg_pattern_set_replacement(struct fg_pattern *pattern, struct fg_span text,
                                struct fg_error *error);

/* Adds `name` to `result` with every match replaced. An empty match just after another match does
 * not count, so ".*" is replaced once. Fails as fg_pattern_match does. */
bool fg_pattern_replace(struct fg_pattern *pattern, struct fg_span name, struct fg_buffer *result,
                        bool *is_match, struct fg_error *error);

/* The weight of the stacks that hold a frame whose name is set in `matches`, each counted once. */
fg_weight fg_weight_through(const struct fg_profile *profile, const bool *matches,
                            enum fg_side side);

#endif
