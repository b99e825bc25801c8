/* Writes folded text, sorted as `LC_ALL=C sort` would sort it or in time order. */
#include "fg/profile/folded.h"
#include "line.h"
#include "storage.h"

#define LOOK_AHEAD ((size_t)8)

/* Sorted lines are not in the tree's order: "fire 9", "fire.cold 1", "fire;vent 1". So a node has
 * an entry for its own line, keyed "name weight", and another for the lines above it, keyed
 * "name;". No name holds a ";", so sorting the keys of siblings sorts their lines. */
struct sort_entry {
    struct fg_span key;  /* set only while sorting */
    size_t key_start;    /* in the writer's `keys` */
    size_t stack_length; /* of the text of the callers */
    fg_node node;
    bool is_line;
};

struct folded_writer {
    const struct fg_profile *profile;
    struct fg_buffer stack;
    struct fg_buffer keys;
    FG_ARRAY(struct sort_entry) pending;
};

/* Adds a frame and what follows it: a ";", or for the last frame of a line the `weights`, which are
 * otherwise NULL. */
static inline void add_frame(struct fg_buffer *buffer, const struct fg_profile *profile,
                             fg_node node, bool is_first, const fg_weight *weights)
{
    struct fg_span name = fg_strings_get(&profile->names, profile->tree.nodes.items[node].name);
    /* Any frame can become the first, and then some names would make the line a comment, or a
     * number with no stack. */
    if (is_first && name.length > 0) {
        bool is_bare = weights && (fg_span_is(name, "#") || fg_line_trim_end(name).length == 0);
        if (is_bare || fg_span_starts_with(name, "# "))
            fg_buffer_add_byte(buffer, '_');
    }
    fg_buffer_add(buffer, name);
    fg_buffer_add_byte(buffer, weights ? ' ' : ';');
    if (!weights)
        return;
    /* A last frame with no name is written as a space, since a ";" straight before the weight would
     * be read as ending the frame before it. */
    if (!is_first && name.length == 0)
        fg_buffer_add_byte(buffer, ' ');
    if (profile->is_differential) {
        fg_add_weight(buffer, weights[FG_BEFORE]);
        fg_buffer_add_byte(buffer, ' ');
    }
    fg_add_weight(buffer, weights[FG_AFTER]);
}

/* Flattened because it runs for every node. */
__attribute__((flatten)) static void
add_key(struct fg_buffer *buffer, const struct fg_profile *profile, const struct sort_entry *entry)
{
    bool is_first = profile->tree.nodes.items[entry->node].parent == FG_ROOT;
    if (entry->is_line) {
        struct fg_run stack = fg_profile_stack(profile, entry->node);
        add_frame(buffer, profile, entry->node, is_first, stack.weights);
    } else {
        add_frame(buffer, profile, entry->node, is_first, NULL);
    }
}

static void push_entry(struct folded_writer *writer, fg_node node, bool is_line)
{
    struct sort_entry entry = {
        .stack_length = writer->stack.count, .node = node, .is_line = is_line};
    FG_ARRAY_PUSH(&writer->pending, entry);
}

static void push_line(struct folded_writer *writer, fg_node node)
{
    if (fg_profile_self(writer->profile, node, FG_AFTER) > 0 ||
        fg_profile_self(writer->profile, node, FG_BEFORE) > 0)
        push_entry(writer, node, true);
}

static int compare_backwards(const void *left, const void *right)
{
    const struct sort_entry *a = left;
    const struct sort_entry *b = right;
    int order = fg_span_compare(b->key, a->key);
    return order != 0 ? order : FG_COMPARE(b->node, a->node);
}

static void sort_entries(struct folded_writer *writer, struct sort_entry *entries, size_t count)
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

static void push_children(struct folded_writer *writer, fg_node parent)
{
    const struct call_node *nodes = writer->profile->tree.nodes.items;
    size_t start = writer->pending.count;
    if (parent == FG_ROOT)
        push_line(writer, FG_ROOT);
    for (fg_node node = nodes[parent].first_child; node != FG_ROOT;
         node = nodes[node].next_sibling) {
        push_line(writer, node);
        if (nodes[node].first_child != FG_ROOT)
            push_entry(writer, node, false);
    }
    if (writer->pending.count - start > 1)
        sort_entries(writer, writer->pending.items + start, writer->pending.count - start);
}

/* Nodes are mostly written in the order they were made, but their names are scattered in memory. A
 * name's bytes are found through its span, so the span is prefetched twice as far ahead. */
