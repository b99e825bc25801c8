/* Turns one V8 profile into samples. The nodes come as a flat list that refers to children or to
 * parents by id, or in heap profiles and old CPU profiles as a nested tree. The weights come from a
 * list of samples with their times or, if there is none, from a count in each node. */
#include "v8_profile.h"

#include <inttypes.h>

#include "fg/base/map.h"
#include "fg/base/number.h"

struct fg_v8_node {
    int64_t id;
    int64_t parent_id;
    int64_t hit_count;
    int64_t self_size;
    struct fg_script_function function; /* the name's bytes are NULL if it has none */
    uint32_t parent_index;              /* in a nested tree */
    uint32_t child_count;               /* in a flat list */
    uint32_t stack;
    bool has_parent;
    bool has_self_size;
    bool is_visited;
    bool has_stack;
};

struct sample {
    int64_t node_id;
    int64_t time;
    size_t order;
};

/* A profile being assembled from its chunks. */
struct builder {
    struct fg_samples *output;
    bool *has_lost_nodes; /* NULL unless chunks can be missing */
    int64_t start;
    struct fg_map nodes; /* by id */
    FG_ARRAY(struct sample) samples;
    bool lacks_time;
};

void fg_v8_profile_deinit(struct fg_v8_profile *profile)
{
    FG_ARRAY_FREE(&profile->list);
    FG_ARRAY_FREE(&profile->tree);
    FG_ARRAY_FREE(&profile->child_ids);
    FG_ARRAY_FREE(&profile->samples);
    FG_ARRAY_FREE(&profile->deltas);
    FG_ARRAY_FREE(&profile->timestamps);
}

static int64_t read_time(const struct fg_json *json)
{
    return fg_json_scale(fg_json_number(json), FG_MICROSECOND);
}

static void read_integers(struct fg_json *json, int64_t (*read_item)(const struct fg_json *),
                          struct fg_v8_integers *integers)
{
    integers->is_present = true;
    integers->count = 0;
    for (unsigned array = fg_json_array(json); fg_json_next(json, array);)
        FG_ARRAY_PUSH(integers, read_item(json));
}

/* `base` is added to lines and columns, so that they count from 1. */
static void read_function_member(struct fg_json *json, int base,
                                 struct fg_script_function *function)
{
    if (fg_json_key_is(json, "functionName"))
        function->name = fg_json_intern(json);
    else if (fg_json_key_is(json, "url"))
        function->file = fg_json_intern(json);
    else if (fg_json_key_is(json, "lineNumber"))
        function->line = fg_json_integer(json) + base;
    else if (fg_json_key_is(json, "columnNumber"))
        function->column = fg_json_integer(json) + base;
}

/* `child_ids` is NULL in a nested tree, where the children are nodes. */
/* NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth */
static void read_node(struct fg_json *json, struct fg_v8_nodes *nodes,
                      struct fg_v8_integers *child_ids, uint32_t parent_index)
{
    if (nodes->has_invalid_node)
        return;
    uint32_t index = (uint32_t)nodes->count;
    FG_ARRAY_EXTEND(nodes, nodes->count + 1);
    struct fg_v8_node node = {.id = FG_JSON_INVALID, .parent_index = parent_index};
    bool has_call_frame = false;
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        if (fg_json_key_is(json, "id")) {
            node.id = fg_json_integer(json);
        } else if (fg_json_key_is(json, "parent")) {
            node.has_parent = true;
            node.parent_id = fg_json_integer(json);
        } else if (fg_json_key_is(json, "hitCount")) {
            node.hit_count = fg_json_integer(json);
        } else if (fg_json_key_is(json, "selfSize")) {
            node.has_self_size = true;
            node.self_size = fg_json_integer(json);
        } else if (fg_json_key_is(json, "children") && child_ids) {
            for (unsigned array = fg_json_array(json); fg_json_next(json, array);
                 node.child_count++)
                FG_ARRAY_PUSH(child_ids, fg_json_integer(json));
        } else if (fg_json_key_is(json, "children")) {
            for (unsigned array = fg_json_array(json); fg_json_next(json, array);)
                read_node(json, nodes, NULL, index);
        } else if (fg_json_key_is(json, "callFrame")) {
            has_call_frame = true;
            node.function = (struct fg_script_function){0};
            for (unsigned frame = fg_json_object(json); fg_json_next(json, frame);)
                read_function_member(json, 1, &node.function);
        } else if (!has_call_frame) {
            /* Before "callFrame", a node had these members itself, and lines counted from 1. */
            read_function_member(json, 0, &node.function);
        }
    }
    nodes->items[index] = node;
    /* Otherwise each three bytes of "{},{},..." would take a node's worth of memory. */
    nodes->has_invalid_node |= !node.function.name.bytes;
}

