/* The part of the target that names JIT code: a process's /tmp/perf-PID.map and jitdump file, and
 * the JVM that writes a map on request. Nothing here waits for the process. */
#ifndef FG_TARGET_JIT_QUERIES_H
#define FG_TARGET_JIT_QUERIES_H

#include "fg/target/target.h"

struct fg_jit_map;

/* As of the last call. Times are by the clock of the events. */
struct fg_jit_map_state {
    const char *path;    /* as the process sees it */
    const char *problem; /* why names may be missing, to follow the path; or NULL */
    bool is_alive;       /* the process, at the last fg_jit_map_check_process */
    bool has_entries;
    uint64_t line_count; /* since reading last began at the top */

    const char *refusal;  /* why the JVM will not be asked again; or NULL */
    bool is_asking;       /* a request is under way */
    uint64_t asked_time;  /* of the last request */
    uint64_t mapped_time; /* its answers have settled the names up to this time */
    bool is_freeing;      /* its last answer showed that it has freed code */

    bool has_hidden_buffer; /* the runtime holds entries back where they cannot be read */
    bool has_dump;
    const char *dump_path;    /* NULL unless `has_dump` */
    const char *dump_problem; /* as `problem` */
};

/* What was at an address at some time. Its texts last until the next call. */
struct fg_jit_code {
    const char *name;  /* NULL if nothing is listed, or if it is ambiguous */
    bool is_ambiguous; /* the address was reused at about that time */
    uint64_t start;
    uint64_t delay; /* unless 0, nothing was listed there until at least this much later */
    bool is_from_dump;
    uint32_t line;      /* 0 unless it was wanted and is known */
    const char *source; /* the file of that line */
};

struct fg_jit_search {
    uint64_t address;
    uint64_t time;
    uint64_t lateness; /* how long code may run before the runtime lists it */
    bool wants_line;
};

/* For the process of an event. One that has gone already is taken to have started at `earliest`. */
struct fg_jit_map *fg_jit_map_open(struct fg_target *target, const struct fg_event *event,
                                   uint64_t earliest);
void fg_jit_map_close(struct fg_jit_map *map);

const struct fg_jit_map_state *fg_jit_map_state(const struct fg_jit_map *map);
void fg_jit_map_check_process(struct fg_jit_map *map);

/* Whether a mapping is the one by which a runtime announces a jitdump file. */
bool fg_is_jitdump(const struct fg_map_event *map);

/* Opens the file of such an event, if it is the process's own. */
void fg_jit_map_add_dump(struct fg_jit_map *map, const struct fg_event *event);

/* Says that the process is a JVM, whose map is a snapshot. */
void fg_jit_map_expect_snapshots(struct fg_jit_map *map);

/* Takes in whatever is new in the files. */
void fg_jit_map_update(struct fg_jit_map *map);

struct fg_jit_code fg_jit_map_find(struct fg_jit_map *map, struct fg_jit_search search);

/* Replaces `options` with the process's command line and the values of the environment `variables`
 * (a list that ends with NULL), each followed by a space. Empty if the process has gone. */
void fg_jit_map_read_options(struct fg_jit_map *map, const char *const *variables,
                             struct fg_buffer *options);

/* Adds the options that a JVM says it has, from wherever they came. False if it publishes none. */
bool fg_jit_map_add_jvm_options(struct fg_jit_map *map, struct fg_buffer *options);

/* Asks a JVM to write its map, or carries that request on. The answer updates the map. */
void fg_jit_map_ask_jvm(struct fg_jit_map *map, struct fg_span options);

/* Takes the JVM's map if it has been written, and removes the files that were made for us. */
void fg_jit_map_stop_asking(struct fg_jit_map *map);

#endif
