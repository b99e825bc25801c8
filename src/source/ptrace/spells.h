/* How long a thread has lately worked between one sleep and the next. Its turns on a CPU would not
 * tell, since the sampler itself cuts those short. */
#ifndef FG_SOURCE_PTRACE_SPELLS_H
#define FG_SOURCE_PTRACE_SPELLS_H

#include <stdbool.h>
#include <stdint.h>

/* Zeroed is unknown. */
struct fg_spells {
    bool has_totals;
    uint64_t used;   /* at the last update */
    uint64_t sleeps; /* likewise, plus those excused since */
    double recent_used;
    double recent_sleeps;
};

/* Takes the thread's totals of CPU time and of sleeps. */
void fg_spells_update(struct fg_spells *spells, uint64_t used, uint64_t sleeps);

/* The kernel counts each of our stops as a sleep. */
void fg_spells_excuse(struct fg_spells *spells, uint64_t stops);

/* False until there have been two updates. */
bool fg_spells_outlast(const struct fg_spells *spells, uint64_t length);

#endif
