/* Completion scripts for the shells, made from a command's table of options. */
#ifndef FG_BASE_COMPLETION_H
#define FG_BASE_COMPLETION_H

#include "fg/base/buffer.h"
#include "fg/base/command.h"

/* Adds the script for `shell`, "bash" or "zsh". False for any other. */
bool fg_add_completion(struct fg_buffer *text, const struct fg_command *command, const char *shell);

#endif
