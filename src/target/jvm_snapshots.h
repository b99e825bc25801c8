/* The code of a JVM over time, from the maps that it writes on request. Each of those lists all
 * the code of one moment. */
#ifndef FG_TARGET_JVM_SNAPSHOTS_H
#define FG_TARGET_JVM_SNAPSHOTS_H

#include "code_table.h"
#include "fg/base/map.h"

struct fg_jvm_snapshots {
    struct fg_code_table code;
    uint64_t count;
    struct fg_time_bounds last; /* when the last was taken */
    bool has_just_freed;        /* the last lacks a method that the one before it had */

    uint64_t doubt_end;    /* methods may have come and gone unseen before this */
    uint64_t brief_until;  /* and, whenever some are freed, until this */
    uint64_t reuse_until;  /* it counts as putting methods in the place of others until this */
    struct fg_map running; /* the starts of the methods in samples from just before the last */
};

/* They must not be moved afterwards. */
void fg_jvm_snapshots_init(struct fg_jvm_snapshots *snapshots, size_t size_limit);
void fg_jvm_snapshots_deinit(struct fg_jvm_snapshots *snapshots);

/* Takes in the current entries of `listed`. Unless it `is_whole`, what it lacks may still exist. */
void fg_jvm_snapshots_add(struct fg_jvm_snapshots *snapshots, const struct fg_code_table *listed,
                          struct fg_time_bounds taken, bool is_whole);

/* Up to this time, a further snapshot would change no answer. */
uint64_t fg_jvm_snapshots_final_time(const struct fg_jvm_snapshots *snapshots);

/* Ask in the order of the samples, once the snapshot after them is in. */
struct fg_code_match fg_jvm_snapshots_find(struct fg_jvm_snapshots *snapshots, uint64_t address,
                                           uint64_t time);

#endif