void fg_v8_read_member(struct fg_json *json, struct fg_v8_profile *profile)
{
    if (fg_json_key_is(json, "nodes")) {
        profile->list.is_present = fg_json_array(json);
        for (unsigned array = fg_json_array(json); fg_json_next(json, array);)
            read_node(json, &profile->list, &profile->child_ids, 0);
    } else if (fg_json_key_is(json, "head") && !profile->tree.is_present) {
        profile->tree.is_present = true;
        read_node(json, &profile->tree, NULL, 0);
    } else if (fg_json_key_is(json, "samples")) {
        read_integers(json, fg_json_integer, &profile->samples);
    } else if (fg_json_key_is(json, "timeDeltas")) {
        read_integers(json, read_time, &profile->deltas);
    } else if (fg_json_key_is(json, "timestamps")) {
        read_integers(json, read_time, &profile->timestamps);
    } else if (fg_json_key_is(json, "startTime")) {
        profile->start = read_time(json);
    }
}

void fg_v8_read_profile(struct fg_json *json, struct fg_v8_profile *profile)
{
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);)
        fg_v8_read_member(json, profile);
}

static void builder_deinit(struct builder *builder)
{
    fg_map_deinit(&builder->nodes);
    FG_ARRAY_FREE(&builder->samples);
}

static struct fg_v8_node *find_node(const struct builder *builder, int64_t id)
{
    return fg_map_pointer(&builder->nodes, (uint64_t)id);
}

static bool add_nodes(struct builder *builder, struct fg_v8_nodes *nodes, struct fg_error *error)
{
    for (size_t i = 0; i < nodes->count; i++) {
        struct fg_v8_node *node = &nodes->items[i];
        size_t index = builder->nodes.entries.count;
        if (node->id == FG_JSON_INVALID)
            return fg_fail(error, "nodes[%zu] has no numeric \"id\"", index);
        if (node->parent_id == FG_JSON_INVALID)
            return fg_fail(error, "nodes[%zu].parent is not an id", i);
        if (find_node(builder, node->id))
            return fg_fail(error, "nodes[%zu] repeats the id %" PRId64, index, node->id);
        if (!node->function.name.bytes)
            return fg_fail(error, "node %" PRId64 " has no \"functionName\"", node->id);
        fg_map_put(&builder->nodes, (uint64_t)node->id)->pointer = node;
    }
    return true;
}

/* Frees the lists of the profile, which are its largest part. */
static bool add_samples(struct builder *builder, struct fg_v8_profile *profile, bool has_deltas,
                        struct fg_error *error)
{
    const char *key = has_deltas ? "timeDeltas" : "timestamps";
    struct fg_v8_integers *times = has_deltas ? &profile->deltas : &profile->timestamps;
    size_t count = profile->samples.count;
    /* With one timestamp more than samples, each sample lies between two of them. */
    size_t extra = !has_deltas && times->count == count + 1;
    if (times->is_present && times->count != count + extra)
        return fg_fail(error, "there are %zu samples but %zu %s", count, times->count, key);
    builder->lacks_time |= count > 0 && !times->is_present;

    for (size_t i = 0; i < count; i++) {
        struct sample sample = {profile->samples.items[i], .order = builder->samples.count};
        if (sample.node_id == FG_JSON_INVALID)
            return fg_fail(error, "samples[%zu] is not the id of a node", i);
        int64_t last = sample.order > 0 ? FG_ARRAY_LAST(&builder->samples).time : builder->start;
        if (times->is_present &&
            (times->items[i + extra] == FG_JSON_INVALID ||
             __builtin_add_overflow(times->items[i + extra], has_deltas ? last : 0, &sample.time)))
            return fg_fail(error, "%s[%zu] is not a number, or is out of range", key, i + extra);
        FG_ARRAY_PUSH(&builder->samples, sample);
    }
    FG_ARRAY_FREE(&profile->samples);
    FG_ARRAY_FREE(times);
    return true;
}

