/* Finding a format by its name or by the content of an input. */
#ifndef FG_FORMAT_TABLE_H
#define FG_FORMAT_TABLE_H

#include "fg/format/formats.h"

/* The readable format of that name, or NULL. */
const struct fg_format *fg_format_named(const char *name);

/* Adds a line for each format that can be read: its name and its description. */
void fg_list_formats(struct fg_buffer *text);

/* Finds the format of `input`, consuming nothing. `format` is NULL for input that is empty or
 * blank. Fails, with the cause, if it is in no format that can be read. */
bool fg_format_detect(struct fg_input *input, const struct fg_format **format,
                      struct fg_error *error);

#endif
