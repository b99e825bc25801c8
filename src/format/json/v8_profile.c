#include "v8_profile.h"

#include <inttypes.h>

#include "fg/base/number.h"

static const char *const count_keys[] = {[FG_V8_HITS] = "hitCount", [FG_V8_BYTES] = "selfSize"};

void fg_v8_profile_deinit(struct fg_v8_profile *profile)
{
    FG_ARRAY_FREE(&profile->nodes);
    fg_map_deinit(&profile->indexes);
    FG_ARRAY_FREE(&profile->children);
    FG_ARRAY_FREE(&profile->samples);
}

/* Counted from 1, or 0 if unknown. */
static int64_t position_of(struct json_object *function, const char *key, bool counts_from_zero)
{
    int64_t number = 0;
    return fg_json_integer(fg_json_member(function, key), &number) ? number + counts_from_zero : 0;
}

static int64_t count_of(struct json_object *value)
{
    int64_t count = 0;
    return value && (!fg_json_integer(value, &count) || count < 0) ? -1 : count;
}

static bool fail_child(size_t position, int64_t parent_id, struct fg_error *error)
{
    return fg_fail(error, "children[%zu] of node %" PRId64 " is not a node", position, parent_id);
}

/* Notes the children of the last node, which may not have been met yet. */
static bool add_children(struct fg_v8_profile *profile, struct json_object *children,
                         struct fg_error *error)
{
    for (size_t i = 0; i < fg_json_length(children); i++) {
        struct fg_v8_child child = {.parent_id = FG_ARRAY_LAST(&profile->nodes).id, .position = i};
        if (!fg_json_integer(fg_json_item(children, i), &child.id))
            return fail_child(i, child.parent_id, error);
        FG_ARRAY_PUSH(&profile->children, child);
    }
    return true;
}

static bool read_id(struct json_object *value, size_t index, int64_t *id, struct fg_error *error)
{
    return fg_json_integer(fg_json_member(value, "id"), id) ||
           fg_fail(error, "nodes[%zu] has no numeric \"id\"", index);
}

/* `node` has its id, and its parent's if that is known. */
static bool add_node(struct fg_v8_profile *profile, struct json_object *value,
                     struct fg_v8_node node, struct fg_error *error)
{
    size_t index = profile->nodes.count;
    if (fg_map_find(&profile->indexes, (uint64_t)node.id))
        return fg_fail(error, "nodes[%zu] repeats the id %" PRId64, index, node.id);

    /* Before nodes had a "callFrame", its members were their own and lines counted from 1. */
    struct json_object *call = fg_json_member(value, "callFrame");
    struct json_object *holder = call ? call : value;
    struct json_object *name = fg_json_member(holder, "functionName");
    if (!name)
        return fg_fail(error, "node %" PRId64 " has no \"functionName\"", node.id);
    struct fg_script_function function = {
        .name = fg_json_text(name),
        .file = fg_json_text(fg_json_member(holder, "url")),
        .line = position_of(holder, "lineNumber", call != NULL),
        .column = position_of(holder, "columnNumber", call != NULL),
    };
    function.code = function.line > 0 ? FG_CODE_JIT : FG_CODE_NATIVE;
    if (!fg_span_is(function.name, "(root)"))
        node.frame = fg_batch_frame(profile->batch, &function);
    for (size_t i = 0; i < FG_V8_COUNT_KINDS; i++)
        node.counts[i] = count_of(fg_json_member(value, count_keys[i]));

    fg_map_put(&profile->indexes, (uint64_t)node.id)->number = index;
    FG_ARRAY_PUSH(&profile->nodes, node);
    return true;
}