static void prefetch_names(const struct fg_profile *profile, fg_node node)
{
    if ((size_t)node + 2 * LOOK_AHEAD >= profile->tree.nodes.count)
        return;
    const struct call_node *ahead = &profile->tree.nodes.items[node + LOOK_AHEAD];
    const struct fg_span *spans = profile->names.spans.items;
    struct fg_span name = spans[ahead->name];
    fg_prefetch(&spans[ahead[LOOK_AHEAD].name]);
    fg_prefetch(name.bytes);
    fg_prefetch(name.bytes + name.length);
}

static void write_sorted(const struct fg_profile *profile, struct fg_output *output)
{
    struct folded_writer writer = {profile};
    struct fg_buffer *buffer = fg_output_buffer(output);
    push_children(&writer, FG_ROOT);
    while (writer.pending.count > 0) {
        struct sort_entry entry = writer.pending.items[--writer.pending.count];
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
    FG_ARRAY_FREE(&writer.pending);
}

static void write_in_time_order(const struct fg_profile *profile, struct fg_output *output)
{
    struct fg_buffer *buffer = fg_output_buffer(output);
    FG_ARRAY(fg_node) path = {0};
    for (size_t i = 0; i < profile->tree.runs.count && fg_output_advance(output); i++) {
        const struct fg_run *run = &profile->tree.runs.items[i];
        path.count = 0;
        for (fg_node node = fg_profile_parent(profile, run->node); node != FG_ROOT;
             node = fg_profile_parent(profile, node))
            FG_ARRAY_PUSH(&path, node);
        for (size_t left = path.count; left > 0; left--)
            add_frame(buffer, profile, path.items[left - 1], left == path.count, NULL);
        add_frame(buffer, profile, run->node, path.count == 0, run->weights);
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
        struct fg_span leaf = fg_node_text(profile, stack.node);
        fg_weight number;
        if (!fg_line_take_weight(&leaf, &number))
            return false;
    }
    return profile->tree.totals[FG_AFTER] > 0;
}

/* Adds the facts line, unless a reader would learn nothing from it. */
static void add_facts(struct fg_buffer *buffer, const struct fg_profile *profile, bool is_reversed)
{
    /* The stacks give the totals anyway. */
    size_t totals = (fg_facts_get(&profile->facts, "total") != NULL) +
                    (fg_facts_get(&profile->facts, FG_BEFORE_PREFIX "total") != NULL);
    if (profile->facts.list.count > totals ||
        (!profile->is_differential && looks_differential(profile, is_reversed)))
        fg_line_add_facts(buffer, &profile->facts, profile->is_differential);
}

void fg_folded_write_facts(const struct fg_profile *profile, struct fg_output *output)
{
    fg_line_add_facts(fg_output_buffer(output), &profile->facts, profile->is_differential);
}

void fg_folded_write(struct fg_profile *profile, bool is_plain, struct fg_output *output)
{
    if (!is_plain)
        add_facts(fg_output_buffer(output), profile, false);
    if (profile->is_time_ordered)
        write_in_time_order(profile, output);
    else
        write_sorted(profile, output);
}

/* Writing with the leaves first. Distinct stacks stay distinct when reversed, so they only need to
 * be sorted, and each is written by following the parents from its leaf. */

enum {
    RANKED_FRAMES = 3,
    UNRANKED = 0,
    BATCH = 32,
};

struct line_sorter {
    const struct fg_profile *profile;
    struct fg_buffer keys[2];
};

struct reversed_line {
    struct line_sorter *sorter;
    uint32_t ranks[RANKED_FRAMES]; /* of the first frames; they decide most comparisons */
    fg_node leaf;
};

/* Compares as if a ";" followed each name, as it does in a line. */
static int compare_keys(const void *left, const void *right)
{
    struct fg_span a = *(const struct fg_span *)left;
    struct fg_span b = *(const struct fg_span *)right;
    size_t shared = FG_MIN(a.length, b.length);
    int order = memcmp(a.bytes, b.bytes, shared);
    unsigned char next_a = shared < a.length ? (unsigned char)a.bytes[shared] : ';';
    unsigned char next_b = shared < b.length ? (unsigned char)b.bytes[shared] : ';';
    return order != 0 ? order : FG_COMPARE(next_a, next_b);
}

/* As add_frame, for a frame of `stack`. Returns whether it was the last. */
static bool add_reversed_frame(struct fg_buffer *buffer, const struct fg_profile *profile,
                               fg_node node, const struct fg_run *stack)
{
    bool is_last = profile->tree.nodes.items[node].parent == FG_ROOT;
    add_frame(buffer, profile, node, node == stack->node, is_last ? stack->weights : NULL);
    return is_last;
}

static struct fg_span key_of(const struct reversed_line *line, fg_node node,
                             struct fg_buffer *buffer)
{
    struct fg_run stack = fg_profile_stack(line->sorter->profile, line->leaf);
    buffer->count = 0;
    add_reversed_frame(buffer, line->sorter->profile, node, &stack);
    return fg_buffer_span(buffer);
}

static int compare_lines(const void *left, const void *right)
{
    const struct reversed_line *a = left;
    const struct reversed_line *b = right;
    for (size_t i = 0; i < RANKED_FRAMES && a->ranks[i] != UNRANKED && b->ranks[i] != UNRANKED; i++)
        if (a->ranks[i] != b->ranks[i])
            return FG_COMPARE(a->ranks[i], b->ranks[i]);

    const struct call_node *nodes = a->sorter->profile->tree.nodes.items;
    fg_node first = a->leaf;
    fg_node second = b->leaf;
    while (nodes[first].name == nodes[second].name && nodes[first].parent != FG_ROOT &&
           nodes[second].parent != FG_ROOT) {
        first = nodes[first].parent;
        second = nodes[second].parent;
    }
    return fg_span_compare(key_of(a, first, &a->sorter->keys[0]),
                           key_of(b, second, &a->sorter->keys[1]));
}

static void add_reversed_line(const struct fg_profile *profile, struct fg_run stack,
                              struct fg_buffer *buffer)
{
    fg_node node = stack.node;
    while (!add_reversed_frame(buffer, profile, node, &stack))
        node = profile->tree.nodes.items[node].parent;
    fg_buffer_add_byte(buffer, '\n');
}

/* Neighbouring lines lie far apart in the tree. Following the parents of many at once overlaps
 * their cache misses. */
static void prefetch_lines(const struct call_node *nodes, const struct reversed_line *lines,
                           size_t count)
{
    fg_node cursors[BATCH];
    for (size_t i = 0; i < count; i++)
        cursors[i] = lines[i].leaf;
    while (count > 0) {
        size_t left = 0;
        for (size_t i = 0; i < count; i++) {
            fg_node parent = nodes[cursors[i]].parent;
            fg_prefetch(&nodes[parent]);
            cursors[left] = parent;
            left += parent != FG_ROOT;
        }
        count = left;
    }
}

static void write_sorted_reversed(const struct fg_profile *profile, struct fg_output *output)
{
    const struct call_node *nodes = profile->tree.nodes.items;
    FG_AUTO_FREE uint32_t *ranks = fg_rank_names(profile, compare_keys);
    /* A name that add_frame may change is left unranked. */
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        ranks[name] =
            fg_span_starts_with(fg_profile_text(profile, name), "#") ? UNRANKED : ranks[name] + 1;
    struct line_sorter sorter = {profile};
    FG_ARRAY(struct reversed_line) lines = {0};
    for (fg_node leaf = FG_ROOT; leaf < profile->tree.nodes.count; leaf++) {
        struct fg_run stack = fg_profile_stack(profile, leaf);
        if (stack.weights[FG_AFTER] == 0 && stack.weights[FG_BEFORE] == 0)
            continue;
        struct reversed_line line = {&sorter, .leaf = leaf};
        fg_node node = leaf;
        for (size_t i = 0; i < RANKED_FRAMES && nodes[node].parent != FG_ROOT; i++) {
            line.ranks[i] = ranks[nodes[node].name];
            node = nodes[node].parent;
        }
        FG_ARRAY_PUSH(&lines, line);
    }
    FG_ARRAY_SORT(&lines, compare_lines);
    for (size_t i = 0; i < lines.count && fg_output_advance(output); i++) {
        if (i % BATCH == 0)
            prefetch_lines(nodes, lines.items + i, FG_MIN(lines.count - i, (size_t)BATCH));
        add_reversed_line(profile, fg_profile_stack(profile, lines.items[i].leaf),
                          fg_output_buffer(output));
    }
    FG_ARRAY_FREE(&lines);
    fg_buffer_deinit(&sorter.keys[0]);
    fg_buffer_deinit(&sorter.keys[1]);
}

void fg_folded_write_reversed(const struct fg_profile *profile, bool is_plain,
                              struct fg_output *output)
{
    if (!is_plain)
        add_facts(fg_output_buffer(output), profile, true);
    if (!profile->is_time_ordered)
        write_sorted_reversed(profile, output);
    for (size_t i = 0; i < profile->tree.runs.count && fg_output_advance(output); i++)
        add_reversed_line(profile, profile->tree.runs.items[i], fg_output_buffer(output));
}
