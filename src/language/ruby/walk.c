#include "../walker.h"

bool fg_walk_ruby(struct fg_walk *walk, const void *layout)
{
    (void)walk;
    (void)layout;
    return false;
}