/* Older heap profiles have no ids. Their nodes are numbered here, as nothing refers to them. */
static bool add_nested_nodes(struct fg_v8_profile *profile, struct json_object *head,
                             struct fg_error *error)
{
    struct nested {
        struct json_object *value;
        int64_t parent_id;
    };
    FG_ARRAY(struct nested) queue = {0};
    FG_ARRAY_PUSH(&queue, (struct nested){.value = head});
    bool has_ids = fg_json_member(head, "id") != NULL;
    bool is_added = true;
    for (size_t next = 0; is_added && next < queue.count; next++) {
        struct nested item = queue.items[next];
        struct fg_v8_node node = {
            .id = (int64_t)next, .parent_id = item.parent_id, .has_parent = next > 0};
        is_added = (!has_ids || read_id(item.value, next, &node.id, error)) &&
                   add_node(profile, item.value, node, error);
        struct json_object *children = fg_json_member(item.value, "children");
        for (size_t i = 0; i < fg_json_length(children); i++) {
            struct nested child = {fg_json_item(children, i), node.id};
            FG_ARRAY_PUSH(&queue, child);
        }
    }
    FG_ARRAY_FREE(&queue);
    return is_added;
}

static bool add_listed_nodes(struct fg_v8_profile *profile, struct json_object *nodes,
                             struct fg_error *error)
{
    for (size_t i = 0; i < fg_json_length(nodes); i++) {
        struct json_object *value = fg_json_item(nodes, i);
        struct json_object *parent = fg_json_member(value, "parent");
        struct fg_v8_node node = {.has_parent = parent != NULL};
        if (parent && !fg_json_integer(parent, &node.parent_id))
            return fg_fail(error, "nodes[%zu].parent is not an id", i);
        if (!read_id(value, profile->nodes.count, &node.id, error) ||
            !add_node(profile, value, node, error) ||
            !add_children(profile, fg_json_member(value, "children"), error))
            return false;
    }
    return true;
}

static bool add_samples(struct fg_v8_profile *profile, struct json_object *samples,
                        struct json_object *times, bool are_deltas, struct fg_error *error)
{
    const char *key = are_deltas ? "timeDeltas" : "timestamps";
    size_t count = fg_json_length(samples);
    /* With one timestamp more than samples, each sample lies between two of them. */
    size_t extra = !are_deltas && fg_json_length(times) == count + 1;
    if (times && fg_json_length(times) != count + extra)
        return fg_fail(error, "there are %zu samples but %zu %s", count, fg_json_length(times),
                       key);
    profile->lacks_time |= count > 0 && !times;

    for (size_t i = 0; i < count; i++) {
        struct fg_v8_sample sample = {.order = profile->samples.count};
        if (!fg_json_integer(fg_json_item(samples, i), &sample.node_id))
            return fg_fail(error, "samples[%zu] is not the id of a node", i);
        int64_t last =
            profile->samples.items ? FG_ARRAY_LAST(&profile->samples).time : profile->start;
        if (times &&
            (!fg_json_scaled(fg_json_item(times, i + extra), FG_MICROSECOND, &sample.time) ||
             __builtin_add_overflow(sample.time, are_deltas ? last : 0, &sample.time)))
            return fg_fail(error, "%s[%zu] is not a number, or is out of range", key, i + extra);
        FG_ARRAY_PUSH(&profile->samples, sample);
    }
    return true;
}

bool fg_v8_profile_begin(struct fg_v8_profile *profile, struct json_object *data,
                         struct fg_error *error)
{
    struct json_object *start = fg_json_member(data, "startTime");
    if (start && (!fg_json_scaled(start, FG_MICROSECOND, &profile->start) || profile->start < 0))
        return fg_fail(error, "startTime is not a number, or is out of range");
    return true;
}

bool fg_v8_profile_add(struct fg_v8_profile *profile, struct json_object *chunk,
                       struct json_object *deltas, struct fg_error *error)
{
    return add_listed_nodes(profile, fg_json_member(chunk, "nodes"), error) &&
           add_samples(profile, fg_json_member(chunk, "samples"), deltas, true, error);
}

static struct fg_v8_node *find_node(const struct fg_v8_profile *profile, int64_t id)
{
    const struct fg_map_entry *entry = fg_map_find(&profile->indexes, (uint64_t)id);
    return entry ? &profile->nodes.items[entry->number] : NULL;
}

