/* What the tracer sends the recorder over their socket. Both ends are the same program. */
#ifndef FG_SOURCE_PTRACE_RELAY_H
#define FG_SOURCE_PTRACE_RELAY_H

#include "../backend.h"
#include "fg/base/buffer.h"

/* It follows the last event. */
struct fg_relay_ending {
    struct fg_source_totals totals;
    bool holds_threads; /* so the tracer will outlast the recording */
    bool has_failed;
    struct fg_error error;
};

/* Sends the queue's events until it ends. False if the recorder has gone. */
bool fg_relay_send_events(int link, struct fg_queue *queue);
void fg_relay_send_ending(int link, const struct fg_relay_ending *ending);

/* Zeroed has received nothing. */
struct fg_relay {
    struct fg_buffer unread;
    bool has_ended;
    struct fg_relay_ending ending;
};

void fg_relay_deinit(struct fg_relay *relay);

/* Reads once, and puts the events that are then whole in the queue. False if the tracer has gone.
 */
bool fg_relay_receive(struct fg_relay *relay, int link, struct fg_queue *queue);

#endif
