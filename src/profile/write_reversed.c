/* Folded text with the leaves first. Distinct stacks stay distinct when reversed, so they need only
 * be sorted, and each is written by climbing from its leaf. */
#include "fg/profile/folded.h"
#include "model.h"
#include "write.h"

enum {
    RANKED_FRAMES = 3,
    UNRANKED = 0,
    BATCH = 32,
};

struct sorter {
    const struct fg_profile *profile;
    struct fg_buffer keys[2];
};

struct line {
    struct sorter *sorter;
    uint32_t ranks[RANKED_FRAMES]; /* of the first frames; they decide most comparisons */
    fg_node leaf;
};

struct key {
    struct fg_span text;
    fg_name name;
};

/* Compares as if a ";" followed each name, as it does in a line. */
static int compare_keys(const void *left, const void *right)
{
    struct fg_span a = ((const struct key *)left)->text;
    struct fg_span b = ((const struct key *)right)->text;
    size_t shared = FG_MIN(a.length, b.length);
    int order = memcmp(a.bytes, b.bytes, shared);
    unsigned char next_a = shared < a.length ? (unsigned char)a.bytes[shared] : ';';
    unsigned char next_b = shared < b.length ? (unsigned char)b.bytes[shared] : ';';
    return order != 0 ? order : FG_COMPARE(next_a, next_b);
}

/* A name that fg_write_frame may change is left unranked. */
static uint32_t *rank_keys(const struct fg_profile *profile)
{
    size_t count = fg_profile_name_count(profile);
    FG_AUTO_FREE struct key *keys = fg_allocate(count, sizeof(*keys));
    for (fg_name name = 0; name < count; name++)
        keys[name] = (struct key){fg_profile_text(profile, name), name};
    qsort(keys, count, sizeof(*keys), compare_keys);
    uint32_t *ranks = fg_allocate(count, sizeof(*ranks));
    for (uint32_t i = 0; i < count; i++)
        ranks[keys[i].name] = fg_span_starts_with(keys[i].text, "#") ? UNRANKED : i + 1;
    return ranks;
}

/* Adds the frame and what follows it, a ";" or the weights, and returns whether it was the last. */
static bool add_part(struct fg_buffer *buffer, const struct fg_profile *profile, fg_node node,
                     const struct fg_run *stack)
{
    const struct node *frame = &profile->tree.nodes.items[node];
    bool is_last = frame->parent == FG_ROOT;
    fg_write_frame(buffer, fg_profile_text(profile, frame->name), node == stack->node, is_last);
    if (is_last)
        fg_write_weights(buffer, profile, stack->weights[FG_BEFORE], stack->weights[FG_AFTER]);
    else
        fg_buffer_add_byte(buffer, ';');
    return is_last;
}

static struct fg_span key_of(const struct line *line, fg_node node, struct fg_buffer *buffer)
{
    struct fg_run stack = fg_profile_stack(line->sorter->profile, line->leaf);
    buffer->count = 0;
    add_part(buffer, line->sorter->profile, node, &stack);
    return fg_buffer_span(buffer);
}

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    for (size_t i = 0; i < RANKED_FRAMES && a->ranks[i] != UNRANKED && b->ranks[i] != UNRANKED; i++)
        if (a->ranks[i] != b->ranks[i])
            return FG_COMPARE(a->ranks[i], b->ranks[i]);

    const struct node *nodes = a->sorter->profile->tree.nodes.items;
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

static void write_line(const struct fg_profile *profile, struct fg_run stack,
                       struct fg_buffer *buffer)
{
    fg_node node = stack.node;
    while (!add_part(buffer, profile, node, &stack))
        node = profile->tree.nodes.items[node].parent;
    fg_buffer_add_byte(buffer, '\n');
}

/* Neighbouring lines lie far apart in the tree. Climbing many in step overlaps the waits for
 * memory, which would otherwise come one after another. */
static void prefetch_lines(const struct node *nodes, const struct line *lines, size_t count)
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

static void write_sorted(const struct fg_profile *profile, struct fg_output *output)
{
    const struct node *nodes = profile->tree.nodes.items;
    FG_AUTO_FREE uint32_t *ranks = rank_keys(profile);
    struct sorter sorter = {profile};
    FG_ARRAY(struct line) lines = {0};
    for (fg_node leaf = FG_ROOT; leaf < profile->tree.nodes.count; leaf++) {
        struct fg_run stack = fg_profile_stack(profile, leaf);
        if (stack.weights[FG_AFTER] == 0 && stack.weights[FG_BEFORE] == 0)
            continue;
        struct line line = {&sorter, .leaf = leaf};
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
        write_line(profile, fg_profile_stack(profile, lines.items[i].leaf),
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
        fg_write_facts(fg_output_buffer(output), profile, true);
    if (!profile->is_time_ordered)
        write_sorted(profile, output);
    for (size_t i = 0; i < profile->tree.runs.count && fg_output_advance(output); i++)
        write_line(profile, profile->tree.runs.items[i], fg_output_buffer(output));
}
