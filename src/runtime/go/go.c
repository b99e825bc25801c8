#include "../runtime.h"

const struct fg_runtime fg_go_runtime = {.name = "go"};
