/* V8, as node has it. Its frames are on the native stack and have frame pointers, so the unwinder
 * finds them, and the walker of src/language/v8 only names them. This keeps the walker's plan up to
 * date. It also has what serves for a V8 that cannot be read: the advice on a perf map, and the
 * form of the names in one. */
#include "frames.h"
#include "layout.h"

#define BUILTIN_ALIGNMENT 32
#define SMALL_FRAME_SIZE 32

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
    fg_map_deinit(&v8->namer.newest_scripts);
    free(v8->problem);
    free(v8);
}

static void apply(struct fg_instance *instance, const struct fg_event *event)
{
    struct v8 *v8 = instance->state;
    if (event->kind == FG_EVENT_EXIT)
        fg_map_remove(&v8->namer.newest_scripts, (uint64_t)event->tid);
}

static bool holds(const struct fg_unwind_cursor *cursor, uint64_t address, uint64_t value)
{
    uint64_t word;
    return fg_stack_read(&cursor->stack, address, &word) && word == value;
}

/* A call of C++ aligns the stack, and leaves the old stack pointer on top. The saved stack and
 * frame pointers show that the registers are there. The return address follows them. */
static bool step_from_entry(struct fg_unwind_cursor *cursor)
{
    static const uint64_t sizes[] = FG_V8_SAVED_SIZES;
    struct fg_registers *registers = &cursor->registers;
    uint64_t saved;
    if (!fg_stack_read(&cursor->stack, registers->values[FG_SP], &saved) ||
        saved - registers->values[FG_SP] > SMALL_FRAME_SIZE ||
        !holds(cursor, saved + FG_V8_SAVED_FP, registers->values[FG_FP]) ||
        !holds(cursor, saved + FG_V8_SAVED_SP, saved + FG_V8_SAVED_SP + FG_WORD))
        return false;
    size_t count = 0;
    struct fg_registers caller = {0};
    for (size_t index = 0; index < FG_COUNT(sizes); index++) {
        uint64_t pc;
        struct fg_frame frame;
        if (!fg_stack_read(&cursor->stack, saved + sizes[index], &pc) ||
            !fg_cursor_caller(cursor, pc, &frame) || frame.module)
            continue;
        fg_register_set(&caller, FG_PC, pc);
        fg_register_set(&caller, FG_SP, saved + sizes[index] + FG_WORD);
        fg_register_set(&caller, FG_FP, registers->values[FG_FP]);
        count++;
    }
    if (count == 1)
        *registers = caller;
    return count == 1;
}

/* A small internal frame returns to the start of a builtin, which resumes the interpreter in the
 * frame above. The unwinder would refuse an address that follows no call. */
static bool is_ending(const struct fg_v8_layout *layout, const struct fg_unwind_cursor *cursor)
{
    uint64_t fp = cursor->registers.values[FG_FP];
    uint64_t pc;
    return fp - cursor->registers.values[FG_SP] <= SMALL_FRAME_SIZE &&
           holds(cursor, fp - FG_WORD, 2 * (uint64_t)layout->internal_frame) &&
           fg_stack_read(&cursor->stack, fp + FG_WORD, &pc) && pc % BUILTIN_ALIGNMENT == 0 &&
           fg_process_mapping(cursor->process, pc) ==
               fg_process_mapping(cursor->process, cursor->registers.values[FG_PC]);
}

/* The deoptimiser begins by saving all the registers and calling C++, with the optimised frame
 * still above. It then takes that frame off the stack, return address and all, and has no known
 * caller until it has made the interpreter's frames. It ends by calling C++ once more, from those.
 */
static enum fg_step step(struct fg_instance *instance, struct fg_unwind_cursor *cursor,
                         struct fg_frame frame)
{
    struct v8 *v8 = instance->state;
    if (frame.module != instance->module || v8->problem || cursor->is_interrupted ||
        !fg_register_is_known(&cursor->registers, FG_FP))
        return FG_STEP_DECLINED;
    if (step_from_entry(cursor))
        return FG_STEP_MADE;
    bool is_resumed = cursor->registers.values[FG_SP] == v8->resumed_sp;
    if (!is_resumed && !is_ending(&v8->namer.layout, cursor))
        return FG_STEP_DECLINED;
    if (!fg_step_frame_pointer(cursor))
        return FG_STEP_STOPPED;
    cursor->inexact_sp = cursor->registers.values[FG_SP];
    if (!is_resumed)
        v8->resumed_sp = cursor->inexact_sp;
    return FG_STEP_MADE;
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
    .apply = apply,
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
