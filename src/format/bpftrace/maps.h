/* What the readers of bpftrace's text and of its JSON share. A reader gives the parts of a key in
 * order, frames to `tracer` and the rest to fg_bpftrace_add_labels, and then the value. */
#ifndef FG_FORMAT_BPFTRACE_MAPS_H
#define FG_FORMAT_BPFTRACE_MAPS_H

#include "fg/reader/tracer.h"

#define FG_BUILD_ID_DIGITS 40

struct fg_bpftrace_maps {
    struct fg_tracer tracer;
    struct fg_span chosen; /* the name of the map that is read; empty until there is one */
    struct fg_strings others;
    struct fg_strings unweighted; /* keyed by stacks, with values that are no numbers */
};

void fg_bpftrace_maps_init(struct fg_bpftrace_maps *maps, struct fg_sink *sink,
                           struct fg_input *input, struct fg_error *error);
void fg_bpftrace_maps_deinit(struct fg_bpftrace_maps *maps);

/* Whether `text` starts with punctuation that can follow a stack in a key. */
bool fg_bpftrace_follows_stack(struct fg_span text);

/* Whether the line has a form that only a frame has. */
bool fg_bpftrace_is_certain_frame(struct fg_span line);

/* Ends the open stack, and adds `keys`: the text before, between or after the stacks of a key. */
void fg_bpftrace_add_labels(struct fg_bpftrace_maps *maps, struct fg_span keys);

/* Whether `map` is the one to read: the first with a number as a value, of those that --event
 * allows. */
bool fg_bpftrace_choose(struct fg_bpftrace_maps *maps, struct fg_span map, struct fg_span value);

/* Adds the current key with `value`, if `map` is the one to read, and starts a new key. */
bool fg_bpftrace_add_entry(struct fg_bpftrace_maps *maps, struct fg_span map, struct fg_span value);

/* Ends the recording and names the maps left out. `is_cut`: the input ended within an entry. */
bool fg_bpftrace_maps_end(struct fg_bpftrace_maps *maps, bool is_cut);

#endif
