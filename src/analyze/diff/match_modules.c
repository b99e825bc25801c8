/* Drops the modules from names such as "kiln`glaze" where they would keep one function from being
 * compared with itself. */
#include "internal.h"

static bool has_modules(const struct fg_profile *profile)
{
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++) {
        struct fg_span text = fg_profile_text(profile, name);
        if (fg_take_module(&text).length > 0)
            return true;
    }
    return false;
}

static bool differ_in(const struct fg_diff_run *a, const struct fg_diff_run *b, const char *key)
{
    const char *value = fg_facts_get(fg_profile_facts(a->profile), key);
    const char *other = fg_facts_get(fg_profile_facts(b->profile), key);
    return value && other && strcmp(value, other) != 0;
}

/* What to say of the two runs, if their modules cannot be compared; otherwise NULL. */
static const char *obstacle(const struct fg_diff_run *with_modules, const struct fg_diff_run *other)
{
    if (!has_modules(other->profile))
        return "do not both have modules";
    /* The program's file is a module, and may be "kiln.old" in one run and "kiln" in the other. */
    if (differ_in(with_modules, other, "command"))
        return "are of different commands";
    return differ_in(with_modules, other, "backend") ? "are from different sources" : NULL;
}

static void drop_modules(struct fg_diff_run *run)
{
    FG_AUTO_FREE fg_name *names = fg_same_names(run->profile);
    for (fg_name name = 0, count = (fg_name)fg_profile_name_count(run->profile); name < count;
         name++)
        names[name] =
            fg_profile_intern(run->profile, fg_without_module(fg_profile_text(run->profile, name)));
    fg_run_rename(run, names, names);
}

void fg_match_modules(struct fg_diff *diff, const struct fg_log *log)
{
    struct fg_diff_run *runs = diff->runs.items;
    size_t first = 0;
    while (first < diff->runs.count && !has_modules(runs[first].profile))
        first++;
    for (size_t i = 0; first < diff->runs.count && i < diff->runs.count; i++) {
        const char *why = obstacle(&runs[first], &runs[i]);
        if (!why)
            continue;
        fg_log(log, "%s and %s %s; comparing functions without their modules", runs[first].origin,
               runs[i].origin, why);
        for (size_t run = 0; run < diff->runs.count; run++)
            drop_modules(&runs[run]);
        return;
    }
}
