/* Named ranges of generated code, and when each was there. A later range replaces what it overlaps,
 * which can still be found by an earlier time. */
#ifndef FG_TARGET_CODE_TABLE_H
#define FG_TARGET_CODE_TABLE_H

#include <stdint.h>
#include <sys/queue.h>

#include "fg/base/array.h"
#include "fg/base/span.h"

/* The bounds of a time that is not known exactly, by the clock of the events. */
struct fg_time_bounds {
    uint64_t earliest;
    uint64_t latest;
};

/* A function, as a runtime has listed it. `start` is below `end`. */
struct fg_code_entry {
    uint64_t start;
    uint64_t end;
    struct fg_span name;           /* empty if what was there has gone */
    struct fg_time_bounds arrival; /* when it took the place of what was there before */
    uint64_t lines;                /* by which the reader finds its line numbers; or 0 */
};

/* A part of some code. */
struct fg_code_range {
    uint64_t start;
    uint64_t end;
    struct fg_code *code;
};

struct fg_code {
    struct fg_code_entry entry;              /* its name has a NUL after it */
    FG_ARRAY(struct fg_code_range) replaced; /* by address */
    bool has_forgotten;                      /* what it replaced */
    size_t references;
    STAILQ_ENTRY(fg_code) in_history;
    char text[];
};

/* A range that nothing has replaced. */
struct fg_current_code {
    struct fg_code_range range;
    TAILQ_ENTRY(fg_current_code) by_age;
};

struct fg_code_table {
    void *tree;
    TAILQ_HEAD(, fg_current_code) by_age;
    size_t size; /* of the current ranges, in bytes */
    size_t size_limit;
    bool has_overflowed; /* the oldest ranges were dropped to keep within the limit */

    STAILQ_HEAD(, fg_code) history; /* the code that has replaced some, oldest first */
    size_t history_size;            /* a quarter of `size_limit` at most */
};

/* The table must not be moved afterwards. */
void fg_code_table_init(struct fg_code_table *table, size_t size_limit);
void fg_code_table_deinit(struct fg_code_table *table);

/* Copies the entry, which arrived no sooner than any that it replaces. If the very same code is
 * there already, that keeps its time. */
void fg_code_table_add(struct fg_code_table *table, struct fg_code_entry entry);

/* The newest entry at `address`, or NULL. An entry lasts until the next addition. */
struct fg_code_entry *fg_code_table_newest(const struct fg_code_table *table, uint64_t address);

/* Whether the whole of an entry with this place and name is current. */
bool fg_code_table_has(const struct fg_code_table *table, const struct fg_code_entry *entry);

enum fg_code_verdict {
    FG_CODE_UNLISTED,
    FG_CODE_FOUND,
    FG_CODE_LISTED_LATER, /* nothing was listed there at the time; the entry is the first since */
    FG_CODE_AMBIGUOUS,    /* it may have had either of two names, or has been forgotten */
};

struct fg_code_match {
    enum fg_code_verdict verdict;
    const struct fg_code_entry *entry; /* NULL if it is unlisted or ambiguous */
};

/* What was at `address` at `time`. Code may have replaced other code up to `lateness` before its
 * entry says. */
struct fg_code_match fg_code_table_find(const struct fg_code_table *table, uint64_t address,
                                        uint64_t time, uint64_t lateness);

#endif
