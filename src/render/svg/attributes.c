/* Reads the file of --nameattr. Attribute names, values and link schemes are checked against lists
 * of safe ones, so that the file cannot add script to a picture. */
#include "attributes.h"

#include <inttypes.h>
#include <strings.h>

#include "fg/base/input.h"
#include "fg/base/utf8.h"

static const char *const safe_schemes[] = {"http", "https", "file", "mailto"};

static const char *const safe_names[] = {
    "id",           "class",           "rel",          "cursor",           "opacity",
    "fill-opacity", "stroke",          "stroke-width", "stroke-dasharray", "font-weight",
    "font-style",   "text-decoration",
};

struct attribute_line {
    struct fg_attribute_file *file;
    struct fg_attributes attributes;
    struct fg_span values[FG_COUNT(safe_names)]; /* XML allows each name once */
};

static bool is_safe_link(struct fg_span link)
{
    size_t length = 0;
    while (length < link.length && !fg_span_find_last(fg_span_of(":/?#"), link.bytes[length]))
        length++;
    if (length == link.length || link.bytes[length] != ':')
        return true;
    for (size_t i = 0; i < FG_COUNT(safe_schemes); i++)
        if (length == strlen(safe_schemes[i]) &&
            strncasecmp(link.bytes, safe_schemes[i], length) == 0)
            return true;
    return false;
}

/* With no brackets there is no url(), and with no quotes nothing needs escaping. */
static bool is_plain_value(struct fg_span value)
{
    return fg_plain_length(value) == value.length &&
           fg_span_identifier_length(value, " #.,%_-") == value.length;
}

static bool take_attribute(struct attribute_line *entry, struct fg_span name, struct fg_span value)
{
    static const char *const own_ids[] = {"background", "hatch", "heading",
                                          "legend",     "panes", "frames"};
    for (size_t i = 0; fg_span_is(name, "id") && i < FG_COUNT(own_ids); i++)
        if (fg_span_is(value, own_ids[i]))
            return false;
    /* The viewer's own ids start with "fg-". */
    if (!is_plain_value(value) || fg_span_starts_with(value, "fg-"))
        return false;
    for (size_t i = 0; i < FG_COUNT(safe_names); i++) {
        if (fg_span_is(name, safe_names[i])) {
            entry->values[i] = value;
            return true;
        }
    }
    return false;
}

/* `text` is XML: name="value" name='value'... */
static bool take_extras(struct attribute_line *entry, struct fg_span text)
{
    bool is_all_taken = true;
    while ((text = fg_span_trim(text)).length > 0) {
        struct fg_span name = fg_span_split(&text, '=');
        if (!fg_span_starts_with(text, "\"") && !fg_span_starts_with(text, "'"))
            return false;
        char quote = text.bytes[0];
        text = fg_span_drop(text, 1);
        is_all_taken &= take_attribute(entry, name, fg_span_split(&text, quote));
    }
    return is_all_taken;
}

static bool holds_extras(struct fg_span key)
{
    return fg_span_is(key, "g_extra") || fg_span_is(key, "a_extra");
}

static bool take_field(struct attribute_line *entry, struct fg_span key, struct fg_span value)
{
    const char **text = NULL;
    if (fg_span_is(key, "title"))
        text = &entry->attributes.title;
    else if (fg_span_is(key, "href") && is_safe_link(value))
        text = &entry->attributes.href;
    else if (fg_span_is(key, "target") && is_plain_value(value))
        text = &entry->attributes.target;
    else if (holds_extras(key))
        return take_extras(entry, value);
    else
        return take_attribute(entry, key, value);
    *text = fg_arena_copy(&entry->file->arena, value);
    return true;
}

static void keep_entry(struct attribute_line *entry, struct fg_span name)
{
    struct fg_attribute_file *file = entry->file;
    FG_AUTO_BUFFER struct fg_buffer others = {0};
    for (size_t i = 0; i < FG_COUNT(safe_names); i++)
        if (entry->values[i].length > 0)
            fg_buffer_printf(&others, " %s=\"%.*s\"", safe_names[i],
                             FG_SPAN_ARGUMENTS(entry->values[i]));
    entry->attributes.others = fg_arena_copy(&file->arena, fg_buffer_span(&others));
    uint32_t id = fg_strings_intern(&file->names, name);
    FG_ARRAY_EXTEND(&file->entries, (size_t)id + 1);
    file->entries.items[id] = entry->attributes;
}

bool fg_attribute_file_read(struct fg_attribute_file *file, const char *path,
                            const struct fg_log *log, struct fg_error *error)
{
    FG_AUTO_INPUT struct fg_input *input = fg_input_open(path, log, error);
    struct fg_span line;
    enum fg_read status = FG_READ_FAILED;
    while (input && (status = fg_input_line(input, &line, error)) == FG_READ_MORE) {
        if (fg_span_trim(line).length == 0)
            continue;
        uint64_t number = fg_input_line_number(input);
        struct fg_span name = fg_span_trim(fg_span_split(&line, '\t'));
        if (line.length == 0)
            return fg_fail(error, "%s:%" PRIu64 ": a tab and key=value must follow the name", path,
                           number);
        struct attribute_line entry = {file};
        while (line.length > 0) {
            struct fg_span value = fg_span_trim(fg_span_split(&line, '\t'));
            struct fg_span key = fg_span_split(&value, '=');
            if (key.length > 0 && !take_field(&entry, key, value))
                fg_log(log, "%s:%" PRIu64 ": %s%.*s is unknown or could run script; left out", path,
                       number, holds_extras(key) ? "something in " : "", FG_SPAN_ARGUMENTS(key));
        }
        keep_entry(&entry, name);
    }
    return status == FG_READ_END;
}

void fg_attribute_file_deinit(struct fg_attribute_file *file)
{
    fg_strings_deinit(&file->names);
    FG_ARRAY_FREE(&file->entries);
    fg_arena_deinit(&file->arena);
}

const struct fg_attributes *fg_attributes_of(const struct fg_attribute_file *file,
                                             struct fg_span name)
{
    uint32_t id;
    return fg_strings_find(&file->names, name, &id) ? &file->entries.items[id] : NULL;
}
