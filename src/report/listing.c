/* Lays out a section for each function and file: a heading, what is doubtful about the file, and
 * the lines that have weight with some around them. */
#include "listing.h"

#include "fg/analyze/listing.h"
#include "fg/analyze/sources.h"
#include "fg/base/number.h"
#include "fg/base/utf8.h"
#include "fg/render/summary.h"

enum {
    CONTEXT_LINES = 3,
    LONGEST_GAP = 30, /* of lines with no weight that is shown whole */
    TAB_WIDTH = 8,
    LONGEST_LINE = 400, /* in characters; generated code may be all on one line */
    CANDIDATES_NAMED = 8,
};

/* clang-format off */
#define LISTING_COLUMNS(blocked, runnable)                                      \
    {FG_WEIGHT_COLUMNS(blocked, runnable),                                      \
     {NULL, "function", true}, {NULL, "function_self"}, {NULL, "function_total"}, \
     {NULL, "file", true}, {NULL, "path", true}, {"LINE", "line"},              \
     {"SOURCE", "source", true, .is_source = true}}
/* clang-format on */

/* By whether the profile has states. */
static const struct fg_column columns[][15] = {
    LISTING_COLUMNS(NULL, NULL),
    LISTING_COLUMNS("BLOCKED", "RUNNABLE"),
};

/* The lines of one function in one file. */
struct section {
    struct fg_top_writer *writer;
    struct fg_span function;
    const struct fg_function_weight *weights; /* of the function, in all its files */
    const struct fg_listed_line *lines;
    size_t count;
    struct fg_source_query query;
    const struct fg_source_file *source; /* NULL if none is shown */
};

/* Tabs are expanded, as the columns before the text would move their stops. */
static void add_source_text(struct fg_buffer *text, struct fg_span line)
{
    while (line.length > 0 && (fg_is_blank(line.bytes[line.length - 1])))
        line.length--;
    size_t column = 0;
    while (line.length > 0 && column < LONGEST_LINE) {
        const char *start = line.bytes;
        if (fg_utf8_next(&line) == '\t') {
            size_t spaces = TAB_WIDTH - column % TAB_WIDTH;
            fg_buffer_printf(text, "%*s", (int)spaces, "");
            column += spaces;
        } else {
            fg_buffer_add(text, fg_span_between(start, line.bytes));
            column++;
        }
    }
    if (line.length > 0)
        fg_buffer_add_text(text, "\u2026");
}

/* `weights` is NULL for a line that has none. */
static void add_line(const struct section *section, uint32_t number,
                     const struct fg_function_weight *weights)
{
    struct fg_top_writer *writer = section->writer;
    fg_top_add_weights(writer, weights);
    fg_grid_add_text(writer->grid, section->function);
    fg_grid_add_weight(writer->grid, section->weights->self, NULL);
    fg_grid_add_weight(writer->grid, section->weights->total, NULL);
    fg_grid_add_text(writer->grid, section->query.file);
    fg_grid_add_text(writer->grid, fg_span_of(section->source ? section->source->path : ""));
    if (number > 0)
        fg_grid_add_weight(writer->grid, fg_weight_of(number), NULL);
    else
        fg_grid_add_number(writer->grid, "?", NULL);
    if (section->source && number > 0)
        add_source_text(&writer->text, section->source->lines.items[number - 1]);
    fg_grid_add_text(writer->grid, fg_buffer_span(&writer->text));
    writer->text.count = 0;
}

/* Adds the lines from `first` up to `end`, which have no weight. */
static void add_context(const struct section *section, uint32_t first, uint32_t end)
{
    for (; first < end; first++)
        add_line(section, first, NULL);
}

static size_t indentation_of(struct fg_span line)
{
    size_t count = 0;
    while (count < line.length && fg_is_blank(line.bytes[count]))
        count++;
    return count;
}

