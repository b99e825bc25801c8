/* Findings from the shape of the flame graph. */
#include "fg/base/map.h"
#include "findings.h"

enum {
    MOST_OF_A_KIND = 3,
    MOST_CANDIDATES = 12, /* of which each costs a pass over the tree */
    /* Percentages of the running time. */
    NARROWEST_PLATEAU = 3,
    LEAST_SCATTERED_SELF = 2,
    LEAST_SCATTERED_TOTAL = 5,
    /* A function is scattered if it is this many times its widest box. */
    SCATTER = 3,
    /* Percentages of the profile, and of the wrapper. */
    NARROWEST_WRAPPER = 20,
    PASSED_ON = 98,
};

static bool reaches(fg_weight part, unsigned percent, fg_weight whole)
{
    return part * 100 >= whole * percent;
}

/* Whether the name stands for code, and is not a mark. */
static bool is_code(const struct fg_subject *subject, fg_name name)
{
    return subject->roles[name] <= FG_ROLE_UNNAMED &&
           name != fg_profile_name(subject->profile, FG_ROOT);
}

static fg_weight running_through(const struct fg_findings *findings, fg_node node)
{
    struct fg_wait wait = findings->waits ? findings->waits[node] : (struct fg_wait){0};
    return fg_tree_total(findings->subject->tree, node, FG_AFTER) - wait.blocked - wait.runnable;
}

static void keep_greatest(struct fg_ranking *ranking)
{
    fg_ranking_sort(ranking);
    ranking->count = FG_MIN(ranking->count, MOST_OF_A_KIND);
}

static void report_plateau(struct fg_findings *findings, const struct fg_ranked *plateau)
{
    const struct fg_profile *profile = findings->subject->profile;
    fg_say_name(findings, fg_profile_name(profile, plateau->id));
    fg_say(findings, " itself %s ",
           findings->running < findings->subject->total ? "runs for" : "takes");
    fg_say_weight(findings, plateau->weights[0]);
    fg_say(findings, " on one path: ");
    fg_say_path(findings, FG_ROOT, plateau->id);
    fg_conclude(findings, "plateau", plateau->text, plateau->weights[0]);
}

void fg_find_plateaus(struct fg_findings *findings)
{
    const struct fg_subject *subject = findings->subject;
    FG_AUTO_RANKING struct fg_ranking plateaus = {0};
    fg_weight widest = 0;
    for (fg_node node = FG_ROOT + 1; node < fg_profile_node_count(subject->profile); node++) {
        fg_weight self = fg_profile_self(subject->profile, node, FG_AFTER);
        fg_name name = fg_profile_name(subject->profile, node);
        if (self == 0 || !is_code(subject, name))
            continue;
        widest = FG_MAX(widest, self);
        if (reaches(self, NARROWEST_PLATEAU, findings->running))
            FG_ARRAY_PUSH(&plateaus,
                          (struct fg_ranked){{self}, fg_subject_text(subject, name), .id = node});
    }
    keep_greatest(&plateaus);
    for (size_t i = 0; i < plateaus.count; i++)
        report_plateau(findings, &plateaus.items[i]);
    if (plateaus.count > 0 || widest == 0)
        return;
    fg_say(findings, "There is no wide plateau: the widest is ");
    fg_say_weight(findings, widest);
    fg_say(findings, ". Look for wide callers with --tree or --sort=total, in place of --explain.");
    fg_conclude(findings, "flat", fg_span_of(""), widest);
}

/* How a function's running time is split among its boxes. */
struct spread {
    fg_weight sum;
    fg_weight widest;
    size_t boxes;
};

struct spreads {
    struct spread self;
    struct spread total;
};

static void add_box(struct spread *spread, fg_weight weight)
{
    spread->widest = FG_MAX(spread->widest, weight);
    spread->boxes += weight > 0;
}

