/* Matches names, and then notes at each node whether a match lies among its callees or callers. So
 * a frame is known to lead to a match without being expanded. */
#include "fg/analyze/matches.h"

#include "fg/analyze/pattern.h"

/* An inverted graph can have millions of thin frames on the way to its matches. After expanding
 * this many, the widest child is followed instead of the widest of all frames. */
#define MOST_EXPANSIONS 100000

static bool match_names(struct fg_matches *matches, const struct fg_profile *profile,
                        struct fg_span text, struct fg_pattern_options options,
                        struct fg_error *error)
{
    FG_AUTO_PATTERN struct fg_pattern *pattern = fg_pattern_create(text, options, error);
    if (!pattern)
        return false;
    for (fg_name name = 1; name < fg_profile_name_count(profile); name++) {
        if (!fg_pattern_match(pattern, fg_profile_text(profile, name), &matches->by_name[name],
                              error))
            return false;
        matches->name_count += matches->by_name[name];
    }
    return true;
}

static bool is_whole(struct fg_span name, struct fg_span text, bool ignores_annotation)
{
    if (ignores_annotation)
        fg_take_annotation(&name);
    return fg_span_equals(fg_span_trim(name), text);
}

static void prefer_whole(struct fg_matches *matches, const struct fg_profile *profile,
                         struct fg_span text, bool ignores_annotation)
{
    size_t count = 0;
    for (fg_name name = 1; name < fg_profile_name_count(profile); name++)
        count += is_whole(fg_profile_text(profile, name), text, ignores_annotation);
    if (count == 0 || matches->kind == FG_MATCH_NAME)
        return;
    for (fg_name name = 1; name < fg_profile_name_count(profile); name++)
        matches->by_name[name] = is_whole(fg_profile_text(profile, name), text, ignores_annotation);
    matches->other_count = matches->name_count - FG_MIN(count, matches->name_count);
    matches->name_count = count;
    matches->kind = FG_MATCH_NAME;
}

/* As a pattern, "[unknown]" or "read_[k]" would hold a set of letters, and match other names. */
static bool may_be_pattern(struct fg_span text)
{
    FG_AUTO_FREE char *string = fg_format("%.*s", FG_SPAN_ARGUMENTS(text));
    bool is_bracketed = text.length > 4 && string[0] == '[' &&
                        strcspn(string, "]\\^") == text.length - 1 &&
                        (strpbrk(string, "@.") || !strchr(string, '-'));
    return strpbrk(string, "\\^$.*+?()[]{}|") && !is_bracketed && !fg_take_annotation(&text);
}

static bool find_names(struct fg_matches *matches, const struct fg_profile *profile,
                       struct fg_span text, bool ignores_case, struct fg_error *error)
{
    struct fg_span trimmed = fg_span_trim(text).length > 0 ? fg_span_trim(text) : text;
    matches->kind = FG_MATCH_PART;
    if (!match_names(matches, profile, trimmed, (struct fg_pattern_options){ignores_case, true},
                     error))
        return false;
    prefer_whole(matches, profile, trimmed, false);
    prefer_whole(matches, profile, trimmed, true);
    if (matches->name_count > 0 || !may_be_pattern(trimmed))
        return true;
    matches->kind = FG_MATCH_PATTERN;
    return match_names(matches, profile, text, (struct fg_pattern_options){ignores_case}, error);
}

bool fg_matches_init(struct fg_matches *matches, const struct fg_call_index *index,
                     struct fg_span text, bool ignores_case, enum fg_side side,
                     struct fg_error *error)
{
    const struct fg_profile *profile = index->profile;
    matches->by_name = fg_allocate(fg_profile_name_count(profile), sizeof(*matches->by_name));
    if (!find_names(matches, profile, text, ignores_case, error)) {
        fg_matches_deinit(matches);
        return false;
    }
    size_t count = fg_profile_node_count(profile);
    matches->reaches = fg_allocate(count, sizeof(*matches->reaches));
    matches->is_in_callees = fg_allocate(count, sizeof(*matches->is_in_callees));
    for (fg_node node = FG_ROOT + 1; node < count && matches->name_count > 0; node++) {
        fg_node parent = fg_profile_parent(profile, node);
        bool is_match = matches->by_name[fg_profile_name(profile, node)];
        uint32_t reach = matches->reaches[parent];
        matches->reaches[node] = reach > 0 ? reach + 1 : is_match;
        if (!is_match)
            continue;
        for (enum fg_side each = FG_AFTER; reach == 0 && each < FG_SIDE_COUNT; each++)
            matches->weights[each] += fg_tree_total(index->tree, node, each);
        if (fg_tree_total(index->tree, node, side) > 0)
            for (; !matches->is_in_callees[parent]; parent = fg_profile_parent(profile, parent))
                matches->is_in_callees[parent] = true;
    }
    return true;
}

void fg_matches_deinit(struct fg_matches *matches)
{
    free(matches->by_name);
    free(matches->reaches);
    free(matches->is_in_callees);
    *matches = (struct fg_matches){0};
}

/* The weight of a member of `frame`, if a match lies among the callers beyond that frame. */
static fg_weight weight_to_callers(const struct fg_matches *matches, const struct fg_flame *flame,
                                   const struct fg_flame_frame *frame, fg_node origin)
{
    bool is_inverted = flame->shape.kind == FG_FLAME_INVERTED;
    if (matches->reaches[origin] <= (uint32_t)abs(frame->row) + !is_inverted)
        return 0;
    return is_inverted ? fg_profile_self(flame->index->profile, origin, flame->shape.side)
                       : fg_tree_total(flame->index->tree, origin, flame->shape.side);
}

