#include "fg/analyze/short_path.h"

#include "origins.h"

#define CALLER_LIMIT 2

/* No more callers are added once their names are this long. */
#define CALLER_BYTES 40

static bool is_worth_naming(struct fg_span call)
{
    return fg_role_of(call) != FG_ROLE_SEPARATOR && !fg_is_common_frame(call);
}

static bool tells_apart(const struct fg_profile *profile, fg_name name)
{
    struct fg_span text = fg_profile_text(profile, name);
    enum fg_role role = fg_role_of(text);
    return role == FG_ROLE_TRUNCATED || (role == FG_ROLE_FUNCTION && !fg_is_common_frame(text));
}

struct fg_short_path fg_short_path_of(const struct fg_profile *profile, const fg_name *frames,
                                      size_t subject, size_t call)
{
    size_t kept[FG_PATH_LIMIT]; /* innermost first */
    size_t count = 0;
    if (call > subject && is_worth_naming(fg_profile_text(profile, frames[call])))
        kept[count++] = call;
    kept[count++] = subject;
    size_t last_label = subject > 1 && fg_is_arguments(fg_profile_text(profile, frames[1]));
    size_t callers = 0;
    size_t bytes = 0;
    for (size_t index = subject;
         index > last_label + 1 && callers < CALLER_LIMIT && bytes < CALLER_BYTES;) {
        index--;
        if (frames[index] != frames[kept[count - 1]] && tells_apart(profile, frames[index])) {
            kept[count++] = index;
            callers++;
            bytes += fg_profile_text(profile, frames[index]).length;
        }
    }
    if (last_label > 0)
        kept[count++] = last_label;
    if (subject > 0)
        kept[count++] = 0;

    struct fg_short_path path = {.count = count};
    for (size_t i = 0; i < count; i++) {
        size_t index = kept[count - 1 - i];
        path.frames[i] =
            (struct fg_path_frame){frames[index], i > 0 && index > kept[count - i] + 1};
    }
    return path;
}

struct fg_short_path fg_short_path_to(const struct fg_profile *profile, fg_node subject,
                                      fg_node call)
{
    fg_node last = FG_MAX(subject, call);
    size_t depth = fg_profile_depth(profile, last);
    FG_AUTO_FREE fg_name *frames = fg_allocate(depth, sizeof(*frames));
    fg_profile_frames(profile, last, frames, depth);
    return fg_short_path_of(profile, frames, fg_profile_depth(profile, subject) - 1, depth - 1);
}

struct fg_short_path fg_short_path_to_wait(const struct fg_profile *profile, fg_node node)
{
    size_t depth = fg_profile_depth(profile, node);
    FG_AUTO_FREE fg_name *frames = fg_allocate(depth, sizeof(*frames));
    fg_profile_frames(profile, node, frames, depth);
    struct fg_call_site site = {0};
    for (size_t i = 0; i < depth; i++)
        site = fg_call_site_after(site, (uint32_t)i + 1,
                                  fg_classify_frame(fg_profile_text(profile, frames[i])));
    return fg_short_path_of(profile, frames, site.owner - 1, depth - 1);
}
