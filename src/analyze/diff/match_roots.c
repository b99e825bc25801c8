/* Gives the same thread the same root frame in every run.
 *
 * The root of a stack is its thread's name, which the kernel takes from the program's file unless
 * the thread sets one, and to which --pid and --tid add ids. Neither says what the thread does. */
#include "internal.h"

/* The kernel's TASK_COMM_LEN, less the NUL. */
#define THREAD_NAME_LIMIT 15

/* By run. */
static struct fg_strings *list_roots(const struct fg_diff *diff)
{
    struct fg_strings *roots = fg_allocate(diff->runs.count, sizeof(*roots));
    for (size_t i = 0; i < diff->runs.count; i++) {
        const struct fg_profile *profile = diff->runs.items[i].profile;
        for (fg_node node = FG_ROOT + 1, count = (fg_node)fg_profile_node_count(profile);
             node < count; node++)
            if (fg_profile_parent(profile, node) == FG_ROOT)
                fg_strings_intern(&roots[i], fg_node_text(profile, node));
    }
    return roots;
}

static void free_roots(const struct fg_diff *diff, struct fg_strings *roots)
{
    for (size_t i = 0; i < diff->runs.count; i++)
        fg_strings_deinit(&roots[i]);
    free(roots);
}

/* Whether a thread that runs the file has that name, as fg-fold writes it. */
static bool is_named_for(struct fg_span thread, struct fg_span file)
{
    if (thread.length == 0 || thread.length != FG_MIN(file.length, THREAD_NAME_LIMIT))
        return false;
    for (size_t i = 0; i < thread.length; i++)
        if (thread.bytes[i] != file.bytes[i] && (file.bytes[i] != ' ' || thread.bytes[i] != '_'))
            return false;
    return true;
}

static struct fg_span command_of(const struct fg_diff_run *run)
{
    const char *command = fg_facts_get(fg_profile_facts(run->profile), "command");
    return fg_span_of(command ? command : "");
}

/* "kiln-4100" or "kiln-4100/4101", in pieces. `pid` is empty if the root is neither. */
struct thread_root {
    struct fg_span thread;
    struct fg_span pid;
    bool has_tid;
};

static bool is_id(struct fg_span text)
{
    return fg_span_is_digits(text) || fg_span_is(text, "?");
}

static struct thread_root split_root(struct fg_span text)
{
    const char *dash = fg_span_find_last(text, '-');
    if (!dash || dash == text.bytes)
        return (struct thread_root){text};
    struct fg_span tid = fg_span_between(dash + 1, text.bytes + text.length);
    bool has_tid = fg_span_find(tid, "/") != NULL;
    struct fg_span pid = fg_span_split(&tid, '/');
    if (!is_id(pid) || (has_tid && !is_id(tid)))
        return (struct thread_root){text};
    return (struct thread_root){fg_span_between(text.bytes, dash), pid, has_tid};
}

static bool shares_root(const struct fg_diff *diff, const struct fg_strings *roots, size_t index)
{
    for (uint32_t id = 0; id < fg_strings_count(&roots[index]); id++)
        for (size_t other = 0; other < diff->runs.count; other++)
            if (other != index && fg_is_in_set(&roots[other], fg_strings_get(&roots[index], id)))
                return true;
    return false;
}

/* Threads are also called "worker-1" and "http-8080". So every root must end in a number, and
 * something must show that it is a pid: a tid after it, the program's name before it, or, under a
 * wrapper, its size and that no other run has it. */
static bool has_ids(const struct fg_diff *diff, const struct fg_strings *roots, size_t index)
{
    const struct fg_diff_run *run = &diff->runs.items[index];
    bool is_shown = false;
    bool is_large = false;
    for (uint32_t id = 0; id < fg_strings_count(&roots[index]); id++) {
        struct thread_root root = split_root(fg_strings_get(&roots[index], id));
        if (root.pid.length == 0)
            return false;
        is_shown |=
            root.has_tid || is_named_for(root.thread, command_of(run)) || fg_span_is(root.pid, "?");
        is_large |= root.pid.length >= 3;
    }
    bool is_recording =
        command_of(run).length > 0 || fg_facts_get(fg_profile_facts(run->profile), "event");
    return is_shown || (is_large && is_recording && !shares_root(diff, roots, index));
}