/* The line after the last to show. It stops where the indentation says that the function ends. */
static uint32_t find_end(const struct section *section, uint32_t name_line)
{
    const struct fg_span *lines = section->source->lines.items;
    uint32_t last = section->query.last_line;
    uint32_t limit = (uint32_t)FG_MIN(last + CONTEXT_LINES, section->source->lines.count);
    for (uint32_t number = last; name_line > 0 && number <= limit; number++) {
        struct fg_span text = fg_span_trim(lines[number - 1]);
        if (text.length == 0 || number == name_line || fg_span_is(text, "{") ||
            indentation_of(lines[number - 1]) > indentation_of(lines[name_line - 1]))
            continue;
        bool is_closing = fg_span_starts_with(text, "}") || fg_span_is(text, "end");
        if (is_closing || number > last)
            return number + is_closing;
    }
    return limit + 1;
}

/* Starts at the function's name if that is near, since it is most likely its definition. */
static void add_lines(const struct section *section, uint32_t name_line)
{
    uint32_t first = section->query.first_line;
    uint32_t next = name_line > 0 && name_line + LONGEST_GAP >= first
                        ? name_line
                        : FG_MAX(first, CONTEXT_LINES + 1) - CONTEXT_LINES;
    for (size_t i = 0; i < section->count; i++) {
        uint32_t number = section->lines[i].number;
        if (section->source && number > next + LONGEST_GAP) {
            add_context(section, next, next + CONTEXT_LINES);
            fg_grid_add_gap(section->writer->grid);
            next = number - CONTEXT_LINES;
        }
        if (section->source && number > 0) {
            add_context(section, next, number);
            next = number + 1;
        }
        add_line(section, number, &section->lines[i].weights);
    }
    if (section->source)
        add_context(section, next, find_end(section, name_line));
}

static void add_figure(const struct fg_top_writer *writer, struct fg_buffer *text,
                       const char *label, fg_weight weight)
{
    fg_add_clause(text, "%s ", label);
    fg_add_rounded_amount(text, weight, writer->unit);
    fg_buffer_add_text(text, " (");
    fg_add_share(text, weight, writer->top->whole);
    fg_buffer_add_byte(text, ')');
}

/* The function's figures go with the first of its files. */
static void add_heading(const struct section *section, bool is_first)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    if (is_first) {
        add_figure(section->writer, &text, "self", section->weights->self);
        add_figure(section->writer, &text, "total", section->weights->total);
    } else {
        fg_add_clause(&text, "continued");
    }
    struct fg_span file = section->source ? fg_span_of(section->source->path) : section->query.file;
    if (file.length > 0)
        fg_add_clause(&text, "in %.*s", FG_SPAN_ARGUMENTS(file));
    fg_grid_start_section(section->writer->grid, section->function, fg_buffer_span(&text));
}

static void add_candidates(struct fg_buffer *text, const struct fg_source_match *match)
{
    for (size_t i = 0; i < FG_MIN(match->files.count, CANDIDATES_NAMED); i++) {
        const struct fg_source_file *file = match->files.items[i];
        fg_buffer_printf(text, "%s%s%s%s", i > 0 ? ", " : "", file->path, file->refusal ? " " : "",
                         file->refusal ? file->refusal : "");
    }
    if (match->files.count > CANDIDATES_NAMED)
        fg_buffer_printf(text, " and %zu more", match->files.count - CANDIDATES_NAMED);
}

static void note_no_source(const struct section *section, const struct fg_source_match *match)
{
    FG_AUTO_BUFFER struct fg_buffer why = {0};
    add_candidates(&why, match);
    if (match->outcome == FG_SOURCE_MISSING)
        fg_buffer_printf(&why, "%.*s is not under %s; give its folder with --source-dir",
                         FG_SPAN_ARGUMENTS(section->query.file),
                         section->writer->top->options->source_folder_count > 0
                             ? "the folders named"
                             : "the current folder");
    else if (match->outcome == FG_SOURCE_UNRELATED)
        fg_buffer_add_text(&why, " may be unrelated, as nothing but the base name matches; give "
                                 "the right file's own folder with --source-dir");
    else if (match->outcome == FG_SOURCE_AMBIGUOUS)
        fg_buffer_add_text(&why, " fit equally well; to choose, give the right file's own folder "
                                 "with --source-dir");
    else if (match->outcome == FG_SOURCE_TOO_SHORT)
        fg_buffer_printf(&why,
                         " ends at line %zu, before line %u, so it has changed since the "
                         "recording or is another file",
                         match->files.items[0]->lines.count, section->query.last_line);
    fg_grid_add_section_note(section->writer->grid, "No source: %s", fg_buffer_text(&why));
}

