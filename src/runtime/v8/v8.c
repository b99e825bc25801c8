/* V8, as node has it. Its frames are on the native stack and have frame pointers, so the unwinder
 * finds them, and the walker of src/language/v8 only names them. This keeps the walker's plan up to
 * date. It also has what serves for a V8 that cannot be read: the advice on a perf map, and the
 * form of the names in one. */
#include "deoptimizer.h"
#include "frames.h"
#include "layout.h"

struct v8 {
    struct fg_v8_namer namer;
    char *problem;
    uint64_t resumed_sp; /* in this sample, of the frame that the deoptimiser has just made */
};

/* What V8 has put before a JavaScript function's name over the years. */
static const char *const script_tags[] = {
    "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:",
};

static void update_plan(struct fg_instance *instance)
{
    struct v8 *v8 = instance->state;
    instance->plan.language = FG_LANGUAGE_V8;
    memcpy(instance->plan.layout, &v8->namer.layout, sizeof(v8->namer.layout));
}

static void open_v8(struct fg_instance *instance)
{
    struct v8 *v8 = instance->state = FG_NEW(struct v8);
    v8->namer.scripts.target = instance->target;
    v8->problem = fg_v8_read_layout(instance->target, instance->module,
                                    instance->options->symbols.wants_lines, &v8->namer.layout);
    instance->problem = v8->problem;
    if (!v8->problem)
        update_plan(instance);
}

static void close_v8(struct fg_instance *instance)
{
    struct v8 *v8 = instance->state;
    fg_v8_scripts_deinit(&v8->namer.scripts);
    free(v8->namer.late_walk);
    free(v8->problem);
    free(v8);
}

static enum fg_step step(struct fg_instance *instance, struct fg_unwind_cursor *cursor,
                         struct fg_frame frame)
{
    struct v8 *v8 = instance->state;
    if (frame.module != instance->module || v8->problem)
        return FG_STEP_DECLINED;
    return fg_v8_step_deoptimizer(&v8->namer.layout, cursor, &v8->resumed_sp);
}

static void name_frames(struct fg_instance *instance, const struct fg_event *event,
                        struct fg_stack *stack)
{
    struct v8 *v8 = instance->state;
    if (instance->plan.language == FG_LANGUAGE_NONE)
        return;
    v8->resumed_sp = 0;
    enum fg_walk_end end = fg_walk_end_of(fg_language_records(event), FG_LANGUAGE_V8);
    if (end == FG_WALK_FORBIDDEN)
        instance->problem = FG_V8_PROBLEM "its memory may not be read";
    instance->reads_memory = !instance->problem;
    if (end == FG_WALK_FORBIDDEN || (end == FG_WALK_NOT_MADE && instance->problem))
        return;
    fg_v8_replace_frames(instance, &v8->namer, event, stack);
    v8->namer.layout.generation += v8->namer.scripts.has_lost_text;
    v8->namer.scripts.has_lost_text = false;
    update_plan(instance);
}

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
    .recognises = fg_v8_is_in,
    .open = open_v8,
    .close = close_v8,
    .step = step,
    .name_frames = name_frames,
    .reads_late = true,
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
        /* Interpreted, baseline, Maglev and TurboFan. An o marks code that takes over in a loop,
         * and a quote code that is made for one closure. */
        if (fg_span_starts_with(text, "o+") || fg_span_starts_with(text, "o*"))
            text = fg_span_drop(text, 1);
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
