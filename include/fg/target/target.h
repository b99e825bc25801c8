/* The target: all that fg-record asks of the sampled processes and of their kernel once a source
 * has delivered an event. It answers from the live system, or from a replay file that is being
 * replayed. For a perf.data recording, it has files and nothing else. unwind, symbol, runtime and
 * record reach processes, /proc and the clock only through this. */
#ifndef FG_TARGET_TARGET_H
#define FG_TARGET_TARGET_H

#include "fg/base/log.h"
#include "fg/elf/lookup.h"
#include "fg/os/procfs.h"
#include "fg/os/remote.h"
#include "fg/perf/data.h"
#include "fg/target/replay_file.h"
#include "fg/target/symbol_folders.h"
#include "fg/tasks/arguments.h"
#include "fg/tasks/tasks.h"

struct fg_target;

/* `replay` is saved to or replayed; it and `log` may be NULL, and must outlast the target. This
 * also takes over SIGBUS, so that a mapped file that is cut short reads as zeros. */
struct fg_target *fg_target_create(struct fg_replay_file *replay, const struct fg_log *log);
void fg_target_destroy(struct fg_target *target);

struct fg_replay_file *fg_target_replay_file(const struct fg_target *target);

/* For jit_queries.c. */
struct fg_map_watcher *fg_target_map_watcher(const struct fg_target *target);
const struct fg_perf_data_facts *fg_target_recording(const struct fg_target *target);
const struct fg_symbol_folders *fg_target_symbol_folders(const struct fg_target *target);

/* Lets debug files that are not on disk be fetched from the servers in DEBUGINFOD_URLS, or says why
 * they cannot be. Call it once, before any event. */
void fg_target_allow_downloads(struct fg_target *target);

/* Call these too before any event, in this order. Their arguments must outlast the target. */
void fg_target_use_symbol_folders(struct fg_target *target,
                                  const struct fg_symbol_folders *folders);
void fg_target_use_recording(struct fg_target *target, const struct fg_perf_data_facts *recording);

/* Takes in every event. A mapped file is opened at once, while it is most likely still there. */
void fg_target_apply(struct fg_target *target, const struct fg_event *event);

/* As fg_tasks_process and fg_tasks_thread_name. */
struct fg_process *fg_target_process(struct fg_target *target, pid_t pid);
const char *fg_target_thread_name(struct fg_target *target, pid_t pid, pid_t tid);

/* Whether some thread of the process is known, and has not exited. */
bool fg_target_has_process(const struct fg_target *target, pid_t pid);

/* What a runtime asks of its file. A replay file holds these answers, so a recording can be
 * replayed with the file left out. The first two are as fg_module_find_symbol and fg_module_bytes.
 * The third passes on a `fact` that the caller has worked out from the file, and that `key` tells
 * from its others. */
struct fg_named_symbol fg_target_find_symbol(struct fg_target *target, struct fg_module *module,
                                             const char *name, enum fg_symbol_scope scope);
size_t fg_target_read_file(struct fg_target *target, struct fg_module *module, uint64_t address,
                           void *bytes, size_t size);
uint64_t fg_target_file_fact(struct fg_target *target, const struct fg_module *module, uint64_t key,
                             uint64_t fact);

/* The id of the event's thread in its own pid namespace; 0 if it has gone. */
pid_t fg_target_inner_thread_id(struct fg_target *target, const struct fg_event *event);

/* By the clock of the events. */
uint64_t fg_target_now(struct fg_target *target);

/* Gives the processes time to act, for less than a second. A replay does not wait. */
void fg_target_wait(struct fg_target *target, uint64_t nanoseconds);

/* Copies memory of a thread's process, as it is now, up to the first byte that cannot be read.
 * Returns how much that was. */
size_t fg_target_read_memory(struct fg_target *target, pid_t tid, uint64_t address, void *bytes,
                             size_t size);

/* The same for 1 to FG_MOST_RANGES ranges, in their order and with one system call. */
size_t fg_target_read_ranges(struct fg_target *target, pid_t tid,
                             const struct fg_remote_range *ranges, size_t count, void *bytes);

/* Whether the process of `sample` now has executable memory with no file at `address`; `map` is
 * then the event that announces it. A source that polls for mappings can be late with one. */
bool fg_target_find_anonymous_code(struct fg_target *target, const struct fg_event *sample,
                                   uint64_t address, struct fg_event *map);

/* As fg_arguments_read. It also fails if the process has gone on to a program that no event has
 * announced yet. */
bool fg_target_read_arguments(struct fg_target *target, pid_t pid, pid_t tid,
                              struct fg_argument_reading *reading, struct fg_buffer *text);

/* Of the event's thread; zeros if it has gone or its ids are unverified. */
struct fg_schedstat fg_target_schedstat(struct fg_target *target, const struct fg_event *event);

/* The kernel function that holds `address`, and its start; or NULL. It lasts until the next call.
 */
const char *fg_target_kernel_symbol(struct fg_target *target, uint64_t address, uint64_t *start);

/* What to tell a user for whom the kernel has named no function at all. */
const char *fg_target_kallsyms_remedy(struct fg_target *target);

#endif
