/* Parses the command line as a `struct fg_command` describes it. */
#ifndef FG_BASE_OPTIONS_H
#define FG_BASE_OPTIONS_H

#include "fg/base/command.h"
#include "fg/base/log.h"

/* Sets the fields of `options` in command-line order, and returns the index of the first operand.
 * Exits for -h, --help and --version, which every command has, for a lone --completion=SHELL,
 * and after reporting a bad option. */
int fg_options_parse(const struct fg_command *command, int argc, char **argv, void *options);

/* Reports a mistake on the command line, points to --help, and exits. */
_Noreturn void fg_usage_error(const char *format, ...) FG_PRINTF(1);

/* The options common to the programs that read profiles. */
struct fg_io_options {
    const char *const *inputs; /* never empty: "-" if no file was named */
    size_t input_count;
    const char *output; /* NULL is standard output */
    bool is_quiet;
    struct fg_log log;
};

/* The rows for a `struct fg_io_options io` member of `type`. */
/* clang-format off */
#define FG_IO_OPTIONS(type)                                                                  \
    FG_IO_OPTIONS_WITH(type, "write to FILE, compressed if it ends in .gz or .zst")
#define FG_IO_OPTIONS_WITH(type, output_help)                                                \
    {"output", 'o', "FILE", output_help, fg_set_text, .offset = offsetof(type, io.output)},  \
    {"strict", 0, NULL, "stop at a line that cannot be read, instead of skipping it",        \
     fg_set_true, .offset = offsetof(type, io.log.is_strict)},                               \
    {"quiet", 'q', NULL, "print errors only",                                                \
     fg_set_true, .offset = offsetof(type, io.is_quiet)}
/* clang-format on */

/* fg_options_parse for such a program: the operands become the inputs of `io`, which lies within
 * `options`. With no file named and a terminal as standard input, prints the usage and exits. */
void fg_options_parse_io(const struct fg_command *command, int argc, char **argv, void *options,
                         struct fg_io_options *io);

#endif
