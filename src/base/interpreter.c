/* Recognises interpreters by the file names of their executables and libraries. */
#include "fg/base/interpreter.h"

#include <fnmatch.h>

#include "fg/base/memory.h"

static const struct {
    const char *files[5];
    struct fg_interpreter interpreter;
} interpreters[] = {
    {{"ruby", "ruby[0-9]*", "libruby[.-]*"}, {"Ruby", "fg-record shows Ruby methods", true, true}},
    {{"php", "php[0-9]*", "php-fpm*", "php-cgi*", "libphp*"},
     {"PHP", "fg-record shows PHP functions", true, true}},
    {{"perl", "perl5*", "libperl.*"}, {"Perl", "for Perl subroutines use Devel::NYTProf"}},
    {{"python", "python[23]", "python[23].*", "libpython[23]*"},
     {"Python", "fg-record shows Python functions; perf needs python -X perf", true, true}},
    {{"node", "nodejs", "libnode.so*"},
     {"node", "fg-record shows JavaScript functions; perf needs node --perf-basic-prof", true,
      true}},
    {{"java", "libjvm.so"},
     {"the JVM", "fg-record shows Java methods; perf needs jcmd PID Compiler.perfmap", true}},
};

const struct fg_interpreter *fg_interpreter_of(struct fg_span path)
{
    FG_AUTO_FREE char *name = fg_format("%.*s", FG_SPAN_ARGUMENTS(fg_span_base_name(path)));
    for (size_t i = 0; i < FG_COUNT(interpreters); i++) {
        const char *const *files = interpreters[i].files;
        for (size_t j = 0; j < FG_COUNT(interpreters[i].files) && files[j]; j++)
            if (fnmatch(files[j], name, 0) == 0)
                return &interpreters[i].interpreter;
    }
    return NULL;
}
