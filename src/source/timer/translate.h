/* Translates the agents' records into events, and synthesizes from /proc what they leave out. */
#ifndef FG_SOURCE_TIMER_TRANSLATE_H
#define FG_SOURCE_TIMER_TRANSLATE_H

#include "fg/agent/preload_check.h"
#include "fg/offcpu/poller.h"
#include "fg/tasks/tasks.h"
#include "verify.h"

/* After fg_translator_init, set `queue`, `log` and `verifier.launch`. */
struct fg_translator {
    struct fg_queue *queue;
    struct fg_offcpu_poller *offcpu; /* which events go through, if waiting is recorded; or NULL */
    const struct fg_log *log;
    struct fg_verifier verifier;
    struct fg_tasks tasks;
    struct fg_map unsampled;  /* the programs that were warned about, by a hash of the name */
    uint64_t now;             /* of this round; no event is later */
    struct fg_sender *sender; /* of the current record */
    bool has_thread_exited;   /* the thread of the current record */
    uint64_t cpu_time;        /* the sum of what the records reported */
    struct fg_buffer text;
};

void fg_translator_init(struct fg_translator *translator);
void fg_translator_deinit(struct fg_translator *translator);

/* To be called before each drain. */
void fg_translator_begin_round(struct fg_translator *translator, uint64_t now);

/* The context is the translator. */
fg_record_handler fg_translate;

/* To be called once a process has exited and all its records have been translated. */
void fg_translator_mark_exited(struct fg_translator *translator, pid_t pid);

/* To be called a few times a second, just after a drain. Removes the processes that had exited
 * at the previous call, and looks for code that was mapped without the dynamic loader. */
void fg_translator_sweep(struct fg_translator *translator);

/* The CPU time of the command and its descendants in nanoseconds, sampled or not. Also warns about
 * those that have used some and have sent no record. For a pause, or the end of a recording. */
uint64_t fg_translator_cpu_time(struct fg_translator *translator, pid_t command);

/* Words that follow the name of a program. */
const char *fg_skip_reason_text(enum fg_skip_reason skip_reason);

#endif
