/* PHP 8: the command, php-fpm, php-cgi, and libphp in Apache or in any other program. */
#include "jit.h"
#include "pattern.h"
#include "stack.h"

static bool recognises(struct fg_target *target, struct fg_module *module)
{
    return fg_target_find_symbol(target, module, "zend_vm_stack_init", FG_EXPORTED_SYMBOLS).size >
           0;
}

static void read_engine(struct fg_instance *instance)
{
    struct fg_php *php = instance->state;
    instance->problem =
        fg_php_engine_read(&php->engine, instance->target, instance->module, instance->bias);
    instance->plan.language = instance->problem ? FG_LANGUAGE_NONE : FG_LANGUAGE_PHP;
    memcpy(instance->plan.layout, &php->engine.layout, sizeof(php->engine.layout));
}

static void open_php(struct fg_instance *instance)
{
    instance->state = FG_NEW(struct fg_php);
    read_engine(instance);
}

static void close_php(struct fg_instance *instance)
{
    struct fg_php *php = instance->state;
    FG_ARRAY_FREE(&php->frames);
    FG_ARRAY_FREE(&php->roles);
    fg_buffer_deinit(&php->records);
    free(php);
}

/* Apache loads its modules twice as it starts, and again at each reload. */
static void apply(struct fg_instance *instance, const struct fg_event *event)
{
    if (event->kind != FG_EVENT_MAP)
        return;
    const struct fg_mapping *mapping =
        fg_process_mapping(fg_target_process(instance->target, event->pid), event->map.start);
    if (!mapping || !mapping->module || mapping->bias == instance->bias ||
        strcmp(fg_module_path(mapping->module), fg_module_path(instance->module)) != 0)
        return;
    instance->module = mapping->module;
    instance->bias = mapping->bias;
    read_engine(instance);
}

static void begin_sample(struct fg_instance *instance, struct fg_event *event)
{
    struct fg_php *php = instance->state;
    struct fg_span records = fg_language_records(event);
    struct fg_language_frame first;
    if (fg_walk_end_of(records, FG_LANGUAGE_PHP) != FG_WALK_NOT_MADE &&
        fg_next_language_frame(&records, &first) && first.flags & FG_PHP_IS_JIT_BUFFER)
        php->jit_buffer = (struct fg_named_symbol){first.anchor, first.value};
}

static enum fg_step step(struct fg_instance *instance, struct fg_unwind_cursor *cursor,
                         struct fg_frame frame)
{
    const struct fg_php *php = instance->state;
    if (frame.module)
        return FG_STEP_DECLINED;
    if (!fg_php_symbol_holds(php->jit_buffer, frame.address))
        return fg_php_step_pattern(instance->target, cursor);
    return fg_php_step_jit(&php->engine, instance->target, cursor);
}

const struct fg_runtime fg_php_runtime = {
    .name = "PHP",
    .recognises = recognises,
    .open = open_php,
    .close = close_php,
    .apply = apply,
    .begin_sample = begin_sample,
    .step = step,
    .name_frames = fg_php_name_frames,
};
