/* The head of an input usually ends within the document, and json-c gives no value for that. So
 * this only follows strings and brackets, and leaves the syntax for the reader to check. */
#include "outline.h"

/* Enough for every signature, and a bound on the memory that the paths take. */
#define PATH_DEPTH_LIMIT 5
#define PATH_LENGTH_LIMIT 64

struct scanner {
    struct fg_buffer path;
    size_t depth;
    size_t lengths[PATH_DEPTH_LIMIT]; /* of the path of each open object or array */
};

/* `text` starts at the opening quote. The length includes both quotes, if the second is there. */
static size_t string_length(struct fg_span text)
{
    for (size_t i = 1; i < text.length; i++) {
        if (text.bytes[i] == '"')
            return i + 1;
        i += text.bytes[i] == '\\';
    }
    return text.length;
}

static void enter(struct scanner *scanner, char bracket)
{
    if (scanner->depth < PATH_DEPTH_LIMIT) {
        if (bracket == '[')
            fg_buffer_add_text(&scanner->path, "[]");
        scanner->lengths[scanner->depth] = scanner->path.count;
    }
    scanner->depth++;
}

static void leave(struct scanner *scanner)
{
    scanner->depth--;
    if (scanner->depth > 0 && scanner->depth <= PATH_DEPTH_LIMIT)
        scanner->path.count = scanner->lengths[scanner->depth - 1];
}

static void add_member(struct scanner *scanner, struct fg_span key, struct fg_strings *paths)
{
    if (scanner->depth > PATH_DEPTH_LIMIT)
        return;
    scanner->path.count = scanner->lengths[scanner->depth - 1];
    if (scanner->depth > 1)
        fg_buffer_add_text(&scanner->path, ".");
    fg_buffer_add(&scanner->path, fg_span_take(key, FG_MIN(key.length, PATH_LENGTH_LIMIT)));
    if (scanner->path.count < PATH_LENGTH_LIMIT)
        fg_strings_intern(paths, fg_buffer_span(&scanner->path));
}

void fg_json_outline_init(struct fg_json_outline *outline, struct fg_head head)
{
    *outline = (struct fg_json_outline){0};
    struct fg_span text = fg_json_from_start(head);
    struct scanner scanner = {0};
    struct fg_span last_string = {0};
    size_t offset = 0;
    while (offset < text.length && (offset == 0 || scanner.depth > 0)) {
        char byte = text.bytes[offset];
        size_t length = byte == '"' ? string_length(fg_span_drop(text, offset)) : 1;
        if (byte == '"' && length >= 2)
            last_string = (struct fg_span){text.bytes + offset + 1, length - 2};
        else if (byte == ':')
            add_member(&scanner, last_string, &outline->paths);
        else if (byte == '{' || byte == '[')
            enter(&scanner, byte);
        else if (byte == '}' || byte == ']')
            leave(&scanner);
        offset += length;
    }
    outline->text = fg_span_take(text, offset);
    fg_buffer_deinit(&scanner.path);
}

void fg_json_outline_deinit(struct fg_json_outline *outline)
{
    fg_strings_deinit(&outline->paths);
}

bool fg_json_outline_matches(const struct fg_json_outline *outline, const char *prefix,
                             const char *signature)
{
    if (outline->text.length == 0)
        return false;
    FG_AUTO_BUFFER struct fg_buffer wanted = {0};
    struct fg_span rest = fg_span_of(signature);
    for (struct fg_span word; (word = fg_span_word(&rest)).length > 0;) {
        bool is_text = fg_span_ends_with(word, "\"");
        wanted.count = 0;
        fg_buffer_add_text(&wanted, is_text ? "" : prefix);
        fg_buffer_add(&wanted, word);
        if (is_text ? !fg_span_find(outline->text, fg_buffer_text(&wanted))
                    : !fg_strings_find(&outline->paths, fg_buffer_span(&wanted), &(uint32_t){0}))
            return false;
    }
    return true;
}