/* By name. */
static struct spreads *spreads_of(const struct fg_findings *findings)
{
    const struct fg_profile *profile = findings->subject->profile;
    struct spreads *spreads = fg_allocate(fg_profile_name_count(profile), sizeof(*spreads));
    for (fg_node node = FG_ROOT + 1; node < fg_profile_node_count(profile); node++) {
        struct spreads *own = &spreads[fg_profile_name(profile, node)];
        add_box(&own->self, fg_profile_self(profile, node, FG_AFTER));
        add_box(&own->total, running_through(findings, node));
    }
    FG_AUTO_FREE struct fg_function_weight *functions = fg_functions_of(profile, FG_AFTER);
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++) {
        const struct fg_function_weight *own = &functions[name];
        spreads[name].self.sum = own->self - own->self_wait.blocked - own->self_wait.runnable;
        spreads[name].total.sum = own->total - own->total_wait.blocked - own->total_wait.runnable;
    }
    return spreads;
}

static bool is_scattered(const struct fg_findings *findings, const struct spread *spread,
                         unsigned least)
{
    return reaches(spread->sum, least, findings->running) && spread->sum > SCATTER * spread->widest;
}

static void report_scattered(struct fg_findings *findings, const struct fg_ranked *function,
                             const struct spread *spread, const char *extent)
{
    fg_say_name(findings, function->id);
    fg_say(findings, "%s adds up to ", extent);
    fg_say_weight(findings, spread->sum);
    fg_say(findings, " in %zu places, none wider than ", spread->boxes);
    fg_say_share(findings, spread->widest);
    fg_say(findings, ".");
    fg_conclude(findings, "scattered", function->text, spread->sum);
}

/* A scattered function makes its callees look scattered too. Keeps those that mostly lie in other
 * stacks than the ones before them. */
static void keep_distinct(const struct fg_profile *profile, struct fg_ranking *functions)
{
    fg_ranking_sort(functions);
    FG_AUTO_FREE bool *is_kept = fg_allocate(fg_profile_name_count(profile), sizeof(*is_kept));
    fg_weight covered = 0;
    size_t kept = 0;
    for (size_t i = 0; i < FG_MIN(functions->count, MOST_CANDIDATES) && kept < MOST_OF_A_KIND;
         i++) {
        struct fg_ranked function = functions->items[i];
        is_kept[function.id] = true;
        fg_weight wider = fg_weight_through(profile, is_kept, FG_AFTER);
        is_kept[function.id] = wider - covered > function.weights[0] / 2;
        if (is_kept[function.id]) {
            covered = wider;
            functions->items[kept++] = function;
        }
    }
    functions->count = kept;
}

void fg_find_scattered(struct fg_findings *findings)
{
    const struct fg_subject *subject = findings->subject;
    FG_AUTO_FREE struct spreads *spreads = spreads_of(findings);
    FG_AUTO_RANKING struct fg_ranking by_self = {0};
    FG_AUTO_RANKING struct fg_ranking by_total = {0};
    for (fg_name name = 0; name < fg_profile_name_count(subject->profile); name++) {
        struct fg_span text = fg_subject_text(subject, name);
        const struct spreads *own = &spreads[name];
        /* A name such as [unknown] stands for many functions. */
        bool is_one = subject->roles[name] == FG_ROLE_FUNCTION || fg_span_find(text, "@0x");
        if (!is_one || !is_code(subject, name))
            continue;
        if (is_scattered(findings, &own->self, LEAST_SCATTERED_SELF))
            FG_ARRAY_PUSH(&by_self, (struct fg_ranked){{own->self.sum}, text, .id = name});
        else if (is_scattered(findings, &own->total, LEAST_SCATTERED_TOTAL) &&
                 !reaches(own->total.widest, LEAST_SCATTERED_TOTAL, findings->running))
            FG_ARRAY_PUSH(&by_total, (struct fg_ranked){{own->total.sum}, text, .id = name});
    }
    keep_greatest(&by_self);
    keep_distinct(subject->profile, &by_total);
    for (size_t i = 0; i < by_self.count; i++)
        report_scattered(findings, &by_self.items[i], &spreads[by_self.items[i].id].self,
                         " itself");
    for (size_t i = 0; i < by_total.count; i++)
        report_scattered(findings, &by_total.items[i], &spreads[by_total.items[i].id].total,
                         ", with what it calls,");
}

