/* Drops kernel frames when only some runs can have them.
 *
 * Under perf a system call is a chain of kernel frames, with "__x64_sys_read" somewhere in it. The
 * timer and ptrace sources see no kernel frames: they write "sys_read" for a wait, and mostly
 * nothing for time on a CPU. All sources have the user stack and the call that blocked. */
#include "internal.h"

#define CALL_PREFIX "sys_"

/* The system call that the frame is named for; empty if none. Where the compiler made the wrapper
 * a tail call, only "ksys_read" is left. */
static struct fg_span call_of(struct fg_span name)
{
    static const char *const prefixes[] = {
        CALL_PREFIX, "__x64_sys_", "__arm64_sys_", "__ia32_sys_", "__se_sys_", "__do_sys_", "ksys_",
    };
    fg_take_annotation(&name);
    for (size_t i = 0; i < FG_COUNT(prefixes); i++)
        if (fg_span_starts_with(name, prefixes[i]))
            return fg_span_drop(name, strlen(prefixes[i]));
    return fg_span_of("");
}

/* Whether a node is in the kernel, and in which system call. */
struct kernel_position {
    bool is_in_kernel;
    bool calls_function;
    uint8_t role;
    fg_node call; /* the frame that names the system call, this one or a caller; or FG_ROOT */
};

/* A program may have functions named sys_* too. A source writes such a frame only at the end of a
 * stack: for a wait, or under ptrace for a call that is running. `functions` holds the names that
 * the other sources show to be the program's. */
static bool is_from_source(const struct fg_profile *profile, fg_node node,
                           const struct fg_strings *functions)
{
    const struct fg_facts *facts = fg_profile_facts(profile);
    struct fg_span text = fg_node_text(profile, node);
    if (!fg_span_starts_with(text, CALL_PREFIX) || fg_profile_parent(profile, node) == FG_ROOT)
        return false;
    if (fg_profile_self(profile, node, FG_AFTER) == 0 || fg_is_off_cpu(facts))
        return true;
    return fg_facts_is(facts, "backend", "ptrace") && !fg_is_in_set(functions, text);
}

static void add_running_functions(struct fg_strings *functions, const struct fg_profile *profile)
{
    if (fg_facts_is(fg_profile_facts(profile), "backend", "ptrace"))
        return;
    for (fg_node node = FG_ROOT + 1; node < fg_profile_node_count(profile); node++) {
        struct fg_span text = fg_node_text(profile, node);
        if (fg_span_starts_with(text, CALL_PREFIX) && fg_profile_self(profile, node, FG_AFTER) > 0)
            fg_strings_intern(functions, text);
    }
}

static struct kernel_position *find_positions(const struct fg_profile *profile,
                                              const struct fg_strings *functions)
{
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    struct kernel_position *positions = fg_allocate(count, sizeof(*positions));
    for (fg_node node = FG_ROOT + 1; node < count; node++)
        positions[fg_profile_parent(profile, node)].calls_function |=
            !fg_role_is_state(roles[fg_profile_name(profile, node)]);
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        struct fg_span text = fg_node_text(profile, node);
        fg_node parent = fg_profile_parent(profile, node);
        struct kernel_position *position = &positions[node];
        bool is_bare_call = !position->calls_function && is_from_source(profile, node, functions);
        position->is_in_kernel =
            positions[parent].is_in_kernel || fg_is_kernel_entry(text) || is_bare_call;
        position->role = roles[fg_profile_name(profile, node)];
        position->call = positions[parent].call;
        if (position->call == FG_ROOT && position->is_in_kernel && call_of(text).length > 0)
            position->call = node;
    }
    return positions;
}

struct run_view {
    struct fg_profile *profile;
    struct kernel_position *positions;
    bool sees_kernel;
};

/* The call in which the stack that ends at `node` was blocked; empty if there is none. */
static struct fg_span blocking_call(const struct run_view *view, fg_node node)
{
    fg_node call = view->positions[node].call;
    if (call == FG_ROOT || view->positions[node].role != FG_ROLE_BLOCKED)
        return fg_span_of("");
    return call_of(fg_node_text(view->profile, call));
}

static void add_blocking_calls(struct fg_strings *calls, const struct run_view *view)
{
    for (fg_node node = FG_ROOT + 1; node < fg_profile_node_count(view->profile); node++)
        if (blocking_call(view, node).length > 0)
            fg_strings_intern(calls, blocking_call(view, node));
}