/* Threads of one name cannot be paired by ids that changed, so they are compared as one. */
static void drop_ids(struct fg_diff *diff, const struct fg_log *log)
{
    struct fg_strings *roots = list_roots(diff);
    FG_AUTO_FREE bool *with_ids = fg_allocate(diff->runs.count, sizeof(*with_ids));
    FG_AUTO_STRINGS struct fg_strings unpaired = {0};
    for (size_t i = 0; i < diff->runs.count; i++) {
        with_ids[i] = has_ids(diff, roots, i);
        for (uint32_t id = 0; with_ids[i] && id < fg_strings_count(&roots[i]); id++)
            for (size_t other = 0; other < diff->runs.count; other++)
                if (!fg_is_in_set(&roots[other], fg_strings_get(&roots[i], id)))
                    fg_strings_intern(&unpaired, split_root(fg_strings_get(&roots[i], id)).thread);
    }
    for (size_t i = 0; i < diff->runs.count && fg_strings_count(&unpaired) > 0; i++) {
        struct fg_profile *profile = diff->runs.items[i].profile;
        if (!with_ids[i])
            continue;
        FG_AUTO_FREE fg_name *frames = fg_same_names(profile);
        FG_AUTO_FREE fg_name *threads = fg_same_names(profile);
        for (uint32_t id = 0; id < fg_strings_count(&roots[i]); id++) {
            struct fg_span text = fg_strings_get(&roots[i], id);
            fg_name name = fg_profile_intern(profile, text);
            if (fg_is_in_set(&unpaired, split_root(text).thread))
                threads[name] = fg_profile_intern(profile, split_root(text).thread);
        }
        fg_run_rename(&diff->runs.items[i], threads, frames);
    }
    if (fg_strings_count(&unpaired) > 0)
        fg_log(log, "process or thread ids differ between the runs; comparing threads by name");
    free_roots(diff, roots);
}

/* The file in "[kiln]", "[kiln@0x4a10]" or "[kiln <4a10>]"; empty for any other name. */
static struct fg_span module_of(struct fg_span name)
{
    if (!fg_span_starts_with(name, "[") || fg_role_of(name) != FG_ROLE_UNNAMED)
        return fg_span_of("");
    struct fg_span module = fg_package_of(name, 0);
    const char *address = fg_span_find(module, " <");
    return address ? fg_span_between(module.bytes, address) : module;
}

static bool starts_program(struct fg_span name)
{
    static const char *const entries[] = {"main", "_start", "__libc_start_*", "runtime.main"};
    fg_take_annotation(&name);
    return fg_matches_any(name, entries, FG_COUNT(entries));
}

/* As fg-fold writes the name that a thread takes from its program's file. */
static bool may_be_thread(struct fg_span name)
{
    return name.length > 0 && name.length <= THREAD_NAME_LIMIT && !fg_span_find(name, " ") &&
           !fg_span_find(name, "/") && fg_role_of(name) == FG_ROLE_FUNCTION &&
           !starts_program(name);
}

/* The one root that is a program's main thread and that `others` lacks; FG_ROOT if there is none,
 * or more than one. */
static fg_node find_lone_main_thread(const struct fg_profile *profile,
                                     const struct fg_strings *others)
{
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE fg_node *roots = fg_allocate(count, sizeof(*roots));
    fg_node found = FG_ROOT;
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_node parent = fg_profile_parent(profile, node);
        struct fg_span text = fg_node_text(profile, node);
        if (parent == FG_ROOT) {
            roots[node] = !fg_is_in_set(others, text) && may_be_thread(text) ? node : FG_ROOT;
            continue;
        }
        roots[node] = roots[parent];
        if (roots[node] == FG_ROOT || !starts_program(text))
            continue;
        if (found != FG_ROOT &&
            !fg_span_equals(fg_node_text(profile, found), fg_node_text(profile, roots[node])))
            return FG_ROOT;
        found = roots[node];
    }
    return found;
}

