/* What the readers of DTrace, bpftrace and bcc share: the syntax of frames, and joining the kernel
 * stack and the user stack of an entry.
 *
 * The script chooses which of the two stacks comes first, and the text does not say. It is inferred
 * from addresses, modules and well-known entry points. An entry whose frames do not show the order
 * takes that of the other entries, and is buffered until one shows it. */
#include "fg/reader/tracer.h"

#define FIRST_KERNEL_ADDRESS UINT64_C(0xffff000000000000)

/* A word of this many hexadecimal digits is an address, even if it starts with a letter. */
#define CERTAIN_ADDRESS_DIGITS 8

/* Of illumos, FreeBSD, macOS, Linux and Windows. bcc calls Linux "kernel". */
static const char *const kernel_modules[] = {
    "unix", "genunix", "kernel", "mach_kernel", "vmlinux", "nt",
};

/* macOS names its kernel for the build and the chip, as in kernel.release.t6000. */
static const char *const kernel_module_prefixes[] = {
    "kernel.release",
    "kernel.development",
    "kernel.debug",
    "kernel.kasan",
};

/* Linux's entry points, and functions near them that a truncated stack may still have. */
static const char *const kernel_function_prefixes[] = {
    "entry_SYSCALL_",
    "entry_SYSENTER_",
    "entry_INT80_",
    "asm_sysvec_",
    "asm_exc_",
    "asm_common_interrupt",
    "asm_fred_entrypoint",
    "ret_from_fork",
    "ret_from_intr",
    "secondary_startup_64",
    "common_startup_64",
    "system_call_fastpath",
    "system_call_common",
    "apic_timer_interrupt",
    "el0t_64_",
    "el0_sync",
    "el0_irq",
    "__primary_switched",
    "__secondary_switched",
    "do_syscall_64",
    "__x64_sys_",
    "__arm64_sys_",
    "handle_mm_fault",
    "finish_task_switch",
};

/* Where the stacks of a program's threads begin. */
static const char *const user_functions[] = {
    "_start", "__libc_start_main", "__libc_start_call_main", "main",           "clone", "__clone",
    "clone3", "__clone3",          "runtime.goexit.abi0",    "runtime.goexit",
};

static bool is_shared_library(struct fg_span module)
{
    return fg_span_ends_with(module, ".so") || fg_span_ends_with(module, ".dylib") ||
           fg_span_is(module, "dyld") || fg_span_find(module, ".so.");
}

enum fg_address_space fg_frame_space(const struct fg_frame_text *frame)
{
    uint64_t address;
    bool has_address = fg_parse_hex(frame->address, &address);
    if (is_shared_library(frame->module))
        return FG_SPACE_USER;
    if ((has_address && address >= FIRST_KERNEL_ADDRESS) ||
        FG_IS_ANY(frame->module, kernel_modules) ||
        FG_STARTS_WITH_ANY(frame->module, kernel_module_prefixes) ||
        fg_span_ends_with(frame->module, ".ko") ||
        FG_STARTS_WITH_ANY(frame->symbol, kernel_function_prefixes))
        return FG_SPACE_KERNEL;
    if (has_address || FG_IS_ANY(frame->symbol, user_functions))
        return FG_SPACE_USER;
    return FG_SPACE_UNKNOWN;
}

bool fg_is_prefixed_address(struct fg_span text)
{
    uint64_t number;
    return fg_span_starts_with(text, "0x") && fg_parse_hex(text, &number);
}

/* Looks only at the end, since it is asked about many prefixes of one line. */
static struct fg_span without_offset(struct fg_span text)
{
    size_t start = text.length;
    while (start > 0 && (fg_hex_digit(text.bytes[start - 1]) >= 0 || text.bytes[start - 1] == 'x'))
        start--;
    struct fg_span offset = fg_span_drop(text, start);
    bool is_offset = start > 1 && text.bytes[start - 1] == '+' &&
                     (fg_is_prefixed_address(offset) || fg_is_decimal(offset));
    return is_offset ? fg_span_take(text, start - 1) : text;
}

bool fg_has_offset(struct fg_span text)
{
    return without_offset(text).length < text.length;
}

struct fg_span fg_take_address(struct fg_span *text)
{
    struct fg_span rest = *text;
    struct fg_span word = fg_span_word(&rest);
    uint64_t number;
    if (fg_span_trim(rest).length == 0 || !fg_parse_hex(word, &number))
        return (struct fg_span){0};
    /* A short word such as "add" may start a name, unless it is padded to a column. */
    bool is_padded = fg_span_starts_with(rest, "  ") || fg_span_starts_with(rest, "\t");
    if (!is_padded && !fg_is_digit(word.bytes[0]) && word.length < CERTAIN_ADDRESS_DIGITS)
        return (struct fg_span){0};
    *text = fg_span_trim(rest);
    return fg_is_prefixed_address(word) ? fg_span_drop(word, strlen("0x")) : word;
}

