/* Drops source lines so that runs can be compared. A profile with source lines has
 * "glaze:glaze.c:41" where another has "glaze". No fact says which kind a file is, and some
 * runtimes' own names end in a line, so the runs' names are compared. */
#include "fg/profile/location.h"
#include "internal.h"

struct source_name {
    struct fg_span function;
    struct fg_span annotation;
    bool has_file; /* where perf knows no line, it gives the module alone */
    bool has_line;
};

static struct source_name split(struct fg_span text)
{
    struct fg_frame_fields fields = fg_frame_parse(text);
    struct fg_span file = fields.location.file;
    /* V8's "JS:run /a.js:7" and "/a.js:7:12" are whole names of functions. */
    bool has_file = fields.is_script_line ||
                    (file.length > 0 && fields.number_count < 2 && !fg_span_find(file, " "));
    return (struct source_name){fields.function, fields.annotation, has_file,
                                has_file && fields.number_count == 1};
}

/* What a name has beside its line: "glaze:glaze.c" or "glaze (glaze.py", and then "_[k]" or ")".
 * Returns false if it has no line. */
static bool split_at_line(struct fg_span text, struct fg_span *before, struct fg_span *after)
{
    /* py-spy writes "glaze (glaze.py:41)". */
    bool is_bracketed = fg_span_ends_with(text, ")") && fg_span_find(text, " (");
    struct source_name name = split(text);
    *after = is_bracketed ? fg_span_of(")") : name.annotation;
    *before = fg_span_take(text, text.length - after->length);
    if (is_bracketed ? fg_frame_parse(*before).number_count == 0 : !name.has_line)
        return false;
    *before = fg_span_between(text.bytes, fg_span_find_last(*before, ':'));
    return true;
}

/* The file stays, since it distinguishes functions of one name. Returns whether any had a line. */
static bool drop_line_numbers(struct fg_diff_run *run)
{
    FG_AUTO_FREE fg_name *names = fg_same_names(run->profile);
    bool has_lines = false;
    for (fg_name name = 0, count = (fg_name)fg_profile_name_count(run->profile); name < count;
         name++) {
        struct fg_span before;
        struct fg_span after;
        if (!split_at_line(fg_profile_text(run->profile, name), &before, &after))
            continue;
        names[name] = fg_intern_joined(run->profile, before, after);
        has_lines = true;
    }
    if (has_lines)
        fg_run_rename(run, names, names);
    return has_lines;
}

static double share_with_lines(const struct fg_profile *profile)
{
    size_t count = 0;
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        count += split(fg_profile_text(profile, name)).has_line;
    return (double)count / (double)fg_profile_name_count(profile);
}

static bool has_function(const struct fg_profile *plain, struct source_name name)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_buffer_add(&text, name.function);
    fg_buffer_add(&text, name.annotation);
    return fg_profile_has_name(plain, fg_buffer_span(&text));
}

/* Whether more of the profile's names are among `plain` without their lines than with them. */
static bool adds_lines(const struct fg_profile *profile, const struct fg_profile *plain)
{
    size_t with = 0;
    size_t without = 0;
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++) {
        struct fg_span text = fg_profile_text(profile, name);
        struct source_name parts = split(text);
        /* V8's "read node:fs:10" has its line in both kinds of profile. */
        if (parts.has_line && fg_profile_has_name(plain, text))
            with += !fg_span_find(parts.function, " ");
        else if (parts.has_line)
            without += has_function(plain, parts);
    }
    return without > with;
}

/* A name that `plain` has unchanged is a function's whole name, and is kept. */
static void drop_lines(struct fg_diff_run *run, const struct fg_profile *plain)
{
    FG_AUTO_FREE fg_name *names = fg_same_names(run->profile);
    for (fg_name name = 0, count = (fg_name)fg_profile_name_count(run->profile); name < count;
         name++) {
        struct fg_span text = fg_profile_text(run->profile, name);
        struct source_name parts = split(text);
        if (!fg_profile_has_name(plain, text) &&
            (parts.has_line || (parts.has_file && has_function(plain, parts))))
            names[name] = fg_intern_joined(run->profile, parts.function, parts.annotation);
    }
    fg_run_rename(run, names, names);
}

static void match_plain_run(struct fg_diff *diff, const struct fg_log *log)
{
    const struct fg_diff_run *plainest = diff->runs.items;
    double least = 1;
    double most = 0;
    for (size_t i = 0; i < diff->runs.count; i++) {
        double share = share_with_lines(diff->runs.items[i].profile);
        plainest = share < least ? &diff->runs.items[i] : plainest;
        least = FG_MIN(least, share);
        most = FG_MAX(most, share);
    }
    if (most == 0)
        return;

    size_t count = 0;
    for (size_t i = 0; i < diff->runs.count; i++) {
        struct fg_diff_run *run = &diff->runs.items[i];
        if (!adds_lines(run->profile, plainest->profile))
            continue;
        drop_lines(run, plainest->profile);
        if (count++ == 0)
            fg_log(log, "%s has source lines and %s has none; comparing by function", run->origin,
                   plainest->origin);
    }
}

void fg_match_lines(struct fg_diff *diff, const struct fg_log *log)
{
    match_plain_run(diff, log);
    bool has_lines = false;
    for (size_t i = 0; i < diff->runs.count && diff->options.ignores_lines; i++)
        has_lines |= drop_line_numbers(&diff->runs.items[i]);
    if (has_lines)
        fg_log(log, "source lines move with every edit, so the gate compares by function");
}