/* Sets the parent of each node that is listed among the "children" of a node of `chunk`. */
static bool set_parents(struct builder *builder, const struct fg_v8_profile *chunk,
                        struct fg_error *error)
{
    size_t next = 0;
    for (size_t i = 0; i < chunk->list.count; i++) {
        const struct fg_v8_node *parent = &chunk->list.items[i];
        for (size_t position = 0; position < parent->child_count; position++) {
            int64_t id = chunk->child_ids.items[next++];
            struct fg_v8_node *child = find_node(builder, id);
            /* A missing child matters only if it has weight, which the samples would show. */
            if (!child && id != FG_JSON_INVALID && builder->samples.count > 0)
                continue;
            if (!child)
                return fg_fail(error, "children[%zu] of node %" PRId64 " is not a node", position,
                               parent->id);
            if (child->has_parent && child->parent_id != parent->id)
                return fg_fail(error, "node %" PRId64 " has two parents", id);
            child->has_parent = true;
            child->parent_id = parent->id;
        }
    }
    return true;
}

static uint32_t push_function(struct builder *builder, uint32_t caller,
                              struct fg_script_function function)
{
    if (fg_span_is(function.name, "(root)"))
        return caller;
    function.code = function.line > 0 ? FG_CODE_JIT : FG_CODE_NATIVE;
    return fg_samples_push_frame(builder->output, caller,
                                 fg_samples_name_frame(builder->output, &function));
}

/* The stack for a node that was in a lost chunk. */
static uint32_t truncated_stack(struct builder *builder)
{
    *builder->has_lost_nodes = true;
    return push_function(builder, FG_EMPTY_STACK,
                         (struct fg_script_function){.name = fg_span_of("[truncated]")});
}

/* Builds the stacks of `node` and its ancestors. `path` has room for all the nodes. */
static bool build_stack(struct builder *builder, struct fg_v8_node *node, struct fg_v8_node **path,
                        struct fg_error *error)
{
    size_t depth = 0;
    uint32_t stack = FG_EMPTY_STACK;
    while (node && !node->has_stack) {
        if (node->is_visited)
            return fg_fail(error, "node %" PRId64 " is its own ancestor", node->id);
        node->is_visited = true;
        path[depth++] = node;
        struct fg_v8_node *parent = node->has_parent ? find_node(builder, node->parent_id) : NULL;
        if (node->has_parent && !parent) {
            if (!builder->has_lost_nodes)
                return fg_fail(error, "the parent of node %" PRId64 " is not a node", node->id);
            stack = truncated_stack(builder);
        }
        node = parent;
    }
    if (node)
        stack = node->stack;
    while (depth > 0) {
        node = path[--depth];
        node->stack = stack = push_function(builder, stack, node->function);
        node->has_stack = true;
    }
    return true;
}

static bool set_unit(struct fg_samples *output, const char *unit, bool has_time,
                     struct fg_error *error)
{
    if (output->list.count > 0 &&
        (!fg_facts_is(&output->facts, "unit", unit) || has_time != output->has_time))
        return fg_fail(error, "some profiles have times and others have none");
    output->has_time = has_time;
    fg_facts_set(&output->facts, "unit", fg_span_of(unit));
    /* V8 samples by wall-clock time, whether or not the thread is running. */
    if (strcmp(unit, "bytes") != 0) {
        fg_facts_set(&output->facts, "mode", fg_span_of("wall"));
        fg_facts_set(&output->facts, "event", fg_span_of("wall-clock"));
    }
    return true;
}

/* For a profile with no list of samples. */
static bool weigh_nodes(struct builder *builder, bool is_heap, struct fg_error *error)
{
    for (size_t i = 0; i < builder->nodes.entries.count; i++) {
        const struct fg_v8_node *node = builder->nodes.entries.items[i].pointer;
        int64_t count = is_heap ? node->self_size : node->hit_count;
        if (count < 0)
            return fg_fail(error, "the %s of node %" PRId64 " is not a count",
                           is_heap ? "selfSize" : "hitCount", node->id);
        if (count == 0)
            continue;
        if (!set_unit(builder->output, is_heap ? "bytes" : "samples", false, error))
            return false;
        struct fg_buffered_sample sample = {
            .weight = fg_weight_of((uint64_t)count),
            .observations = is_heap ? 0 : (uint64_t)count,
            .stack = node->stack,
        };
        fg_samples_add(builder->output, sample);
    }
    return true;
}

static int compare_samples(const void *left, const void *right)
{
    const struct sample *a = left;
    const struct sample *b = right;
    return a->time != b->time ? FG_COMPARE(a->time, b->time) : FG_COMPARE(a->order, b->order);
}

/* V8 merges samples from two queues, so a delta can be negative. Once the samples are sorted, each
 * is weighted by the time since the one before, and no time is counted twice. */
