/* The call tree that every reader fills and every consumer reads. */
#ifndef FG_PROFILE_PROFILE_H
#define FG_PROFILE_PROFILE_H

#include "fg/base/log.h"
#include "fg/profile/facts.h"

#define FG_DEPTH_LIMIT 100000

/* Fails, naming the limit, past FG_DEPTH_LIMIT. */
bool fg_check_depth(size_t depth, struct fg_error *error);

/* Dense ids. A node's id is greater than its parent's, so one pass over the ids, in either
 * direction, does what recursion would. */
typedef uint32_t fg_name;
typedef uint32_t fg_node;

/* The nameless node below the first frame of every stack. */
#define FG_ROOT ((fg_node)0)

/* A profile that is not a differential has only FG_AFTER. */
enum fg_side {
    FG_AFTER,
    FG_BEFORE,
};
#define FG_SIDE_COUNT 2

struct fg_profile;
struct fg_run;

struct fg_profile *fg_profile_create(void);

/* A profile with no stacks that has `model`'s facts and name ids, and is a differential or in time
 * order if `model` is. */
struct fg_profile *fg_profile_create_like(const struct fg_profile *model);

void fg_profile_destroy(struct fg_profile *profile);

static inline void fg_profile_cleanup(struct fg_profile **profile)
{
    fg_profile_destroy(*profile);
}
#define FG_AUTO_PROFILE FG_CLEANUP(fg_profile_cleanup)

/* `text` holds no ";" and no line end. */
fg_name fg_profile_intern(struct fg_profile *profile, struct fg_span text);
bool fg_profile_has_name(const struct fg_profile *profile, struct fg_span text);

/* Adds `weight` to the stack `frames`, root first. Fails, changing nothing, on a stack deeper than
 * FG_DEPTH_LIMIT or a total past FG_WEIGHT_LIMIT; the caller adds the location with
 * fg_error_locate. A stack of no weight is not kept. */
bool fg_profile_add(struct fg_profile *profile, const fg_name *frames, size_t depth,
                    enum fg_side side, fg_weight weight, struct fg_error *error);

/* Adds the stacks of `other`, but not its facts, to a profile that is not in time order. Fails as
 * fg_profile_add does. */
bool fg_profile_absorb(struct fg_profile *profile, const struct fg_profile *other,
                       struct fg_error *error);

fg_weight fg_profile_total(const struct fg_profile *profile, enum fg_side side);

static inline bool fg_profile_is_empty(const struct fg_profile *profile)
{
    return fg_profile_total(profile, FG_AFTER) == 0 && fg_profile_total(profile, FG_BEFORE) == 0;
}

/* Ends one recording or file: `facts` describe the weight added since the previous call. They are
 * checked against that weight and merged into the profile's own, by the rules for concatenated
 * files. Fails if the two cannot be added up, naming both; `origin` is the file's name. */
bool fg_profile_end_part(struct fg_profile *profile, const struct fg_facts *facts,
                         const char *origin, const struct fg_log *log, struct fg_error *error);

/* Records the value of the option named `key`, for input that does not have that fact. */
void fg_profile_assume(struct fg_profile *profile, const char *key, const char *value);

/* Adds what is assumed to the facts of a part about to end. Fails if they state otherwise. */
bool fg_profile_complete_facts(const struct fg_profile *profile, struct fg_facts *part,
                               const char *origin, struct fg_error *error);

/* Drops the stacks, the facts and the order, and keeps the names and what is assumed. */
void fg_profile_clear(struct fg_profile *profile);

/* Drops the facts, so that all the weight belongs to the next part to end. */
void fg_profile_forget_facts(struct fg_profile *profile);

/* Drops the names that no stack of a merged profile uses. Names get new ids; nodes keep theirs. */
void fg_profile_forget_names(struct fg_profile *profile);

/* Puts a merged profile in time order: `runs` name its nodes and account for all its weight. */
void fg_profile_arrange(struct fg_profile *profile, const struct fg_run *runs, size_t count);

