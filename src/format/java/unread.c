/* Java's reports that are recognised only to be refused by name, and not taken for something else.
 */
#include <ctype.h>

#include "dump_line.h"

#define JSTACK_ADVICE "take the dump with jstack PID or jcmd PID Thread.print"

/* Whether a line starts with `wanted`, once all white space is taken out of the text. */
static bool has_opening(struct fg_head head, const char *wanted)
{
    const char *end = head.bytes.bytes + head.bytes.length;
    for (struct fg_span rest = head.bytes; rest.length > 0; fg_span_split(&rest, '\n')) {
        const char *next = wanted;
        for (const char *byte = rest.bytes; *next && byte < end; byte++) {
            if (*byte == *next)
                next++;
            else if (next == wanted || !isspace((unsigned char)*byte))
                break;
        }
        if (!*next)
            return true;
    }
    return false;
}

static bool is_jfr_json(struct fg_head head)
{
    return has_opening(head, "{\"recording\":{\"events\":[");
}

static bool opens_jfr_xml(struct fg_span line, struct fg_span next)
{
    return fg_span_starts_with(line, "<recording xmlns:xsi=") && fg_span_is(next, "<events>");
}

static bool is_jfr_xml(struct fg_head head)
{
    return fg_head_has_pair(head, opens_jfr_xml);
}

static bool is_frame(struct fg_span text)
{
    fg_text_skip(&text, "at ");
    return fg_java_is_stack_element(text);
}

/*     #3 "main" WAITING 2026-03-01T12:00:00.123456789Z
 * JDK 21 prints no state and no time, and no "at" before a frame. */
static bool starts_dumped_thread(struct fg_span line, struct fg_span next)
{
    return fg_text_skip(&line, "#") && fg_java_digits(&line).length > 0 &&
           fg_text_skip(&line, " \"") && fg_span_find(line, "\"") && is_frame(next);
}

static bool is_dump_to_file(struct fg_head head)
{
    return fg_head_has_pair(head, starts_dumped_thread) || has_opening(head, "{\"threadDump\":{\"");
}

/*     "main" prio=5 Id=1 RUNNABLE
 * or, as VisualVM and Spring Boot print the same data,
 *     "main" - Thread t@1 */
static bool starts_thread_info(struct fg_span line, struct fg_span next)
{
    struct fg_span rest;
    if (!fg_span_starts_with(line, "\""))
        return false;
    if (fg_java_cut_number(&line, "\" - Thread t@").length > 0)
        return fg_span_starts_with(next, "java.lang.Thread.State:");
    return fg_text_cut(&line, " Id=", &rest) && fg_java_digits(&rest).length > 0 &&
           fg_dump_state(fg_span_word(&rest)) != 0 && is_frame(next);
}

static bool is_thread_info(struct fg_head head)
{
    return fg_head_has_pair(head, starts_thread_info);
}

static bool is_javacore_line(struct fg_span line)
{
    struct fg_span rest = line;
    if (fg_text_skip(&rest, "0SECTION "))
        return fg_span_find(rest, " subcomponent dump routine");
    return fg_text_skip(&rest, "4XESTACKTRACE ") && fg_span_starts_with(fg_span_trim(rest), "at ");
}

static bool is_javacore(struct fg_head head)
{
    return fg_head_has_line(head, is_javacore_line);
}

const struct fg_format fg_format_jfr_json = {
    .name = "jfr-json",
    .description = "the JSON of jfr print --json",
    .recognises = is_jfr_json,
    .advice = "print the recording as text: " FG_JFR_COMMAND,
};

const struct fg_format fg_format_jfr_xml = {
    .name = "jfr-xml",
    .description = "the XML of jfr print --xml",
    .recognises = is_jfr_xml,
    .advice = "print the recording as text: " FG_JFR_COMMAND,
};

const struct fg_format fg_format_dump_to_file = {
    .name = "dump-to-file",
    .description = "a thread dump from jcmd Thread.dump_to_file, which is not read",
    .recognises = is_dump_to_file,
    .advice = JSTACK_ADVICE ", though these leave out virtual threads that are not mounted",
};

const struct fg_format fg_format_thread_info = {
    .name = "thread-info",
    .description = "a thread dump made from Java's ThreadInfo, which is not read",
    .recognises = is_thread_info,
    .advice = "on HotSpot, " JSTACK_ADVICE,
};

const struct fg_format fg_format_javacore = {
    .name = "javacore",
    .description = "an OpenJ9 javacore, which is not read",
    .recognises = is_javacore,
    .advice = "sample that JVM with async-profiler instead: asprof -e wall -o collapsed PID | "
              "fg-fold",
};