bool fg_leads_to_match(const struct fg_matches *matches, const struct fg_flame *flame,
                       const struct fg_flame_frame *frame)
{
    if (fg_is_match(matches, frame))
        return true;
    for (size_t i = 0; matches->name_count > 0 && i < frame->member_count; i++) {
        fg_node origin = frame->members[i].origin;
        if (frame->leads_to_callers ? weight_to_callers(matches, flame, frame, origin) > 0
                                    : matches->is_in_callees[origin])
            return true;
    }
    return false;
}

fg_weight fg_matched_weight(const struct fg_matches *matches, const struct fg_flame *flame,
                            const struct fg_flame_frame *frame)
{
    if (fg_is_match(matches, frame))
        return fg_flame_weight(flame, frame);
    const struct fg_call_index *index = flame->index;
    fg_weight weight = 0;
    FG_ARRAY(fg_node) pending = {0};
    for (size_t i = 0; i < frame->member_count; i++) {
        if (frame->leads_to_callers)
            weight += weight_to_callers(matches, flame, frame, frame->members[i].origin);
        else
            FG_ARRAY_PUSH(&pending, frame->members[i].origin);
    }
    while (pending.count > 0) {
        for (fg_node node = index->first_callees[pending.items[--pending.count]]; node != FG_ROOT;
             node = index->next_siblings[node]) {
            if (matches->by_name[fg_profile_name(index->profile, node)])
                weight += fg_tree_total(index->tree, node, flame->shape.side);
            else if (matches->is_in_callees[node])
                FG_ARRAY_PUSH(&pending, node);
        }
    }
    FG_ARRAY_FREE(&pending);
    return weight;
}

struct candidate {
    struct fg_flame_frame *frame;
    size_t serial;
};

struct match_search {
    const struct fg_matches *matches;
    struct fg_flame *flame;
    FG_ARRAY(struct candidate) heap;
    size_t serial;
    size_t expansions;
};

/* Of equal frames the deeper is first, so that the search does not spread over them all. */
static bool precedes(const struct match_search *search, struct candidate a, struct candidate b)
{
    fg_weight first = fg_flame_weight(search->flame, a.frame);
    fg_weight second = fg_flame_weight(search->flame, b.frame);
    if (first != second)
        return first > second;
    if (abs(a.frame->row) != abs(b.frame->row))
        return abs(a.frame->row) > abs(b.frame->row);
    return a.serial < b.serial;
}

static void push(struct match_search *search, struct fg_flame_frame *frame)
{
    struct candidate candidate = {frame, search->serial++};
    FG_ARRAY_PUSH(&search->heap, candidate);
    struct candidate *items = search->heap.items;
    size_t at = search->heap.count - 1;
    for (; at > 0 && precedes(search, candidate, items[(at - 1) / 2]); at = (at - 1) / 2)
        items[at] = items[(at - 1) / 2];
    items[at] = candidate;
}

static struct fg_flame_frame *pop(struct match_search *search)
{
    struct candidate *items = search->heap.items;
    struct fg_flame_frame *first = items[0].frame;
    struct candidate last = items[--search->heap.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < search->heap.count; at = child) {
        if (child + 1 < search->heap.count && precedes(search, items[child + 1], items[child]))
            child++;
        if (!precedes(search, items[child], last))
            break;
        items[at] = items[child];
    }
    items[at] = last;
    return first;
}

/* Pushes the children that lead to a match. Past the limit, returns the widest of them instead. */
static struct fg_flame_frame *expand(struct match_search *search, struct fg_flame_frame *frame)
{
    struct fg_flame *flame = search->flame;
    bool is_greedy = search->expansions++ >= MOST_EXPANSIONS;
    struct fg_flame_frame *widest = NULL;
    fg_flame_expand(flame, frame);
    for (size_t i = 0; i < frame->child_count; i++) {
        struct fg_flame_frame *child = &frame->children[i];
        if (!fg_leads_to_match(search->matches, flame, child))
            continue;
        if (is_greedy &&
            (!widest || fg_flame_weight(flame, child) > fg_flame_weight(flame, widest))) {
            struct fg_flame_frame *narrower = widest;
            widest = child;
            child = narrower;
        }
        if (child)
            push(search, child);
    }
    return widest;
}

static void list_from(struct fg_match_list *list, struct match_search *search,
                      struct fg_flame_frame *start, const struct fg_flame_frame *skipped)
{
    if (start->parent) {
        push(search, start);
    } else {
        /* The function whose callers and callees these are hides no other match. */
        if (fg_is_match(search->matches, start))
            FG_ARRAY_PUSH(&list->frames, start);
        struct fg_flame_frame *roots[] = {start, &search->flame->callers};
        for (size_t i = 0; i < FG_COUNT(roots); i++) {
            struct fg_flame_frame *widest = expand(search, roots[i]);
            if (widest)
                push(search, widest);
        }
    }
    while (search->heap.count > 0 && list->frames.count < FG_MATCH_LIST_LIMIT) {
        struct fg_flame_frame *frame = pop(search);
        while (frame && frame != skipped && !fg_is_match(search->matches, frame))
            frame = expand(search, frame);
        if (frame && frame != skipped)
            FG_ARRAY_PUSH(&list->frames, frame);
    }
}

void fg_list_matches(struct fg_match_list *list, const struct fg_matches *matches,
                     struct fg_flame *flame, struct fg_flame_frame *zoom)
{
    struct match_search search = {matches, flame};
    list->frames.count = 0;
    list_from(list, &search, zoom, NULL);
    if (zoom->parent)
        list_from(list, &search, &flame->root, zoom);
    list->is_cut = search.heap.count > 0;
    FG_ARRAY_FREE(&search.heap);
}
