/* What the readers of the JDK's reports share. */
#ifndef FG_FORMAT_JAVA_TEXT_H
#define FG_FORMAT_JAVA_TEXT_H

#include "../text/reader.h"

#define FG_JFR_COMMAND "jfr print --stack-depth 2048 FILE.jfr | fg-fold"

/* Removes and returns the digits that `text` starts with. */
struct fg_span fg_java_digits(struct fg_span *text);

/* Removes `separator` and a number from the end of `text`, and returns the number. If `text` does
 * not end so, returns nothing. */
struct fg_span fg_java_cut_number(struct fg_span *text, const char *separator);

/* Whether `text` is a frame as a stack trace has it: "com.acme.Kiln.fire(Kiln.java:12)". */
bool fg_java_is_stack_element(struct fg_span text);

/* Whether threads start in this method, so that a stack which ends there is whole. */
bool fg_java_is_entry(struct fg_span method);

/* Whether `head` has a line that passes the test with the next one that is not blank, trimmed. */
bool fg_head_has_pair(struct fg_head head, bool (*test)(struct fg_span, struct fg_span));

#endif
