/* What a recording says of itself: its events, its machine and the build ids of its files. The file
 * form has this in sections, and the pipe form in records. */
#ifndef FG_PERF_HEADER_H
#define FG_PERF_HEADER_H

#include "build_ids.h"
#include "stream.h"

struct fg_recorded_event {
    struct perf_event_attr attributes;
    struct fg_perf_layout layout;
    char *name;
    bool is_chosen;
    uint64_t samples; /* read so far */
};

/* Zeroed is empty. */
struct fg_perf_header {
    FG_ARRAY(struct fg_recorded_event) events;
    struct fg_map ids; /* the index of the event that has each */
    uint64_t id_count; /* with those that came twice */
    struct fg_build_ids build_ids;

    char *host; /* these three may be NULL */
    char *release;
    char *machine;
    uint64_t cpus;
    uint64_t date_less_time; /* what to add to a time for its date; 0 if it is not known */
    bool has_parts;          /* its records are in the other files of its folder too */
    bool has_trace;          /* from hardware, such as Intel PT */
};

void fg_perf_header_deinit(struct fg_perf_header *header);

/* `attributes` is a perf_event_attr of any version. */
bool fg_perf_header_add_event(struct fg_perf_header *header, struct fg_span attributes,
                              struct fg_span ids, struct fg_error *error);

/* Whether fg_perf_header_add_feature has a use for it. */
bool fg_perf_feature_is_used(uint64_t number);

/* It takes what it can of one that is damaged. */
void fg_perf_header_add_feature(struct fg_perf_header *header, uint64_t number,
                                struct fg_span bytes);

/* Takes in a record of the pipe form's header, and ignores any other. */
bool fg_perf_header_add_record(struct fg_perf_header *header, const struct fg_perf_record *record,
                               struct fg_error *error);

/* NULL if there is none. */
struct fg_recorded_event *fg_perf_event_with_id(const struct fg_perf_header *header, uint64_t id);

/* The event whose layout one of the kernel's records has. NULL if there are no events, or if it is
 * a sample of an unknown one. */
struct fg_recorded_event *fg_perf_event_of(const struct fg_perf_header *header,
                                           const struct fg_perf_record *record);

/* Removes the sample id, if there is one, from the body of any record but a sample. */
bool fg_perf_take_owner(const struct fg_perf_header *header, const struct fg_perf_record *record,
                        struct fg_perf_words *body, struct fg_perf_sample_id *owner);

#endif
