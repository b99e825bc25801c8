/* The names that fg-record gives to the functions of Python, Ruby, PHP and JavaScript. */
#ifndef FG_PROFILE_SCRIPT_NAME_H
#define FG_PROFILE_SCRIPT_NAME_H

#include <stdint.h>

#include "fg/base/span.h"

enum fg_script {
    FG_SCRIPT_NONE,
    FG_SCRIPT_PYTHON,     /* "py::Parser.parse:/srv/app.py" */
    FG_SCRIPT_RUBY,       /* "rb::Acme::Parser#parse:/srv/app.rb", "rb::Array#each" */
    FG_SCRIPT_PHP,        /* "php::Acme\Parser::parse:/srv/app.php", "php::strlen" */
    FG_SCRIPT_JAVASCRIPT, /* "JS:parse /srv/app.js:10:3" */
};

/* The language that the name's prefix stands for. */
enum fg_script fg_script_of(struct fg_span name);

/* "py::" and "Python"; both are "" for FG_SCRIPT_NONE. */
const char *fg_script_prefix(enum fg_script script);
const char *fg_script_title(enum fg_script script);

/* With source lines, a name that ends with its path is followed by ":LINE". JavaScript's ends with
 * the place where the function begins, and is followed by ":FILE:LINE" as a native name is. */
static inline bool fg_script_ends_with_path(enum fg_script script)
{
    return script != FG_SCRIPT_NONE && script != FG_SCRIPT_JAVASCRIPT;
}

struct fg_script_name {
    struct fg_span function; /* without the prefix */
    struct fg_span path;     /* empty for a function that is written in C */
    int64_t line;            /* 0 if there is none */
};

/* For a name with no annotation, in a language of which fg_script_ends_with_path is true. */
struct fg_script_name fg_script_name_parse(struct fg_span name);

#endif
