/* Tells a script's function by its prefix, and finds the path in its name. A path may hold any
 * byte, so the name is read from the left, where the language's own syntax applies. */
#include "fg/profile/script_name.h"

#include "fg/base/memory.h"
#include "fg/base/number.h"

static const struct {
    const char *prefix;
    const char *title;
} scripts[] = {
    [FG_SCRIPT_NONE] = {"", ""},
    [FG_SCRIPT_PYTHON] = {"py::", "Python"},
    [FG_SCRIPT_RUBY] = {"rb::", "Ruby"},
    [FG_SCRIPT_PHP] = {"php::", "PHP"},
    [FG_SCRIPT_JAVASCRIPT] = {"JS:", "JavaScript"},
};

enum fg_script fg_script_of(struct fg_span name)
{
    for (enum fg_script script = FG_SCRIPT_NONE + 1; script < FG_COUNT(scripts); script++)
        if (fg_span_starts_with(name, scripts[script].prefix))
            return script;
    return FG_SCRIPT_NONE;
}

const char *fg_script_prefix(enum fg_script script)
{
    return scripts[script].prefix;
}

const char *fg_script_title(enum fg_script script)
{
    return scripts[script].title;
}

/* The start of Ruby's "<class:Oven>" or "#<Class:Oven>", or of PHP's "{closure:12}". */
static bool ends_with_label(struct fg_span text)
{
    static const char *const labels[] = {"<class",      "<module",  "<Class", "<Module",
                                         "<refinement", "{closure", NULL};
    return fg_span_matches_any(text, fg_span_ends_with, labels);
}

/* The index of the colon before the path, or the length if there is none. */
static size_t find_path(struct fg_span text)
{
    for (size_t index = 0; index < text.length; index++) {
        if (text.bytes[index] != ':')
            continue;
        if (fg_span_starts_with(fg_span_drop(text, index), "::"))
            index++;
        else if (!ends_with_label(fg_span_take(text, index)))
            return index;
    }
    return text.length;
}

struct fg_script_name fg_script_name_parse(struct fg_span name)
{
    struct fg_span rest = fg_span_drop(name, strlen(fg_script_prefix(fg_script_of(name))));
    size_t end = find_path(rest);
    struct fg_script_name parts = {fg_span_take(rest, end),
                                   fg_span_drop(rest, FG_MIN(end + 1, rest.length))};
    const char *colon = fg_span_find_last(parts.path, ':');
    uint64_t line = 0;
    if (colon && fg_parse_decimal(fg_span_between(colon + 1, rest.bytes + rest.length), &line) &&
        line > 0 && line <= INT32_MAX) {
        parts.path = fg_span_between(parts.path.bytes, colon);
        parts.line = (int64_t)line;
    }
    return parts;
}
