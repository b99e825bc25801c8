#include "entry.h"

#define FIRST_KERNEL_ADDRESS UINT64_C(0xffff000000000000)

static const char *const kernel_modules[] = {
    "unix", "genunix", "kernel", "mach_kernel", "kernel.development", "vmlinux",
};

/* How the names start of the functions at which Linux's own stacks begin. */
static const char *const kernel_roots[] = {
    "entry_SYSCALL_",
    "entry_SYSENTER_",
    "entry_INT80_",
    "asm_sysvec_",
    "asm_exc_",
    "asm_common_interrupt",
    "ret_from_fork",
    "ret_from_intr",
    "secondary_startup_64",
    "common_startup_64",
    "system_call_fastpath",
    "apic_timer_interrupt",
    "el0t_64_",
    "el0_sync",
    "el0_irq",
    "__primary_switched",
    "__secondary_switched",
};

bool fg_is_kernel_frame(const struct fg_frame_text *frame)
{
    uint64_t address;
    if (frame->address.length > 0 && fg_parse_hex(frame->address, &address))
        return address >= FIRST_KERNEL_ADDRESS;
    for (size_t i = 0; i < FG_COUNT(kernel_modules); i++)
        if (fg_span_is(frame->module, kernel_modules[i]))
            return true;
    for (size_t i = 0; i < FG_COUNT(kernel_roots); i++)
        if (fg_span_starts_with(frame->symbol, kernel_roots[i]))
            return true;
    return false;
}

static bool is_address(struct fg_span text)
{
    uint64_t number;
    return fg_span_starts_with(text, "0x") && fg_parse_hex(text, &number);
}

struct fg_frame_text fg_parse_located_symbol(struct fg_span text)
{
    if (is_address(text))
        return (struct fg_frame_text){.address = fg_span_drop(text, strlen("0x"))};
    if (fg_span_is(text, "[unknown]"))
        return (struct fg_frame_text){0};

    const char *plus = fg_span_find_last(text, '+');
    if (plus && plus > text.bytes) {
        struct fg_span offset = fg_span_between(plus + 1, text.bytes + text.length);
        uint64_t number;
        if (is_address(offset) || fg_parse_decimal(offset, &number))
            text = fg_span_between(text.bytes, plus);
    }
    return (struct fg_frame_text){.symbol = text};
}

void fg_entry_deinit(struct fg_entry *entry)
{
    fg_text_reader_deinit(&entry->text);
    fg_buffer_deinit(&entry->scratch);
    fg_buffer_deinit(&entry->lines);
    fg_buffer_deinit(&entry->label);
}

void fg_entry_add_frame(struct fg_entry *entry, struct fg_span line)
{
    fg_buffer_add(&entry->lines, line);
    fg_buffer_add_byte(&entry->lines, '\n');
}

void fg_entry_add_label(struct fg_entry *entry, struct fg_span label)
{
    if (label.length > 0 && entry->label.count > 0)
        fg_buffer_add_byte(&entry->label, '-');
    fg_buffer_add(&entry->label, label);
}

/* Only the outermost frame counts: a walk of user code can stray to any address before that, and
 * there as well, so an address with no name is believed only of the innermost frame too. */
static bool looks_like_kernel(struct fg_entry *entry)
{
    struct fg_span lines = fg_span_take(fg_buffer_span(&entry->lines), entry->lines.count - 1);
    const char *line_end = fg_span_find_last(lines, '\n');
    struct fg_span last =
        line_end ? fg_span_between(line_end + 1, lines.bytes + lines.length) : lines;
    struct fg_frame_text frame = entry->parse_frame(entry, last);
    if (frame.symbol.length == 0 && fg_is_kernel_frame(&frame))
        frame = entry->parse_frame(entry, fg_span_split(&lines, '\n'));
    return fg_is_kernel_frame(&frame);
}

void fg_entry_end_stack(struct fg_entry *entry, bool is_kernel)
{
    if (entry->lines.count == 0)
        return;
    is_kernel = is_kernel || looks_like_kernel(entry);

    size_t start = entry->text.frames.count;
    for (struct fg_span rest = fg_buffer_span(&entry->lines); rest.length > 0;) {
        struct fg_frame_text frame = entry->parse_frame(entry, fg_span_split(&rest, '\n'));
        frame.code = is_kernel ? FG_CODE_KERNEL : FG_CODE_NATIVE;
        fg_text_push(&entry->text, &frame);
    }
    if (entry->depth_limit > 0 && entry->text.frames.count - start == entry->depth_limit)
        fg_text_push_truncated(&entry->text);
    if (is_kernel && entry->stack_count == 1 && !entry->has_kernel_stack)
        fg_text_move_inward(&entry->text, start);

    entry->has_kernel_stack |= is_kernel;
    entry->stack_count++;
    entry->lines.count = 0;
}

bool fg_entry_has_frames(const struct fg_entry *entry)
{
    return entry->lines.count > 0 || entry->stack_count > 0;
}

bool fg_entry_add(struct fg_entry *entry, const struct fg_thread_text *thread, uint64_t count)
{
    fg_entry_end_stack(entry, false);
    struct fg_thread_text labelled = {.name = fg_buffer_span(&entry->label)};
    bool is_added = fg_text_add_count(&entry->text, thread ? thread : &labelled, count);
    fg_entry_clear(entry);
    return is_added;
}

void fg_entry_clear(struct fg_entry *entry)
{
    entry->text.frames.count = 0;
    entry->lines.count = 0;
    entry->label.count = 0;
    entry->stack_count = 0;
    entry->has_kernel_stack = false;
}
