/* Unless it runs with -XX:+DebugNonSafepoints, HotSpot records scopes only at safepoints: at calls,
 * and at the polls that end the turns of loops. To take the next of those for the pc, as is usual,
 * draws a method that was not running in over a quarter of the samples of javac's compiled code.
 *
 * So an inlined method is drawn only on one of two grounds. The sites on both sides of the pc lie
 * in the same call of it. Or the pc is in one of its loops: the code leads from the pc to a poll of
 * that method, and from there back to the pc, without passing another safepoint. */
#include "frames.h"

#include "streams.h"

#define MOST_SCOPES 256
#define MOST_POLLS 4
#define MOST_BRANCHES 64
#define MOST_INSTRUCTIONS 1000

struct chain {
    size_t count;
    struct {
        uint32_t offset;
        struct fg_jvm_scope scope;
    } links[MOST_SCOPES]; /* innermost first */
};

static void read_chain(struct fg_jvm_stream scopes, uint32_t offset, struct chain *chain)
{
    for (chain->count = 0; chain->count < MOST_SCOPES &&
                           fg_jvm_scope_at(scopes, offset, &chain->links[chain->count].scope);) {
        chain->links[chain->count].offset = offset;
        offset = chain->links[chain->count++].scope.caller;
    }
}

struct place {
    uint32_t scope;
    size_t depth; /* 1 for the compiled method itself; 0 if there is no scope */
};

/* The innermost scope of the first chain that is in the same call as one of the second. */
static struct place common_place(struct fg_jvm_stream scopes, uint32_t first, uint32_t second)
{
    struct chain a, b;
    read_chain(scopes, first, &a);
    read_chain(scopes, second, &b);
    if (a.count == 0)
        return (struct place){0};
    size_t depth = 1;
    while (depth < a.count && depth < b.count &&
           a.links[a.count - depth].scope.index == b.links[b.count - depth].scope.index &&
           a.links[a.count - depth - 1].scope.method == b.links[b.count - depth - 1].scope.method)
        depth++;
    return (struct place){a.links[a.count - depth].offset, depth};
}

/* Follows every path from one instruction up to its first safepoint. */
struct search {
    struct fg_jvm_code *code;
    const struct fg_jvm_blob *blob;
    uint64_t wanted;
    bool is_found;
    const struct fg_jvm_site *polls[MOST_POLLS];
    size_t poll_count;
    uint64_t starts[MOST_BRANCHES]; /* of all the paths so far */
    size_t start_count;
    size_t spent;
};

static void add_start(struct search *search, uint64_t pc)
{
    for (size_t index = 0; index < search->start_count; index++)
        if (search->starts[index] == pc)
            return;
    if (search->start_count < MOST_BRANCHES)
        search->starts[search->start_count++] = pc;
}

static void add_poll(struct search *search, const struct fg_jvm_site *site)
{
    for (size_t index = 0; index < search->poll_count; index++)
        if (search->polls[index] == site)
            return;
    if (search->poll_count < MOST_POLLS)
        search->polls[search->poll_count++] = site;
}

static void follow_path(struct search *search, uint64_t pc)
{
    for (; search->spent < MOST_INSTRUCTIONS && !search->is_found; search->spent++) {
        struct fg_code_view view = fg_jvm_read_code(search->code, search->blob, pc);
        const struct fg_jvm_site *poll =
            search->spent > 0 && fg_is_hotspot_poll(view) ? fg_jvm_site_at(search->blob, pc) : NULL;
        search->is_found = pc == search->wanted;
        if (poll) {
            add_poll(search, poll);
            return;
        }
        struct fg_instruction instruction;
        if (!fg_decode_next(&view, &instruction))
            return;
        pc = view.address;
        switch (instruction.operation) {
        case FG_OP_BRANCH:
            add_start(search, pc);
            __attribute__((fallthrough));
        case FG_OP_JUMP:
            add_start(search, instruction.value);
            return;
        case FG_OP_CALL:
        case FG_OP_CALL_INDIRECT:
            if (fg_jvm_site_at(search->blob, pc))
                return;
            break;
        case FG_OP_RETURN:
        case FG_OP_JUMP_INDIRECT:
        case FG_OP_TRAP:
        case FG_OP_INVALID:
            return;
        default:
            break;
        }
    }
}

static void follow_paths(struct search *search, uint64_t start)
{
    add_start(search, start);
    for (size_t index = 0; index < search->start_count; index++) {
        follow_path(search, search->starts[index]);
        search->spent++;
    }
}

/* What all the loops that hold the pc have in common. */
static struct place place_of_loop(struct fg_jvm_code *code, const struct fg_jvm_blob *blob,
                                  struct fg_jvm_stream scopes, uint64_t pc)
{
    struct search forward = {code, blob};
    follow_paths(&forward, pc);
    struct place place = {0};
    for (size_t index = 0; index < forward.poll_count; index++) {
        const struct fg_jvm_site *poll = forward.polls[index];
        struct search back = {code, blob, pc};
        follow_paths(&back, blob->code + (uint64_t)poll->offset);
        if (back.is_found)
            place = common_place(scopes, place.depth > 0 ? place.scope : poll->scope, poll->scope);
    }
    return place;
}

uint32_t fg_jvm_scope_around(struct fg_jvm_code *code, const struct fg_jvm_blob *blob, uint64_t pc,
                             bool has_all_sites)
{
    /* A site describes the code that ends at it, or else the poll that starts at it. */
    const struct fg_jvm_site *next = fg_jvm_site_at(blob, pc);
    if (next && fg_is_hotspot_poll(fg_jvm_read_code(code, blob, pc)))
        return next->scope;
    next = fg_jvm_site_from(blob, pc + 1);
    if (has_all_sites)
        return next ? next->scope : 0;
    struct fg_jvm_stream scopes = {blob->scopes, code->methods->jvm->version};
    struct place between =
        next ? common_place(scopes, next->scope, next > blob->sites ? next[-1].scope : 0)
             : (struct place){0};
    struct place loop = place_of_loop(code, blob, scopes, pc);
    return loop.depth >= between.depth ? loop.scope : between.scope;
}
