/* Puts the view, a frame's figures and a search's result into words. */
#include "captions.h"

#include <inttypes.h>

#include "fg/base/number.h"
#include "fg/base/utf8.h"
#include "fg/profile/modes.h"
#include "fg/render/elide.h"
#include "fg/render/summary.h"

#define DOT " \u00b7 "

struct fg_span fg_shown_name(const struct fg_explorer *explorer, fg_name name)
{
    struct fg_span text = fg_profile_text(explorer->index.profile, name);
    return text.length > 0 ? text : fg_span_of("[nameless]");
}

struct fg_span fg_frame_label(const struct fg_explorer *explorer,
                              const struct fg_flame_frame *frame)
{
    if (frame->parent)
        return fg_shown_name(explorer, frame->name);
    return explorer->place.kind == FG_FLAME_FUNCTION ? fg_buffer_span(&explorer->place.function)
                                                     : fg_span_of("all");
}

bool fg_is_function_frame(const struct fg_explorer *explorer, const struct fg_flame_frame *frame)
{
    return frame->name != 0 && !frame->is_waker &&
           !fg_role_is_state(explorer->index.roles[frame->name]);
}

fg_weight fg_whole_of(const struct fg_explorer *explorer, enum fg_side side)
{
    const struct fg_profile *profile = explorer->index.profile;
    fg_weight original = 0;
    if (!explorer->options->is_relative && !fg_shows_differential(explorer))
        fg_facts_get_number(fg_profile_facts(profile), "of", &original);
    return FG_MAX(original, fg_profile_total(profile, side));
}

fg_weight fg_size_of_change(const fg_weight weights[FG_SIDE_COUNT])
{
    return FG_MAX(weights[FG_AFTER], weights[FG_BEFORE]) -
           FG_MIN(weights[FG_AFTER], weights[FG_BEFORE]);
}

void fg_add_relative_change(struct fg_buffer *text, const fg_weight weights[FG_SIDE_COUNT])
{
    fg_weight after = weights[FG_AFTER];
    fg_weight before = weights[FG_BEFORE];
    if (after == before || after == 0 || before == 0) {
        fg_buffer_add_text(text, after == before ? "same" : after == 0 ? "gone" : "new");
        return;
    }
    double percent = 100 * (double)fg_size_of_change(weights) / (double)before;
    char sign = after > before ? '+' : '-';
    if (percent < 0.1 || (after < before && percent > 99.9))
        fg_buffer_printf(text, "%c%s", sign, percent < 0.1 ? "<0.1%" : ">99.9%");
    else
        fg_buffer_printf(text, "%c%.*f%%", sign, percent < 10 || (percent > 99 && percent < 100),
                         percent);
}

static const char *unit_of(const struct fg_explorer *explorer)
{
    return fg_measure_of(explorer->index.profile).unit;
}

void fg_add_absolute_change(struct fg_buffer *text, const struct fg_explorer *explorer,
                            const fg_weight weights[FG_SIDE_COUNT])
{
    if (fg_size_of_change(weights) > 0)
        fg_buffer_add_byte(text, weights[FG_AFTER] > weights[FG_BEFORE] ? '+' : '-');
    fg_add_compact_amount(text, fg_size_of_change(weights), unit_of(explorer));
}

void fg_caption_title(struct fg_buffer *text, const struct fg_explorer *explorer)
{
    const struct fg_facts *facts = fg_profile_facts(explorer->index.profile);
    const struct fg_flame_shape *shape = &explorer->flame->shape;
    const struct fg_layout *layout = &explorer->layout;
    fg_add_clause(text, "%s", "");
    size_t start = text->count;
    if (shape->kind == FG_FLAME_FUNCTION) {
        fg_buffer_add_text(text, "callers and callees of ");
        fg_elide_name(text, fg_buffer_span(&explorer->place.function), layout->width / 2 + 8);
        fg_buffer_add_text(text, shape->is_of_wakers ? " in wakers" : "");
    } else {
        const char *mode = fg_timed_mode_of(facts)->adjective;
        const char *command = fg_facts_get(facts, "command");
        fg_buffer_printf(text, "%s%s%s%sflame %s",
                         fg_shows_differential(explorer) ? "differential " : "",
                         shape->kind == FG_FLAME_INVERTED ? "inverted " : "", mode ? mode : "",
                         mode ? " " : "", shape->order == FG_FLAME_BY_TIME ? "chart" : "graph");
        if (command && *command && strcmp(command, "mixed") != 0)
            fg_buffer_printf(text, " of %s", command);
    }
    text->items[start] &= ~0x20;
    if (shape->side == FG_BEFORE)
        fg_add_clause(text, "as it was before");
    if (layout->zoom->parent) {
        fg_add_clause(text, "zoomed to ");
        fg_add_share(text, fg_flame_weight(explorer->flame, layout->zoom),
                     fg_whole_of(explorer, shape->side));
    }
    if (layout->magnification > 0)
        fg_add_clause(text, "magnified %u times", 1U << layout->magnification);
    if (shape->order == FG_FLAME_BY_WEIGHT)
        fg_add_clause(text, "by weight");
}

