/* No control frame points into the machine stack, so hosts are found by order and by code.
 *
 * Bytecode: each call of vm_exec, the evaluator, runs frames up to one that is marked as an entry,
 * so the two are paired in order. vm_exec is known as the caller of vm_exec_core, and that as the
 * function which holds the addresses in the bytecode. Neither needs a symbol.
 *
 * Methods in C: they call one another with no evaluator between, as when an extension calls
 * rb_funcall. Each is hosted by the caller of its C function. If that function has made a tail
 * call, the caller is still known by its call site, which all such methods share. */
#include "hosts.h"

#include "fg/language/ruby.h"

#define NO_HOST SIZE_MAX

/* Memory that is corrupt must not make the tables grow without end. */
#define MOST_KNOWN_ADDRESSES 64

/* The frames whose handlers are looked up; nearly any one will do. */
#define MOST_HANDLERS 4

enum function_kind {
    FUNCTION_OTHER,
    FUNCTION_CORE,
    FUNCTION_EVALUATOR,
    FUNCTION_DISPATCH,
};

/* The starts of the names of functions that only pass a call on. */
static const char *const dispatchers[] = {
    "builtin_inline_class_",
    "builtin_invoker",
    "call_cfunc_",
    "invoke_block",
    "invoke_bmethod",
    "invoke_iseq_block",
    "jit_exec",
    "ractor_safe_call_cfunc_",
    "rb_call",
    "rb_funcall",
    "rb_vm_call",
    "rb_vm_invoke",
    "rb_vm_opt_send_without_block",
    "rb_vm_send",
    "rb_yield",
    "vm_call",
    "vm_exec_core",
    "vm_exec_loop",
    "vm_invoke",
    "vm_push_frame",
    "vm_sendish",
    "vm_yield",
};

struct native {
    uint64_t function; /* its start, in its module; 0 if that is not known */
    bool is_ruby;
    bool is_generated;
};

struct frame {
    struct fg_language_frame record;
    size_t offset; /* of the record's header */
    size_t host;
};

/* All the lists are innermost first. */
struct search {
    struct fg_ruby_hosts *hosts;
    const struct fg_instance *instance;
    const struct fg_stack_frame *stack;
    FG_ARRAY(struct native) natives;
    FG_ARRAY(size_t) evaluators;
    FG_ARRAY(struct frame) frames;
    size_t entry_count;
    bool has_native_root;
    size_t match_count; /* of the methods in C whose function was found */
};

void fg_ruby_hosts_deinit(struct fg_ruby_hosts *hosts)
{
    fg_map_deinit(&hosts->functions);
    fg_map_deinit(&hosts->call_sites);
    FG_ARRAY_FREE(&hosts->roles);
    fg_buffer_deinit(&hosts->records);
}

static void learn(struct fg_map *known, uint64_t address, uint64_t number)
{
    if (address != 0 && known->entries.count < MOST_KNOWN_ADDRESSES && !fg_map_find(known, address))
        fg_map_put(known, address)->number = number;
}

static enum function_kind kind_of(const struct search *search, size_t index)
{
    const struct native *native = &search->natives.items[index];
    const struct fg_map_entry *entry = fg_map_find(&search->hosts->functions, native->function);
    return native->is_ruby && entry ? (enum function_kind)entry->number : FUNCTION_OTHER;
}

static void read_frames(struct search *search, struct fg_span records)
{
    const char *start = records.bytes;
    for (struct fg_language_frame record; fg_next_language_frame(&records, &record);) {
        if (record.name.length == 0)
            continue;
        size_t offset = (size_t)(record.name.bytes - start) - sizeof(struct fg_record_header);
        FG_ARRAY_PUSH(&search->frames, {record, offset, NO_HOST});
        search->entry_count += (record.flags & FG_FRAME_IS_ENTRY) != 0;
    }
}

