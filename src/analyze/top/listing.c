/* Adds up the frames of the matching functions by source line. */
#include "fg/analyze/listing.h"

#include "internal.h"

/* In both sets of keys, that of the frames that are not listed. */
#define UNLISTED 0

struct lister {
    const struct fg_top *top;
    struct fg_listing *listing;
    size_t name_count;
    struct fg_source_location *locations; /* by name, as are the next two */
    uint32_t *functions;
    struct fg_function_weight *weights;
};

void fg_listing_deinit(struct fg_listing *listing)
{
    fg_strings_deinit(&listing->names);
    FG_ARRAY_FREE(&listing->functions.rows);
    FG_ARRAY_FREE(&listing->lines);
}

/* Returns whether any frame has a line. A function is the same where it is inlined. */
static bool locate_frames(struct lister *lister)
{
    bool has_lines = false;
    FG_AUTO_BUFFER struct fg_buffer function = {0};
    fg_strings_intern(&lister->listing->names, fg_span_of(""));
    for (fg_name name = 0; name < lister->name_count; name++) {
        if (!fg_role_is_code(lister->top->roles[name]))
            continue;
        struct fg_span text = fg_profile_text(lister->top->profile, name);
        fg_take_annotation(&text);
        function.count = 0;
        lister->locations[name] = fg_source_of(text, &function);
        lister->functions[name] =
            fg_strings_intern(&lister->listing->names, fg_buffer_span(&function));
        has_lines |= lister->locations[name].line > 0;
    }
    return has_lines;
}

/* Whole frames are tried only if no function matches: "main" is not to list all of main.c, but
 * "glaze:kiln.c:41", copied from a table, is to list glaze. */
static bool keep_matches(struct lister *lister, struct fg_error *error)
{
    const struct fg_strings *names = &lister->listing->names;
    FG_AUTO_FREE bool *matches = fg_allocate(fg_strings_count(names), sizeof(*matches));
    bool has_match = false;
    for (uint32_t id = UNLISTED + 1; id < fg_strings_count(names); id++) {
        if (!fg_top_match(lister->top, fg_strings_get(names, id), &matches[id], error))
            return false;
        has_match |= matches[id];
    }
    for (fg_name name = 0; name < lister->name_count && !has_match; name++) {
        bool *is_match = &matches[lister->functions[name]];
        if (!*is_match && !fg_top_match(lister->top, fg_profile_text(lister->top->profile, name),
                                        is_match, error))
            return false;
    }
    for (fg_name name = 0; name < lister->name_count; name++)
        if (!matches[lister->functions[name]])
            lister->functions[name] = UNLISTED;
    return true;
}

static void select_functions(struct lister *lister)
{
    const struct fg_strings *names = &lister->listing->names;
    FG_AUTO_FREE struct fg_function_weight *weights =
        fg_top_sum_by(lister->top, lister->weights, lister->functions, fg_strings_count(names));
    weights[UNLISTED].total = 0;
    lister->listing->functions =
        fg_top_select(lister->top, weights, names->spans.items, fg_strings_count(names));
}

static int compare_lines(const void *left, const void *right)
{
    const struct fg_listed_line *a = left;
    const struct fg_listed_line *b = right;
    if (a->function != b->function)
        return FG_COMPARE(a->function, b->function);
    if ((a->file.length == 0) != (b->file.length == 0))
        return a->file.length == 0 ? 1 : -1;
    int order = fg_span_compare(a->file, b->file);
    return order ? order : FG_COMPARE(a->number, b->number);
}

/* By function, its row plus one; 0 if it has none. */
static uint32_t *rows_of(const struct fg_listing *listing)
{
    uint32_t *rows = fg_allocate(fg_strings_count(&listing->names), sizeof(*rows));
    for (uint32_t row = 0; row < listing->functions.rows.count; row++)
        rows[listing->functions.rows.items[row].name] = row + 1;
    return rows;
}

static void sum_lines(struct lister *lister)
{
    struct fg_listing *listing = lister->listing;
    FG_AUTO_FREE uint32_t *rows = rows_of(listing);
    FG_AUTO_FREE uint32_t *keys = fg_allocate(lister->name_count, sizeof(*keys));
    FG_AUTO_BUFFER struct fg_buffer key = {0};
    struct fg_strings seen = {0};
    for (fg_name name = 0; name < lister->name_count; name++) {
        uint32_t row = rows[lister->functions[name]];
        if (row == 0 || lister->weights[name].total == 0)
            continue;
        struct fg_listed_line line = {.file = lister->locations[name].file,
                                      .number = (uint32_t)lister->locations[name].line,
                                      .function = row - 1,
                                      .is_start = lister->locations[name].column > 0};
        key.count = 0;
        fg_buffer_printf(&key, "%u %u ", line.function, line.number);
        fg_buffer_add(&key, line.file);
        keys[name] = fg_strings_intern(&seen, fg_buffer_span(&key)) + 1;
        if (keys[name] > listing->lines.count)
            FG_ARRAY_PUSH(&listing->lines, line);
    }
    fg_strings_deinit(&seen);
    FG_AUTO_FREE struct fg_function_weight *weights =
        fg_top_sum_by(lister->top, lister->weights, keys, listing->lines.count + 1);
    for (size_t i = 0; i < listing->lines.count; i++)
        listing->lines.items[i].weights = weights[i + 1];
    FG_ARRAY_SORT(&listing->lines, compare_lines);
}

bool fg_top_list(const struct fg_top *top, struct fg_listing *listing, struct fg_error *error)
{
    size_t count = fg_profile_name_count(top->profile);
    FG_AUTO_FREE struct fg_source_location *locations = fg_allocate(count, sizeof(*locations));
    FG_AUTO_FREE uint32_t *functions = fg_allocate(count, sizeof(*functions));
    FG_AUTO_FREE struct fg_function_weight *weights = fg_functions_of(top->profile);
    struct lister lister = {top, listing, count, locations, functions, weights};
    if (!locate_frames(&lister))
        return fg_fail(error, "--list: the frames have no source lines; " FG_HOW_TO_GET_LINES);
    if (!keep_matches(&lister, error))
        return false;
    select_functions(&lister);
    sum_lines(&lister);
    return true;
}
