/* The syntax of `jfr print`, which is that of the JDK's PrettyWriter:
 *
 *     jdk.ExecutionSample {
 *       startTime = 12:00:00.100 (2026-03-01)
 *       sampledThread = "main" (javaThreadId = 1)
 *       stackTrace = [
 *         Kiln.fire(int) line: 12
 *         ...
 *       ]
 *     }
 *
 * Other fields hold nested objects and arrays, and strings whose quotes and line ends are not
 * escaped. Indentation is not relied on. */
#ifndef FG_FORMAT_JFR_EVENT_H
#define FG_FORMAT_JFR_EVENT_H

#include "fg/reader/java.h"
#include "fg/reader/text.h"

/* The fields that are kept. */
enum fg_jfr_field {
    FG_JFR_START_TIME,
    FG_JFR_SAMPLED_THREAD,
    FG_JFR_EVENT_THREAD,
    FG_JFR_THREAD,
    FG_JFR_STATE,
    FG_JFR_DURATION,
    FG_JFR_SAMPLING_PERIOD,
    FG_JFR_SAMPLES,
    FG_JFR_TIME_SPAN,
    FG_JFR_LOST_SAMPLES,
    FG_JFR_WEIGHT,
    FG_JFR_TLAB_SIZE,
    FG_JFR_ALLOCATION_SIZE,
    FG_JFR_NAME,
    FG_JFR_VALUE,
    FG_JFR_NO_FIELD,
};

/* The event being read. Starts zeroed but for its first member. */
struct fg_jfr_event {
    bool (*is_sample)(const struct fg_jfr_event *event); /* asked as soon as it has a name */

    struct fg_buffer name;
    struct fg_buffer fields[FG_JFR_NO_FIELD];
    bool keeps_frames; /* it is a sample */
    size_t depth;      /* frames printed, whether kept or not */
    bool has_ellipsis;
    bool ends_at_entry;  /* its outermost frame is one in which threads start */
    bool ends_in_callee; /* that frame is a Java method in which threads almost never start */

    size_t open_brackets; /* 0 between events */
    bool is_in_stack;
    bool is_in_string;
    bool follows_quote;
    enum fg_jfr_field string_field;
    uint64_t clock; /* the last time that was printed with no date */
};

void fg_jfr_event_deinit(struct fg_jfr_event *event);

bool fg_jfr_has_event(struct fg_head head);

/* Reads one line. Frames are added to the current stack of `text`. The event is complete when
 * `open_brackets` returns to 0. */
bool fg_jfr_parse_line(struct fg_jfr_event *event, struct fg_text_reader *text,
                       struct fg_span line);

/* The text of a field; empty if the event lacks it. */
struct fg_span fg_jfr_field(const struct fg_jfr_event *event, enum fg_jfr_field field);

/* A count, a size in bytes or a duration in nanoseconds. */
bool fg_jfr_amount(const struct fg_jfr_event *event, enum fg_jfr_field field, uint64_t *amount);

/* The start in nanoseconds, on a clock whose zone is not known. */
bool fg_jfr_time(struct fg_jfr_event *event, uint64_t *time);

/* The name and the id in a field that refers to a thread. */
struct fg_thread_text fg_jfr_thread(const struct fg_jfr_event *event, enum fg_jfr_field field);

#endif
