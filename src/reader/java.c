/* Recognises Java stack frames, and the methods in which Java threads start. */
#include "fg/reader/java.h"

bool fg_java_is_stack_element(struct fg_span text)
{
    /* Kotlin allows spaces in the name of a method, so only the class is checked for them. */
    return fg_span_ends_with(text, ")") && fg_text_cut(&text, "(", NULL) &&
           fg_text_cut(&text, ".", NULL) && text.length > 0 && !fg_span_find(text, " ");
}

bool fg_java_is_entry(struct fg_span method)
{
    static const char *const entries[] = {
        "java.lang.Thread.run",
        "java.lang.ref.Finalizer$FinalizerThread.run",
        "java.lang.ref.Reference$ReferenceHandler.run",
        "java.util.TimerThread.run",
        "java.util.concurrent.DelayScheduler.run",
        "java.util.concurrent.ForkJoinWorkerThread.run",
        "jdk.internal.misc.InnocuousThread.run",
    };
    if (!fg_span_ends_with(method, ".run"))
        return fg_span_ends_with(method, ".main") ||
               fg_span_is(method, "jdk.internal.vm.Continuation.enterSpecial");
    return FG_IS_ANY(method, entries);
}
