/* Chooses the file that a function's lines are in. A native frame has only the file's base name,
 * and the C library has a read.c and Rust's has many a mod.rs, so even the only file of that name
 * may be the wrong one. Each candidate is scored on several kinds of evidence, and only a clear
 * winner is taken. */
#include "fg/analyze/frame_name.h"
#include "fg/profile/script_name.h"
#include "folders.h"

struct scored_file {
    const struct fg_source_file *file;
    size_t scores[FG_EVIDENCE_COUNT]; /* higher is likelier */
    bool is_at_path; /* it is where the profile or the user said that it would be */
    bool is_at_top;  /* it is directly in one of the folders */
    uint32_t name_line;
};

static bool is_word_byte(char byte)
{
    return fg_span_identifier_length((struct fg_span){&byte, 1}, "_") == 1;
}

static bool has_word(struct fg_span text, struct fg_span word)
{
    const char *end = text.bytes + text.length;
    for (const char *at = text.bytes;
         word.length > 0 && (at = memmem(at, (size_t)(end - at), word.bytes, word.length)); at++)
        if ((at == text.bytes || !is_word_byte(at[-1])) &&
            (at + word.length == end || !is_word_byte(at[word.length])))
            return true;
    return false;
}

/* A word that a compiler or a runtime adds to a name: "cold", "func1", "17". */
static bool is_generated(struct fg_span word)
{
    static const char *const words[] = {
        "",           "cold",    "isra", "part",   "constprop", "llvm", "lto_priv",
        "localalias", "abi",     "func", "gowrap", "deferwrap", "fm",   "lambda",
        "const",      "block",   "in",   "JS",     "py",        "rb",   "php",
        "_FUN",       "_omp_fn", "v",    NULL,
    };
    while (word.length > 0 && fg_is_digit(word.bytes[word.length - 1]))
        word.length--;
    return fg_span_matches_any(word, fg_span_is, words);
}

/* The words of a function's name that come from its source. Those that it lacks are empty. */
struct name_words {
    struct fg_span first;     /* "a" of "a::B<int>::run.cold" */
    struct fg_span qualifier; /* "B" */
    struct fg_span own;       /* "run", as of "a.B.lambda$run$0" and "a::run::{{closure}}" */
};

static struct name_words words_of(struct fg_span function)
{
    struct fg_span rest = fg_name_split(fg_without_module(function)).function;
    struct name_words words = {{""}, {""}, {""}};
    for (int depth = 0; rest.length > 0;) {
        struct fg_span word = fg_span_take(rest, fg_span_identifier_length(rest, "_"));
        if (depth == 0 && fg_span_is(word, "operator"))
            break;
        if (depth == 0 && !is_generated(word))
            words =
                (struct name_words){words.first.length > 0 ? words.first : word, words.own, word};
        if (word.length == 0 && !fg_span_skip(&rest, "->")) {
            char byte = rest.bytes[0];
            depth += (byte == '<' || byte == '(' || byte == '[' || byte == '{') -
                     (depth > 0 && (byte == '>' || byte == ')' || byte == ']' || byte == '}'));
            word.length = 1;
        }
        rest = fg_span_drop(rest, word.length);
    }
    /* glibc's internal alias of a function. */
    fg_span_skip(&words.own, "__GI_");
    return words;
}

/* Many a file has the word "write", so the function's class or package must be there too, or in
 * the path. A script's class may be one that it never names, such as Object, and so may a crate. */
static bool names_function(struct fg_span text, struct fg_span path, struct fg_span function,
                           struct name_words words)
{
    static const char *const rust_libraries[] = {"core", "alloc", "std", NULL};
    bool is_rust = fg_span_ends_with(path, ".rs");
    if (is_rust && fg_span_matches_any(words.first, fg_span_is, rust_libraries) &&
        !has_word(path, words.first))
        return false;
    bool needs_qualifier = words.qualifier.length > 0 && fg_script_of(function) == FG_SCRIPT_NONE &&
                           !(is_rust && words.qualifier.bytes == words.first.bytes);
    return has_word(text, words.own) &&
           (!needs_qualifier || has_word(text, words.qualifier) || has_word(path, words.qualifier));
}

static struct fg_span take_last_part(struct fg_span *path)
{
    struct fg_span part = fg_span_base_name(*path);
    path->length -= FG_MIN(part.length + 1, path->length);
    return part;
}

/* How many folders before the base name the two paths share. */
static size_t count_shared_folders(struct fg_span path, struct fg_span other)
{
    size_t count = 0;
    take_last_part(&path);
    take_last_part(&other);
    while (path.length > 0 && fg_span_equals(take_last_part(&path), take_last_part(&other)))
        count++;
    return count;
}

/* How many folders before the base name are words of "net/http.Serve" or "com.acme.Oven.heat". */
static size_t count_package_folders(struct fg_span path, struct fg_span function)
{
    size_t count = 0;
    struct fg_span qualified = fg_name_split(fg_without_module(function)).function;
    take_last_part(&path);
    while (has_word(qualified, take_last_part(&path)))
        count++;
    return count;
}

