/* A channel is the memory that one sampled process shares with fg-record, and with no other
 * process. It holds slots in a few size classes, each free, being written, or ready. Unlike in a
 * ring buffer, a thread that is stopped halfway through a write blocks nobody. Writers take the
 * first free slot, so few of the pages are ever touched. */
#ifndef FG_AGENT_CHANNEL_H
#define FG_AGENT_CHANNEL_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "fg/language/plan.h"

enum fg_slot_state {
    FG_SLOT_FREE,
    FG_SLOT_WRITING,
    FG_SLOT_READY,
};

enum {
    FG_AGENT_NAME_SIZE = 16,
    FG_AGENT_REGISTER_COUNT = 32,
};

enum fg_agent_record_kind {
    FG_AGENT_SAMPLE,  /* the body is the stack, the chain's return addresses, then a language's
                         frames */
    FG_AGENT_EXEC,    /* the body is the text of the process's maps file */
    FG_AGENT_FORK,    /* written by the child */
    FG_AGENT_LIBRARY, /* the body is the path of code that has been loaded */
    FG_AGENT_EXIT,    /* of a thread */
    FG_AGENT_SKIPPED, /* the body names a program that will not be sampled */
    FG_AGENT_UNLOAD,  /* the code in the range of `library` has been unloaded */
    FG_AGENT_KIND_COUNT,
};

/* The header of a slot. The body follows. */
struct fg_agent_record {
    uint64_t sequence; /* orders records with equal times */
    uint64_t time;     /* taken just before the slot becomes ready */
    uint64_t image;    /* changes at each exec; a fork inherits it */
    uint64_t cpu_time; /* used by the thread since its last record */
    uint32_t kind;
    uint32_t body_size;
    int32_t tid;
    char name[FG_AGENT_NAME_SIZE];
    union {
        struct {
            uint64_t weight;
            uint64_t registers[FG_AGENT_REGISTER_COUNT]; /* by DWARF number */
            uint64_t chain_start;
            uint64_t chain_count;
            uint64_t saved_pc;
            uint64_t saved_word;
            uint64_t language_size;
            uint64_t closings; /* the channel's, at the sample */
        } sample;
        struct {
            uint64_t start;
            uint64_t length;
            uint64_t file_offset;
            uint64_t device;
            uint64_t inode;
        } library;
        int32_t parent;       /* FORK */
        uint32_t skip_reason; /* why the program is not sampled */
    };
};

struct fg_size_class {
    uint32_t first_slot;
    uint32_t slot_count;
    size_t slot_size;
    size_t offset; /* within `slots` */
};

#define FG_KIB ((size_t)1 << 10)
#define FG_MIB ((size_t)1 << 20)
#define FG_SIZE_CLASS_COUNT 5
#define FG_SLOT_COUNT 1442
#define FG_SLOT_BYTES (128 * FG_KIB + 72 * FG_MIB)

static const struct fg_size_class fg_size_classes[FG_SIZE_CLASS_COUNT] = {
    {0, 256, FG_KIB / 2, 0},
    {256, 1024, 16 * FG_KIB, 128 * FG_KIB},
    {1280, 128, 128 * FG_KIB, 128 * FG_KIB + 16 * FG_MIB},
    {1408, 32, FG_MIB, 128 * FG_KIB + 32 * FG_MIB},
    {1440, 2, 4 * FG_MIB, 128 * FG_KIB + 64 * FG_MIB},
};

struct fg_agent_channel {
    atomic_uint has_updates; /* set after any other change, so polling costs one read */
    atomic_uint is_closed;
    atomic_uint is_paused; /* no sample is wanted */
    _Atomic uint64_t sequence;
    _Atomic uint64_t lost_weight;  /* of the samples that found no free slot */
    _Atomic uint64_t lost_changes; /* the other records that found none */
    _Atomic uint64_t forks;        /* children, each of which should register its own memory */
    _Atomic uint64_t closings;     /* rises before and after each dlclose */
    _Atomic uint64_t wanted_stack; /* how much fg-record wants of a stack whose end is unknown */
    _Atomic uint64_t wanted_until;
    struct fg_language_plan plan;
    _Atomic uint32_t plan_serial; /* set after the plan; 0 while there is none */
    atomic_uchar states[FG_SLOT_COUNT];
    /* The first slots share the header's page, the only one that an idle forked child touches. */
    _Alignas(64) unsigned char slots[FG_SLOT_BYTES];
};

/* `slot` is an index into `states`, and must belong to the size class. */
static inline struct fg_agent_record *fg_channel_record(struct fg_agent_channel *channel,
                                                        const struct fg_size_class *size_class,
                                                        uint32_t slot)
{
    size_t offset = size_class->offset + (slot - size_class->first_slot) * size_class->slot_size;
    return (struct fg_agent_record *)&channel->slots[offset];
}

#endif
