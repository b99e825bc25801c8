/* A hundred small handlers that each copy the settings, and one step that is plainly wide. */
#include "../../tests/workloads/burn.h"

#include <stdlib.h>

enum {
    ROUNDS = 30
};

/* Lengths are random so that no step keeps time with the sampler. They average half the factor. */
DISTINCT static void copy_settings(void)
{
    burn(0.0008 * drand48());
}

DISTINCT static void compress_replies(void)
{
    burn(0.015);
}

#define DEFINE_HANDLER(name)        \
    DISTINCT static void name(void) \
    {                               \
        copy_settings();            \
        burn(0.0009 * drand48());   \
    }

#define LIST_HANDLER(name) name,

/* clang-format off */
#define EACH_VERB(apply, noun) \
    apply(noun##_add) apply(noun##_count) apply(noun##_delete) apply(noun##_edit) \
    apply(noun##_export) apply(noun##_find) apply(noun##_import) apply(noun##_list) \
    apply(noun##_merge) apply(noun##_show)

#define EACH_HANDLER(apply) \
    EACH_VERB(apply, account) EACH_VERB(apply, basket) EACH_VERB(apply, invoice) \
    EACH_VERB(apply, message) EACH_VERB(apply, order) EACH_VERB(apply, parcel) \
    EACH_VERB(apply, product) EACH_VERB(apply, refund) EACH_VERB(apply, supplier) \
    EACH_VERB(apply, voucher)
/* clang-format on */

EACH_HANDLER(DEFINE_HANDLER)

static void (*const handlers[])(void) = {EACH_HANDLER(LIST_HANDLER)};

int main(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t index = 0; index < sizeof handlers / sizeof *handlers; index++)
            handlers[index]();
        compress_replies();
    }
    return EXIT_SUCCESS;
}