/* For a profile made like another and given only some of its stacks: fg_facts_set_total, for each
 * side. */
void fg_profile_restate_totals(struct fg_profile *profile);

const struct fg_facts *fg_profile_facts(const struct fg_profile *profile);

/* From now on a frame merges only with the same frame of the stack added just before, whatever the
 * facts say, and the profile has `order=time`. Call it before adding anything. */
void fg_profile_keep_time_order(struct fg_profile *profile);
bool fg_profile_is_time_ordered(const struct fg_profile *profile);

/* Whether its stacks have their leaves first. */
bool fg_profile_is_reversed(const struct fg_profile *profile);

/* A new profile with the same facts, weights, order and windows, and every stack reversed. */
struct fg_profile *fg_profile_reverse(const struct fg_profile *profile);

/* Sets the `reversed` fact, or removes it if it is set. The stacks do not change. */
void fg_profile_note_reversal(struct fg_profile *profile);

/* Adds to the `shortened` fact the weight, by side, of stacks that lost their innermost frames. */
void fg_profile_note_shortening(struct fg_profile *profile, const fg_weight weights[FG_SIDE_COUNT]);

/* Adding to FG_BEFORE does this too. */
void fg_profile_make_differential(struct fg_profile *profile);
bool fg_profile_is_differential(const struct fg_profile *profile);

/* Reading. Ids last until the next fg_profile_end_part; tree.h has totals and sorted children. */

size_t fg_profile_name_count(const struct fg_profile *profile);

/* Lasts as long as the profile, and has a NUL after it. */
struct fg_span fg_profile_text(const struct fg_profile *profile, fg_name name);

/* With the root, which is its own parent and has the empty name. */
size_t fg_profile_node_count(const struct fg_profile *profile);
fg_node fg_profile_parent(const struct fg_profile *profile, fg_node node);
fg_name fg_profile_name(const struct fg_profile *profile, fg_node node);

/* The text of the node's name. */
struct fg_span fg_node_text(const struct fg_profile *profile, fg_node node);

/* How many frames the stack that ends at `node` has, and those `depth` frames, root first. */
size_t fg_profile_depth(const struct fg_profile *profile, fg_node node);
void fg_profile_frames(const struct fg_profile *profile, fg_node node, fg_name *frames,
                       size_t depth);

/* The weight of the stacks that end at `node`. */
fg_weight fg_profile_self(const struct fg_profile *profile, fg_node node, enum fg_side side);

/* A stretch of time spent in one stack, which ends at `node`. */
struct fg_run {
    fg_weight weights[FG_SIDE_COUNT];
    fg_node node;
};

/* The stacks of a time-ordered profile, earliest first; none for any other profile. */
const struct fg_run *fg_profile_runs(const struct fg_profile *profile, size_t *count);

/* The stacks of any profile, for copying it: the runs of a time-ordered one, and otherwise each
 * node with its self weights, which may be none. */
size_t fg_profile_stack_count(const struct fg_profile *profile);
struct fg_run fg_profile_stack(const struct fg_profile *profile, size_t index);

/* Building frame by frame, for a caller that already knows the node of a stack's prefix. The caller
 * enforces FG_DEPTH_LIMIT. In time order, `parent` lies on the stack last added or is newer. */

/* The node for `name` called from `parent`, created if it is new. */
fg_node fg_profile_child(struct fg_profile *profile, fg_node parent, fg_name name);

/* The node at which the stack `frames` ends, created if it is new. */
fg_node fg_profile_place(struct fg_profile *profile, const fg_name *frames, size_t depth);

/* As fg_profile_add, for the stack that ends at `node`. */
bool fg_profile_add_self(struct fg_profile *profile, fg_node node, enum fg_side side,
                         fg_weight weight, struct fg_error *error);

/* Removes and returns the FG_AFTER weight of the stacks that end at `node`, in a merged profile
 * that has no facts. */
fg_weight fg_profile_take_self(struct fg_profile *profile, fg_node node);

#endif