struct fg_frame_text fg_parse_symbol(struct fg_span text)
{
    if (fg_is_prefixed_address(text))
        return (struct fg_frame_text){.address = fg_span_drop(text, strlen("0x"))};
    if (fg_span_is(text, "[unknown]"))
        return (struct fg_frame_text){0};
    return (struct fg_frame_text){.symbol = without_offset(text)};
}

/* Names and paths hold brackets too, so the module's is the first that follows an offset or a
 * frame with no name. Returns the index of the space before it, or 0. */
static size_t find_module(struct fg_span text, const char *brackets)
{
    if (text.length == 0 || text.bytes[text.length - 1] != brackets[1])
        return 0;
    struct fg_span rest = text;
    struct fg_span first = fg_span_word(&rest);
    bool is_unnamed = fg_is_prefixed_address(first) || fg_span_is(first, "[unknown]");
    for (size_t i = 1; i + 2 < text.length; i++)
        if (text.bytes[i] == ' ' && text.bytes[i + 1] == brackets[0] &&
            ((is_unnamed && i == first.length) || fg_has_offset(fg_span_take(text, i))))
            return i;
    return 0;
}

struct fg_frame_text fg_parse_symbol_and_module(struct fg_span text, const char *brackets)
{
    size_t space = find_module(text, brackets);
    if (space == 0)
        return fg_parse_symbol(text);

    struct fg_frame_text frame = fg_parse_symbol(fg_span_take(text, space));
    struct fg_span module = fg_span_drop(fg_span_take(text, text.length - 1), space + strlen(" ("));
    if (!fg_span_is(module, "[unknown]"))
        frame.module = without_offset(module);
    struct fg_span name = fg_span_base_name(module);
    if (fg_span_starts_with(name, "perf-") && fg_span_find(name, ".map"))
        frame.code = FG_CODE_JIT;
    return frame;
}

static void deinit_key(struct fg_tracer_key *key)
{
    fg_buffer_deinit(&key->lines);
    fg_buffer_deinit(&key->label);
}

void fg_tracer_drop_pending(struct fg_tracer *tracer)
{
    for (size_t i = 0; i < tracer->pending.count; i++)
        deinit_key(&tracer->pending.items[i]);
    FG_ARRAY_FREE(&tracer->pending);
}

void fg_tracer_deinit(struct fg_tracer *tracer)
{
    fg_text_reader_deinit(&tracer->text);
    fg_buffer_deinit(&tracer->scratch);
    deinit_key(&tracer->key);
    fg_tracer_drop_pending(tracer);
}

void fg_tracer_add_frame(struct fg_tracer *tracer, struct fg_span line)
{
    /* One frame too many is enough for the stack to be refused. */
    if (tracer->frame_count > FG_DEPTH_LIMIT)
        return;
    tracer->frame_count++;
    fg_add_line(&tracer->key.lines, line);
}

void fg_tracer_add_label(struct fg_tracer *tracer, struct fg_span label)
{
    if (label.length > 0 && tracer->key.label.count > 0)
        fg_buffer_add_byte(&tracer->key.label, '-');
    fg_buffer_add(&tracer->key.label, label);
}

void fg_tracer_end_stack(struct fg_tracer *tracer)
{
    if (tracer->frame_count > 0 && !fg_span_ends_with(fg_buffer_span(&tracer->key.lines), "\n\n"))
        fg_buffer_add_byte(&tracer->key.lines, '\n');
}

void fg_tracer_clear_entry(struct fg_tracer *tracer)
{
    tracer->key.lines.count = 0;
    tracer->key.label.count = 0;
    tracer->frame_count = 0;
}

void fg_tracer_push_stack(struct fg_tracer *tracer, struct fg_span lines, bool is_kernel)
{
    size_t depth = 0;
    struct fg_frame_text frame = {0};
    while (lines.length > 0) {
        frame = tracer->parse_frame(tracer, fg_span_split(&lines, '\n'));
        if (is_kernel)
            frame.code = FG_CODE_KERNEL;
        depth += !frame.is_inlined;
        fg_text_push(&tracer->text, frame);
    }
    if (depth > 0 && depth == tracer->depth_limit && !fg_span_is(frame.symbol, "[truncated]"))
        fg_text_push_truncated(&tracer->text);
}

struct fg_span fg_take_stack(struct fg_span *lines)
{
    struct fg_span stack = *lines;
    if (fg_text_cut(&stack, "\n\n", lines))
        stack.length++;
    else
        lines->length = 0;
    return stack;
}

/* Outer frames are the best evidence. An address with no symbol counts only for the innermost
 * frame, since the others may come from a failed unwind. */
