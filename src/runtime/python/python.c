/* CPython's row. Its walker (language/python) reads the frames, and this file says which native
 * frames they replace.
 *
 * Where memory cannot be read, 3.12 and later can still name their functions: with -X perf each is
 * entered through a trampoline that the perf map lists. */
#include <fnmatch.h>

#include "../merge.h"
#include "fg/arch/instruction.h"
#include "layout.h"

/* Other code is the target of this many jumps from a function only if it is a part of it. */
#define JUMPS_TO_COLD_PART 8

#define FACT_HAS_RUNTIME_SECTION 1

struct python {
    struct fg_named_symbol evaluator;
    bool has_sought_cold_part;
    uint64_t cold_part;  /* the start of the evaluator's rarely run code, if that is apart; or 0 */
    bool is_embedded;    /* the file has a program's own code too */
    struct fg_map roles; /* by the id of a location in the file */
    struct fg_map thread_names; /* by thread id: the latest that was read */
};

static const char *const dispatch_functions[] = {
    "_PyEval_EvalFrame*",
    "_PyEval_EvalCode*",
    "_PyEval_Vector*",
    "PyEval_Eval*",
    "_TAIL_CALL_*",
    "*[Vv]ectorcall*",
    "*VectorCall*",
    "PyObject_Call*",
    "_PyObject_Call*",
    "_PyObject_Fast*",
    "_PyObject_MakeTp*",
    "cfunction_call*",
    "PyCFunction_Call",
    "call_function*",
    "do_call_core*",
    "function_code_fastcall*",
    "slot_tp_call*",
    "object_vacall*",
    "gen_send_ex*",
    "gen_iternext*",
    "run_mod*",
    "run_eval_code_obj*",
    "pyrun_*",
    "*PyRun_*",
    "pymain_run_*",
    NULL,
};

static const char *const collector_functions[] = {"gc_collect_main*", "_PyGC_Collect", "collect",
                                                  "collect.*", NULL};

static const char *const own_files[] = {"python*", "libpython*", NULL};

