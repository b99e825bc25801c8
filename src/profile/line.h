/* The grammar of one line of folded text. */
#ifndef FG_PROFILE_LINE_H
#define FG_PROFILE_LINE_H

#include "fg/profile/facts.h"

/* Without the blanks and carriage returns at its end. */
struct fg_span fg_line_trim_end(struct fg_span line);

bool fg_line_is_comment(struct fg_span line);

/* If `line` ends in blanks and a weight, removes both. Otherwise changes nothing. */
bool fg_line_take_weight(struct fg_span *line, fg_weight *weight);

/* Whether the line is really several lines, each ended by a CR alone. A name may hold a CR too, but
 * not straight after a weight. */
bool fg_line_has_cr_endings(struct fg_span line);

/* Whether `stack`, a line without its last weight, is one frame that is laid out in columns or is
 * mostly numbers. */
bool fg_is_table_row(struct fg_span stack);

/* Whether so many lines are not stacks that the text must be in another format. */
bool fg_is_mostly_other_text(uint64_t stack_lines, uint64_t other_lines);

/* Why fg_line_take_weight refused the line. */
const char *fg_line_error(struct fg_span line);

/* Whether the line is "# fg", pairs, and any closing zeros. */
bool fg_line_is_facts(struct fg_span line);

/* If cat has joined a facts line to an unterminated line, returns the length of that line; else 0.
 */
size_t fg_line_before_joined_facts(struct fg_span line);

/* Reads such a line into `facts`, which is empty. `zeros` gets the number of closing weights. */
bool fg_line_parse_facts(struct fg_span line, struct fg_facts *facts, size_t *zeros,
                         struct fg_error *error);

/* With its line end. */
void fg_line_add_facts(struct fg_buffer *buffer, const struct fg_facts *facts,
                       bool is_differential);

#endif
