/* Which of a sample's values is its weight, and what that weight means. */
#ifndef FG_FORMAT_PPROF_SAMPLE_TYPE_H
#define FG_FORMAT_PPROF_SAMPLE_TYPE_H

#include "decode.h"
#include "fg/reader/sink.h"

#define FG_PPROF_NO_COLUMN SIZE_MAX

struct fg_pprof_choice {
    size_t column;
    size_t count_column;    /* the number of observations, if the profile has it */
    fg_weight step;         /* the weight of a value of 1 */
    bool is_undated;        /* fg-pprof knew no start, so the profile's date is not a fact */
    size_t comment_count;   /* comments from fg-pprof: several, if profiles were merged since */
    struct fg_span comment; /* the facts in one of them, if they describe `column` */
};

/* Fails, listing the choices, if the options ask for a sample type that the profile lacks. */
bool fg_pprof_choose_type(const struct fg_pprof_document *document,
                          const struct fg_read_options *options, struct fg_pprof_choice *choice,
                          struct fg_error *error);

/* Adds the names of the sample types, separated by commas. */
void fg_pprof_list_types(struct fg_buffer *text, const struct fg_pprof_document *document);

/* Sets the facts of a profile whose weights add up to `total`. */
void fg_pprof_describe(const struct fg_pprof_document *document,
                       const struct fg_pprof_choice *choice, fg_weight total,
                       struct fg_facts *facts);

#endif
