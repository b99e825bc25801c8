/* Folded text, read and written. */
#ifndef FG_PROFILE_FOLDED_H
#define FG_PROFILE_FOLDED_H

#include "fg/base/input.h"
#include "fg/base/options.h"
#include "fg/base/output.h"
#include "fg/profile/profile.h"

struct fg_folded_options {
    bool never_differential; /* --no-diff */
    bool keeps_time_order;   /* for fg_folded_load: as fg_profile_keep_time_order */
    bool keeps_windows;      /* for fg_folded_load: see windows.h */
    const char *label;       /* a frame to put below every stack, or NULL */

    /* For fg_folded_load: a warning for a pipe of marked windows, which may never end; or NULL. */
    const char *live_warning;
};

/* Whether `line` is a facts line, which proves that a text is folded. */
bool fg_folded_is_declared(struct fg_span line);

enum fg_evidence {
    FG_EVIDENCE_NONE,
    FG_EVIDENCE_WEAK,   /* enough, unless the text goes on in another format */
    FG_EVIDENCE_STRONG, /* most lines are stacks with callers */
};

/* Whether `lines`, whole lines from the start of a text with no facts line, are folded stacks. */
enum fg_evidence fg_folded_evidence(struct fg_span lines);

/* Adds the rest of `input` to `profile`, facts included. */
bool fg_folded_read(struct fg_profile *profile, struct fg_input *input,
                    const struct fg_folded_options *options, struct fg_log *log,
                    struct fg_error *error);

/* Reads one of several concatenated profiles into `profile`, which is new, and waits for no more
 * input than that. It ends when its weights reach its stated total, or before the next facts line,
 * and may have no stacks. For the first, the end of the input is a failure. */
enum fg_read fg_folded_read_window(struct fg_profile *profile, struct fg_input *input,
                                   const struct fg_folded_options *options, struct fg_log *log,
                                   bool is_first, struct fg_error *error);

/* As fg_folded_read_window, for input that starts with a marked window. If the weights do not add
 * up to the stated total, lines may have been moved, so it goes on to the end of the input. The
 * result is then marked as a window only if it is one that was cut short. */
enum fg_read fg_folded_read_whole_window(struct fg_profile *profile, struct fg_input *input,
                                         const struct fg_folded_options *options,
                                         struct fg_log *log, struct fg_error *error);

/* Reads and merges all the inputs of `io`, for the programs that accept only folded text. Input
 * with no stacks is an error that says what it was instead. */
struct fg_profile *fg_folded_load(struct fg_io_options *io, const struct fg_folded_options *options,
                                  struct fg_error *error);

struct fg_folded_part {
    struct fg_profile *profile; /* the taker destroys it, even if it fails */
    bool is_alone;              /* it is all the input */
    bool is_live;               /* from a pipe or the like, so the next may be long in coming */
};

typedef bool fg_part_taker(void *context, struct fg_folded_part part, struct fg_error *error);

/* As fg_folded_load, but gives each marked window to `take` as soon as it is complete, and keeps
 * none. From the first lines of a file that are not a whole window, the rest of that file is one
 * part. The files that do not start with a window are merged into one part, which comes last. */
bool fg_folded_load_parts(struct fg_io_options *io, const struct fg_folded_options *options,
                          fg_part_taker *take, void *context, struct fg_error *error);

/* Writes the facts line even if it has only a total, as one of several profiles in a stream needs.
 */
void fg_folded_write_facts(const struct fg_profile *profile, struct fg_output *output);

/* Writes the facts line, unless `is_plain`, and the stacks. The caller finishes the output. */
void fg_folded_write(struct fg_profile *profile, bool is_plain, struct fg_output *output);

/* The same bytes as fg_folded_write gives for the profile with its leaves first. Reversed stacks
 * share few frames, so this is far cheaper than building their tree. */
void fg_folded_write_reversed(const struct fg_profile *profile, bool is_plain,
                              struct fg_output *output);

#endif
