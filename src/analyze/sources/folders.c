/* Searches the folders, and guards what is read. A path is judged after its links are resolved, so
 * that neither "..", nor a link out of the folders, nor a link from "a.c" to ".env" gets through.
 */
#include "folders.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/input.h"

/* SQLite in one file is 9 MiB. */
#define SIZE_LIMIT ((size_t)16 << 20)
#define TOO_LARGE "is larger than 16 MiB"
#define NOT_SOURCE "is not a source file"
#define NOT_TEXT "is not text"

/* clang-format off */
static const char *const extensions[] = {
    ".c", ".h", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".hh", ".hpp", ".hxx", ".h++", ".H",
    ".tcc", ".tpp", ".ipp", ".inl", ".inc", ".def", ".cppm", ".ixx", ".cu", ".cuh", ".m", ".mm",
    ".s", ".S", ".asm", ".y", ".yy", ".l", ".ll", ".rl", ".re", ".go", ".rs", ".zig", ".d", ".nim",
    ".swift", ".f", ".F", ".for", ".f90", ".F90", ".f95", ".f03", ".f08", ".adb", ".ads", ".pas",
    ".ml", ".hs", ".jl", ".cr", ".dart", ".cs", ".fs", ".java", ".kt", ".kts", ".scala", ".groovy",
    ".clj", ".cljc", ".erl", ".ex", ".exs", ".py", ".pyx", ".pxd", ".pxi", ".rb", ".rake", ".erb",
    ".php", ".phtml", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".pl", ".pm",
    ".lua", ".R", NULL,
};
/* clang-format on */

struct fg_sources *fg_sources_create(const char *const *folders, size_t count,
                                     struct fg_error *error)
{
    struct fg_sources *sources = FG_NEW(struct fg_sources);
    sources->are_named = count > 0;
    for (size_t i = 0; i < FG_MAX(count, 1); i++) {
        const char *given = count > 0 ? folders[i] : ".";
        /* With the slash, realpath fails on what is no folder. */
        FG_AUTO_FREE char *path = fg_format("%s%s", given, *given ? "/" : "");
        char *real = realpath(path, NULL);
        if (!real) {
            fg_error_set(error, errno, "--source-dir %s", given);
            fg_sources_destroy(sources);
            return NULL;
        }
        if (strcmp(real, "/") == 0)
            *real = '\0';
        FG_ARRAY_PUSH(&sources->folders, (struct fg_source_folder){given, real});
    }
    return sources;
}

static void destroy_candidate(struct fg_source_candidate *candidate)
{
    free(candidate->file.path);
    fg_buffer_deinit(&candidate->file.text);
    FG_ARRAY_FREE(&candidate->file.lines);
    free(candidate->real);
    free(candidate);
}

void fg_sources_destroy(struct fg_sources *sources)
{
    if (!sources)
        return;
    for (size_t i = 0; i < sources->folders.count; i++)
        free(sources->folders.items[i].real);
    for (size_t name = 0; name < sources->candidates.count; name++) {
        struct fg_source_candidates *candidates = &sources->candidates.items[name];
        for (size_t i = 0; i < candidates->count; i++)
            destroy_candidate(candidates->items[i]);
        FG_ARRAY_FREE(candidates);
    }
    FG_ARRAY_FREE(&sources->folders);
    FG_ARRAY_FREE(&sources->candidates);
    fg_strings_deinit(&sources->base_names);
    free(sources);
}

static struct fg_source_candidates *candidates_of(struct fg_sources *sources, struct fg_span file)
{
    uint32_t id = fg_strings_intern(&sources->base_names, fg_span_base_name(file));
    FG_ARRAY_EXTEND(&sources->candidates, (size_t)id + 1);
    return &sources->candidates.items[id];
}

void fg_sources_expect(struct fg_sources *sources, struct fg_span file)
{
    candidates_of(sources, file);
}

/* Removes the folder's own path from the start of `path`, if it is there. */
static bool skip_folder(struct fg_span *path, const struct fg_source_folder *folder)
{
    struct fg_span rest = *path;
    if (!fg_span_skip(&rest, folder->real) || !fg_span_skip(&rest, "/"))
        return false;
    *path = rest;
    return true;
}

static bool is_inside(const struct fg_sources *sources, const char *real)
{
    struct fg_span path = fg_span_of(real);
    for (size_t i = 0; i < sources->folders.count; i++)
        if (skip_folder(&path, &sources->folders.items[i]))
            return true;
    return false;
}

/* The candidate at `relative` in the folder, which is added if it is new; NULL if nothing is there.
 */
static struct fg_source_candidate *add_candidate(struct fg_sources *sources,
                                                 const struct fg_source_folder *folder,
                                                 struct fg_span relative)
{
    FG_AUTO_FREE char *path = fg_format("%s/%.*s", folder->real, FG_SPAN_ARGUMENTS(relative));
    FG_AUTO_FREE char *real = realpath(path, NULL);
    if (!real)
        return NULL;
    bool is_allowed = is_inside(sources, real);
    const char *start = strcmp(folder->given, ".") == 0 ? "" : folder->given;
    const char *slash = *start && !fg_span_ends_with(fg_span_of(start), "/") ? "/" : "";
    FG_AUTO_FREE char *shown = fg_format("%s%s%.*s", start, slash, FG_SPAN_ARGUMENTS(relative));