static struct scored_file score(const struct fg_source_candidate *candidate,
                                const struct fg_source_query *query, struct name_words words)
{
    const struct fg_source_file *file = &candidate->file;
    struct scored_file scored = {file};
    struct fg_span path = fg_span_of(candidate->real);
    scored.scores[FG_EVIDENCE_PATH] = count_shared_folders(path, query->file);
    if (!names_function(fg_buffer_span(&file->text), path, query->function, words))
        return scored;
    uint32_t line = (uint32_t)FG_MIN(query->first_line, file->lines.count);
    while (line > 0 && !has_word(file->lines.items[line - 1], words.own))
        line--;
    scored.name_line = line;
    scored.scores[FG_EVIDENCE_NAME] = 1;
    scored.scores[FG_EVIDENCE_PACKAGE] = count_package_folders(path, query->function);
    scored.scores[FG_EVIDENCE_LINES] = line > 0 && query->last_line <= file->lines.count;
    return scored;
}

/* The strongest kind of evidence on which the two differ. */
static enum fg_source_evidence difference(const struct scored_file *a, const struct scored_file *b)
{
    enum fg_source_evidence kind = FG_EVIDENCE_COUNT - 1;
    while (kind > FG_EVIDENCE_NONE && a->scores[kind] == b->scores[kind])
        kind--;
    return kind;
}

static int compare_likeliest_first(const void *left, const void *right)
{
    const struct scored_file *a = left;
    const struct scored_file *b = right;
    enum fg_source_evidence kind = difference(a, b);
    return kind != FG_EVIDENCE_NONE ? FG_COMPARE(b->scores[kind], a->scores[kind])
                                    : strcmp(a->file->path, b->file->path);
}

static bool are_copies(const struct fg_source_file *a, const struct fg_source_file *b)
{
    return fg_span_equals(fg_buffer_span(&a->text), fg_buffer_span(&b->text));
}

/* `files` are sorted, and there is at least one. */
static void choose(struct fg_source_match *match, const struct scored_file *files, size_t count,
                   const struct fg_source_query *query)
{
    const struct scored_file *best = files;
    FG_ARRAY_PUSH(&match->files, best->file);
    for (size_t i = 1; i < count; i++) {
        if (are_copies(best->file, files[i].file))
            continue;
        enum fg_source_evidence evidence = difference(best, &files[i]);
        if (evidence == FG_EVIDENCE_NONE)
            FG_ARRAY_PUSH(&match->files, files[i].file);
        if (match->rival_count++ == 0)
            match->evidence = evidence;
    }
    match->name_line = best->name_line;
    /* "/srv/app.py" may be "./app.py" somewhere else, but "/lib/http/app.py" is not "kiln/app.py".
     */
    match->has_other_folder = fg_span_base_name(query->file).length < query->file.length &&
                              !best->is_at_path && !best->scores[FG_EVIDENCE_PATH];
    bool is_named = best->scores[FG_EVIDENCE_NAME] && (best->is_at_top || !match->has_other_folder);
    if (!best->is_at_path && !best->scores[FG_EVIDENCE_PATH] && !is_named)
        match->outcome = FG_SOURCE_UNRELATED;
    else if (match->files.count > 1)
        match->outcome = FG_SOURCE_AMBIGUOUS;
    else if (query->last_line > best->file->lines.count)
        match->outcome = FG_SOURCE_TOO_SHORT;
    else
        match->outcome = FG_SOURCE_FOUND;
}

struct fg_source_match fg_sources_find(struct fg_sources *sources, struct fg_source_query query)
{
    /* Two for each folder: the file at the profile's path, and that with its base name. */
    size_t direct_count = 2 * sources->folders.count;
    FG_AUTO_FREE struct fg_source_candidate **direct = fg_allocate(direct_count, sizeof(void *));
    for (size_t i = 0; i < direct_count; i++)
        direct[i] =
            fg_sources_at(sources, i / 2, i % 2 ? fg_span_base_name(query.file) : query.file);
    /* A file at the profile's own absolute path has no rival, so the search can be saved. */
    struct fg_source_candidates exact = {0};
    for (size_t i = 0; i < direct_count && fg_span_starts_with(query.file, "/"); i += 2)
        if (direct[i])
            exact = (struct fg_source_candidates){&direct[i], 1};
    const struct fg_source_candidates *candidates =
        exact.count > 0 ? &exact : fg_sources_named(sources, query.file);

    struct name_words words = words_of(query.function);
    FG_ARRAY(struct scored_file) readable = {0};
    for (size_t i = 0; i < candidates->count; i++) {
        struct fg_source_candidate *candidate = candidates->items[i];
        fg_source_load(candidate);
        if (candidate->file.refusal)
            continue;
        struct scored_file scored = score(candidate, &query, words);
        size_t place = 0;
        while (place < direct_count && direct[place] != candidate)
            place++;
        /* Being in the current folder is no reason to prefer a file, since nobody chose that. */
        scored.scores[FG_EVIDENCE_FOLDER] = sources->are_named ? direct_count - place : 0;
        scored.is_at_top = place < direct_count;
        scored.is_at_path = place < direct_count && (sources->are_named || place % 2 == 0);
        FG_ARRAY_PUSH(&readable, scored);
    }

    struct fg_source_match match = {candidates->count > 0 ? FG_SOURCE_REFUSED : FG_SOURCE_MISSING};
    if (readable.count > 0) {
        FG_ARRAY_SORT(&readable, compare_likeliest_first);
        choose(&match, readable.items, readable.count, &query);
        match.lacks_name = words.own.length > 0 && !readable.items[0].scores[FG_EVIDENCE_NAME];
    }
    for (size_t i = 0; i < candidates->count && readable.count == 0; i++)
        FG_ARRAY_PUSH(&match.files, &candidates->items[i]->file);
    FG_ARRAY_FREE(&readable);
    return match;
}