/* A chain is shared by running and waiting stacks, so it is dropped, and the call's frame is put
 * back above each "[blocked]". A call that only one kind of source names would look like a change.
 */
static void drop_kernel_frames(struct fg_diff_run *run, const struct run_view *view,
                               const struct fg_strings *named_by_others)
{
    struct fg_profile *profile = run->profile;
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE fg_name *by_node = fg_allocate(count, sizeof(*by_node));
    FG_AUTO_FREE fg_name *callers = fg_allocate(count, sizeof(*callers));
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        bool is_dropped =
            view->positions[node].is_in_kernel && !fg_role_is_state(view->positions[node].role);
        by_node[node] = is_dropped ? FG_NO_FRAME : fg_profile_name(profile, node);
        struct fg_span call = blocking_call(view, node);
        if (call.length > 0 && fg_is_in_set(named_by_others, call))
            callers[node] = fg_intern_joined(profile, fg_span_of(CALL_PREFIX), call);
    }
    fg_run_rewrite(run, by_node, callers);
}

/* Whether some stack ends in "sys_read;[blocked]" or the like. */
static bool names_waits(const struct fg_profile *profile)
{
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    if (!memchr(roles, FG_ROLE_BLOCKED, fg_profile_name_count(profile)))
        return false;
    for (fg_node node = FG_ROOT + 1; node < fg_profile_node_count(profile); node++)
        if (roles[fg_profile_name(profile, node)] == FG_ROLE_BLOCKED &&
            fg_span_starts_with(fg_node_text(profile, fg_profile_parent(profile, node)),
                                CALL_PREFIX))
            return true;
    return false;
}

static bool cannot_see_kernel(const struct fg_diff_run *run)
{
    return fg_is_user_space_backend(fg_profile_facts(run->profile)) ||
           (!fg_has_kernel_entry(run->profile) && names_waits(run->profile));
}

/* The timer and ptrace sources differ too: ptrace names some calls that are running. */
static const struct fg_diff_run *find_different_source(const struct fg_diff *diff,
                                                       const struct fg_diff_run *user_only)
{
    bool is_timer = fg_facts_is(fg_profile_facts(user_only->profile), "backend", "timer");
    bool is_ptrace = fg_facts_is(fg_profile_facts(user_only->profile), "backend", "ptrace");
    for (size_t i = 0; i < diff->runs.count; i++) {
        const struct fg_diff_run *run = &diff->runs.items[i];
        if (fg_has_kernel_entry(run->profile) ||
            ((is_timer || is_ptrace) &&
             fg_facts_is(fg_profile_facts(run->profile), "backend", is_timer ? "ptrace" : "timer")))
            return run;
    }
    return NULL;
}

void fg_match_kernel(struct fg_diff *diff, const struct fg_log *log)
{
    const struct fg_diff_run *user_only = NULL;
    for (size_t i = 0; i < diff->runs.count && !user_only; i++)
        user_only = cannot_see_kernel(&diff->runs.items[i]) ? &diff->runs.items[i] : NULL;
    const struct fg_diff_run *different = user_only ? find_different_source(diff, user_only) : NULL;
    if (!different || different == user_only)
        return;
    fg_log(log,
           "%s and %s record kernel frames differently; kernel time is charged to the function "
           "that entered the kernel",
           different->origin, user_only->origin);

    FG_AUTO_STRINGS struct fg_strings functions = {0};
    for (size_t i = 0; i < diff->runs.count; i++)
        add_running_functions(&functions, diff->runs.items[i].profile);

    FG_AUTO_FREE struct run_view *views = fg_allocate(diff->runs.count, sizeof(*views));
    struct fg_strings calls[2] = {0}; /* by whether the source sees the kernel */
    bool has_chains = false;
    for (size_t i = 0; i < diff->runs.count; i++) {
        struct fg_profile *profile = diff->runs.items[i].profile;
        views[i] = (struct run_view){profile, find_positions(profile, &functions),
                                     fg_has_kernel_entry(profile)};
        add_blocking_calls(&calls[views[i].sees_kernel], &views[i]);
        has_chains |= views[i].sees_kernel;
    }
    for (size_t i = 0; i < diff->runs.count; i++) {
        drop_kernel_frames(&diff->runs.items[i], &views[i],
                           &calls[has_chains && !views[i].sees_kernel]);
        free(views[i].positions);
    }
    fg_strings_deinit(&calls[0]);
    fg_strings_deinit(&calls[1]);
}
