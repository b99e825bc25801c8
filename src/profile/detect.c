/* Decides whether a text with no facts line is folded stacks. Any text can have lines that end in a
 * number, and a table has little else, so the lines that parse are counted against the others. */
#include "fg/profile/folded.h"
#include "line.h"

/* Fewer lines than this may be a banner and a prompt, however few stacks there are. */
#define BANNER_LINES 10

/* Prose and source code put a space after a semicolon. */
static bool has_several_frames(struct fg_span stack)
{
    for (size_t i = 1; i + 1 < stack.length; i++)
        if (stack.bytes[i] == ';' && !fg_is_blank(stack.bytes[i + 1]))
            return true;
    return false;
}

bool fg_is_table_row(struct fg_span stack)
{
    if (stack.length == 0 || memchr(stack.bytes, ';', stack.length))
        return false;
    if (fg_span_find(stack, "  ") || fg_span_find(stack, "\t"))
        return true;
    /* A differential whose name ends in a number has three. */
    size_t numbers = 1;
    for (fg_weight number; numbers <= 3 && fg_line_take_weight(&stack, &number);)
        numbers++;
    return numbers > 3;
}

bool fg_is_mostly_other_text(uint64_t stack_lines, uint64_t other_lines)
{
    return other_lines >= BANNER_LINES && other_lines > 2 * stack_lines;
}

bool fg_folded_is_declared(struct fg_span line)
{
    return fg_line_is_facts(fg_span_trim(line));
}

enum fg_evidence fg_folded_evidence(struct fg_span lines)
{
    uint64_t stacks = 0;
    uint64_t others = 0;
    uint64_t with_callers = 0;
    while (lines.length > 0) {
        struct fg_span line = fg_line_trim_end(fg_without_mark(fg_span_split(&lines, '\n')));
        if (line.length == 0 || fg_line_is_comment(line))
            continue;
        fg_weight weight;
        if (!fg_line_take_weight(&line, &weight) || fg_is_table_row(line) ||
            memchr(line.bytes, '\0', line.length)) {
            others++;
            continue;
        }
        stacks++;
        with_callers += has_several_frames(line);
    }
    if (2 * with_callers > stacks + others)
        return FG_EVIDENCE_STRONG;
    /* "Page 1" is a stack of one frame, so such stacks must be nearly all that there is. */
    bool is_likely = with_callers > 0 ? !fg_is_mostly_other_text(stacks, others)
                                      : stacks > 0 && others <= FG_MIN(stacks, 2 + stacks / 10);
    return is_likely ? FG_EVIDENCE_WEAK : FG_EVIDENCE_NONE;
}
