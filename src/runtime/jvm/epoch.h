/* Says when something that was read from a JVM has to be read again.
 *
 * A sample is handled some milliseconds after it was taken, and the JVM frees methods and code and
 * uses their places again. But what was on a stack after one collection began is not freed before
 * the next begins. So it is checked once in each epoch: a short time in which no collection begins.
 * Up to Java 19 code is also freed between collections, but only after several passes over it. */
#ifndef FG_RUNTIME_JVM_EPOCH_H
#define FG_RUNTIME_JVM_EPOCH_H

#include "fg/base/number.h"

#define FG_JVM_LONGEST_EPOCH (250 * FG_MILLISECOND)

#define FG_JVM_KEPT_COLLECTIONS 64

/* As in CollectedHeap, whose table has only the first. */
struct fg_jvm_collections {
    uint32_t all;
    uint32_t full;
};

/* All the times are by the clock of the events. */
struct fg_jvm_epoch {
    uint64_t start;
    struct fg_jvm_collections collections;
    uint64_t sample_time; /* of the sample that is being handled */
    uint64_t now;

    uint64_t newest_code; /* the highest number of a compiled method that has been seen */
    struct {
        uint64_t time;                 /* when it was noticed */
        uint64_t newest_code;          /* before that */
    } recent[FG_JVM_KEPT_COLLECTIONS]; /* full collections */
    size_t noticed_count;
};

/* What is known of the life of one thing. */
struct fg_jvm_life {
    uint64_t read_time;   /* when it was last seen in memory */
    uint64_t sample_time; /* of the sample for which that was */
    uint64_t collections; /* by then */
    uint64_t doubt_time;  /* a sample before this may have met another thing in its place */
};

static inline void fg_jvm_epoch_advance(struct fg_jvm_epoch *epoch, uint64_t sample_time,
                                        uint64_t now, struct fg_jvm_collections collections)
{
    if (collections.full != epoch->collections.full && epoch->now != 0) {
        size_t index = epoch->noticed_count++ % FG_JVM_KEPT_COLLECTIONS;
        epoch->recent[index].time = now;
        epoch->recent[index].newest_code = epoch->newest_code;
    }
    if (collections.all != epoch->collections.all || now - epoch->start > FG_JVM_LONGEST_EPOCH)
        epoch->start = now;
    epoch->collections = collections;
    epoch->sample_time = sample_time;
    epoch->now = now;
}

/* Whether a full collection may have begun since the sample, and the thing with this number have
 * been made after that. What the sample met may then have been freed before it was ever seen. A
 * young collection frees no code, and a concurrent one takes far longer than a sample waits. */
static inline bool fg_jvm_may_be_newer(const struct fg_jvm_epoch *epoch, uint64_t number)
{
    bool may_be = false;
    for (size_t age = 1; age <= epoch->noticed_count && age <= FG_JVM_KEPT_COLLECTIONS; age++) {
        size_t index = (epoch->noticed_count - age) % FG_JVM_KEPT_COLLECTIONS;
        if (epoch->recent[index].time <= epoch->sample_time)
            break;
        may_be = number > epoch->recent[index].newest_code;
    }
    return may_be;
}

/* Whether it was seen after the sample was taken. */
static inline bool fg_jvm_is_certain(const struct fg_jvm_epoch *epoch, struct fg_jvm_life life)
{
    return life.read_time >= epoch->sample_time;
}

static inline bool fg_jvm_is_current(const struct fg_jvm_epoch *epoch, struct fg_jvm_life life)
{
    return fg_jvm_is_certain(epoch, life) || life.sample_time >= epoch->start;
}

static inline bool fg_jvm_is_in_doubt(const struct fg_jvm_epoch *epoch, struct fg_jvm_life life)
{
    return epoch->sample_time < life.doubt_time;
}

static inline void fg_jvm_note_seen(const struct fg_jvm_epoch *epoch, struct fg_jvm_life *life)
{
    life->read_time = epoch->now;
    life->collections = epoch->collections.all;
    life->sample_time = epoch->sample_time;
}

/* For a thing that can no longer be read. It takes a second collection to free a successor too. */
static inline bool fg_jvm_has_outlived_sample(const struct fg_jvm_epoch *epoch,
                                              struct fg_jvm_life life)
{
    return epoch->collections.all - life.collections <= 1;
}

/* For a thing that has been found in the place of `old`. If that ran just before, it may have been
 * there until now. */
static inline void fg_jvm_note_replaced(const struct fg_jvm_epoch *epoch, struct fg_jvm_life *life,
                                        struct fg_jvm_life old)
{
    if (old.read_time + FG_JVM_LONGEST_EPOCH > epoch->sample_time)
        life->doubt_time = epoch->now;
}

#endif
