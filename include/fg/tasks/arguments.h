/* A process's arguments, which exec puts at the top of the main thread's stack, with the
 * environment after them. A program that sets its title writes over them there. So a sample whose
 * copy of the stack reaches that far has the title as of its own instant. */
#ifndef FG_TASKS_ARGUMENTS_H
#define FG_TASKS_ARGUMENTS_H

#include "fg/base/buffer.h"
#include "fg/event/event.h"

/* Where they lie. Zeroed is not known. */
struct fg_argument_area {
    uint64_t start;
    uint64_t end;
};

/* From /proc. */
struct fg_argument_reading {
    struct fg_argument_area area;
    uint64_t landmark; /* an address of code, which tells the program from any that follows it */
    bool is_original;  /* they are still divided as exec left them */
};

/* Replaces `text` with them, as the cmdline file has them. False if the process has gone, is within
 * exec, or may not be inspected. */
bool fg_arguments_read(pid_t pid, pid_t tid, struct fg_argument_reading *reading,
                       struct fg_buffer *text);

/* Takes each event as soon as a source has it. After an exec, it makes sure that the kernel's
 * copies of the new stack can reach the arguments. A reading does that too, but may come too late.
 */
void fg_arguments_prepare(const struct fg_event *event);

/* What the cmdline file would have held at the sample. False if the copy lacks some of that. */
bool fg_arguments_in_sample(const struct fg_sample *sample, struct fg_argument_area area,
                            struct fg_span *text);

/* Finds the area from the sample alone. False unless the arguments are still divided as exec left
 * them, since otherwise they could not be told from the environment. */
bool fg_arguments_locate(const struct fg_sample *sample, struct fg_argument_area *area);

/* How much of the sample's copy lies below the arguments and the environment; all, if it has none.
 */
size_t fg_size_below_arguments(const struct fg_sample *sample);

/* Adds the name of the frame that shows `text`: one line of valid UTF-8, of a readable length. */
void fg_add_arguments_frame(struct fg_buffer *name, struct fg_span text);

#endif