static bool weigh_samples(struct builder *builder, struct fg_error *error)
{
    struct fg_samples *output = builder->output;
    bool has_time = !builder->lacks_time;
    bool counts_samples = !has_time || output->sink->options->weighing == FG_WEIGH_SAMPLES;
    if (!set_unit(output, counts_samples ? "samples" : "us", has_time, error))
        return false;

    FG_ARRAY_SORT(&builder->samples, compare_samples);
    int64_t last = builder->start;
    for (size_t i = 0; i < builder->samples.count; i++) {
        const struct sample *source = &builder->samples.items[i];
        const struct fg_v8_node *node = find_node(builder, source->node_id);
        if (!node && !builder->has_lost_nodes)
            return fg_fail(error, "samples[%zu] names node %" PRId64 ", which does not exist",
                           source->order, source->node_id);
        struct fg_buffered_sample sample = {
            .weight = FG_WEIGHT_ONE,
            .observations = 1,
            .stack = node ? node->stack : truncated_stack(builder),
        };
        if (has_time) {
            sample.start = (uint64_t)last;
            last = FG_MAX(last, source->time);
            sample.end = (uint64_t)last;
        }
        if (!counts_samples)
            sample.weight = fg_weight_of(sample.end - sample.start) / FG_MICROSECOND;
        fg_samples_add(output, sample);
    }
    return true;
}

static bool finish(struct builder *builder, bool is_heap, struct fg_error *error)
{
    size_t count = builder->nodes.entries.count;
    FG_AUTO_FREE struct fg_v8_node **path = fg_allocate(count, sizeof(struct fg_v8_node *));
    for (size_t i = 0; i < count; i++)
        if (!build_stack(builder, builder->nodes.entries.items[i].pointer, path, error))
            return false;
    return builder->samples.count > 0 ? weigh_samples(builder, error)
                                      : weigh_nodes(builder, is_heap, error);
}

static bool add_tree(struct builder *builder, struct fg_v8_profile *profile, struct fg_error *error)
{
    struct fg_v8_node *nodes = profile->tree.items;
    /* Older heap profiles have no ids. Nothing refers to their nodes, so any numbers will do. */
    bool has_ids = nodes[0].id != FG_JSON_INVALID;
    for (size_t i = 0; i < profile->tree.count; i++) {
        nodes[i].id = has_ids ? nodes[i].id : (int64_t)i;
        nodes[i].has_parent = i > 0;
        nodes[i].parent_id = nodes[nodes[i].parent_index].id;
    }
    if (!add_nodes(builder, &profile->tree, error))
        return false;
    if (nodes[0].has_self_size)
        return finish(builder, true, error);
    if (profile->samples.count > 0 && !has_ids)
        return fg_fail(error, "there are samples, but the nodes have no \"id\"");

    /* Here "startTime" is in seconds, often whole ones, which is too coarse to count from. */
    builder->start = profile->timestamps.count > 0 ? profile->timestamps.items[0] : 0;
    if (builder->start < 0)
        return fg_fail(error, "timestamps[0] is not a number, or is out of range");
    return add_samples(builder, profile, false, error) && finish(builder, false, error);
}

static bool check_start(const struct builder *builder, struct fg_error *error)
{
    return builder->start >= 0 || fg_fail(error, "startTime is not a number, or is out of range");
}

bool fg_v8_add_profile(struct fg_samples *samples, struct fg_v8_profile *profile,
                       struct fg_error *error)
{
    FG_CLEANUP(builder_deinit) struct builder builder = {samples, NULL, profile->start};
    if (profile->list.is_present)
        return check_start(&builder, error) && add_nodes(&builder, &profile->list, error) &&
               add_samples(&builder, profile, true, error) &&
               set_parents(&builder, profile, error) && finish(&builder, false, error);
    if (profile->tree.is_present)
        return add_tree(&builder, profile, error);
    return fg_fail(error, "not a V8 profile: it has no \"nodes\", \"head\" or \"traceEvents\"");
}

bool fg_v8_add_chunks(struct fg_samples *samples, struct fg_v8_profile *first, bool *has_lost_nodes,
                      struct fg_error *error)
{
    FG_CLEANUP(builder_deinit) struct builder builder = {samples, has_lost_nodes, first->start};
    if (!check_start(&builder, error))
        return false;
    for (struct fg_v8_profile *chunk = first; (chunk = chunk->next_chunk);) {
        if (!add_nodes(&builder, &chunk->list, error) || !add_samples(&builder, chunk, true, error))
            return fg_fail_at(error, "its chunk in event %zu", chunk->event_index);
    }
    for (struct fg_v8_profile *chunk = first; (chunk = chunk->next_chunk);)
        if (!set_parents(&builder, chunk, error))
            return false;
    return finish(&builder, false, error);
}
