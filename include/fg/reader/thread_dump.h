/* Turns the threads of the JVM's dumps into samples, in the same way for every form of dump. Each
 * thread with frames is one wall-clock sample. */
#ifndef FG_READER_THREAD_DUMP_H
#define FG_READER_THREAD_DUMP_H

#include "fg/reader/text.h"

/* A bit for each of java.lang.Thread.State, so that a set can say what a thread may be in. */
enum {
    FG_STATE_NEW = 1,
    FG_STATE_RUNNABLE = 2,
    FG_STATE_BLOCKED = 4,
    FG_STATE_WAITING = 8,
    FG_STATE_TIMED_WAITING = 16,
    FG_STATE_TERMINATED = 32,
};

/* The bit of the state with that name, in any case; or 0. */
unsigned fg_dump_state(struct fg_span name);

/* What took the stacks. */
enum fg_dump_source {
    FG_DUMP_JVM,         /* jstack, jcmd Thread.print, SIGQUIT */
    FG_DUMP_AGENT,       /* the Serviceability Agent, which is the JVM's debugger */
    FG_DUMP_THREAD_INFO, /* java.lang.management */
    FG_DUMP_TO_FILE,     /* jcmd Thread.dump_to_file, which lists virtual threads too */
};

struct fg_dumped_thread {
    enum fg_dump_source source;
    struct fg_span name;
    uint64_t tid;    /* the system's if the dump has it, else Java's; or 0 */
    unsigned states; /* those that it may be in; 0 if the dump does not say */
    bool is_truncated;
    bool is_carrier;
    size_t carrier_depth; /* frames before those of a mounted virtual thread */
};

/* Starts zeroed but for the first three members of `text`, which holds the current stack. */
struct fg_thread_dump {
    struct fg_text_reader text;

    /* Of the current dump; set by the reader. */
    struct fg_span pid;
    bool has_time;
    uint64_t time;

    unsigned kept_states;  /* 0 keeps all threads */
    uint64_t thread_count; /* with frames, whatever their state */
    uint64_t kept_count;
    uint64_t hidden_count; /* virtual threads that were running, and whose frames are not shown */
};

/* Fails if --thread-state names an unknown state. */
bool fg_thread_dump_begin(struct fg_thread_dump *dump);

/* Adds a caller to the current stack, which is that of `thread`. */
void fg_thread_dump_push(struct fg_thread_dump *dump, struct fg_dumped_thread *thread,
                         struct fg_frame_text frame);

/* Says that the frames that follow are those of the virtual thread that `thread` carries. */
void fg_thread_dump_mount(struct fg_thread_dump *dump, struct fg_dumped_thread *thread);

/* Adds the current stack, if --thread-state keeps `thread`, and empties it. Fails if the dump does
 * not say enough about the state to decide. */
bool fg_thread_dump_add(struct fg_thread_dump *dump, const struct fg_dumped_thread *thread);

/* Ends the recording, after the last dump. */
bool fg_thread_dump_end(struct fg_thread_dump *dump);

#endif
