/* The writer of folded text. */
#include "write.h"
#include "fg/profile/folded.h"
#include "line.h"
#include "model.h"

#define LOOK_AHEAD ((size_t)8)

/* Sorted lines are not in the tree's order: "fire 9", "fire.cold 1", "fire;vent 1". So a node has
 * an entry for its own line, keyed "name weight", and another for the lines above it, keyed
 * "name;". No name holds a ";", so sorting the keys of siblings sorts their lines. */
struct entry {
    struct fg_span key;  /* set only while sorting */
    size_t key_start;    /* in the writer's `keys` */
    size_t stack_length; /* of the text of the callers */
    fg_node node;
    bool is_line;
};

struct writer {
    const struct fg_profile *profile;
    struct fg_buffer stack;
    struct fg_buffer keys;
    FG_ARRAY(struct entry) waiting;
};

void fg_write_weights(struct fg_buffer *buffer, const struct fg_profile *profile, fg_weight before,
                      fg_weight after)
{
    if (profile->is_differential) {
        fg_buffer_add_byte(buffer, ' ');
        fg_add_weight(buffer, before);
    }
    fg_buffer_add_byte(buffer, ' ');
    fg_add_weight(buffer, after);
}

void fg_write_frame(struct fg_buffer *buffer, struct fg_span name, bool is_first, bool is_last)
{
    if (is_first && name.length > 0) {
        bool is_bare = is_last && (fg_span_is(name, "#") || fg_line_trim_end(name).length == 0);
        if (is_bare || fg_span_starts_with(name, "# "))
            fg_buffer_add_byte(buffer, '_');
    }
    fg_buffer_add(buffer, name);
    /* A ";" straight before the weight would be read as ending the frame before it. */
    if (is_last && !is_first && name.length == 0)
        fg_buffer_add_byte(buffer, ' ');
}

static void add_frame(struct fg_buffer *buffer, const struct fg_profile *profile, fg_node node,
                      bool is_last)
{
    fg_write_frame(buffer, fg_profile_text(profile, fg_profile_name(profile, node)),
                   fg_profile_parent(profile, node) == FG_ROOT, is_last);
}

static void add_key(struct fg_buffer *buffer, const struct fg_profile *profile,
                    const struct entry *entry)
{
    add_frame(buffer, profile, entry->node, entry->is_line);
    if (entry->is_line)
        fg_write_weights(buffer, profile, fg_profile_self(profile, entry->node, FG_BEFORE),
                         fg_profile_self(profile, entry->node, FG_AFTER));
    else
        fg_buffer_add_byte(buffer, ';');
}

static void push_entry(struct writer *writer, fg_node node, bool is_line)
{
    struct entry entry = {.stack_length = writer->stack.count, .node = node, .is_line = is_line};
    FG_ARRAY_PUSH(&writer->waiting, entry);
}

static void push_line(struct writer *writer, fg_node node)
{
    if (fg_profile_self(writer->profile, node, FG_AFTER) > 0 ||
        fg_profile_self(writer->profile, node, FG_BEFORE) > 0)
        push_entry(writer, node, true);
}

static int compare_backwards(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    int order = fg_span_compare(b->key, a->key);
    return order != 0 ? order : FG_COMPARE(b->node, a->node);
}

static void sort_entries(struct writer *writer, struct entry *entries, size_t count)
{
    writer->keys.count = 0;
    for (size_t i = 0; i < count; i++) {
        entries[i].key_start = writer->keys.count;
        add_key(&writer->keys, writer->profile, &entries[i]);
        entries[i].key.length = writer->keys.count - entries[i].key_start;
    }
    for (size_t i = 0; i < count; i++)
        entries[i].key.bytes = writer->keys.items + entries[i].key_start;
    qsort(entries, count, sizeof(*entries), compare_backwards);
}

static void push_children(struct writer *writer, fg_node parent)
{
    const struct node *nodes = writer->profile->tree.nodes.items;
    size_t start = writer->waiting.count;
    if (parent == FG_ROOT)
        push_line(writer, FG_ROOT);
    for (fg_node node = nodes[parent].first_child; node != FG_ROOT;
         node = nodes[node].next_sibling) {
        push_line(writer, node);
        if (nodes[node].first_child != FG_ROOT)
            push_entry(writer, node, false);
    }
    if (writer->waiting.count - start > 1)
        sort_entries(writer, writer->waiting.items + start, writer->waiting.count - start);
}