static bool matches(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

static const char *base_name_of(const struct fg_module *module)
{
    return fg_span_base_name(fg_span_of(fg_module_path(module))).bytes;
}

static bool recognises(struct fg_target *target, struct fg_module *module)
{
    return fg_target_find_symbol(target, module, "PyEval_EvalFrameEx", FG_EXPORTED_SYMBOLS).size ||
           fg_target_file_fact(target, module, FACT_HAS_RUNTIME_SECTION,
                               fg_elf_section(fg_module_elf(module), ".PyRuntime") != NULL);
}

static void open_python(struct fg_instance *instance)
{
    struct fg_python_layout layout;
    instance->problem = fg_python_find_layout(instance, &layout);
    if (instance->problem)
        return;
    instance->plan.language = FG_LANGUAGE_PYTHON;
    memcpy(instance->plan.layout, &layout, sizeof(layout));
    struct python *python = instance->state = FG_NEW(struct python);
    python->evaluator = fg_target_find_symbol(instance->target, instance->module,
                                              "_PyEval_EvalFrameDefault", FG_ALL_SYMBOLS);
    python->is_embedded = !matches(base_name_of(instance->module), own_files);
}

static void close_python(struct fg_instance *instance)
{
    struct python *python = instance->state;
    if (!python)
        return;
    fg_map_deinit(&python->roles);
    for (size_t index = 0; index < python->thread_names.entries.count; index++)
        free(python->thread_names.entries.items[index].pointer);
    fg_map_deinit(&python->thread_names);
    free(python);
}

/* In a stripped file it has an unwind entry, but no name. */
static uint64_t find_cold_part(struct fg_module *module, struct fg_named_symbol function)
{
    struct fg_span bytes = fg_module_bytes(module, function.address);
    struct fg_code_view code = {bytes.bytes, function.address, 0,
                                FG_MIN(bytes.length, function.size)};
    struct fg_map jumps = {0};
    uint64_t found = 0;
    for (struct fg_instruction instruction; found == 0 && fg_decode_next(&code, &instruction);) {
        uint64_t start;
        if ((instruction.operation == FG_OP_JUMP || instruction.operation == FG_OP_BRANCH) &&
            instruction.value - function.address >= function.size &&
            fg_module_function_start(module, instruction.value, &start) &&
            ++fg_map_put(&jumps, start)->number == JUMPS_TO_COLD_PART)
            found = start;
    }
    fg_map_deinit(&jumps);
    return found;
}

static bool is_in_cold_part(struct fg_instance *instance, uint64_t address)
{
    struct python *python = instance->state;
    uint64_t start;
    if (!python->has_sought_cold_part)
        python->cold_part = find_cold_part(instance->module, python->evaluator);
    python->has_sought_cold_part = true;
    return fg_module_function_start(instance->module, address, &start) &&
           start == python->cold_part;
}

static enum fg_role role_in_own_file(struct fg_instance *instance,
                                     const struct fg_location *location)
{
    const struct python *python = instance->state;
    const char *name = location->functions[location->function_count - 1].name;
    if (location->address - python->evaluator.address < python->evaluator.size ||
        (location->is_named ? fg_span_starts_with(fg_span_of(name), "_PyEval_EvalFrameDefault")
                            : is_in_cold_part(instance, location->address)))
        return FG_ROLE_EVALUATOR;
    if (matches(name, dispatch_functions))
        return FG_ROLE_DISPATCH;
    return python->is_embedded || matches(name, collector_functions) ? FG_ROLE_KEPT
                                                                     : FG_ROLE_INTERNAL;
}

static enum fg_role role_of(struct fg_instance *instance, const struct fg_stack_frame *frame)
{
    struct python *python = instance->state;
    if (frame->module != instance->module)
        return FG_ROLE_KEPT;
    struct fg_map_entry *known = fg_map_find(&python->roles, frame->location->id);
    if (!known) {
        known = fg_map_put(&python->roles, frame->location->id);
        known->number = role_in_own_file(instance, frame->location);
    }
    return (enum fg_role)known->number;
}

static bool is_in_greenlet(const struct fg_stack_frame *frame)
{
    return frame->module &&
           fg_span_starts_with(fg_span_of(base_name_of(frame->module)), "_greenlet.");
}

/* A greenlet starts on top of the frames that first switched to it, and those stay on the C stack,
 * dead or overwritten. Like any coroutine's, its stack is whole from its first function. */
static void cut_at_greenlet_start(struct fg_instance *instance, struct fg_stack *stack)
{
    struct fg_stack_frames *frames = &stack->frames;
    size_t count = 0;
    while (count < frames->count && role_of(instance, &frames->items[count]) != FG_ROLE_EVALUATOR)
        count++;
    while (count < frames->count && !is_in_greenlet(&frames->items[count]))
        count++;
    if (count == frames->count)
        return;
    stack->stop = FG_UNWIND_COMPLETE;
    while (frames->count > count + 1)
        fg_stack_frame_release(&frames->items[--frames->count]);
}

/* With -X perf, the interpreter calls each evaluator through one, which the perf map names. */
static bool is_trampoline(struct fg_instance *instance, const struct fg_stack_frames *frames,
                          size_t index)
{
    const struct fg_stack_frame *frame = &frames->items[index];
    return !frame->module && frame->sp != 0 && index + 1 < frames->count &&
           frame[1].module == instance->module &&
           (index == 0 || frame[-1].sp == 0 || role_of(instance, &frame[-1]) == FG_ROLE_EVALUATOR);
}

/* Returns whether there were any. Where the frames were read, they would name each function a
 * second time. Where they were not, they stand in for them, and the same frames are hidden. */
static bool take_trampolines(struct fg_instance *instance, struct fg_stack_frames *frames,
                             bool are_kept)
{
    FG_ARRAY(size_t) found = {0};
    for (size_t index = 0; index < frames->count; index++)
        if (is_trampoline(instance, frames, index))
            FG_ARRAY_PUSH(&found, index);
    bool has_any = found.count > 0;
    bool hides = are_kept && !instance->options->keeps_interpreter_frames;
    size_t kept = 0;
    for (size_t index = 0, passed = 0; has_any && index < frames->count; index++) {
        struct fg_stack_frame frame = frames->items[index];
        bool is_found = passed < found.count && found.items[passed] == index;
        enum fg_role least_hidden =
            passed > 0 && passed < found.count ? FG_ROLE_INTERNAL : FG_ROLE_DISPATCH;
        passed += is_found;
        if (is_found ? !are_kept : hides && role_of(instance, &frame) >= least_hidden)
            fg_stack_frame_release(&frame);
        else
            frames->items[kept++] = frame;
    }
    frames->count = has_any ? kept : frames->count;
    FG_ARRAY_FREE(&found);
    return has_any;
}

static void name_frames(struct fg_instance *instance, const struct fg_event *event,
                        struct fg_stack *stack)
{
    static const struct fg_merge_rules rules = {
        .module = "[python]",
        .forbidden = "its memory may not be read, so its Python functions are shown only if it "
                     "runs with -X perf (3.12 or later); run as root",
        .role_of = role_of,
    };
    if (!instance->state)
        return;
    enum fg_walk_end end = fg_walk_end_of(fg_language_records(event), FG_LANGUAGE_PYTHON);
    bool is_read = end == FG_WALK_WHOLE || end == FG_WALK_CUT_SHORT;
    if (is_read)
        cut_at_greenlet_start(instance, stack);
    if (take_trampolines(instance, &stack->frames, !is_read) && !is_read)
        return;
    fg_merge_frames(instance, &rules, event, stack);
}

/* A sample that lacks the frames, or is taken as the thread ends, gets the last name. */
static const char *thread_name(struct fg_instance *instance, const struct fg_event *event)
{
    struct python *python = instance->state;
    if (!python)
        return NULL;
    struct fg_span records = fg_language_records(event);
    if (fg_walk_end_of(records, FG_LANGUAGE_PYTHON) == FG_WALK_NOT_MADE)
        records.length = 0;
    for (struct fg_language_frame record; fg_next_language_frame(&records, &record);) {
        if (record.flags != FG_PYTHON_THREAD_NAME)
            continue;
        struct fg_map_entry *entry = fg_map_put(&python->thread_names, (uint64_t)event->tid);
        free(entry->pointer);
        entry->pointer = fg_format("%.*s", FG_SPAN_ARGUMENTS(record.file));
    }
    return fg_map_pointer(&python->thread_names, (uint64_t)event->tid);
}

static void apply(struct fg_instance *instance, const struct fg_event *event)
{
    struct python *python = instance->state;
    if (!python || (event->kind != FG_EVENT_EXIT && event->kind != FG_EVENT_FORK))
        return;
    free(fg_map_pointer(&python->thread_names, (uint64_t)event->tid));
    fg_map_remove(&python->thread_names, (uint64_t)event->tid);
}

const struct fg_runtime fg_python_runtime = {
    .name = "Python",
    .recognises = recognises,
    .open = open_python,
    .close = close_python,
    .apply = apply,
    .name_frames = name_frames,
    .thread_name = thread_name,
    .files = (const char *const[]){"python[23].[0-9]*", "libpython[23].[0-9]*", NULL},
    .option_variables = (const char *const[]){NULL},
};
