/* The parts of a finding's sentence, and the rows that it and its command become. */
#ifndef FG_REPORT_EXPLAIN_SENTENCE_H
#define FG_REPORT_EXPLAIN_SENTENCE_H

#include "../top_writer.h"
#include "fg/analyze/short_path.h"

void fg_start_findings(struct fg_top_writer *writer);

void fg_say(struct fg_top_writer *writer, const char *format, ...) FG_PRINTF(2);

/* Each of these adds `before`, and then a value. */

void fg_say_name(struct fg_top_writer *writer, const char *before, fg_name name);
void fg_say_share(struct fg_top_writer *writer, const char *before, fg_weight weight);
void fg_say_time(struct fg_top_writer *writer, const char *before, double seconds);
void fg_say_count(struct fg_top_writer *writer, const char *before, double count);

/* "12.00% (1.2 s)". */
void fg_say_weight(struct fg_top_writer *writer, const char *before, fg_weight weight);

/* "server > … > fetch > read". */
void fg_say_path(struct fg_top_writer *writer, const char *before,
                 const struct fg_short_path *path);

/* A word of a command: a quoted pattern that matches the name. */
void fg_say_pattern(struct fg_top_writer *writer, const char *before, fg_name name);

/* Words of a command: the files that were read, or FILE if they cannot be read again. */
void fg_say_files(struct fg_top_writer *writer);

/* What goes before item `index` of `count` in a list: nothing, a comma or "and". */
const char *fg_list_separator(size_t index, size_t count);

/* Turns the text into a row. `name` is 0 for a finding that is about no function. */
void fg_end_finding(struct fg_top_writer *writer, const char *kind, fg_name name, fg_weight weight);

/* Turns the text into a row of the kind "next". */
void fg_end_command(struct fg_top_writer *writer);

#endif