static void read_natives(struct search *search, size_t count)
{
    FG_ARRAY_EXTEND(&search->natives, count);
    for (size_t index = 0; index < count; index++) {
        const struct fg_stack_frame *frame = &search->stack[index];
        struct native *native = &search->natives.items[index];
        native->is_ruby = frame->module == search->instance->module;
        if (frame->module)
            fg_module_function_start(frame->module, frame->location->address, &native->function);
    }
    /* Other libraries generate code too, but the interpreter calls only its own. */
    for (size_t index = count; index-- > 1;) {
        const struct native *caller = &search->natives.items[index];
        search->natives.items[index - 1].is_generated = (caller->is_ruby || caller->is_generated) &&
                                                        !search->stack[index - 1].module &&
                                                        search->stack[index - 1].sp != 0;
    }
}

static void learn_functions(struct search *search)
{
    const struct fg_instance *instance = search->instance;
    struct fg_map *functions = &search->hosts->functions;
    for (size_t index = 0; index < FG_MIN(search->frames.count, (size_t)MOST_HANDLERS); index++) {
        const struct fg_language_frame *record = &search->frames.items[index].record;
        uint64_t start;
        if (!(record->flags & FG_RUBY_IS_C_METHOD) &&
            fg_module_function_start(instance->module, record->value - instance->bias, &start))
            learn(functions, start, FUNCTION_CORE);
    }
    for (size_t index = 1; index < search->natives.count; index++)
        if (kind_of(search, index - 1) == FUNCTION_CORE && search->natives.items[index].is_ruby)
            learn(functions, search->natives.items[index].function, FUNCTION_EVALUATOR);
}

static enum fg_role role_of(const struct search *search, size_t index)
{
    const struct native *native = &search->natives.items[index];
    if (!native->is_ruby)
        return native->is_generated ? FG_ROLE_DISPATCH : FG_ROLE_KEPT;
    const struct fg_location *location = search->stack[index].location;
    struct fg_span name = fg_span_of(location->functions[location->function_count - 1].name);
    struct fg_span plain_name = fg_span_split(&name, '.');
    enum function_kind kind = kind_of(search, index);
    if (kind == FUNCTION_EVALUATOR || fg_span_is(plain_name, "rb_vm_exec") ||
        fg_span_is(plain_name, "vm_exec"))
        return FG_ROLE_EVALUATOR;
    for (size_t prefix = 0; kind == FUNCTION_OTHER && prefix < FG_COUNT(dispatchers); prefix++)
        if (fg_span_starts_with(plain_name, dispatchers[prefix]))
            return FG_ROLE_DISPATCH;
    return kind == FUNCTION_OTHER ? FG_ROLE_INTERNAL : FG_ROLE_DISPATCH;
}

static void find_roles(struct search *search)
{
    struct fg_ruby_hosts *hosts = search->hosts;
    hosts->roles.count = 0;
    bool follows_evaluator = false;
    for (size_t index = 0; index < search->natives.count; index++) {
        enum fg_role role = role_of(search, index);
        /* A compiler may leave the evaluator's loop in a function of its own. */
        bool is_second_part = follows_evaluator && role == FG_ROLE_EVALUATOR;
        follows_evaluator = role == FG_ROLE_EVALUATOR;
        FG_ARRAY_PUSH(&hosts->roles, is_second_part ? FG_ROLE_DISPATCH : role);
        if (FG_ARRAY_LAST(&hosts->roles) == FG_ROLE_EVALUATOR)
            FG_ARRAY_PUSH(&search->evaluators, index);
    }
}

/* The searches for the host of a method in C go inwards from the frame before `outer`, and end at
 * the next evaluator. */
static bool is_searched(const struct search *search, size_t index)
{
    return index < search->natives.count && search->stack[index].sp != 0 &&
           search->hosts->roles.items[index] != FG_ROLE_EVALUATOR;
}