/* Nodes are mostly written in the order they were made, but their names lie all over memory. A
 * name's bytes are found through its span, so the span is asked for twice as far ahead. */
static void prefetch_names(const struct fg_profile *profile, fg_node node)
{
    if ((size_t)node + 2 * LOOK_AHEAD >= profile->tree.nodes.count)
        return;
    const struct node *ahead = &profile->tree.nodes.items[node + LOOK_AHEAD];
    const struct fg_span *spans = profile->names.spans.items;
    struct fg_span name = spans[ahead->name];
    fg_prefetch(&spans[ahead[LOOK_AHEAD].name]);
    fg_prefetch(name.bytes);
    fg_prefetch(name.bytes + name.length);
}

static void write_sorted(const struct fg_profile *profile, struct fg_output *output)
{
    struct writer writer = {profile};
    struct fg_buffer *buffer = fg_output_buffer(output);
    push_children(&writer, FG_ROOT);
    while (writer.waiting.count > 0) {
        struct entry entry = writer.waiting.items[--writer.waiting.count];
        prefetch_names(profile, entry.node);
        writer.stack.count = entry.stack_length;
        add_key(&writer.stack, profile, &entry);
        if (!entry.is_line) {
            push_children(&writer, entry.node);
            continue;
        }
        fg_buffer_add(buffer, fg_buffer_span(&writer.stack));
        fg_buffer_add_byte(buffer, '\n');
        if (!fg_output_advance(output))
            break;
    }
    fg_buffer_deinit(&writer.stack);
    fg_buffer_deinit(&writer.keys);
    FG_ARRAY_FREE(&writer.waiting);
}

static void write_in_time_order(const struct fg_profile *profile, struct fg_output *output)
{
    struct fg_buffer *buffer = fg_output_buffer(output);
    FG_ARRAY(fg_node) path = {0};
    for (size_t i = 0; i < profile->tree.runs.count && fg_output_advance(output); i++) {
        const struct fg_run *run = &profile->tree.runs.items[i];
        for (fg_node node = run->node; node != FG_ROOT; node = fg_profile_parent(profile, node))
            FG_ARRAY_PUSH(&path, node);
        while (path.count > 0) {
            fg_node node = path.items[--path.count];
            add_frame(buffer, profile, node, path.count == 0);
            if (path.count > 0)
                fg_buffer_add_byte(buffer, ';');
        }
        fg_write_weights(buffer, profile, run->weights[FG_BEFORE], run->weights[FG_AFTER]);
        fg_buffer_add_byte(buffer, '\n');
    }
    FG_ARRAY_FREE(&path);
}

/* Whether every stack ends in a number, which a reader with no facts line takes for a weight. */
static bool looks_differential(const struct fg_profile *profile, bool is_reversed)
{
    for (size_t index = 0; index < fg_profile_stack_count(profile); index++) {
        struct fg_run stack = fg_profile_stack(profile, index);
        if (stack.weights[FG_AFTER] == 0)
            continue;
        while (is_reversed && fg_profile_parent(profile, stack.node) != FG_ROOT)
            stack.node = fg_profile_parent(profile, stack.node);
        struct fg_span leaf = fg_profile_text(profile, fg_profile_name(profile, stack.node));
        fg_weight number;
        if (!fg_line_take_weight(&leaf, &number))
            return false;
    }
    return profile->tree.totals[FG_AFTER] > 0;
}

void fg_write_facts(struct fg_buffer *buffer, const struct fg_profile *profile, bool is_reversed)
{
    if (fg_line_has_news(&profile->facts) ||
        (!profile->is_differential && looks_differential(profile, is_reversed)))
        fg_line_add_facts(buffer, &profile->facts, profile->is_differential);
}

void fg_folded_write(struct fg_profile *profile, bool is_plain, struct fg_output *output)
{
    if (!is_plain)
        fg_write_facts(fg_output_buffer(output), profile, false);
    if (profile->is_time_ordered)
        write_in_time_order(profile, output);
    else
        write_sorted(profile, output);
}
