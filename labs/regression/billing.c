/* Bills a fixed batch of orders. With -DNEW_RELEASE it drops the audit log, and sorts the discount
 * rules again for every order. */
#include "../../tests/workloads/burn.h"

#include <stdlib.h>

enum {
    ORDERS = 60
};

/* Spends so many hundredths of an old order's time, on average. The length varies so that no step
 * keeps time with the sampler. */
static inline __attribute__((always_inline)) void work(int hundredths)
{
    burn(hundredths * 0.0001 * (0.75 + drand48() / 2));
}

DISTINCT static void parse_order(void)
{
    work(25);
}

#ifdef NEW_RELEASE
DISTINCT static void sort_rules(void)
{
    work(115);
}
#else
DISTINCT static void write_audit_log(void)
{
    work(15);
}
#endif

DISTINCT static void apply_discounts(void)
{
#ifdef NEW_RELEASE
    sort_rules();
#endif
    work(15);
}

DISTINCT static void render_invoice(void)
{
    work(45);
}

DISTINCT static void bill_order(void)
{
    parse_order();
    apply_discounts();
    render_invoice();
#ifndef NEW_RELEASE
    write_audit_log();
#endif
}

int main(void)
{
    for (int order = 0; order < ORDERS; order++)
        bill_order();
    return EXIT_SUCCESS;
}
