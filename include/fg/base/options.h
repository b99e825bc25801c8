/* One table of options per program drives parsing, --help and completion in the shells. */
#ifndef FG_BASE_OPTIONS_H
#define FG_BASE_OPTIONS_H

#include <stddef.h>
#include <stdint.h>

#include "fg/base/log.h"

struct fg_option;

/* Stores `value` (NULL if none was given) in `field`, or says what is wrong with it. The parser
 * puts the option's name before the message. */
typedef bool fg_option_setter(const struct fg_option *option, const char *value, void *field,
                              struct fg_error *error);

/* A row with only `help` is a heading. */
struct fg_option {
    const char *name;  /* without the dashes; NULL if there is only a letter */
    char letter;       /* or 0 */
    const char *value; /* as --help shows it, "HZ"; in brackets if optional; NULL for a flag */
    const char *help;
    fg_option_setter *set;
    size_t offset; /* of the field, in the program's own struct of options */

    uint64_t minimum;           /* for the setters of numbers */
    uint64_t maximum;           /* 0 is no limit */
    const char *const *choices; /* for fg_set_choice and completion; ends with NULL */
    int constant;               /* free for a program's own setters */
};

fg_option_setter fg_set_true;     /* bool */
fg_option_setter fg_set_false;    /* bool */
fg_option_setter fg_set_text;     /* const char * */
fg_option_setter fg_set_number;   /* uint64_t */
fg_option_setter fg_set_real;     /* double; it needs a maximum */
fg_option_setter fg_set_duration; /* uint64_t, nanoseconds */
fg_option_setter fg_set_choice;   /* an int or enum: the index in `choices` */
fg_option_setter fg_set_nothing;  /* accepted for another tool's sake */

/* Calls `set` with the plain decimal form of a number as Perl reads it: "+1_200", ".5", "1e3". */
bool fg_set_perl_number(fg_option_setter *set, const struct fg_option *option, const char *value,
                        void *field, struct fg_error *error);

struct fg_command {
    const char *usage;    /* what follows the program's name; one form a line */
    const char *summary;  /* a sentence or two, already wrapped */
    const char *examples; /* lines, printed indented */
    const struct fg_option *options;
    size_t option_count;
    bool stops_at_operand; /* what follows the first operand is not ours: a command to run */

    /* For a program that stands in for a Perl script: the names of that script's options, ending
     * with NULL. Options may then be spelled as Getopt::Long takes them, such as -Title. */
    const char *const *perl_options;
};

/* Sets the fields of `options` in command-line order, and returns the index of the first operand.
 * Exits for -h, --help and --version, which every command has, for a lone --completion=SHELL,
 * and after reporting a bad option. */
int fg_options_parse(const struct fg_command *command, int argc, char **argv, void *options);

/* Reports a mistake on the command line, points to --help, and exits. */
_Noreturn void fg_usage_error(const char *format, ...) FG_PRINTF(1);

/* What every program that reads profiles takes. */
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
