/* Parses the lines of a call chain, and tells kernel and JIT frames by their module. */
#include "syntax.h"

static bool remove_offset(struct fg_span *text)
{
    struct fg_span rest = *text;
    while (rest.length > 0 && fg_hex_digit(rest.bytes[rest.length - 1]) >= 0)
        rest.length--;
    if (rest.length == text->length || !fg_text_strip(&rest, "+0x"))
        return false;
    *text = rest;
    return true;
}

/* The parenthesis that opens the module at the end of `text`, or NULL. */
static const char *find_module(struct fg_span text)
{
    if (!fg_span_ends_with(text, ")"))
        return NULL;
    size_t depth = 0;
    for (size_t i = text.length; i-- > 0;) {
        if (text.bytes[i] == ')')
            depth++;
        if (text.bytes[i] != '(')
            continue;
        bool starts_word = i == 0 || fg_is_blank(text.bytes[i - 1]);
        depth -= depth > 0;
        /* A path need not balance its parentheses. */
        if (starts_word && (depth == 0 || text.bytes[i + 1] == '/'))
            return text.bytes + i;
        if (depth == 0 && !fg_span_find(text, " (/"))
            return NULL;
    }
    return NULL;
}

static enum fg_code code_in(struct fg_span module)
{
    static const char *const jit_prefixes[] = {"[JIT", "jitted-", "memfd:doublemapper"};
    static const char *const user_regions[] = {"[heap", "[stack", "[anon"};
    static const char *const kernel_prefixes[] = {"[", "vmlinux", "bpf_prog_"};
    static const char *const kernel_suffixes[] = {".ko", ".ko.gz", ".ko.xz", ".ko.zst"};

    struct fg_span name = fg_span_base_name(module);
    if (FG_STARTS_WITH_ANY(name, jit_prefixes) ||
        (fg_span_starts_with(name, "perf-") && fg_span_ends_with(name, ".map")) ||
        (fg_span_starts_with(name, "jit-") && fg_span_ends_with(name, ".dump")))
        return FG_CODE_JIT;
    if (FG_STARTS_WITH_ANY(name, kernel_prefixes) && !FG_STARTS_WITH_ANY(name, user_regions))
        return FG_CODE_KERNEL;
    return FG_ENDS_WITH_ANY(name, kernel_suffixes) ? FG_CODE_KERNEL : FG_CODE_NATIVE;
}

/* fg-record's modules for the frames that it reads from a runtime's memory. */
static const char *const language_modules[] = {"[python]", "[ruby]", "[php]",
                                               "[v8]",     "[jvm]",  NULL};

static void set_module(struct fg_frame_text *text, struct fg_span module)
{
    remove_offset(&module);
    fg_text_strip(&module, " (deleted)");
    text->is_inlined = fg_span_is(module, "inlined");
    if (text->is_inlined || fg_span_is(module, "[unknown]"))
        return;
    text->is_final = fg_span_matches_any(module, fg_span_is, language_modules);
    /* A frame with no symbol is named for its module, in brackets. */
    text->module =
        text->is_final ? fg_span_take(fg_span_drop(module, 1), module.length - 2) : module;
    text->code = text->is_final ? FG_CODE_JIT : code_in(module);
}

/* The fields that perf prints after a call chain. */
static const char *const trailers[] = {" ilen:", " insn:", " ABI:"};

/* With no call chain, the trailing fields share the frame's line. */
static struct fg_span without_trailers(struct fg_span text)
{
    for (size_t i = 0; i < FG_COUNT(trailers); i++)
        fg_text_cut(&text, trailers[i], NULL);
    return fg_span_trim(text);
}

enum fg_perf_match fg_perf_parse_frame(struct fg_span line, struct fg_frame_text *text)
{
    struct fg_span rest = fg_span_trim(line);
    *text = (struct fg_frame_text){.address = fg_span_word(&rest)};
    if (text->address.length == 0 || text->address.length > FG_PERF_ADDRESS_DIGITS)
        return FG_PERF_NO_FRAME;
    for (size_t i = 0; i < text->address.length; i++)
        if (fg_hex_digit(text->address.bytes[i]) < 0)
            return FG_PERF_NO_FRAME;

