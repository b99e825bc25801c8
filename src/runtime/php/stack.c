/* Decides which native frames only pass a call on, gives each run of PHP's frames its host, and
 * lets merge.c join the lists. A stripped PHP names few of its functions, so roles go by address
 * and position where they can: the C function of an internal frame is replaced by that frame, and
 * an unnamed function that the evaluator calls is the handler of an instruction.
 *
 * A fiber has a native stack of its own. Its PHP frames go on to those that resumed it, which are
 * put in place of the few native frames at its base. */
#include "stack.h"

#include <fnmatch.h>

#include "pattern.h"

static const char *const dispatch_functions[] = {
    "ZEND_*_HANDLER*",          "zend_*_SPEC*",           "zend_execute",
    "zend_call_function*",      "zend_call_known_*",      "zend_call_method",
    "_call_user_function_impl", "zend_generator_resume*", "zend_generator_iterator_*",
    "zend_init_*execute_data",  "execute_internal",       "dtrace_execute_*",
};

static const char *outer_name_of(const struct fg_stack_frame *native)
{
    return native->location->functions[native->location->function_count - 1].name;
}

static bool is_jit_code(const struct fg_php *php, const struct fg_stack_frame *native)
{
    return !native->module && native->sp != 0 &&
           fg_php_symbol_holds(php->jit_buffer, native->location->address);
}

static bool is_evaluator(const struct fg_php *php, const struct fg_stack_frame *native)
{
    return fg_php_is_evaluator(&php->engine, native->module, native->location->address);
}

/* The code that PCRE2 has compiled for a pattern has no name, so its caller stands for it. */
static bool is_pattern_code(struct fg_target *target, const struct fg_stack_frame *native,
                            const struct fg_stack_frame *caller)
{
    return !native->module && native->sp != 0 && caller &&
           fg_php_is_pattern_matcher(target,
                                     (struct fg_frame){caller->location->address, caller->module});
}

static enum fg_role role_by_code(const struct fg_instance *instance,
                                 const struct fg_stack_frame *native,
                                 const struct fg_stack_frame *caller)
{
    const struct fg_php *php = instance->state;
    if (is_jit_code(php, native) || is_pattern_code(instance->target, native, caller))
        return FG_ROLE_DISPATCH;
    if (native->module != php->engine.module)
        return FG_ROLE_KEPT;
    if (is_evaluator(php, native))
        return FG_ROLE_EVALUATOR;
    if (!native->location->is_named)
        return caller && (is_evaluator(php, caller) || is_jit_code(php, caller)) ? FG_ROLE_DISPATCH
                                                                                 : FG_ROLE_INTERNAL;
    const char *name = outer_name_of(native);
    for (size_t index = 0; index < FG_COUNT(dispatch_functions); index++)
        if (name[0] == dispatch_functions[index][0] &&
            fnmatch(dispatch_functions[index], name, 0) == 0)
            return FG_ROLE_DISPATCH;
    return FG_ROLE_INTERNAL;
}

static bool is_in_function(const struct fg_stack_frame *native, struct fg_frame function)
{
    if (native->module != function.module || native->location->address < function.address)
        return false;
    uint64_t start = native->location->address - native->location->offset;
    if (!native->location->is_named &&
        !fg_module_function_start(native->module, native->location->address, &start))
        return false;
    return start == function.address;
}

/* Hides the C function of an internal frame, and says whether it is among the first `count`. */
static bool hide_handler(struct fg_instance *instance, uint64_t handler, size_t count)
{
    struct fg_php *php = instance->state;
    const struct fg_mapping *mapping =
        fg_process_mapping(fg_target_process(instance->target, instance->pid), handler);
    if (!mapping || !mapping->module)
        return false;
    struct fg_frame function = {handler - mapping->bias, mapping->module};
    bool is_found = false;
    for (size_t index = 0; index < count; index++) {
        if (is_in_function(&php->natives[index], function)) {
            php->roles.items[index] = FG_ROLE_DISPATCH;
            is_found = true;
        }
    }
    return is_found;
}

static size_t innermost_evaluator(const struct fg_php *php)
{
    size_t index = 0;
    while (index < php->roles.count && php->roles.items[index] != FG_ROLE_EVALUATOR)
        index++;
    return index;
}

/* Returns the records after the base of the fiber, which are empty if there is none. */
static struct fg_span read_frames(struct fg_instance *instance, struct fg_span records)
{
    struct fg_php *php = instance->state;
    php->frames.count = 0;
    for (struct fg_language_frame frame; fg_next_language_frame(&records, &frame);) {
        if (frame.flags & FG_PHP_IS_FIBER_BASE)
            return records;
        bool is_frameless = frame.flags & FG_PHP_IS_FRAMELESS;
        bool is_running = frame.flags & FG_PHP_IS_INTERNAL &&
                          hide_handler(instance, frame.value,
                                       is_frameless ? innermost_evaluator(php) : php->roles.count);
        if (frame.name.length > 0 && (is_running || !is_frameless))
            FG_ARRAY_PUSH(&php->frames, frame);
    }
    return fg_span_of("");
}

/* The JIT's code notes its place only before it calls a function, so otherwise that is stale. */
static void forget_stale_line(struct fg_php *php)
{
    size_t evaluator = innermost_evaluator(php);
    if (php->frames.count > 0 && evaluator > 0 && is_jit_code(php, &php->natives[evaluator - 1]))
        php->frames.items[0].line = 0;
}

/* During a switch of fibers, the native stack may be that of one and PHP's frames those of the
 * other. Returns how many native frames are the switch and its callees, or 0. */
