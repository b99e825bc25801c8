/* How a HotSpot JVM is recognised, and the advice for one that keeps no frame pointers. */
#include "../runtime.h"

static bool keeps_frame_pointers(struct fg_span options)
{
    return fg_span_find(options, "+PreserveFramePointer") &&
           !fg_span_find(options, "-PreserveFramePointer");
}

static const char *hint(struct fg_span options, bool has_map)
{
    (void)has_map;
    if (options.length == 0 || keeps_frame_pointers(options))
        return NULL;
    return "for whole Java stacks, start the JVM with -XX:+PreserveFramePointer";
}

const struct fg_runtime fg_jvm_runtime = {
    .name = "Java",
    .files = (const char *const[]){"libjvm.so", NULL},
    .option_variables =
        (const char *const[]){"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", NULL},
    .is_asked_for_map = true,
    .keeps_frame_pointers = keeps_frame_pointers,
    .hint = hint,
};
