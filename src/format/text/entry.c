#include "entry.h"

static void deinit_key(struct fg_entry_key *key)
{
    fg_buffer_deinit(&key->lines);
    fg_buffer_deinit(&key->label);
}

void fg_entry_deinit(struct fg_entry *entry)
{
    fg_text_reader_deinit(&entry->text);
    fg_buffer_deinit(&entry->scratch);
    deinit_key(&entry->key);
    for (size_t i = 0; i < entry->held.count; i++)
        deinit_key(&entry->held.items[i]);
    FG_ARRAY_FREE(&entry->held);
}

void fg_entry_add_frame(struct fg_entry *entry, struct fg_span line)
{
    /* One frame too many is enough for the stack to be refused. */
    if (entry->frame_count > FG_DEPTH_LIMIT)
        return;
    entry->frame_count++;
    fg_buffer_add(&entry->key.lines, line);
    fg_buffer_add_byte(&entry->key.lines, '\n');
}

struct fg_span fg_take_last_line(struct fg_span *lines)
{
    size_t end = lines->length - 1;
    const char *previous_end = fg_span_find_last(fg_span_take(*lines, end), '\n');
    lines->length = previous_end ? (size_t)(previous_end + 1 - lines->bytes) : 0;
    return fg_span_between(lines->bytes + lines->length, lines->bytes + end);
}

void fg_entry_add_label(struct fg_entry *entry, struct fg_span label)
{
    if (label.length > 0 && entry->key.label.count > 0)
        fg_buffer_add_byte(&entry->key.label, '-');
    fg_buffer_add(&entry->key.label, label);
}

static bool is_stack_open(const struct fg_entry *entry)
{
    return entry->frame_count > 0 && !fg_span_ends_with(fg_buffer_span(&entry->key.lines), "\n\n");
}

void fg_entry_end_stack(struct fg_entry *entry)
{
    if (!is_stack_open(entry))
        return;
    fg_buffer_add_byte(&entry->key.lines, '\n');
    entry->stack_count++;
}

void fg_entry_clear(struct fg_entry *entry)
{
    entry->key.lines.count = 0;
    entry->key.label.count = 0;
    entry->frame_count = 0;
    entry->stack_count = 0;
}

void fg_entry_push_stack(struct fg_entry *entry, struct fg_span lines, bool is_kernel)
{
    size_t depth = 0;
    struct fg_frame_text frame = {0};
    while (lines.length > 0) {
        frame = entry->parse_frame(entry, fg_span_split(&lines, '\n'));
        if (is_kernel)
            frame.code = FG_CODE_KERNEL;
        depth += !frame.is_inlined;
        fg_text_push(&entry->text, &frame);
    }
    if (depth > 0 && depth == entry->depth_limit && !fg_span_is(frame.symbol, "[truncated]"))
        fg_text_push_truncated(&entry->text);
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

/* Outer frames tell best. An address with no name is believed only of the innermost frame, which
 * no walk has had to find. */
enum fg_space fg_entry_space_of(struct fg_entry *entry, struct fg_span stack)
{
    while (stack.length > 0) {
        struct fg_frame_text frame = entry->parse_frame(entry, fg_take_last_line(&stack));
        if (frame.symbol.length == 0 && stack.length > 0)
            frame.address.length = 0;
        enum fg_space space = fg_frame_space(&frame);
        if (space != FG_SPACE_UNKNOWN)
            return space;
    }
    return FG_SPACE_UNKNOWN;
}

/* Pushes the key's stacks, the kernel's innermost. Returns false, and does nothing, if there are
 * two whose order is not known and `can_wait` is set. */
static bool push_key(struct fg_entry *entry, const struct fg_entry_key *key, bool can_wait)
{
    struct fg_span rest = fg_buffer_span(&key->lines);
    struct fg_span first = fg_take_stack(&rest);
    struct fg_span second = fg_take_stack(&rest);
    enum fg_space first_space = fg_entry_space_of(entry, first);
    enum fg_space second_space = fg_entry_space_of(entry, second);

    enum fg_stack_order order = FG_ORDER_UNKNOWN;
    if (second.length > 0 && first_space != second_space) {
        bool is_kernel_first = first_space == FG_SPACE_KERNEL || second_space == FG_SPACE_USER;
        order = is_kernel_first ? FG_ORDER_KERNEL_FIRST : FG_ORDER_USER_FIRST;
        entry->order = order;
    } else if (second.length > 0 && first_space == FG_SPACE_UNKNOWN) {
        order = entry->order;
        if (order == FG_ORDER_UNKNOWN && can_wait)
            return false;
    }

    if (order == FG_ORDER_UNKNOWN) {
        fg_entry_push_stack(entry, first, first_space == FG_SPACE_KERNEL);
        fg_entry_push_stack(entry, second, second_space == FG_SPACE_KERNEL);
    } else {
        fg_entry_push_stack(entry, order == FG_ORDER_KERNEL_FIRST ? first : second, true);
        fg_entry_push_stack(entry, order == FG_ORDER_KERNEL_FIRST ? second : first, false);
    }
    while (rest.length > 0) {
        struct fg_span stack = fg_take_stack(&rest);
        fg_entry_push_stack(entry, stack, fg_entry_space_of(entry, stack) == FG_SPACE_KERNEL);
    }
    return true;
}

static bool add_held(struct fg_entry *entry)
{
    bool is_added = true;
    for (size_t i = 0; i < entry->held.count; i++) {
        struct fg_entry_key *key = &entry->held.items[i];
        struct fg_thread_text thread = {.name = fg_buffer_span(&key->label)};
        struct fg_sink_sample sample = {.weight = fg_weight_of(key->count)};
        is_added =
            is_added && push_key(entry, key, false) && fg_text_add(&entry->text, &thread, sample);
        deinit_key(key);
    }
    entry->held.count = 0;
    return is_added;
}

bool fg_entry_add(struct fg_entry *entry, uint64_t count)
{
    fg_entry_end_stack(entry);
    bool is_added = true;
    /* A count on a line with no end may have lost digits, which must be judged now. */
    bool can_wait = !fg_input_is_unterminated(entry->text.input) || count >= entry->text.last_count;
    if (push_key(entry, &entry->key, can_wait)) {
        struct fg_thread_text thread = {.name = fg_buffer_span(&entry->key.label)};
        is_added = fg_text_add_count(&entry->text, &thread, count);
    } else {
        entry->key.count = count;
        entry->text.last_count = count;
        FG_ARRAY_PUSH(&entry->held, entry->key);
        entry->key = (struct fg_entry_key){0};
    }
    fg_entry_clear(entry);
    return is_added && (entry->order == FG_ORDER_UNKNOWN || add_held(entry));
}

bool fg_entry_end_part(struct fg_entry *entry)
{
    if (entry->held.count > 0)
        fg_log(entry->text.sink->log,
               "%s: no frame shows which of a key's two stacks is the kernel's, so the first is "
               "taken to be called by the second; put the kernel's first in the key",
               fg_input_name(entry->text.input));
    return add_held(entry) && fg_text_end_part(&entry->text);
}

void fg_entry_show_warning(struct fg_entry *entry, struct fg_span line)
{
    if (!entry->has_shown_warning)
        fg_log(entry->text.sink->log, "%s:%llu: the tracer lost data: %.*s",
               fg_input_name(entry->text.input),
               (unsigned long long)fg_input_line_number(entry->text.input),
               FG_SPAN_ARGUMENTS(line));
    entry->has_shown_warning = true;
}