void fg_caption_measure(struct fg_buffer *text, const struct fg_explorer *explorer)
{
    const struct fg_profile *profile = explorer->index.profile;
    FG_AUTO_BUFFER struct fg_buffer measure = {0};
    fg_describe_measure(&measure, profile, fg_measure_of(profile));
    fg_add_clause(text, "%s", fg_buffer_text(&measure));
    fg_weight original;
    if (fg_facts_get_number(fg_profile_facts(profile), "of", &original) &&
        original > fg_profile_total(profile, FG_AFTER))
        fg_add_clause(text, "shares are of %s",
                      fg_whole_of(explorer, FG_AFTER) == original ? "the original"
                                                                  : "what was kept");
}

void fg_caption_cautions(struct fg_buffer *text, const struct fg_explorer *explorer)
{
    if (explorer->cautions.count > 0)
        fg_add_clause(text, "Caution: %.*s",
                      FG_SPAN_ARGUMENTS(fg_buffer_span(&explorer->cautions)));
}

void fg_caption_window(struct fg_buffer *text, const struct fg_explorer *explorer)
{
    const struct fg_window_store *windows = &explorer->windows;
    struct fg_window_range shown = explorer->shown;
    bool is_open = explorer->input == FG_INPUT_OPEN || explorer->input == FG_INPUT_INTERRUPTED;
    if (explorer->input == FG_INPUT_FAILED)
        fg_add_clause(text, "FAILED");
    else if (is_open)
        fg_add_clause(text, windows->is_paused                        ? "PAUSED"
                            : explorer->input == FG_INPUT_INTERRUPTED ? "ENDING"
                                                                      : "LIVE");
    else if (windows->count == 1)
        return;
    if (shown.first < shown.last)
        fg_add_clause(text, "sum of windows %" PRIu64 "-%" PRIu64, shown.first, shown.last);
    else
        fg_add_clause(text, "window %" PRIu64, shown.last);
    if (shown.last < windows->count || (!is_open && shown.first > 1))
        fg_buffer_printf(text, " of %" PRIu64, windows->count);
    fg_weight offset;
    if (fg_facts_get_number(fg_profile_facts(shown.profile), "window", &offset)) {
        fg_buffer_add_text(text, ", at ");
        fg_add_weight(text, offset);
        fg_buffer_add_text(text, " s");
    }
}

static void add_figure(struct fg_buffer *text, const struct fg_explorer *explorer,
                       const char *label, const fg_weight weights[FG_SIDE_COUNT])
{
    fg_add_clause(text, "%s ", label);
    if (fg_shows_differential(explorer)) {
        fg_add_compact_amount(text, weights[FG_BEFORE], unit_of(explorer));
        fg_buffer_add_text(text, " -> ");
        fg_add_compact_amount(text, weights[FG_AFTER], unit_of(explorer));
        if (fg_size_of_change(weights) == 0)
            return;
        fg_buffer_add_text(text, " (");
        fg_add_absolute_change(text, explorer, weights);
        fg_buffer_add_text(text, ", ");
        fg_add_relative_change(text, weights);
    } else {
        fg_add_rounded_amount(text, weights[FG_AFTER], unit_of(explorer));
        fg_buffer_add_text(text, " (");
        fg_add_share(text, weights[FG_AFTER], fg_whole_of(explorer, FG_AFTER));
    }
    fg_buffer_add_byte(text, ')');
}

static void add_part(struct fg_buffer *text, fg_weight part, fg_weight whole, const char *words)
{
    fg_add_clause(text, "%s", "");
    fg_add_share(text, part, whole);
    fg_buffer_printf(text, " %s", words);
}

void fg_caption_function(struct fg_buffer *text, struct fg_explorer *explorer, fg_name name)
{
    const struct fg_function_sides *function = &fg_call_index_functions(&explorer->index)[name];
    add_figure(text, explorer, "total", function->total);
    add_figure(text, explorer, "self", function->self);
}

