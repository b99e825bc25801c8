/* report: unpacks, transforms and delivers two batches, so that the order in time is the reverse of
 * the alphabet's. Unpacking is deep and cheap; transforming is shallow and costly. */
#include "../../tests/workloads/burn.h"

enum {
    BATCHES = 2,
    NESTING = 16
};

static DISTINCT void parse_nested(int depth) // NOLINT(misc-no-recursion): the tower is the point
{
    if (depth > 1)
        parse_nested(depth - 1);
    else
        burn(0.08);
}

static DISTINCT void unpack(void)
{
    parse_nested(NESTING);
}

static DISTINCT void transform(void)
{
    burn(0.52);
}

static DISTINCT void deliver(void)
{
    burn(0.2);
}

int main(void)
{
    for (int batch = 0; batch < BATCHES; batch++) {
        unpack();
        transform();
        deliver();
    }
    return 0;
}