/* Whether most of the thread's weight ends in code that `other` has too, or in its own file. */
static bool runs_same_code(const struct fg_profile *profile, struct fg_span thread,
                           const struct fg_profile *other)
{
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE bool *is_inside = fg_allocate(count, sizeof(*is_inside));
    fg_weight weights[2] = {0}; /* by whether the code is known */
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_node parent = fg_profile_parent(profile, node);
        struct fg_span text = fg_node_text(profile, node);
        is_inside[node] = parent == FG_ROOT ? fg_span_equals(text, thread) : is_inside[parent];
        fg_weight self = fg_profile_self(profile, node, FG_AFTER);
        if (is_inside[node] && self > 0)
            weights[fg_profile_has_name(other, text) || is_named_for(thread, module_of(text))] +=
                self;
    }
    return weights[true] > weights[false];
}

struct run_program {
    struct fg_diff_run *run;
    const struct fg_strings *roots;
    struct fg_strings modules; /* the files that its unnamed frames are in */
    struct fg_span thread;     /* the name that its threads have by default; empty if none has it */
    struct fg_span file;
};

static struct run_program program_of(struct fg_diff_run *run, const struct fg_strings *roots)
{
    struct run_program program = {run, roots};
    for (fg_name name = 0; name < fg_profile_name_count(run->profile); name++)
        fg_strings_intern(&program.modules, module_of(fg_profile_text(run->profile, name)));
    return program;
}

static struct fg_span find_thread(const struct run_program *program, struct fg_span file)
{
    for (uint32_t id = 0; id < fg_strings_count(program->roots); id++)
        if (is_named_for(fg_strings_get(program->roots, id), file))
            return fg_strings_get(program->roots, id);
    return fg_span_of("");
}

/* The module that gave the thread its name; empty if no frame is named for one. */
static struct fg_span find_file(const struct run_program *program)
{
    for (uint32_t id = 0; id < fg_strings_count(&program->modules); id++)
        if (is_named_for(program->thread, fg_strings_get(&program->modules, id)))
            return fg_strings_get(&program->modules, id);
    return fg_span_of("");
}

/* From the facts, if the command is the program itself and the other run has no such thread. */
static bool name_by_command(struct run_program *program, const struct run_program *other)
{
    program->file = command_of(program->run);
    program->thread = find_thread(program, program->file);
    if (program->file.length == 0 || fg_span_equals(program->file, command_of(other->run)))
        return false;
    if (program->thread.length == 0)
        return fg_is_in_set(&program->modules, program->file);
    return !fg_is_in_set(other->roots, program->thread);
}

/* For perf's text, which names no command, and for a program started by a script or a wrapper. */
static bool name_by_main_thread(struct run_program *program, const struct run_program *other)
{
    const struct fg_profile *profile = program->run->profile;
    fg_node root = find_lone_main_thread(profile, other->roots);
    if (root == FG_ROOT)
        return false;
    program->thread = fg_node_text(profile, root);
    struct fg_span file = find_file(program);
    program->file = file.length > 0 ? file : program->thread;
    return true;
}

/* Long names that differ only at the end give their threads one name, and their modules two. */
static bool name_by_long_names(struct run_program *from, struct run_program *to)
{
    for (uint32_t id = 0; id < fg_strings_count(&from->modules); id++) {
        struct fg_span module = fg_strings_get(&from->modules, id);
        if (module.length < THREAD_NAME_LIMIT || fg_is_in_set(&to->modules, module))
            continue;
        from->thread = to->thread = find_thread(from, module);
        if (from->thread.length == 0 || !fg_is_in_set(to->roots, from->thread))
            continue;
        from->file = find_file(from);
        to->file = find_file(to);
        if (to->file.length > 0 && !fg_is_in_set(&to->modules, from->file) &&
            !fg_is_in_set(&from->modules, to->file))
            return true;
    }
    return false;
}

