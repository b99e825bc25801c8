/* One program of one process, and the channel that it has handed over. */
#ifndef FG_SOURCE_TIMER_SENDER_H
#define FG_SOURCE_TIMER_SENDER_H

#include <stdbool.h>
#include <sys/types.h>

#include "fg/agent/channel.h"
#include "fg/event/mapped_file.h"

struct fg_sender {
    struct fg_channel *channel;
    size_t mapped_size;
    uint64_t serial;    /* of two with the same pid, the later has the greater */
    uint64_t news_time; /* the horizon of the last scan that found something */
    bool is_last_drain;

    /* The kernel's word. */
    pid_t pid;
    struct fg_user user;
    bool has_our_rights;
    uint64_t start_time; /* of the process, once it is known to be a member; else 0 */
    bool has_ended;      /* so its pid may be another's */

    /* The bytes that it has sent lately, in samples and in other notes. */
    uint64_t sample_load;
    uint64_t change_load;
    uint64_t load_time;

    /* How it came. */
    unsigned listener;
    uint64_t greeting_time;
};

#endif
