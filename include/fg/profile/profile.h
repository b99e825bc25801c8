/* The call tree that every reader fills and every consumer reads. */
#ifndef FG_PROFILE_PROFILE_H
#define FG_PROFILE_PROFILE_H

#include "fg/base/log.h"
#include "fg/profile/facts.h"

#define FG_DEPTH_LIMIT 100000

/* Dense ids. A node's id is greater than its parent's, so one pass over the ids, in either
 * direction, does what recursion would. */
typedef uint32_t fg_name;
typedef uint32_t fg_node;

/* The nameless node below the first frame of every stack. */
#define FG_ROOT ((fg_node)0)

/* A plain profile has only the first. */
enum fg_side {
    FG_AFTER,
    FG_BEFORE,
};

struct fg_profile;

struct fg_profile *fg_profile_create(void);
void fg_profile_destroy(struct fg_profile *profile);

static inline void fg_profile_cleanup(struct fg_profile **profile)
{
    fg_profile_destroy(*profile);
}
#define FG_AUTO_PROFILE FG_CLEANUP(fg_profile_cleanup)

/* `text` holds no ";" and no line end. */
fg_name fg_profile_intern(struct fg_profile *profile, struct fg_span text);

/* Adds `weight` to the stack `frames`, root first. Fails, changing nothing, on a stack deeper than
 * FG_DEPTH_LIMIT or a total past FG_WEIGHT_LIMIT; the caller says where with fg_error_locate. */
bool fg_profile_add(struct fg_profile *profile, const fg_name *frames, size_t depth,
                    enum fg_side side, fg_weight weight, struct fg_error *error);

fg_weight fg_profile_total(const struct fg_profile *profile, enum fg_side side);

/* Ends one recording or file: `facts` describe the weight added since the previous call. They are
 * checked against that weight and merged into the profile's own, by the rules for concatenated
 * files. Fails if the two cannot be added up, naming both; `origin` is the file's name. */
bool fg_profile_end_part(struct fg_profile *profile, const struct fg_facts *facts,
                         const char *origin, const struct fg_log *log, struct fg_error *error);

const struct fg_facts *fg_profile_facts(const struct fg_profile *profile);

#endif