static void note_doubts(const struct section *section, const struct fg_source_match *match)
{
    static const char *const reasons[FG_EVIDENCE_COUNT] = {
        [FG_EVIDENCE_FOLDER] = "it is directly in the earliest --source-dir",
        [FG_EVIDENCE_LINES] = "only it is long enough and names the function before its lines",
        [FG_EVIDENCE_PACKAGE] = "its folder is the function's package",
        [FG_EVIDENCE_NAME] = "only it names the function",
        [FG_EVIDENCE_PATH] = "its path is closest to the profile's",
    };
    struct fg_grid *grid = section->writer->grid;
    const char *path = section->source->path;
    if (match->rival_count > 0)
        fg_grid_add_section_note(grid, "Of %zu files of that name, %s was chosen because %s",
                                 match->rival_count + 1, path, reasons[match->evidence]);
    if (match->lacks_name)
        fg_grid_add_section_note(
            grid,
            "Caution: %s does not name the function; unless a macro or an include "
            "explains that, it is another file or has changed",
            path);
    if (match->has_other_folder)
        fg_grid_add_section_note(grid, "Caution: %s stands in for %.*s", path,
                                 FG_SPAN_ARGUMENTS(section->query.file));
    const char *start = fg_facts_get(fg_profile_facts(section->writer->top->profile), "start");
    uint64_t instant;
    if (start && fg_parse_utc(fg_span_of(start), &instant) &&
        section->source->modified > (time_t)(instant / FG_SECOND))
        fg_grid_add_section_note(
            grid, "Caution: %s is newer than the recording; if it was edited, lines may have moved",
            path);
}

static void add_section(struct section *section, struct fg_sources *sources, bool is_first)
{
    const struct fg_listed_line *lines = section->lines;
    section->query = (struct fg_source_query){
        section->function, lines->file, lines[lines->number == 0 && section->count > 1].number,
        lines[section->count - 1].number};
    bool is_located = lines->file.length > 0 && section->query.last_line > 0;
    struct fg_source_match match = {FG_SOURCE_MISSING};
    if (is_located)
        match = fg_sources_find(sources, section->query);
    if (match.outcome == FG_SOURCE_FOUND)
        section->source = match.files.items[0];

    add_heading(section, is_first);
    if (section->count == 1 && lines->is_start)
        fg_grid_add_section_note(section->writer->grid, "Caution: the profile gives only the line "
                                                        "at which the function begins");
    if (section->source)
        note_doubts(section, &match);
    else if (is_located)
        note_no_source(section, &match);
    else
        fg_grid_add_section_note(section->writer->grid, "No source: %s",
                                 section->query.last_line > 0
                                     ? "the profile does not name its file"
                                     : "these frames have no line, as in code built without -g");
    add_lines(section, match.name_line);
    FG_ARRAY_FREE(&match.files);
}

void fg_write_listing(struct fg_top_writer *writer, struct fg_error *error)
{
    const struct fg_top_options *options = writer->top->options;
    FG_AUTO_SOURCES struct fg_sources *sources =
        fg_sources_create(options->source_folders, options->source_folder_count, error);
    FG_CLEANUP(fg_listing_deinit) struct fg_listing listing = {0};
    if (!sources || !fg_top_list(writer->top, &listing, error))
        return;
    fg_top_start_grid(writer, columns[writer->top->has_states], FG_COUNT(*columns));
    fg_top_note_omissions(writer, listing.functions.count, "functions that match");

    const struct fg_listed_line *lines = listing.lines.items;
    for (size_t i = 0; i < listing.lines.count; i++)
        if (lines[i].file.length > 0)
            fg_sources_expect(sources, lines[i].file);
    for (size_t start = 0, end = 0; start < listing.lines.count; start = end) {
        while (end < listing.lines.count && lines[end].function == lines[start].function &&
               fg_span_equals(lines[end].file, lines[start].file))
            end++;
        const struct fg_top_row *row = &listing.functions.rows.items[lines[start].function];
        struct section section = {writer, fg_strings_get(&listing.names, row->name), &row->weights,
                                  &lines[start], end - start};
        add_section(&section, sources,
                    start == 0 || lines[start - 1].function != lines[start].function);
    }
}
