/* The set of all processes' channels, which are drained together. */
#ifndef FG_SOURCE_TIMER_SENDERS_H
#define FG_SOURCE_TIMER_SENDERS_H

#include "../backend.h"
#include "listener.h"
#include "translate.h"

/* Zeroed is ready. */
struct fg_load_shedder {
    uint64_t queue_losses;  /* as last read */
    uint64_t overflow_time; /* when they were last seen to grow */
    uint64_t light_time;    /* of the last sample from a sender that sends little */
    uint64_t light_serial;  /* of that sender */
};

/* Charges the record to its sender, and says whether it may go on to the queue. */
bool fg_load_shedder_allows(struct fg_load_shedder *shedder, struct fg_queue *queue,
                            struct fg_sender *sender, const struct fg_agent_record *record,
                            uint64_t now);

/* Set `translator`, and zero the rest. */
struct fg_senders {
    struct fg_translator *translator;
    struct fg_channel_reader reader;
    struct fg_load_shedder shedder;
    struct fg_map current;                /* by pid */
    FG_ARRAY(struct fg_sender *) retired; /* to be drained once more */
    uint64_t serial;
    unsigned plan_generation;
    bool has_new_senders; /* since the last drain */
    uint64_t full_scan_time;
    uint64_t connected_forks;
    uint64_t refused_channels; /* because there were too many */
};

/* Tells the agents to stop. */
void fg_senders_deinit(struct fg_senders *senders);

/* The context is the senders. The channel takes the place of any that its process had before. */
fg_connection_handler fg_senders_add;

/* Tells the process's agent to copy more of the stacks whose ends it does not know. */
void fg_senders_request_stack(struct fg_senders *senders, struct fg_stack_request request);

/* Gives each agent the plan of its process, if any has changed since the last call. */
void fg_senders_pass_on_plans(struct fg_senders *senders, const struct fg_plans *plans);

/* Retires the channels of processes that have exited. It costs a system call for each process. */
void fg_senders_sweep(struct fg_senders *senders);

/* Translates the records from before `horizon`. A child's records follow those that its parent
 * wrote before the fork, provided that the listener has been served since `horizon`. */
void fg_senders_drain(struct fg_senders *senders, uint64_t horizon);

/* Tells the agents whether samples are wanted. In a pause, repeat it for those that are new. */
void fg_senders_set_paused(struct fg_senders *senders, bool is_paused);

#endif
