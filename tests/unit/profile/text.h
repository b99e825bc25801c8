/* Profiles made from text, and turned back into it. */
#ifndef FG_TESTS_PROFILE_TEXT_H
#define FG_TESTS_PROFILE_TEXT_H

#include "fg/profile/folded.h"

#define FILES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Reads each text as a file of its own: 0.folded, 1.folded... NULL on failure. */
struct fg_profile *load_texts(const char *const *texts, struct fg_folded_options options,
                              struct fg_error *error);

/* The caller frees the folded text. */
char *write_text(struct fg_profile *profile);

/* Loads, which must succeed, and writes. */
char *fold_texts(const char *const *texts);

void assert_folds_to(const char *const *texts, const char *expected);
void assert_refused(const char *const *texts, const char *cause);

#endif
