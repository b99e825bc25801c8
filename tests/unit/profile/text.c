#include "profile/text.h"

#include "support/test.h"

struct fg_profile *load_texts(const char *const *texts, struct fg_folded_options options,
                              struct fg_error *error)
{
    FG_ARRAY(const char *) paths = {0};
    for (size_t i = 0; texts[i]; i++) {
        FG_AUTO_FREE char *name = fg_format("%zu.folded", i);
        FG_ARRAY_PUSH(&paths, scratch_file(name, fg_span_of(texts[i])));
    }
    struct fg_io_options io = {.inputs = paths.items, .input_count = paths.count};
    struct fg_profile *profile = fg_folded_load(&io, &options, error);
    FG_ARRAY_FREE(&paths);
    return profile;
}

char *write_text(struct fg_profile *profile)
{
    /* The texts are too short to be written out, so they stay in the buffer. */
    struct fg_error error = {0};
    FG_AUTO_OUTPUT struct fg_output *output = fg_output_open("/dev/null", FG_OUTPUT_STREAM, &error);
    assert_non_null(output);
    fg_folded_write(profile, false, output);
    return fg_duplicate(fg_buffer_text(fg_output_buffer(output)));
}

char *fold_texts(const char *const *texts)
{
    struct fg_error error = {0};
    FG_AUTO_PROFILE struct fg_profile *profile =
        load_texts(texts, (struct fg_folded_options){0}, &error);
    assert_string_equal(error.message, "");
    return write_text(profile);
}

void assert_folds_to(const char *const *texts, const char *expected)
{
    FG_AUTO_FREE char *text = fold_texts(texts);
    assert_string_equal(text, expected);
}

void assert_refused(const char *const *texts, const char *cause)
{
    struct fg_error error = {0};
    assert_null(load_texts(texts, (struct fg_folded_options){0}, &error));
    assert_contains(error.message, cause);
}