    rest = fg_span_ends_with(rest, ")") ? fg_span_trim(rest) : without_trailers(rest);
    const char *module = find_module(rest);
    if (module) {
        set_module(text, fg_span_between(module + 1, rest.bytes + rest.length - 1));
        rest = fg_span_trim(fg_span_between(rest.bytes, module));
    }
    bool has_offset = remove_offset(&rest);
    if (!fg_span_is(rest, "[unknown]"))
        text->symbol = rest;

    if (module)
        return FG_PERF_FRAME_WITH_MODULE;
    size_t width = (size_t)(text->address.bytes - line.bytes) + text->address.length;
    bool is_formatted = has_offset || line.bytes[0] == '\t' || width > FG_PERF_ADDRESS_DIGITS + 1;
    return is_formatted ? FG_PERF_FORMATTED_FRAME : FG_PERF_BARE_FRAME;
}

bool fg_perf_is_unindented_frame(struct fg_span line)
{
    struct fg_frame_text text;
    return fg_perf_parse_frame(line, &text) != FG_PERF_NO_FRAME &&
           text.address.bytes == line.bytes &&
           text.address.length >= FG_PERF_LEAST_ADDRESS_DIGITS &&
           !fg_span_ends_with(text.symbol, ":");
}

bool fg_perf_zero_address(struct fg_span raw, struct fg_buffer *zeroed)
{
    struct fg_span line = fg_perf_without_line_end(raw);
    const char *module = fg_span_find_last(line, '(');
    if (!module || line.bytes[0] != '\t' || module[-1] != ' ')
        return false;
    struct fg_span tail = fg_span_between(module - 1, raw.bytes + raw.length);
    if (memchr(tail.bytes, ')', tail.length) != line.bytes + line.length - 1)
        return false;

    const char *address = line.bytes + 1;
    while (*address == ' ')
        address++;
    const char *after = address;
    while (fg_hex_digit(*after) >= 0)
        after++;
    if (after == address || after - address > FG_PERF_ADDRESS_DIGITS || *after != ' ')
        return false;

    struct fg_span symbol = fg_span_between(after, tail.bytes);
    bool has_offset = remove_offset(&symbol);
    zeroed->count = 0;
    fg_buffer_add_text(zeroed, "\t0");
    fg_buffer_add(zeroed, symbol);
    if (has_offset)
        fg_buffer_add_text(zeroed, "+0x0");
    fg_buffer_add(zeroed, tail);
    return true;
}

/* Trims a source line to its location, and returns whether it marked the frame as inlined. */
static bool trim_source_line(struct fg_span *source)
{
    *source = fg_span_trim(*source);
    bool is_inlined = fg_text_strip(source, "(inlined)");
    fg_text_cut(source, " (discriminator ", NULL);
    *source = fg_span_trim(*source);
    return is_inlined;
}

bool fg_perf_is_source_line(struct fg_span line)
{
    if (!fg_span_starts_with(line, "  "))
        return false;
    struct fg_span source = line;
    trim_source_line(&source);
    if (source.length == 0)
        return true;
    if (fg_is_blank(line.bytes[2]) || fg_span_find(source, ": "))
        return false;

    /* "file.c:12", "file.c:?", "module[4a10]" or "symbol+26". */
    while (source.length > 0 && fg_is_digit(source.bytes[source.length - 1]))
        source.length--;
    return fg_span_ends_with(source, ":") || fg_span_ends_with(source, ":?") ||
           fg_span_ends_with(source, "]") || fg_span_ends_with(source, "+");
}

void fg_perf_parse_source_line(struct fg_span line, struct fg_frame_text *text)
{
    text->is_inlined |= trim_source_line(&line);
    /* Without line information perf prints "module[address]". Dropping the address lets frames
     * merge. */
    if (fg_span_ends_with(line, "]"))
        line = fg_span_split(&line, '[');
    if (!fg_span_starts_with(line, "??") && !fg_span_starts_with(line, ":"))
        text->source = line;
}

bool fg_perf_is_trailer(struct fg_span line)
{
    return FG_STARTS_WITH_ANY(line, trailers) ||
           (line.length > 1 && line.bytes[0] == '|' && fg_is_digit(line.bytes[1]));
}
