/* The perf source's part of --off-cpu and --wall. */
#ifndef FG_SOURCE_PERF_OFF_CPU_H
#define FG_SOURCE_PERF_OFF_CPU_H

#include "../backend.h"
#include "attach.h"
#include "fg/tasks/synthesize.h"

struct fg_perf_off_cpu;

/* Starts with the threads that are attached to, if any. All arguments outlive it. */
struct fg_perf_off_cpu *fg_perf_off_cpu_start(const struct fg_source_options *options,
                                              const struct fg_attachment *attachment,
                                              struct fg_synthesizer *synthesizer,
                                              struct fg_feed *feed);

/* The first reports all that is left, up to the end of the last round. Call the second once the
 * events have been enabled again: it starts anew with the threads that there are, as an attach
 * does.
 */
void fg_perf_off_cpu_pause(struct fg_perf_off_cpu *off_cpu);
void fg_perf_off_cpu_resume(struct fg_perf_off_cpu *off_cpu, uint64_t time);

/* Reports all that is left, up to the end of the last round, and frees it. */
void fg_perf_off_cpu_finish(struct fg_perf_off_cpu *off_cpu);

/* Takes any decoded record but a loss. Samples and switches end here; the caller passes on the
 * side-band events afterwards. */
void fg_perf_off_cpu_take(struct fg_perf_off_cpu *off_cpu, enum fg_perf_role role,
                          enum fg_perf_record_kind kind, const struct fg_event *event);

/* As fg_perf_wakers_take. The caller passes on the waker's sample. */
bool fg_perf_off_cpu_take_waking(struct fg_perf_off_cpu *off_cpu, struct fg_perf_words record,
                                 struct fg_event *event);

/* As fg_switches_discount. */
void fg_perf_off_cpu_discount(struct fg_perf_off_cpu *off_cpu, pid_t tid, uint64_t length);

/* Switches after `time` may be missing, until this round ends. */
void fg_perf_off_cpu_overflow(struct fg_perf_off_cpu *off_cpu, uint64_t time);

/* Call it when all records up to `time` have been taken and the rings released. It publishes. */
void fg_perf_off_cpu_end_round(struct fg_perf_off_cpu *off_cpu, uint64_t time);

/* Whether a stack in a ring is to start the next round. */
bool fg_perf_off_cpu_awaits_stacks(const struct fg_perf_off_cpu *off_cpu);

/* The longest that the next round may be put off, in milliseconds. */
int fg_perf_off_cpu_timeout(const struct fg_perf_off_cpu *off_cpu);

#endif
