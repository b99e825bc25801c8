/* What the views of fg-top share as they add up weights. */
#ifndef FG_ANALYZE_TOP_INTERNAL_H
#define FG_ANALYZE_TOP_INTERNAL_H

#include "fg/analyze/top.h"

/* The options' minimum as a part of `whole`; more than 0. */
fg_weight fg_top_minimum_of(const struct fg_top *top, fg_weight whole);

/* Of `count` things with these weights and names, those that the options select, in their order.
 * The `name` of a row is the thing's index. */
struct fg_top_table fg_top_select(const struct fg_top *top,
                                  const struct fg_function_weight *weights,
                                  const struct fg_span *texts, size_t count);

/* By key, the weights of all the frames with that key, each stack counted once in a total. `keys`
 * is by name, and `functions` is from fg_functions_of. The caller frees the array. */
struct fg_function_weight *fg_top_sum_by(const struct fg_top *top,
                                         const struct fg_function_weight *functions,
                                         const uint32_t *keys, size_t key_count);

/* Whether the options' pattern matches the name, with its module or without. Fails as
 * fg_pattern_match does. */
bool fg_top_match(const struct fg_top *top, struct fg_span name, bool *is_match,
                  struct fg_error *error);

#endif
