/* Reads a goroutine that has no thread, from outside and while its process runs. */
#ifndef FG_RUNTIME_GO_PARKED_H
#define FG_RUNTIME_GO_PARKED_H

#include "../runtime.h"
#include "code.h"
#include "layout.h"

/* What a goroutine waits for. The runtime's own numbers for its reasons come first. */
enum {
    FG_GO_RUNNABLE = 256,
    FG_GO_PREEMPTED,
};

/* Set the first three; the rest starts zeroed. */
struct fg_goroutine_reader {
    const struct fg_instance *instance;
    const struct fg_go_layout *layout;
    struct fg_go_code_cache code;
    struct fg_buffer bytes;
    FG_ARRAY(uint64_t) addresses;
};

/* What is kept of a g from one read to the next. Set `address`; the rest starts zeroed. */
struct fg_known_g {
    uint64_t address;
    uint64_t fingerprint;         /* changes whenever it runs; 0 if that cannot be told */
    struct fg_remote_range stack; /* what to read of it first */
};

struct fg_parked {
    bool is_parked; /* if not, it has a thread, has ended, or is one of the runtime's own */
    bool is_whole;
    uint32_t reason;
    const uint64_t *addresses; /* within its calls, innermost first; until the next read */
    size_t count;
    size_t bytes_read;
};

static inline uint64_t fg_go_mix(uint64_t hash, uint64_t word)
{
    hash = (hash + word) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

void fg_goroutine_reader_deinit(struct fg_goroutine_reader *reader);

/* Gives the fingerprints of up to FG_MOST_RANGES goroutines with one system call, and returns how
 * many could be read. */
size_t fg_read_fingerprints(struct fg_goroutine_reader *reader, const uint64_t *addresses,
                            size_t count, uint64_t *fingerprints);

/* False if the g cannot be read. */
bool fg_read_parked(struct fg_goroutine_reader *reader, struct fg_known_g *known,
                    struct fg_parked *parked);

/* Adds the runtime's words for `reason`. */
void fg_add_wait_reason(const struct fg_goroutine_reader *reader, uint32_t reason,
                        struct fg_buffer *text);

#endif