static size_t find_fiber_switch(const struct fg_php *php, const struct fg_stack *stack)
{
    size_t evaluator = innermost_evaluator(php);
    for (size_t index = 0; index < evaluator; index++)
        if (php->natives[index].module == php->engine.module &&
            fg_php_symbol_holds(php->engine.fiber_switch, php->natives[index].location->address))
            return index + 1;
    /* The code that changes the stack pointer has no CFI. */
    bool is_lost = stack->stop == FG_UNWIND_NO_INFORMATION && evaluator == stack->frames.count;
    return is_lost && php->frames.count > 0 &&
                   fg_span_starts_with(php->frames.items[0].name, "php::Fiber::")
               ? evaluator
               : 0;
}

static void add_record(struct fg_buffer *records, enum fg_record_kind kind,
                       const struct fg_language_frame *record)
{
    struct fg_record_header header = {
        .anchor = record->anchor,
        .value = record->value,
        .line = record->line,
        .name_length = (uint32_t)record->name.length,
        .file_length = (uint32_t)record->file.length,
        .flags = record->flags,
        .kind = (uint16_t)kind,
    };
    fg_buffer_add(records, (struct fg_span){(const char *)&header, sizeof(header)});
    fg_buffer_add(records, record->name);
    fg_buffer_add(records, record->file);
}

static enum fg_role role_of(struct fg_instance *instance, const struct fg_stack_frame *native)
{
    const struct fg_php *php = instance->state;
    return php->roles.items[native - php->natives];
}

static const struct fg_merge_rules rules = {
    .module = "[php]",
    .forbidden = "its PHP functions are not shown, because its memory may not be read; run as root",
    .role_of = role_of,
};

static void merge_from(struct fg_instance *instance, const struct fg_event *event,
                       struct fg_stack *stack, size_t first, enum fg_walk_end end)
{
    struct fg_php *php = instance->state;
    php->records.count = 0;
    add_record(&php->records, FG_RECORD_START,
               &(struct fg_language_frame){.line = FG_LANGUAGE_PHP});
    for (size_t index = first; index < php->frames.count; index++)
        add_record(&php->records, FG_RECORD_FRAME, &php->frames.items[index]);
    add_record(&php->records, FG_RECORD_END, &(struct fg_language_frame){.value = end});
    struct fg_event placed = *event;
    placed.sample.language = php->records.items;
    placed.sample.language_size = php->records.count;
    fg_merge_frames(instance, &rules, &placed, stack);
}

/* The base is the native frames beyond the host of the fiber's function. False if there are none.
 */
static bool hide_fiber_base(struct fg_php *php)
{
    if (php->frames.count == 0 || !(FG_ARRAY_LAST(&php->frames).flags & FG_FRAME_IS_ENTRY))
        return false;
    size_t end = php->roles.count;
    while (end > 0 && php->natives[end - 1].sp > FG_ARRAY_LAST(&php->frames).anchor)
        php->roles.items[--end] = FG_ROLE_DISPATCH;
    return end < php->roles.count;
}

static void add_outer_frames(const struct fg_instance *instance, struct fg_span records,
                             struct fg_stack *stack)
{
    for (struct fg_language_frame frame; fg_next_language_frame(&records, &frame);)
        if (frame.name.length > 0 && !(frame.flags & FG_PHP_IS_FRAMELESS))
            FG_ARRAY_PUSH(&stack->frames, fg_language_stack_frame(instance, rules.module, &frame));
}

void fg_php_name_frames(struct fg_instance *instance, const struct fg_event *event,
                        struct fg_stack *stack)
{
    struct fg_php *php = instance->state;
    if (instance->plan.language == FG_LANGUAGE_NONE || stack->is_kernel_only)
        return;
    enum fg_walk_end end = fg_walk_end_of(fg_language_records(event), FG_LANGUAGE_PHP);
    bool was_walked = end == FG_WALK_WHOLE || end == FG_WALK_CUT_SHORT;
    php->natives = stack->frames.items;
    php->roles.count = 0;
    for (size_t index = 0; index < stack->frames.count; index++) {
        const struct fg_stack_frame *native = &php->natives[index];
        bool has_caller = index + 1 < stack->frames.count;
        FG_ARRAY_PUSH(&php->roles, role_by_code(instance, native, has_caller ? native + 1 : NULL));
    }
    if (!was_walked) {
        fg_merge_frames(instance, &rules, event, stack);
        return;
    }

    struct fg_span resumers = read_frames(instance, fg_language_records(event));
    size_t switch_count = find_fiber_switch(php, stack);
    if (switch_count > 0) {
        while (stack->frames.count > switch_count)
            fg_stack_frame_release(&stack->frames.items[--stack->frames.count]);
        add_outer_frames(instance, fg_language_records(event), stack);
        stack->stop = end == FG_WALK_WHOLE ? FG_UNWIND_COMPLETE : FG_UNWIND_OTHER_STACK;
        return;
    }

    bool is_in_fiber = resumers.length > 0;
    forget_stale_line(php);
    bool has_root = stack->stop == FG_UNWIND_COMPLETE && (is_in_fiber || end == FG_WALK_WHOLE);
    size_t first = fg_php_find_hosts(&php->engine, &stack->frames, php->frames, has_root);
    bool has_base = is_in_fiber && (hide_fiber_base(php) || has_root);
    merge_from(instance, event, stack, first, is_in_fiber ? FG_WALK_WHOLE : end);
    if (!is_in_fiber)
        return;
    add_outer_frames(instance, resumers, stack);
    if (end != FG_WALK_WHOLE)
        stack->stop = FG_UNWIND_OTHER_STACK;
    else if (has_base)
        stack->stop = FG_UNWIND_COMPLETE;
}
