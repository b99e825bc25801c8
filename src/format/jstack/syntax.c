/* Parses the banner, the thread headers and the frames of HotSpot's thread dumps. */
#include "syntax.h"

#include <ctype.h>

#include "fg/base/number.h"

/* Libraries put a few words of their own between a ThreadInfo's name and its state. */
#define THREAD_INFO_WORD_LIMIT 8

bool fg_dump_is_banner(struct fg_span line, struct fg_span *prefix)
{
    *prefix = line;
    if (!fg_span_ends_with(fg_span_trim(line), "):") ||
        !fg_text_cut(prefix, "Full thread dump ", NULL))
        return false;

    /* A log adds a time or a name. Punctuation alone marks a comment or a quotation. */
    for (size_t i = 0; i < prefix->length; i++)
        if (isalnum((unsigned char)prefix->bytes[i]))
            return true;
    return prefix->length == 0;
}

struct fg_span fg_dump_without_prefix(struct fg_span line, struct fg_span prefix)
{
    struct fg_span rest = fg_without_log_prefix(line, fg_span_trim(prefix));
    /* A tab, as rsyslog writes it. */
    if (rest.length < line.length) {
        rest = fg_span_drop(rest, fg_text_indent(rest));
        fg_text_skip(&rest, "#011");
    }
    return rest;
}

/* What follows the name in:
 *     "main" #1 [4101] daemon prio=5 os_prio=0 cpu=4.10ms tid=0x00007f9a98018250 nid=4101 runnable
 * The system's id is in nid=, hexadecimal up to JDK 17, and in newer versions also in the
 * brackets, which alone have it while the thread carries a virtual thread. */
static bool parse_attributes(struct fg_span rest, uint64_t *tid)
{
    bool has_address = false;
    for (struct fg_span word; (word = fg_span_word(&rest)).length > 0;) {
        if (fg_text_skip(&word, "nid=")) {
            if (!(fg_span_starts_with(word, "0x") ? fg_parse_hex : fg_parse_decimal)(word, tid))
                *tid = 0;
        } else if (has_address) {
            continue;
        } else if (fg_span_starts_with(word, "tid=0x")) {
            has_address = true;
        } else if (fg_text_skip(&word, "[")) {
            if (!fg_parse_decimal(fg_text_digits(&word), tid))
                *tid = 0;
        } else if (!fg_span_starts_with(word, "#") && !fg_span_find(word, "=") &&
                   !fg_span_is(word, "daemon")) {
            return false;
        }
    }
    return has_address;
}

/* "Thread 4101: (state = IN_NATIVE)" has the JVM's own state, in which BLOCKED is any wait. */
static bool parse_old_agent_header(struct fg_span text, struct fg_dump_header *header)
{
    if (!fg_text_skip(&text, "Thread ") || !fg_parse_decimal(fg_text_digits(&text), &header->tid) ||
        !fg_text_skip(&text, ": (state = ") || !fg_span_ends_with(text, ")"))
        return false;
    if (fg_span_starts_with(text, "BLOCKED"))
        header->states = FG_STATE_BLOCKED | FG_STATE_WAITING | FG_STATE_TIMED_WAITING;
    else if (fg_span_starts_with(text, "IN_"))
        header->states = FG_STATE_RUNNABLE;
    return true;
}

/* What follows the name in ThreadInfo.toString(), in Dropwizard's dump, and in that of VisualVM and
 * Spring Boot, which has the state on the next line:
 *     "main" daemon prio=5 Id=1 BLOCKED on Kiln@1a2b3c owned by "stoker" Id=21
 *     "main" id=1 state=BLOCKED
 *     "main" - Thread t@1 */
static bool parse_thread_info_attributes(struct fg_span rest, struct fg_dump_header *header)
{
    if (fg_text_skip(&rest, "- Thread t@"))
        return fg_parse_decimal(fg_text_digits(&rest), &header->tid) && rest.length == 0;
    bool has_id = false;
    for (int i = 0; i < THREAD_INFO_WORD_LIMIT; i++) {
        struct fg_span word = fg_span_word(&rest);
        fg_text_skip(&word, "state=");
        header->states = fg_dump_state(word);
        if (header->states)
            return has_id;
        if (fg_text_skip(&word, "Id=") || fg_text_skip(&word, "id="))
            has_id = fg_parse_decimal(word, &header->tid);
        else if (!fg_span_find(word, "=") && !fg_span_is(word, "daemon"))
            return false;
    }
    return false;
}

/* The name may hold quotes, and the owner of a lock is quoted after it. */
static bool parse_thread_info_header(struct fg_span text, struct fg_dump_header *header)
{
    for (struct fg_span name = text, rest; fg_text_cut(&name, "\" ", &rest); name = rest) {
        *header =
            (struct fg_dump_header){.source = FG_DUMP_THREAD_INFO,
                                    .name = fg_span_between(text.bytes, name.bytes + name.length)};
        if (parse_thread_info_attributes(rest, header))
            return true;
    }
    return false;
}