static enum fg_address_space space_of_stack(struct fg_tracer *tracer, struct fg_span stack)
{
    while (stack.length > 0) {
        struct fg_frame_text frame = tracer->parse_frame(tracer, fg_take_last_line(&stack));
        if (frame.symbol.length == 0 && stack.length > 0)
            frame.address.length = 0;
        enum fg_address_space space = fg_frame_space(&frame);
        if (space != FG_SPACE_UNKNOWN)
            return space;
    }
    return FG_SPACE_UNKNOWN;
}

/* Pushes the key's stacks, the kernel's innermost. Returns false, and does nothing, if there are
 * two whose order is not known and `can_wait` is set. */
static bool push_key(struct fg_tracer *tracer, const struct fg_tracer_key *key, bool can_wait)
{
    struct fg_span rest = fg_buffer_span(&key->lines);
    struct fg_span first = fg_take_stack(&rest);
    struct fg_span second = fg_take_stack(&rest);
    enum fg_address_space first_space = space_of_stack(tracer, first);
    enum fg_address_space second_space = space_of_stack(tracer, second);

    enum fg_stack_order order = FG_ORDER_UNKNOWN;
    if (second.length > 0 && first_space != second_space) {
        bool is_kernel_first = first_space == FG_SPACE_KERNEL || second_space == FG_SPACE_USER;
        order = is_kernel_first ? FG_ORDER_KERNEL_FIRST : FG_ORDER_USER_FIRST;
        tracer->order = order;
    } else if (second.length > 0 && first_space == FG_SPACE_UNKNOWN) {
        order = tracer->order;
        if (order == FG_ORDER_UNKNOWN && can_wait)
            return false;
    }

    if (order == FG_ORDER_UNKNOWN) {
        fg_tracer_push_stack(tracer, first, first_space == FG_SPACE_KERNEL);
        fg_tracer_push_stack(tracer, second, second_space == FG_SPACE_KERNEL);
    } else {
        fg_tracer_push_stack(tracer, order == FG_ORDER_KERNEL_FIRST ? first : second, true);
        fg_tracer_push_stack(tracer, order == FG_ORDER_KERNEL_FIRST ? second : first, false);
    }
    while (rest.length > 0) {
        struct fg_span stack = fg_take_stack(&rest);
        fg_tracer_push_stack(tracer, stack, space_of_stack(tracer, stack) == FG_SPACE_KERNEL);
    }
    return true;
}

bool fg_tracer_add_pending(struct fg_tracer *tracer)
{
    for (size_t i = 0; i < tracer->pending.count; i++) {
        const struct fg_tracer_key *key = &tracer->pending.items[i];
        struct fg_thread_text thread = {.name = fg_buffer_span(&key->label)};
        struct fg_sink_sample sample = {.weight = fg_weight_of(key->count)};
        push_key(tracer, key, false);
        if (!fg_text_add(&tracer->text, &thread, sample))
            return false;
    }
    fg_tracer_drop_pending(tracer);
    return true;
}

bool fg_tracer_add_entry(struct fg_tracer *tracer, uint64_t count)
{
    fg_tracer_end_stack(tracer);
    bool is_added = true;
    /* A count on an unterminated line may have lost digits, which can only be checked now. */
    bool can_wait =
        !fg_input_is_unterminated(tracer->text.input) || count >= tracer->text.last_count;
    if (push_key(tracer, &tracer->key, can_wait)) {
        struct fg_thread_text thread = {.name = fg_buffer_span(&tracer->key.label)};
        is_added = fg_text_add_count(&tracer->text, &thread, count);
    } else {
        tracer->key.count = count;
        tracer->text.last_count = count;
        FG_ARRAY_PUSH(&tracer->pending, tracer->key);
        tracer->key = (struct fg_tracer_key){0};
    }
    fg_tracer_clear_entry(tracer);
    return is_added && (tracer->order == FG_ORDER_UNKNOWN || fg_tracer_add_pending(tracer));
}

bool fg_tracer_end_part(struct fg_tracer *tracer)
{
    tracer->text.is_partial |= tracer->text.lacks_count;
    if (tracer->pending.count > 0)
        fg_sink_log(tracer->text.sink,
                    "no frame shows which of a key's two stacks is the kernel's, so the first is "
                    "taken to be called by the second; put the kernel's first in the key");
    return fg_tracer_add_pending(tracer) && fg_text_end_part(&tracer->text);
}

void fg_tracer_show_warning(struct fg_tracer *tracer, struct fg_span line)
{
    if (!tracer->has_shown_warning)
        fg_log(tracer->text.sink->log, "%s:%llu: the tracer lost data: %.*s",
               tracer->text.sink->origin,
               (unsigned long long)fg_input_line_number(tracer->text.input),
               FG_SPAN_ARGUMENTS(line));
    tracer->has_shown_warning = true;
}
