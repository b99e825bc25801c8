/* store: one checksum routine with two callers. Saving uses three times as much of it as loading.
 */
#include "../../tests/workloads/burn.h"

static DISTINCT void checksum(double seconds)
{
    burn(seconds);
}

static DISTINCT void verify_page(void)
{
    checksum(0.2);
}

static DISTINCT void seal_page(void)
{
    checksum(0.6);
}

static DISTINCT void load_table(void)
{
    verify_page();
}

static DISTINCT void save_table(void)
{
    seal_page();
}

int main(void)
{
    load_table();
    save_table();
    return 0;
}