/* Frames that each hand nearly all of the first one's weight to the next. */
struct chain {
    fg_node first;
    fg_node heir; /* the frame after the last of them */
};

static void report_chain(struct fg_findings *findings, struct chain chain)
{
    const struct fg_subject *subject = findings->subject;
    fg_node last = fg_profile_parent(subject->profile, chain.heir);
    fg_weight width = fg_tree_total(subject->tree, chain.first, FG_AFTER);
    fg_say_path(findings, chain.first, last);
    fg_say(findings, last == chain.first ? " is " : " are ");
    fg_say_share(findings, width);
    fg_say(findings, last == chain.first ? " wide but only passes " : " wide but only pass ");
    fg_say_share(findings, fg_tree_total(subject->tree, chain.heir, FG_AFTER));
    fg_say(findings, " on to ");
    fg_say_name(findings, fg_profile_name(subject->profile, chain.heir));
    fg_say(findings, ".");
    fg_conclude(findings, "wrapper",
                fg_subject_text(subject, fg_profile_name(subject->profile, chain.first)), width);
}

/* Whether `node` is wide, and it and its caller are different functions. */
static bool may_be_heir(const struct fg_findings *findings, fg_node node)
{
    const struct fg_subject *subject = findings->subject;
    const struct fg_profile *profile = subject->profile;
    if (!reaches(running_through(findings, node), NARROWEST_WRAPPER, subject->total))
        return false;
    fg_node parent = fg_profile_parent(profile, node);
    /* A recording's outermost frames are the names of its threads. */
    if (fg_profile_parent(profile, parent) == FG_ROOT &&
        fg_facts_get(fg_profile_facts(profile), "event"))
        return false;
    fg_name name = fg_profile_name(profile, node);
    fg_name caller = fg_profile_name(profile, parent);
    return name != caller && is_code(subject, name) && is_code(subject, caller);
}

void fg_find_wrappers(struct fg_findings *findings)
{
    const struct fg_subject *subject = findings->subject;
    struct fg_map firsts = {0}; /* of the chains, by heir */
    for (fg_node node = FG_ROOT + 1; node < fg_profile_node_count(subject->profile); node++) {
        if (!may_be_heir(findings, node))
            continue;
        fg_node parent = fg_profile_parent(subject->profile, node);
        const struct fg_map_entry *chain = fg_map_find(&firsts, parent);
        fg_node first = chain ? (fg_node)chain->number : parent;
        if (!reaches(fg_tree_total(subject->tree, node, FG_AFTER), PASSED_ON,
                     fg_tree_total(subject->tree, first, FG_AFTER)))
            continue;
        if (chain)
            fg_map_remove(&firsts, parent);
        fg_map_put(&firsts, node)->number = first;
    }
    FG_AUTO_RANKING struct fg_ranking heirs = {0};
    for (size_t i = 0; i < firsts.entries.count; i++) {
        fg_node heir = (fg_node)firsts.entries.items[i].key;
        FG_ARRAY_PUSH(&heirs, (struct fg_ranked){{fg_tree_total(subject->tree, heir, FG_AFTER)},
                                                 fg_span_of(""),
                                                 .id = heir});
    }
    keep_greatest(&heirs);
    for (size_t i = 0; i < heirs.count; i++) {
        fg_node heir = heirs.items[i].id;
        report_chain(findings, (struct chain){(fg_node)fg_map_put(&firsts, heir)->number, heir});
    }
    fg_map_deinit(&firsts);
}
