/* How node is recognised, the advice for one that writes no perf map, and the form of V8's names.
 */
#include "../runtime.h"

/* What V8 has put before a JavaScript function's name over the years. */
static const char *const script_tags[] = {
    "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:",
};

static bool keeps_frame_pointers(struct fg_span options)
{
    (void)options;
    return true;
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

const struct fg_runtime fg_node_runtime = {
    .name = "JavaScript",
    .files = (const char *const[]){"node", "nodejs", "libnode.so*", NULL},
    .option_variables = (const char *const[]){"NODE_OPTIONS", NULL},
    .keeps_frame_pointers = keeps_frame_pointers,
    .hint = node_hint,
};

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

bool fg_has_bytecode_lines(struct fg_span name)
{
    for (size_t index = 0; index < FG_COUNT(script_tags); index++)
        if (fg_span_skip(&name, script_tags[index]))
            return fg_span_starts_with(name, "~") || fg_span_starts_with(name, "^");
    return false;
}
