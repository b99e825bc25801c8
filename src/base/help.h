/* The text of --help, made from a command's table of options. */
#ifndef FG_BASE_HELP_H
#define FG_BASE_HELP_H

#include "fg/base/buffer.h"
#include "fg/base/command.h"

void fg_add_usage(struct fg_buffer *text, const struct fg_command *command);
void fg_add_help(struct fg_buffer *text, const struct fg_command *command);

#endif
