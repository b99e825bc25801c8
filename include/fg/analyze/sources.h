/* Finds the source files that a profile names. A profile may come from anyone, so nothing is read
 * but source files under the folders that the user chose. */
#ifndef FG_ANALYZE_SOURCES_H
#define FG_ANALYZE_SOURCES_H

#include <time.h>

#include "fg/base/buffer.h"

struct fg_source_file {
    char *path;          /* starting with its folder as the user wrote that */
    const char *refusal; /* why it was not read, "is not a regular file"; or NULL */
    time_t modified;
    struct fg_buffer text;
    FG_ARRAY(struct fg_span) lines; /* without their ends */
};

/* The lines of one function in one file. */
struct fg_source_query {
    struct fg_span function;
    struct fg_span file; /* as the profile has it: a path, or only a base name */
    uint32_t first_line;
    uint32_t last_line;
};

enum fg_source_outcome {
    FG_SOURCE_FOUND,
    FG_SOURCE_MISSING,
    FG_SOURCE_REFUSED,   /* no candidate may be read */
    FG_SOURCE_UNRELATED, /* nothing but its base name links any candidate to the function */
    FG_SOURCE_AMBIGUOUS, /* the candidates differ, and are equally likely */
    FG_SOURCE_TOO_SHORT, /* the one candidate ends before the last line */
};

/* What a choice between files rests on, weakest first. */
enum fg_source_evidence {
    FG_EVIDENCE_NONE,    /* there was only one */
    FG_EVIDENCE_FOLDER,  /* it is directly in the earliest folder that was named */
    FG_EVIDENCE_LINES,   /* it is long enough, and names the function before its lines */
    FG_EVIDENCE_PACKAGE, /* its folders spell the function's package */
    FG_EVIDENCE_NAME,    /* it names the function */
    FG_EVIDENCE_PATH,    /* more of its path is as the profile has it */
    FG_EVIDENCE_COUNT,
};

struct fg_source_match {
    enum fg_source_outcome outcome;
    FG_ARRAY(const struct fg_source_file *) files; /* the one found, or else the candidates */
    size_t rival_count;                            /* of other files with that base name */
    enum fg_source_evidence evidence;              /* that set the closest of them aside */
    bool lacks_name;                               /* the file never names the function */
    bool has_other_folder;                         /* than the path in the profile */
    uint32_t name_line; /* the last that names it, up to the first line; or 0 */
};

struct fg_sources;

/* With no folders, the current one. Fails on one that is no folder. */
struct fg_sources *fg_sources_create(const char *const *folders, size_t count,
                                     struct fg_error *error);
void fg_sources_destroy(struct fg_sources *sources);

static inline void fg_sources_cleanup(struct fg_sources **sources)
{
    fg_sources_destroy(*sources);
}
#define FG_AUTO_SOURCES FG_CLEANUP(fg_sources_cleanup)

/* Announces the `file` of a query. Call it for each before any is made, so that the folders are
 * searched only once. */
void fg_sources_expect(struct fg_sources *sources, struct fg_span file);

/* The files last as long as `sources`; the caller frees the array of them. */
struct fg_source_match fg_sources_find(struct fg_sources *sources, struct fg_source_query query);

#endif