bool fg_dump_starts_numbered_name(struct fg_span text)
{
    return fg_text_skip(&text, "#") && fg_text_digits(&text).length > 0 &&
           fg_span_starts_with(text, " \"");
}

/*     #27 "fire" virtual WAITING 2026-03-01T12:00:00.123456789Z
 * JDK 21 prints no state and no time. */
static bool parse_numbered_header(struct fg_span text, struct fg_dump_header *header)
{
    struct fg_span rest;
    *header = (struct fg_dump_header){.source = FG_DUMP_TO_FILE, .name = text};
    if (!fg_dump_starts_numbered_name(text) || !fg_text_cut_last(&header->name, '"', &rest) ||
        !fg_span_find(header->name, "\""))
        return false;
    text = fg_span_drop(text, strlen("#"));
    fg_text_skip(&rest, " virtual");
    bool has_state = rest.length > 0;
    header->states = fg_dump_state(fg_span_word(&rest));
    return fg_parse_decimal(fg_text_digits(&text), &header->tid) && (!has_state || header->states);
}

bool fg_dump_parse_header(struct fg_span text, struct fg_dump_header *header)
{
    *header = (struct fg_dump_header){.source = FG_DUMP_AGENT, .name = fg_span_of("")};
    if (parse_old_agent_header(text, header))
        return true;
    if (fg_text_skip(&text, "----------------- ")) {
        header->is_mixed = true;
        return fg_parse_decimal(fg_text_digits(&text), &header->tid) &&
               fg_span_is(text, " -----------------");
    }
    /* A name may hold quotes; what follows it holds none. */
    struct fg_span rest;
    *header = (struct fg_dump_header){.source = FG_DUMP_JVM, .name = text};
    if (!fg_text_cut_last(&header->name, '"', &rest))
        return false;
    return parse_attributes(rest, &header->tid) || parse_numbered_header(text, header) ||
           parse_thread_info_header(text, header);
}

/* "java.lang.Thread.run(java.base@17/Thread.java:840)" */
bool fg_dump_parse_element(struct fg_span text, struct fg_frame_text *frame)
{
    struct fg_span location;
    *frame = (struct fg_frame_text){.symbol = text, .code = FG_CODE_JIT};
    if (!fg_java_is_stack_element(text) || !fg_text_cut(&frame->symbol, "(", &location))
        return false;
    if (fg_text_cut(&location, ")", NULL) && fg_span_find(location, ":"))
        frame->source = fg_span_base_name(location);

    /* Java code that prints a frame puts the loader and module first: "app//", "java.base@17/". A
     * slash before a digit belongs to the name of a hidden class. */
    for (struct fg_span rest = frame->symbol, after; fg_text_cut(&rest, "/", &after); rest = after)
        if (after.length > 0 && !fg_is_digit(after.bytes[0]))
            frame->symbol = after;
    return true;
}

/* "Kiln.fire(int)", then " @bci=4, line=12 (Compiled frame)" or " bci:4 line:12 (...)" */
static bool parse_agent_frame(struct fg_span text, const char *index_mark, const char *line_mark,
                              struct fg_frame_text *frame)
{
    struct fg_span rest;
    frame->symbol = text;
    if (!fg_text_cut(&frame->symbol, index_mark, &rest) || !fg_java_is_stack_element(frame->symbol))
        return false;
    fg_text_cut(&frame->symbol, "(", NULL);
    struct fg_span line;
    if (fg_text_cut(&rest, line_mark, &line))
        frame->source = fg_text_digits(&line);
    return true;
}

static bool parse_mixed_frame(struct fg_span text, struct fg_frame_text *frame)
{
    /* Of the methods that are inlined into one frame, only the first has the address. */
    struct fg_span rest = text;
    struct fg_span address = fg_span_word(&rest);
    uint64_t number;
    bool has_address = fg_text_skip(&address, "0x") && fg_parse_hex(address, &number);
    text = has_address ? fg_span_trim(rest) : text;
    if (fg_text_skip(&text, "* "))
        return parse_agent_frame(text, " bci:", " line:", frame);
    if (!has_address)
        return false;

    frame->address = address;
    if (fg_span_is(text, "????????"))
        text.length = 0;
    if (!fg_text_cut(&text, " (Native method)", NULL))
        frame->code = FG_CODE_NATIVE;
    fg_text_cut(&text, " + 0x", NULL);
    frame->symbol = text;
    return true;
}

bool fg_dump_parse_frame(struct fg_span text, bool is_mixed, struct fg_frame_text *frame)
{
    *frame = (struct fg_frame_text){.code = FG_CODE_JIT};
    if (is_mixed)
        return parse_mixed_frame(text, frame);
    if (fg_text_skip(&text, "at "))
        return fg_dump_parse_element(text, frame);
    return fg_text_skip(&text, "- ") && parse_agent_frame(text, " @bci=", " line=", frame);
}
