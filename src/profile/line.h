/* The grammar of one line of folded text. */
#ifndef FG_PROFILE_LINE_H
#define FG_PROFILE_LINE_H

#include "fg/profile/facts.h"

/* Without the blanks and carriage returns at its end. */
struct fg_span fg_line_trim_end(struct fg_span line);

bool fg_line_is_comment(struct fg_span line);

/* If `line` ends in blanks and a weight, removes both. Otherwise changes nothing. */
bool fg_line_take_weight(struct fg_span *line, fg_weight *weight);

/* Whether the line is really several, each ended by a CR alone. A name may hold a CR too, but not
 * straight after a weight. */
bool fg_line_is_several(struct fg_span line);

/* Why fg_line_take_weight refused the line. */
const char *fg_line_fault(struct fg_span line);

/* Whether the line is "# fg", pairs, and any closing zeros. */
bool fg_line_is_facts(struct fg_span line);

/* Where cat has put a facts line after a line that had no end: the length of that one. Else 0. */
size_t fg_line_before_joined_facts(struct fg_span line);

/* Reads such a line into `facts`, which is empty. `zeros` gets the number of closing weights. */
bool fg_line_parse_facts(struct fg_span line, struct fg_facts *facts, size_t *zeros,
                         struct fg_error *error);

/* Whether the facts say more than the totals, which the stacks give anyway. */
bool fg_line_has_news(const struct fg_facts *facts);

/* With its line end. */
void fg_line_add_facts(struct fg_buffer *buffer, const struct fg_facts *facts,
                       bool is_differential);

#endif