static bool find_programs(struct run_program *from, struct run_program *to)
{
    if (name_by_long_names(from, to))
        return true;
    bool is_from_named = name_by_command(from, to);
    bool is_to_named = name_by_command(to, from);
    if (is_from_named && is_to_named)
        return true;
    return (is_from_named || name_by_main_thread(from, to)) &&
           (is_to_named || name_by_main_thread(to, from)) &&
           (runs_same_code(from->run->profile, from->thread, to->run->profile) ||
            runs_same_code(to->run->profile, to->thread, from->run->profile));
}

/* "old" becomes "new", and "old:io" becomes "new:io" if that is a thread of the other run. */
static fg_name rename_root(const struct run_program *from, const struct run_program *to,
                           fg_name name)
{
    struct fg_profile *profile = from->run->profile;
    struct fg_span text = fg_profile_text(profile, name);
    size_t length = from->thread.length;
    if (length == 0 || text.length < length ||
        !fg_span_equals(fg_span_take(text, length), from->thread) || fg_is_in_set(to->roots, text))
        return name;
    fg_name renamed = fg_intern_joined(profile, to->thread, fg_span_drop(text, length));
    struct fg_span new_text = fg_profile_text(profile, renamed);
    return fg_is_in_set(to->roots, new_text) && !fg_is_in_set(from->roots, new_text) ? renamed
                                                                                     : name;
}

static void rename_program(const struct run_program *from, const struct run_program *to)
{
    struct fg_profile *profile = from->run->profile;
    size_t count = fg_profile_name_count(profile);
    FG_AUTO_FREE fg_name *frames = fg_same_names(profile);
    FG_AUTO_FREE fg_name *roots = fg_same_names(profile);
    FG_AUTO_FREE char *opening = fg_format("[%.*s", FG_SPAN_ARGUMENTS(to->file));
    for (fg_name name = 0; name < count; name++) {
        struct fg_span text = fg_profile_text(profile, name);
        if (fg_span_equals(module_of(text), from->file))
            frames[name] = fg_intern_joined(profile, fg_span_of(opening),
                                            fg_span_drop(text, 1 + from->file.length));
        bool is_thread = frames[name] == name && fg_is_in_set(from->roots, text);
        roots[name] = is_thread ? rename_root(from, to, name) : frames[name];
    }
    fg_run_rename(from->run, roots, frames);
}

/* Every run's program takes the name of that in the first run after. */
static void match_programs(struct fg_diff *diff, const struct fg_log *log)
{
    struct fg_strings *roots = list_roots(diff);
    size_t reference = 0;
    while (diff->runs.items[reference].side != FG_AFTER)
        reference++;
    FG_AUTO_STRINGS struct fg_strings renamed = {0};
    struct run_program to = program_of(&diff->runs.items[reference], &roots[reference]);
    for (size_t i = 0; i < diff->runs.count; i++) {
        if (i == reference)
            continue;
        struct run_program from = program_of(&diff->runs.items[i], &roots[i]);
        if (find_programs(&from, &to)) {
            if (!fg_is_in_set(&renamed, from.file))
                fg_log(log,
                       "the program is named %.*s in %s and %.*s in %s; comparing them as %.*s",
                       FG_SPAN_ARGUMENTS(from.file), from.run->origin, FG_SPAN_ARGUMENTS(to.file),
                       to.run->origin, FG_SPAN_ARGUMENTS(to.file));
            fg_strings_intern(&renamed, from.file);
            rename_program(&from, &to);
        }
        fg_strings_deinit(&from.modules);
    }
    fg_strings_deinit(&to.modules);
    free_roots(diff, roots);
}

void fg_match_roots(struct fg_diff *diff, const struct fg_log *log)
{
    drop_ids(diff, log);
    match_programs(diff, log);
}