static bool adopt_children(struct fg_v8_profile *profile, struct fg_error *error)
{
    for (size_t i = 0; i < profile->children.count; i++) {
        const struct fg_v8_child *item = &profile->children.items[i];
        struct fg_v8_node *child = find_node(profile, item->id);
        /* A child that is missing matters only if it has weight, which samples would show. */
        if (!child && profile->samples.count > 0)
            continue;
        if (!child)
            return fail_child(item->position, item->parent_id, error);
        if (child->has_parent && child->parent_id != item->parent_id)
            return fg_fail(error, "node %" PRId64 " has two parents", item->id);
        child->has_parent = true;
        child->parent_id = item->parent_id;
    }
    return true;
}

/* The stack that stands for a node of a lost chunk. */
static uint32_t lost_stack(struct fg_v8_profile *profile)
{
    struct fg_script_function lost = {.name = fg_span_of("[truncated]")};
    profile->has_lost_nodes = true;
    return fg_batch_call(profile->batch, FG_EMPTY_STACK, fg_batch_frame(profile->batch, &lost));
}

/* Gives a stack to `node` and to its ancestors. `path` has room for all the nodes. */
static bool link_node(struct fg_v8_profile *profile, struct fg_v8_node *node,
                      struct fg_v8_node **path, struct fg_error *error)
{
    size_t depth = 0;
    uint32_t stack = FG_EMPTY_STACK;
    while (node && node->state != FG_V8_LINKED) {
        if (node->state == FG_V8_LINKING)
            return fg_fail(error, "node %" PRId64 " is its own ancestor", node->id);
        node->state = FG_V8_LINKING;
        path[depth++] = node;
        struct fg_v8_node *parent = node->has_parent ? find_node(profile, node->parent_id) : NULL;
        if (node->has_parent && !parent) {
            if (!profile->is_chunked)
                return fg_fail(error, "the parent of node %" PRId64 " is not a node", node->id);
            stack = lost_stack(profile);
        }
        node = parent;
    }
    if (node)
        stack = node->stack;
    while (depth > 0) {
        node = path[--depth];
        if (node->frame)
            stack = fg_batch_call(profile->batch, stack, node->frame);
        node->stack = stack;
        node->state = FG_V8_LINKED;
    }
    return true;
}

static bool link_nodes(struct fg_v8_profile *profile, struct fg_error *error)
{
    if (!adopt_children(profile, error))
        return false;
    FG_AUTO_FREE struct fg_v8_node **path =
        fg_allocate(profile->nodes.count + 1, sizeof(struct fg_v8_node *));
    for (size_t i = 0; i < profile->nodes.count; i++)
        if (!link_node(profile, &profile->nodes.items[i], path, error))
            return false;
    return true;
}

/* V8's sampler runs by the clock on the wall, whether or not the thread does. */
static bool set_measure(struct fg_batch *batch, const char *unit, bool has_time,
                        struct fg_error *error)
{
    if (batch->samples.count > 0 &&
        (!fg_facts_is(&batch->facts, "unit", unit) || has_time != batch->has_time))
        return fg_fail(error, "some profiles have times and others have none");
    batch->has_time = has_time;
    fg_facts_set(&batch->facts, "unit", fg_span_of(unit));
    if (strcmp(unit, "bytes") != 0) {
        fg_facts_set(&batch->facts, "mode", fg_span_of("wall"));
        fg_facts_set(&batch->facts, "event", fg_span_of("wall-clock"));
    }
    return true;
}

/* For a profile with no samples, whose nodes say what fell to each. */
static bool weigh_nodes(struct fg_v8_profile *profile, enum fg_v8_count kind, const char *unit,
                        struct fg_error *error)
{
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const struct fg_v8_node *node = &profile->nodes.items[i];
        int64_t count = node->counts[kind];
        if (count < 0)
            return fg_fail(error, "the %s of node %" PRId64 " is not a count", count_keys[kind],
                           node->id);
        if (count == 0)
            continue;
        if (!set_measure(profile->batch, unit, false, error))
            return false;
        struct fg_batch_sample sample = {
            .weight = fg_weight_of((uint64_t)count),
            .observations = strcmp(unit, "samples") == 0 ? (uint64_t)count : 0,
            .stack = node->stack,
        };
        fg_batch_add(profile->batch, sample);
    }
    return true;
}

