/* Reads a jitdump file as it grows: the binary records of tools/perf/Documentation/
 * jitdump-specification.txt in Linux, which give each function's address, time and lines. */
#ifndef FG_TARGET_JITDUMP_H
#define FG_TARGET_JITDUMP_H

#include "code_table.h"
#include "fg/base/map.h"
#include "jit_file.h"

/* The processor's counter and the clock of the events, read together. */
struct fg_counter_reading {
    uint64_t count;
    uint64_t time;
};

struct fg_jitdump {
    struct fg_jit_file file; /* the caller gives it its descriptor */
    uint64_t clock_offset;   /* to add to the process's CLOCK_MONOTONIC; the caller sets it */
    uint64_t start_time;     /* no record is older; likewise */
    bool is_finished;        /* nothing writes it any more; likewise */
    struct fg_code_table code;
    const char *problem;    /* why names may be missing, to follow the path; or NULL */
    bool has_hidden_buffer; /* its writer holds records back where they cannot be read */

    uint64_t offset; /* of the first record that has not been taken; 0 before the header */
    bool has_ended;
    bool uses_counter;
    struct fg_counter_reading first_reading;
    struct fg_counter_reading last_reading;
    uint64_t check_time;          /* all that was written before this has been read */
    struct fg_time_bounds unseen; /* within which the records that are being read appeared */

    struct fg_map waiting_lines; /* the offsets of debug records, by the address of their code */
    bool has_plain_addresses;    /* in its debug records */
    uint64_t lines_offset;       /* of the debug record that was last used */
    struct fg_buffer lines;      /* that record */
};

/* It must not be moved afterwards. */
void fg_jitdump_init(struct fg_jitdump *dump);
void fg_jitdump_deinit(struct fg_jitdump *dump);

/* Takes in whatever is new. */
void fg_jitdump_update(struct fg_jitdump *dump);

struct fg_jitdump_line {
    struct fg_span file; /* lasts until the next call */
    uint32_t number;     /* 0 if it is not known */
};

/* The line of an address within one of the dump's entries. */
struct fg_jitdump_line fg_jitdump_line(struct fg_jitdump *dump, const struct fg_code_entry *entry,
                                       uint64_t address);

#endif
