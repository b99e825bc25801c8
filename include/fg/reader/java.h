/* What the readers of the JDK's reports share. */
#ifndef FG_READER_JAVA_H
#define FG_READER_JAVA_H

#include "fg/reader/scan.h"

/* Whether `text` is a frame as a stack trace has it: "com.acme.Kiln.fire(Kiln.java:12)". */
bool fg_java_is_stack_element(struct fg_span text);

/* Whether threads start in this method, so that a stack which ends there is complete. */
bool fg_java_is_entry(struct fg_span method);

#endif