static int compare_samples(const void *left, const void *right)
{
    const struct fg_v8_sample *a = left;
    const struct fg_v8_sample *b = right;
    return a->time != b->time ? FG_COMPARE(a->time, b->time) : FG_COMPARE(a->order, b->order);
}

/* Samples reach the profile from two queues, so a delta can be negative. Once they are in order,
 * each stands for the time since the one before, and no time is counted twice. */
static bool weigh_samples(struct fg_v8_profile *profile, struct fg_error *error)
{
    struct fg_batch *batch = profile->batch;
    bool has_time = !profile->lacks_time;
    bool counts = !has_time || batch->sink->options->weighing == FG_WEIGH_SAMPLES;
    if (!set_measure(batch, counts ? "samples" : "us", has_time, error))
        return false;

    FG_ARRAY_SORT(&profile->samples, compare_samples);
    int64_t last = profile->start;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct fg_v8_sample *source = &profile->samples.items[i];
        const struct fg_v8_node *node = find_node(profile, source->node_id);
        if (!node && !profile->is_chunked)
            return fg_fail(error, "samples[%zu] names node %" PRId64 ", which does not exist",
                           source->order, source->node_id);
        struct fg_batch_sample sample = {
            .weight = FG_WEIGHT_ONE,
            .observations = 1,
            .stack = node ? node->stack : lost_stack(profile),
        };
        if (has_time) {
            sample.start = (uint64_t)last;
            last = FG_MAX(last, source->time);
            sample.end = (uint64_t)last;
        }
        if (!counts)
            sample.weight = fg_weight_of(sample.end - sample.start) / FG_MICROSECOND;
        fg_batch_add(batch, sample);
    }
    return true;
}

bool fg_v8_profile_end(struct fg_v8_profile *profile, struct fg_error *error)
{
    if (!link_nodes(profile, error))
        return false;
    return profile->samples.count > 0 ? weigh_samples(profile, error)
                                      : weigh_nodes(profile, FG_V8_HITS, "samples", error);
}

bool fg_v8_read_profile(struct fg_batch *batch, struct json_object *value, struct fg_error *error)
{
    FG_AUTO_V8_PROFILE struct fg_v8_profile profile = {.batch = batch};
    if (json_object_is_type(fg_json_member(value, "nodes"), json_type_array))
        return fg_v8_profile_begin(&profile, value, error) &&
               fg_v8_profile_add(&profile, value, fg_json_member(value, "timeDeltas"), error) &&
               fg_v8_profile_end(&profile, error);

    struct json_object *head = fg_json_member(value, "head");
    if (!head)
        return fg_fail(error, "not a V8 profile: it has no \"nodes\", \"head\" or \"traceEvents\"");
    if (!add_nested_nodes(&profile, head, error))
        return false;
    if (fg_json_member(head, "selfSize"))
        return link_nodes(&profile, error) && weigh_nodes(&profile, FG_V8_BYTES, "bytes", error);
    struct json_object *samples = fg_json_member(value, "samples");
    if (fg_json_length(samples) > 0 && !fg_json_member(head, "id"))
        return fg_fail(error, "there are samples, but the nodes have no \"id\"");

    /* Here "startTime" is in seconds, often whole ones, which is too coarse to count from. */
    struct json_object *times = fg_json_member(value, "timestamps");
    if (fg_json_length(times) > 0 &&
        (!fg_json_scaled(fg_json_item(times, 0), FG_MICROSECOND, &profile.start) ||
         profile.start < 0))
        return fg_fail(error, "timestamps[0] is not a number, or is out of range");
    return add_samples(&profile, samples, times, false, error) &&
           fg_v8_profile_end(&profile, error);
}
