/* Command lines written for a Perl script, which Getopt::Long reads more freely than getopt_long.
 */
#ifndef FG_BASE_PERL_OPTIONS_H
#define FG_BASE_PERL_OPTIONS_H

#include "fg/base/command.h"

/* Rewrites each option in `argv` that has one meaning as "--name" or "--name=value". Letters and
 * mistakes are left for getopt_long_only. The new arguments are never freed. */
void fg_respell_perl_options(const struct fg_command *command, int argc, char **argv);

#endif
