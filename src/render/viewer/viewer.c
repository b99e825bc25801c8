#include "../viewer.h"

void fg_viewer_write(const struct fg_scene *scene, struct fg_output *output)
{
    (void)scene;
    (void)output;
}