static size_t caller_of_function(struct search *search, size_t outer, uint64_t function)
{
    const struct fg_instance *instance = search->instance;
    const struct fg_mapping *mapping =
        fg_process_mapping(fg_target_process(instance->target, instance->pid), function);
    for (size_t index = outer - 1; is_searched(search, index); index--) {
        const struct native *native = &search->natives.items[index];
        uint64_t site = search->stack[index].location->address;
        bool has_callee = index > 0 && search->stack[index - 1].sp != 0;
        if (!has_callee || (!native->is_ruby && !native->is_generated))
            continue;
        if (mapping && mapping->module && search->stack[index - 1].module == mapping->module &&
            search->natives.items[index - 1].function == function - mapping->bias) {
            if (native->is_ruby)
                learn(&search->hosts->call_sites, site, 0);
            search->match_count++;
            return index;
        }
        if (native->is_ruby && fg_map_find(&search->hosts->call_sites, site))
            return index;
    }
    return NO_HOST;
}

/* For a method that C has called, and whose function is not on the stack: it is about to run, or
 * has just returned. Its host is where that C code entered the interpreter. */
static size_t callee_of_c_code(const struct search *search, size_t outer)
{
    const enum fg_role *roles = search->hosts->roles.items;
    size_t host = NO_HOST;
    for (size_t index = outer - 2; is_searched(search, index + 1) && is_searched(search, index);
         index--) {
        if (roles[index] == FG_ROLE_DISPATCH && roles[index + 1] != FG_ROLE_DISPATCH)
            return index;
        if (roles[index] == FG_ROLE_INTERNAL && roles[index + 1] == FG_ROLE_KEPT)
            host = index;
    }
    return host;
}

/* `caller` is NULL for the outermost frame. */
static size_t host_of_c_method(struct search *search, const struct frame *frame,
                               const struct frame *caller)
{
    size_t inherited = caller ? caller->host : NO_HOST;
    size_t outer = FG_MIN(inherited, search->natives.count);
    size_t host = caller_of_function(search, outer, frame->record.value);
    bool is_called_by_c = caller ? caller->record.flags & FG_RUBY_IS_C_METHOD : true;
    if (host == NO_HOST && is_called_by_c && (inherited != NO_HOST || search->has_native_root))
        host = callee_of_c_code(search, outer);
    return host != NO_HOST ? host : inherited;
}

/* The innermost entry goes with the evaluator of index `first`, which is negative if entries have
 * been pushed for which the evaluator is still to be called. */
static void place_frames(struct search *search, ptrdiff_t first)
{
    search->match_count = 0;
    ptrdiff_t evaluator = first + (ptrdiff_t)search->entry_count;
    const struct frame *caller = NULL;
    for (size_t index = search->frames.count; index-- > 0;) {
        struct frame *frame = &search->frames.items[index];
        frame->host = caller ? caller->host : NO_HOST;
        bool is_entry = frame->record.flags & FG_FRAME_IS_ENTRY;
        evaluator -= is_entry;
        /* The frames of an evaluator that is beyond the copy of the stack may also have callees
         * there, so only those of the last such evaluator are looked for. */
        bool is_in_reach = evaluator <= (ptrdiff_t)search->evaluators.count;
        if (is_entry && evaluator >= 0 && evaluator < (ptrdiff_t)search->evaluators.count)
            frame->host = FG_MIN(frame->host, search->evaluators.items[evaluator]);
        else if ((frame->record.flags & FG_RUBY_IS_C_METHOD) && is_in_reach)
            frame->host = host_of_c_method(search, frame, caller);
        caller = frame;
    }
}

/* Without both roots, the lists are paired from the leaf. They are one out of step there while an
 * evaluator starts or ends, which shows in that the methods in C are not found. */
static ptrdiff_t choose_first_evaluator(struct search *search)
{
    static const ptrdiff_t choices[] = {0, 1, -1};
    ptrdiff_t best = 0;
    size_t most_matches = 0;
    for (size_t index = 0; index < FG_COUNT(choices); index++) {
        place_frames(search, choices[index]);
        if (search->match_count > most_matches) {
            most_matches = search->match_count;
            best = choices[index];
        }
    }
    return best;
}

