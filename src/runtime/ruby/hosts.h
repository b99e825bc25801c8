/* Finds the native frame that runs each of Ruby's frames, in a file with or without symbols. */
#ifndef FG_RUNTIME_RUBY_HOSTS_H
#define FG_RUNTIME_RUBY_HOSTS_H

#include "../merge.h"

/* Zeroed is ready. */
struct fg_ruby_hosts {
    /* What the samples so far have shown of the interpreter's code, by its address in the file. */
    struct fg_map functions;  /* what each does for a call */
    struct fg_map call_sites; /* from which methods in C are called */

    /* Of the latest sample. */
    FG_ARRAY(enum fg_role) roles; /* by native frame */
    struct fg_buffer records;     /* for fg_merge_frames: each entry has its host as its anchor */
};

void fg_ruby_hosts_deinit(struct fg_ruby_hosts *hosts);

void fg_ruby_find_hosts(struct fg_ruby_hosts *hosts, const struct fg_instance *instance,
                        struct fg_span records, const struct fg_stack *stack);

#endif
