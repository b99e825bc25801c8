#include "../walker.h"

bool fg_walk_v8(struct fg_walk *walk, const void *layout)
{
    (void)walk;
    (void)layout;
    return false;
}