/* A frame that no native frame was found for is run by the host of its callee, or else by the
 * outermost frame of the interpreter. */
static void place_outer_frames(struct search *search)
{
    size_t host = NO_HOST;
    for (size_t index = 0; index < search->natives.count; index++)
        if (search->natives.items[index].is_ruby)
            host = index;
    for (size_t index = 0; index < search->frames.count; index++) {
        struct frame *frame = &search->frames.items[index];
        host = frame->host = frame->host != NO_HOST ? frame->host : host;
    }
}

/* Where there are no names to go by: what lies between vm_exec_core and a method in C is dispatch.
 * A longer chain may pass through an instruction's own work, such as a look in a hash. */
static void learn_dispatchers(struct search *search)
{
    for (size_t index = 0; index < search->frames.count; index++) {
        const struct frame *frame = &search->frames.items[index];
        size_t host = frame->host;
        if (!(frame->record.flags & FG_RUBY_IS_C_METHOD) || host == NO_HOST ||
            host + 2 >= search->natives.count || kind_of(search, host + 2) != FUNCTION_CORE ||
            !fg_map_find(&search->hosts->call_sites, search->stack[host].location->address))
            continue;
        for (size_t place = host; place < host + 2; place++)
            if (search->natives.items[place].is_ruby && !search->stack[place].location->is_named)
                learn(&search->hosts->functions, search->natives.items[place].function,
                      FUNCTION_DISPATCH);
    }
}

/* YJIT stores the pc only before it calls out. */
static bool lacks_line(const struct search *search)
{
    for (size_t index = 0; index < search->natives.count; index++)
        if (search->stack[index].sp != 0)
            return search->natives.items[index].is_generated;
    return false;
}

static void write_records(const struct search *search, struct fg_span records, size_t first_frame)
{
    struct fg_buffer *copy = &search->hosts->records;
    copy->count = 0;
    fg_buffer_add(copy, records);
    for (size_t index = 0; index < search->frames.count; index++) {
        const struct frame *frame = &search->frames.items[index];
        struct fg_record_header header;
        memcpy(&header, copy->items + frame->offset, sizeof(header));
        bool ends_run = frame->host != NO_HOST &&
                        (index + 1 == search->frames.count || frame[1].host != frame->host);
        header.flags = ends_run ? FG_FRAME_IS_ENTRY : 0;
        header.anchor = ends_run ? search->stack[frame->host].sp : 0;
        if (index == 0 && lacks_line(search))
            header.line = 0;
        /* A reader of frames passes over any other kind of record. */
        if (index < first_frame)
            header.kind = FG_RECORD_MEMORY;
        memcpy(copy->items + frame->offset, &header, sizeof(header));
    }
}

void fg_ruby_find_hosts(struct fg_ruby_hosts *hosts, const struct fg_instance *instance,
                        struct fg_span records, const struct fg_stack *stack)
{
    struct search search = {hosts, instance, stack->frames.items,
                            .has_native_root = stack->stop == FG_UNWIND_COMPLETE};
    read_frames(&search, records);
    read_natives(&search, stack->frames.count);
    learn_functions(&search);
    find_roles(&search);
    bool has_roots =
        search.has_native_root && fg_walk_end_of(records, FG_LANGUAGE_RUBY) == FG_WALK_WHOLE;
    ptrdiff_t first = has_roots ? (ptrdiff_t)search.evaluators.count - (ptrdiff_t)search.entry_count
                                : choose_first_evaluator(&search);
    place_frames(&search, first);
    learn_dispatchers(&search);
    if (search.has_native_root)
        place_outer_frames(&search);
    /* An entry whose evaluator is still to be called has not started, and is left out. */
    bool is_pending = first == -1 && (search.frames.items[0].record.flags & FG_FRAME_IS_ENTRY);
    write_records(&search, records, is_pending);
    FG_ARRAY_FREE(&search.natives);
    FG_ARRAY_FREE(&search.evaluators);
    FG_ARRAY_FREE(&search.frames);
}