    struct fg_source_candidates *candidates = candidates_of(sources, relative);
    for (size_t i = 0; i < candidates->count; i++) {
        struct fg_source_candidate *known = candidates->items[i];
        if (known->real ? strcmp(known->real, real) == 0 : strcmp(known->file.path, shown) == 0)
            return known;
    }
    struct fg_source_candidate *candidate = FG_NEW(struct fg_source_candidate);
    candidate->file.path = fg_duplicate(shown);
    candidate->real = is_allowed ? fg_duplicate(real) : NULL;
    FG_ARRAY_PUSH(candidates, candidate);
    return candidate;
}

static bool has_parent_step(struct fg_span path)
{
    while (path.length > 0)
        if (fg_span_is(fg_span_split(&path, '/'), ".."))
            return true;
    return false;
}

struct fg_source_candidate *fg_sources_at(struct fg_sources *sources, size_t folder,
                                          struct fg_span file)
{
    const struct fg_source_folder *start = &sources->folders.items[folder];
    if (fg_span_starts_with(file, "/") && !skip_folder(&file, start))
        return NULL;
    fg_span_skip(&file, "./");
    /* Even whether a file outside the folders exists is not to be told. */
    if (file.length == 0 || has_parent_step(file) || memchr(file.bytes, '\0', file.length))
        return NULL;
    return add_candidate(sources, start, file);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Hidden folders hold histories, caches and other people's code. Links to folders are not followed.
 */
static void search_folder(struct fg_sources *sources, const struct fg_source_folder *folder)
{
    char *roots[] = {*folder->real ? folder->real : (char[]){"/"}, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, compare_entries);
    if (!walk)
        return;
    for (FTSENT *entry; (entry = fts_read(walk));) {
        struct fg_span path = fg_span_of(entry->fts_path);
        uint32_t id;
        if (entry->fts_level == FTS_ROOTLEVEL || entry->fts_info == FTS_DP)
            continue;
        if (entry->fts_info != FTS_D) {
            if (fg_strings_find(&sources->base_names, fg_span_base_name(path), &id) &&
                skip_folder(&path, folder))
                add_candidate(sources, folder, path);
        } else if (entry->fts_name[0] == '.' || fg_span_is(path, "/proc") ||
                   fg_span_is(path, "/sys")) {
            fts_set(walk, entry, FTS_SKIP);
        }
    }
    fts_close(walk);
}

const struct fg_source_candidates *fg_sources_named(struct fg_sources *sources, struct fg_span file)
{
    for (size_t i = 0; i < sources->folders.count && !sources->is_searched; i++)
        search_folder(sources, &sources->folders.items[i]);
    sources->is_searched = true;
    return candidates_of(sources, file);
}

/* Scripts and C++'s own headers have no extension, and say on their first line what they are. */
static bool declares_language(struct fg_span text)
{
    static const char *const interpreters[] = {"python", "ruby", "php", "node", "perl"};
    struct fg_span line = fg_span_split(&text, '\n');
    for (size_t i = 0; i < FG_COUNT(interpreters) && fg_span_starts_with(line, "#!"); i++)
        if (fg_span_find(line, interpreters[i]))
            return true;
    return fg_span_starts_with(line, "//") && fg_span_find(line, "-*- C++ -*-");
}

/* fg_input would decompress such a file. */
static bool is_compressed(const char *path)
{
    char magic[4] = {0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    ssize_t length = read(descriptor, magic, sizeof(magic));
    close(descriptor);
    struct fg_span start = {magic, (size_t)FG_MAX(length, 0)};
    return fg_span_starts_with(start, "\x1f\x8b") || fg_span_is(start, "\x28\xb5\x2f\xfd");
}

/* Returns why the file was not read, or NULL. */
static const char *read_source(const char *real, struct fg_source_file *file)
{
    if (!real)
        return "leads out of the folders";
    struct fg_span name = fg_span_base_name(fg_span_of(real));
    bool has_extension = fg_span_find(name, ".");
    if (fg_span_starts_with(name, ".") ||
        (has_extension && !fg_span_matches_any(name, fg_span_ends_with, extensions)))
        return NOT_SOURCE;
    /* Opening a FIFO would wait, and opening a device may act on it. */
    struct stat status;
    if (lstat(real, &status) != 0 || !S_ISREG(status.st_mode))
        return "is not a regular file";
    if ((uint64_t)status.st_size > SIZE_LIMIT)
        return TOO_LARGE;
    if (is_compressed(real))
        return NOT_TEXT;

    struct fg_error unused;
    struct fg_span text;
    FG_AUTO_INPUT struct fg_input *input = fg_input_open(real, NULL, &unused);
    if (!input || !fg_input_peek(input, SIZE_LIMIT + 1, &text, &unused))
        return "cannot be read";
    if (text.length > SIZE_LIMIT)
        return TOO_LARGE;
    if (!has_extension && !declares_language(text))
        return NOT_SOURCE;
    if (text.length > 0 && memchr(text.bytes, '\0', text.length))
        return NOT_TEXT;
    fg_buffer_add(&file->text, text);
    file->modified = status.st_mtime;
    return NULL;
}

void fg_source_load(struct fg_source_candidate *candidate)
{
    struct fg_source_file *file = &candidate->file;
    if (candidate->is_loaded)
        return;
    candidate->is_loaded = true;
    file->refusal = read_source(candidate->real, file);
    struct fg_span rest = fg_buffer_span(&file->text);
    char end = fg_span_find(rest, "\n") ? '\n' : '\r';
    while (rest.length > 0) {
        struct fg_span line = fg_span_split(&rest, end);
        while (fg_span_ends_with(line, "\r"))
            line.length--;
        FG_ARRAY_PUSH(&file->lines, line);
    }
}
