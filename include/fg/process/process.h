/* The processes being recorded, with their threads and executable mappings, kept up from events. */
#ifndef FG_PROCESS_PROCESS_H
#define FG_PROCESS_PROCESS_H

#include "fg/base/log.h"
#include "fg/process/event.h"
#include "fg/process/module.h"

struct fg_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t bias;            /* an address in the process, less this, is one in the module */
    struct fg_module *module; /* NULL for anonymous memory, such as JIT code */
};

struct fg_processes;
struct fg_process;

/* Also takes over SIGBUS, so that a mapped file that is cut short reads as zeros. */
struct fg_processes *fg_processes_create(void);
void fg_processes_destroy(struct fg_processes *processes);

/* Lets debug files that are not on disk be fetched from the servers in DEBUGINFOD_URLS, or says why
 * they cannot be. Call it once, before any event. `log` must outlast `processes`. */
void fg_processes_allow_downloads(struct fg_processes *processes, const struct fg_log *log);

/* Takes in any event. A mapped file is opened at once, while it is most likely still there. */
void fg_processes_apply(struct fg_processes *processes, const struct fg_event *event);

/* Never NULL: a process that was not announced is made, with no mappings. It lasts until the next
 * fg_processes_apply. */
struct fg_process *fg_processes_get(struct fg_processes *processes, pid_t pid);

/* "" if it is not known. Lasts until the next fg_processes_apply. */
const char *fg_processes_thread_name(struct fg_processes *processes, pid_t pid, pid_t tid);

/* How many processes are being kept. */
size_t fg_processes_count(const struct fg_processes *processes);

/* By which its memory can be read; 0 if it is known only by hearsay. */
pid_t fg_process_pid(const struct fg_process *process);

/* The executable mapping that holds `address`, or NULL. Lasts until the next fg_processes_apply. */
const struct fg_mapping *fg_process_mapping(struct fg_process *process, uint64_t address);

#endif
