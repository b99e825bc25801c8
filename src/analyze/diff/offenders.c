/* The offender is the smallest part that holds the growth. From a suspect, the search moves to a
 * suspect inside it as long as the growth is concentrated there. */
#include "offenders.h"

#include <math.h>

/* A callee with this much of its caller's score has all the growth. */
#define NEARLY_ALL 0.98

/* A part grew unevenly if splitting it raises the score by this factor. */
#define UNEVEN 1.1

/* A function with more of the weight than this, such as main, stands for the whole. */
#define AS_WHOLE 0.95

#define ROUNDING 1e-9

#define NO_PART SIZE_MAX

/* The square of the growth, in units of its sampling error. Adding stacks that did not grow lowers
 * it, and so does leaving out stacks that grew as the others did. */
static double score(struct fg_amounts amounts)
{
    double growth = amounts.after - amounts.before;
    return growth > ROUNDING ? growth * growth / (amounts.before + amounts.after) : 0;
}

static double size_of(struct fg_amounts amounts)
{
    return amounts.before + amounts.after;
}

/* Of two parts with the same stacks, a self is inside a total, and a callee inside its caller. */
static bool is_smaller(const struct fg_amounts *parts, size_t part, size_t other)
{
    double difference = size_of(parts[other]) - size_of(parts[part]);
    if (fabs(difference) > ROUNDING)
        return difference > 0;
    if (fg_part_is_self(part) != fg_part_is_self(other))
        return fg_part_is_self(part);
    return parts[part].node > parts[other].node;
}

/* `parts` are the weights of the stacks of `outer` alone. */
static bool holds_growth(const struct fg_amounts *parts, size_t inner, size_t outer)
{
    struct fg_amounts part = parts[inner];
    struct fg_amounts all = parts[outer];
    if (!is_smaller(parts, inner, outer) || (outer == FG_WHOLE_PART && !fg_part_is_self(inner) &&
                                             size_of(part) > AS_WHOLE * size_of(all)))
        return false;
    struct fg_amounts rest = {fmax(all.before - part.before, 0), all.after - part.after};
    bool grew_faster = part.after * rest.before > rest.after * part.before;
    return score(part) >= NEARLY_ALL * score(all) ||
           (grew_faster && score(part) + score(rest) >= UNEVEN * score(all));
}

/* The suspect with the best score, or the smallest of those that equal it. Unless `outer` is
 * NO_PART, only one that holds its growth. */
static size_t choose(const struct fg_stacks *stacks, const struct fg_amounts *parts,
                     const bool *is_suspect, size_t outer)
{
    size_t best = NO_PART;
    for (size_t part = 0; part < stacks->part_count; part++) {
        if (!is_suspect[part] || (outer != NO_PART && !holds_growth(parts, part, outer)))
            continue;
        double lead = best == NO_PART ? 1 : score(parts[part]) - score(parts[best]);
        if (fabs(lead) > ROUNDING ? lead > 0 : is_smaller(parts, part, best))
            best = part;
    }
    return best;
}

/* Narrows `set` to the stacks of the part that it returns. */
static size_t narrow(const struct fg_stacks *stacks, const bool *is_suspect, size_t part, bool *set)
{
    for (;;) {
        fg_stacks_keep(stacks, set, part, true);
        FG_AUTO_FREE struct fg_amounts *parts = fg_stacks_weigh(stacks, set);
        size_t inner = score(parts[part]) > 0 ? choose(stacks, parts, is_suspect, part) : NO_PART;
        if (inner == NO_PART)
            return part;
        part = inner;
    }
}

static struct fg_offender locate(const struct fg_stacks *stacks, const struct fg_change *change,
                                 size_t part, const bool *left, struct fg_amounts all)
{
    FG_AUTO_FREE bool *set = fg_stacks_all(stacks);
    memcpy(set, left, stacks->node_count);
    fg_stacks_keep(stacks, set, part, true);
    struct fg_amounts call = fg_stacks_find_call(stacks, set, fg_part_name(part));
    return (struct fg_offender){change, call.node,
                                (call.after - call.before) / (all.after - all.before)};
}

size_t fg_find_offenders(const struct fg_stacks *stacks, const struct fg_change *const *suspects,
                         double limit, struct fg_offender *offenders, size_t room)
{
    FG_AUTO_FREE bool *left = fg_stacks_all(stacks);
    FG_AUTO_FREE bool *set = fg_stacks_all(stacks);
    FG_AUTO_FREE bool *is_suspect = fg_allocate(stacks->part_count, sizeof(*is_suspect));
    FG_AUTO_FREE struct fg_amounts *at_first = fg_stacks_weigh(stacks, left);
    for (size_t part = 0; part < stacks->part_count; part++)
        is_suspect[part] = suspects[part] != NULL;
    size_t count = 0;
    for (; count < room; count++) {
        FG_AUTO_FREE struct fg_amounts *parts = fg_stacks_weigh(stacks, left);
        for (size_t part = 0; part < stacks->part_count; part++) {
            double explained = (at_first[part].after - parts[part].after) -
                               (at_first[part].before - parts[part].before);
            is_suspect[part] = is_suspect[part] && suspects[part]->growth - explained > limit;
        }
        size_t part =
            is_suspect[FG_WHOLE_PART] ? FG_WHOLE_PART : choose(stacks, parts, is_suspect, NO_PART);
        if (part == NO_PART)
            break;
        memcpy(set, left, stacks->node_count);
        part = narrow(stacks, is_suspect, part, set);
        offenders[count] = locate(stacks, suspects[part], part, left, parts[part]);
        is_suspect[part] = false;
        fg_stacks_keep(stacks, left, part, false);
    }
    return count;
}
