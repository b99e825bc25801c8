/* The description of a program's command line. Its table of options drives parsing, --help and
 * shell completion. */
#ifndef FG_BASE_COMMAND_H
#define FG_BASE_COMMAND_H

#include <stddef.h>
#include <stdint.h>

#include "fg/base/error.h"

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

static inline bool fg_option_needs_value(const struct fg_option *option)
{
    return option->value && option->value[0] != '[';
}

fg_option_setter fg_set_true;     /* bool */
fg_option_setter fg_set_false;    /* bool */
fg_option_setter fg_set_text;     /* const char * */
fg_option_setter fg_set_number;   /* uint64_t */
fg_option_setter fg_set_real;     /* double; it needs a maximum */
fg_option_setter fg_set_duration; /* uint64_t, nanoseconds */
fg_option_setter fg_set_choice;   /* an int or enum: the index in `choices` */
fg_option_setter fg_set_nothing;  /* accepted and ignored, for compatibility with another tool */

/* Calls `set` with the plain decimal form of a number as Perl reads it: "+1_200", ".5", "1e3". */
bool fg_set_perl_number(fg_option_setter *set, const struct fg_option *option, const char *value,
                        void *field, struct fg_error *error);

struct fg_command {
    const char *usage;    /* what follows the program's name; one form a line */
    const char *summary;  /* a sentence or two, already wrapped */
    const char *examples; /* lines, printed indented */
    const struct fg_option *options;
    size_t option_count;
    bool stops_at_operand; /* the first operand starts a command to run */

    /* For a program that replaces a Perl script: the names of that script's options, ending
     * with NULL. Options may then be spelled as Getopt::Long takes them, such as -Title. */
    const char *const *perl_options;
};

#endif
