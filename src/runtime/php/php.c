#include "../runtime.h"

const struct fg_runtime fg_php_runtime = {.name = "php"};