void fg_caption_frame(struct fg_buffer *text, struct fg_explorer *explorer,
                      const struct fg_flame_frame *frame)
{
    const struct fg_flame *flame = explorer->flame;
    const struct fg_flame_frame *zoom = explorer->layout.zoom;
    fg_weight weight = fg_flame_weight(flame, frame);
    bool is_subject = flame->shape.kind == FG_FLAME_FUNCTION && !frame->parent;
    bool is_function = fg_is_function_frame(explorer, frame);
    fg_weight self[FG_SIDE_COUNT];
    add_figure(text, explorer, "total", frame->weights);
    if (is_function && (is_subject || flame->shape.kind == FG_FLAME_INVERTED))
        add_figure(text, explorer, is_subject ? "self" : "the function's self",
                   fg_call_index_functions(&explorer->index)[frame->name].self);
    else if (!is_subject && fg_flame_self(flame, frame, self))
        add_figure(text, explorer, "self", self);
    if (frame->is_waker)
        fg_add_clause(text, "time waited for this waker");
    else if (frame->wait.blocked > 0 && !fg_shows_differential(explorer))
        add_part(text, frame->wait.blocked, weight, "blocked");
    if (frame->wait.runnable > 0 && !fg_shows_differential(explorer))
        add_part(text, frame->wait.runnable, weight, "runnable");
    if (zoom->parent && frame != zoom && fg_flame_holds(zoom, frame))
        add_part(text, weight, fg_flame_weight(flame, zoom), "of zoom");
    if (flame->shape.kind == FG_FLAME_FUNCTION && !is_subject)
        add_part(text, weight, fg_flame_weight(flame, &flame->root), "of the function");
}

void fg_caption_matches(struct fg_buffer *text, const struct fg_explorer *explorer)
{
    const struct fg_matches *matches = &explorer->matches;
    const struct fg_flame_frame *zoom = explorer->layout.zoom;
    const char *manner = matches->kind == FG_MATCH_PATTERN ? " by pattern" : "";
    if (!matches->by_name) {
        fg_add_clause(text, "%s", explorer->search_error.message);
        return;
    }
    if (matches->name_count == 0) {
        fg_add_clause(text, "no match%s", manner);
        return;
    }
    add_figure(text, explorer, "matched", matches->weights);
    if (zoom->parent)
        add_part(text, fg_matched_weight(matches, explorer->flame, zoom),
                 fg_flame_weight(explorer->flame, zoom), "of zoom");
    fg_add_clause(text, "%zu function%s%s", matches->name_count,
                  matches->name_count == 1 ? "" : "s", manner);
    if (matches->other_count > 0)
        fg_add_clause(text, "%zu more with (?:...) around it", matches->other_count);
}

void fg_caption_wanted(struct fg_buffer *text, const struct fg_explorer *explorer)
{
    const char *cause = explorer->wanted_error.message;
    if (*cause && (explorer->wanted_peek || explorer->wanted_zoom))
        fg_add_clause(text, "%s: %s", explorer->wanted_peek ? "--peek" : "--zoom", cause);
    else if (explorer->wanted_peek)
        fg_add_clause(text, "--peek: no function matches '%s'", explorer->wanted_peek);
    else if (explorer->wanted_zoom)
        fg_add_clause(text, "--zoom: no frame matches '%s'", explorer->wanted_zoom);
}

void fg_caption_emptiness(struct fg_buffer *text, const struct fg_explorer *explorer)
{
    fg_add_clause(text, "No stacks");
    if (explorer->place.kind == FG_FLAME_FUNCTION)
        fg_buffer_add_text(text, " hold this function");
    if (fg_shows_differential(explorer))
        fg_buffer_add_text(text, explorer->side == FG_AFTER ? " after" : " before");
    else if (explorer->windows.count > 1 || explorer->input != FG_INPUT_ENDED)
        fg_buffer_add_text(text, " in this window");
}

void fg_add_wrapped(struct fg_buffer *lines, struct fg_span text, size_t width)
{
    FG_AUTO_BUFFER struct fg_buffer printable = {0};
    fg_add_printable(&printable, text);
    for (struct fg_span rest = fg_buffer_span(&printable); rest.length > 0;) {
        struct fg_span whole = rest;
        struct fg_span line = fg_wrap_line(&rest, FG_MAX(width, 2));
        struct fg_span reach = fg_span_take(whole, FG_MIN(line.length + strlen(DOT), whole.length));
        for (const char *dot; rest.length > 0 && (dot = fg_span_find(reach, DOT));) {
            reach = fg_span_between(dot + strlen(DOT), reach.bytes + reach.length);
            if ((size_t)(dot - whole.bytes) < width / 2)
                continue;
            line = fg_span_between(whole.bytes, dot);
            rest = fg_span_drop(whole, line.length + strlen(DOT));
        }
        fg_buffer_add(lines, line);
        fg_buffer_add_byte(lines, '\n');
    }
}
