/* The command that is recorded. It starts with the signal mask, dispositions and limits that this
 * process had at fg_launch_create, whatever has been done to them since. */
#ifndef FG_OS_LAUNCH_H
#define FG_OS_LAUNCH_H

#include <sys/types.h>

#include "fg/base/error.h"
#include "fg/base/map.h"
#include "fg/os/procfs.h"

struct fg_launch;

/* Finds the program as a shell would, and starts nothing. `arguments` ends with NULL and outlives
 * the launch. With `is_output_diverted`, the command's standard output is our standard error. */
struct fg_launch *fg_launch_create(char *const *arguments, bool is_output_diverted,
                                   struct fg_error *error);

/* A held process is ended; a released one is left alone. */
void fg_launch_destroy(struct fg_launch *launch);

/* What a shell returns when fg_launch_create or fg_launch_release fails so: 126 or 127. */
int fg_launch_failure_status(const struct fg_error *error);

/* The file that will be executed. */
const char *fg_launch_path(const struct fg_launch *launch);

/* Runs in the new process, just before it executes the command. */
typedef void fg_launch_preparer(void *context);

/* Makes the process, and holds it short of executing the command. `prepare` may be NULL.
 * A process that was held before is ended, so each backend that is tried gets one of its own. */
bool fg_launch_hold(struct fg_launch *launch, fg_launch_preparer *prepare, void *context,
                    struct fg_error *error);

/* Holds the command, adopts its orphans, and forks a helper, which is not counted as one. Like
 * fork, it returns 0 in the helper, which may use the launch to look at the command's family. With
 * `is_parent`, the helper is the parent of the command and of its orphans for as long as it lives,
 * and must reap those and call fg_launch_pass_on_end. Returns -1 on failure. */
pid_t fg_launch_hold_with_helper(struct fg_launch *launch, bool is_parent,
                                 fg_launch_preparer *prepare, void *context,
                                 struct fg_error *error);

/* In such a parent: if the command has ended, tells the process that made the launch, with a
 * SIGCHLD, and returns true. */
bool fg_launch_pass_on_end(const struct fg_launch *launch);

/* In a helper: the SIGKILL that the command is about to get stands for this signal. */
void fg_launch_note_fatal_signal(const struct fg_launch *launch, int number);

pid_t fg_launch_pid(const struct fg_launch *launch);

/* Makes this process the parent of the held command's descendants when they lose their own, as
 * daemons do. Otherwise they could not be told from unrelated processes. */
void fg_launch_adopt_orphans(struct fg_launch *launch);

/* Whether the process, which has this parent, is one that has been adopted. */
bool fg_launch_is_orphan(const struct fg_launch *launch, pid_t pid, pid_t parent);

/* Appends those that have been adopted. */
void fg_launch_add_orphans(const struct fg_launch *launch, struct fg_ids *pids);

/* Whether it is this process, or a helper that is the command's parent. */
bool fg_launch_is_adopter(const struct fg_launch *launch, pid_t pid);

/* Whether a child of one of those is the command or an orphan, and not one that a shell left us. */
bool fg_launch_owns_child(const struct fg_launch *launch, pid_t child, pid_t parent);

/* Reaps those that have ended, and no other child. */
void fg_launch_reap_orphans(const struct fg_launch *launch);

/* Lets the held process go, and returns when it has executed the command or failed to. */
bool fg_launch_release(struct fg_launch *launch, struct fg_error *error);

/* Whether the command has ended, and if so with what status: its own, or 128 plus a signal.
 * Does not wait, and does not reap it, so that its pid cannot pass to another process. */
bool fg_launch_has_ended(const struct fg_launch *launch, int *status);

/* Sends a signal to a child of ours and to all its living descendants, and wakes any of them that
 * is stopped, which could not act on it otherwise. */
void fg_signal_family(pid_t child, int number);

/* Puts in `pids` the orphans that `launch` has adopted, and their descendants, unless they have
 * ended. */
void fg_add_living_orphans(const struct fg_launch *launch, struct fg_map *pids);

#endif
