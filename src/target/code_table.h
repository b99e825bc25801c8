/* Named ranges of generated code. A later range replaces what it overlaps. */
#ifndef FG_TARGET_CODE_TABLE_H
#define FG_TARGET_CODE_TABLE_H

#include <stdint.h>
#include <sys/queue.h>

#include "fg/base/span.h"

struct fg_code_range {
    uint64_t start; /* of the part that has not been replaced */
    uint64_t end;
    uint64_t entry; /* where the whole began */
    TAILQ_ENTRY(fg_code_range) by_age;
    char name[];
};

struct fg_code_table {
    void *tree;
    TAILQ_HEAD(, fg_code_range) by_age;
    size_t size; /* in bytes */
    size_t size_limit;
    bool has_overflowed; /* the oldest ranges were dropped to keep within the limit */
};

/* The table must not be moved afterwards. */
void fg_code_table_init(struct fg_code_table *table, size_t size_limit);
void fg_code_table_deinit(struct fg_code_table *table);

/* `start` is below `end`. */
void fg_code_table_add(struct fg_code_table *table, uint64_t start, uint64_t end,
                       struct fg_span name);

/* NULL if nothing is there. Lasts until the next addition. */
const struct fg_code_range *fg_code_table_find(const struct fg_code_table *table, uint64_t address);

#endif
