#include "../runtime.h"

const struct fg_runtime fg_ruby_runtime = {.name = "ruby"};
