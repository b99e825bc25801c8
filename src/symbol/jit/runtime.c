#include "runtime.h"

#include <fnmatch.h>

/* The first match counts. */
static const struct {
    const char *pattern;
    enum fg_runtime runtime;
} files[] = {
    {"libjvm.so", FG_RUNTIME_JVM},
    {"node", FG_RUNTIME_NODE},
    {"nodejs", FG_RUNTIME_NODE},
    {"libnode.so*", FG_RUNTIME_NODE},
    {"python3.1[2-9]*", FG_RUNTIME_PYTHON},
    {"python3.[2-9][0-9]*", FG_RUNTIME_PYTHON},
    {"python[23].[0-9]*", FG_RUNTIME_OLD_PYTHON},
    {"libpython3.1[2-9]*", FG_RUNTIME_PYTHON},
    {"libpython3.[2-9][0-9]*", FG_RUNTIME_PYTHON},
    {"libpython[23].[0-9]*", FG_RUNTIME_OLD_PYTHON},
};

static const char *const option_variables[] = {
    "JAVA_TOOL_OPTIONS=",
    "JDK_JAVA_OPTIONS=",
    "_JAVA_OPTIONS=",
    "NODE_OPTIONS=",
};

/* What V8 has put before a JavaScript function's name over the years. */
static const char *const script_tags[] = {
    "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:",
};

enum fg_runtime fg_runtime_of(const char *path)
{
    /* Without " (deleted)". */
    struct fg_span rest = fg_span_base_name(fg_span_of(path));
    struct fg_span word = fg_span_word(&rest);
    FG_AUTO_FREE char *name = fg_format("%.*s", FG_SPAN_ARGUMENTS(word));
    for (size_t index = 0; index < FG_COUNT(files); index++)
        if (fnmatch(files[index].pattern, name, 0) == 0)
            return files[index].runtime;
    return FG_RUNTIME_OTHER;
}

void fg_read_runtime_options(const struct fg_target *target, struct fg_buffer *options)
{
    FG_AUTO_BUFFER struct fg_buffer environment = {0};
    fg_target_read(target, "cmdline", options);
    fg_target_read(target, "environ", &environment);
    for (struct fg_span rest = fg_buffer_span(&environment); rest.length > 0;) {
        struct fg_span variable = fg_span_split(&rest, '\0');
        for (size_t index = 0; index < FG_COUNT(option_variables); index++) {
            const char *prefix = option_variables[index];
            if (!fg_span_starts_with(variable, prefix))
                continue;
            fg_buffer_add(options, fg_span_drop(variable, strlen(prefix)));
            fg_buffer_add_byte(options, ' ');
        }
    }
    for (size_t index = 0; index < options->count; index++)
        if (options->items[index] == '\0')
            options->items[index] = ' ';
}

static const char *node_hint(struct fg_span options, bool has_map)
{
    if (!has_map)
        return "for the names of JavaScript functions, start node with --perf-basic-prof "
               "--interpreted-frames-native-stack";
    /* Where the first flag is not to be seen, the process has overwritten its command line. */
    if (fg_span_find(options, "--perf-basic-prof") && !fg_span_find(options, "--interpreted"))
        return "for the names of interpreted functions, start node with "
               "--interpreted-frames-native-stack too";
    return NULL;
}

const char *fg_runtime_hint(enum fg_runtime runtime, struct fg_span options, bool has_map)
{
    switch (runtime) {
    case FG_RUNTIME_JVM:
        if (options.length == 0 || fg_span_find(options, "+PreserveFramePointer"))
            return NULL;
        return "for whole Java stacks, start the JVM with -XX:+PreserveFramePointer";
    case FG_RUNTIME_NODE:
        return node_hint(options, has_map);
    case FG_RUNTIME_PYTHON:
        return has_map ? NULL
                       : "for the names of Python functions, start python with -X perf, or set "
                         "PYTHONPERFSUPPORT=1";
    case FG_RUNTIME_OLD_PYTHON:
        return "the names of Python functions need Python 3.12 or later with -X perf; for this "
               "one, use py-spy";
    default:
        return NULL;
    }
}

void fg_add_untiered_name(struct fg_buffer *name, struct fg_span text)
{
    for (size_t index = 0; index < FG_COUNT(script_tags); index++) {
        if (!fg_span_starts_with(text, script_tags[index]) ||
            fg_span_starts_with(fg_span_drop(text, strlen(script_tags[index])), ":"))
            continue;
        text = fg_span_drop(text, strlen(script_tags[index]));
        /* Interpreted, baseline, Maglev and TurboFan; a quote marks code made for one closure. */
        if (text.length > 0 && strchr("~^+*", text.bytes[0]))
            text = fg_span_drop(text, text.length > 1 && text.bytes[1] == '\'' ? 2 : 1);
        fg_buffer_add_text(name, fg_span_starts_with(text, " ") ? "JS:<anonymous>" : "JS:");
        break;
    }
    fg_buffer_add(name, text);
}
