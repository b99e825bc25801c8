/* A string's hash differs in each process, so a key is found by a pass over a dictionary's entries.
 * Where it was found is remembered, and tried first the next time.
 *
 * An instance keeps its attributes in a dictionary, or in an array of values whose keys belong to
 * its class. Each version since 3.11 has found that array in another way. */
#include "objects.h"

#include "fg/base/memory.h"

#define WORD UINT64_C(8)

/* From the end of the object's header. */
#define STRING_STATE (2 * WORD)
#define DICTIONARY_KEYS (2 * WORD)
#define DICTIONARY_VALUES (3 * WORD)
#define TYPE_FLAGS 152
#define TYPE_DICTIONARY_OFFSET 272

#define HAS_INLINE_VALUES (1 << 2)
#define HAS_MANAGED_DICTIONARY (1 << 4)

/* Of one dictionary. That of the modules is the largest that is searched. */
#define MOST_ENTRIES 65536

#define LONGEST_KEY 16

struct string {
    uint64_t data;
    uint64_t length;
    unsigned width; /* of a character, in bytes */
    bool is_ascii;
};

static bool find_string(struct fg_python python, uint64_t address, struct string *string)
{
    const struct fg_python_layout *layout = python.layout;
    uint64_t fields = address + fg_python_header_size(python);
    uint64_t words[3];
    if (!fg_walk_read(python.walk, fields, words, sizeof(words)))
        return false;
    unsigned state = (unsigned)words[STRING_STATE / WORD] >>
                     (layout->is_free_threaded && layout->minor_version >= 14 ? 8 : 2);
    bool is_compact = state & 8;
    bool is_ascii = state & 16;
    /* Before 3.12 there were fields for a copy in wchar_t. */
    bool has_wide_copy = layout->minor_version < 12;
    uint64_t after_ascii = fields + (has_wide_copy ? 4 : 3) * WORD;
    uint64_t after_compact = after_ascii + (has_wide_copy ? 3 : 2) * WORD;
    *string =
        (struct string){is_ascii ? after_ascii : after_compact, words[0], state & 7, is_ascii};
    if (!is_compact)
        string->data = fg_walk_word(python.walk, after_compact);
    return string->width == 1 || string->width == 2 || string->width == 4;
}

bool fg_python_read_string(struct fg_python python, uint64_t address, struct fg_walk_text *text)
{
    static const enum fg_encoding encodings[] = {
        [1] = FG_ENCODING_LATIN_1, [2] = FG_ENCODING_UTF_16, [4] = FG_ENCODING_UTF_32};
    struct string string;
    return find_string(python, address, &string) &&
           fg_walk_read_text(python.walk, string.data, string.length,
                             string.is_ascii ? FG_ENCODING_BYTES : encodings[string.width], text);
}

static bool string_is(struct fg_python python, uint64_t address, struct fg_span text)
{
    struct string string;
    char bytes[LONGEST_KEY];
    return text.length <= sizeof(bytes) && find_string(python, address, &string) &&
           string.width == 1 && string.length == text.length &&
           fg_walk_read(python.walk, string.data, bytes, text.length) &&
           memcmp(bytes, text.bytes, text.length) == 0;
}

/* Each entry ends with its key and its value. Unless all keys are strings, a hash comes first. */
struct table {
    uint64_t entries;
    uint64_t count;
    uint64_t entry_size;
    uint64_t values; /* an array that has them in place of the entries; or 0 */
};

static struct table table_of(struct fg_python python, uint64_t keys, uint64_t values)
{
    uint64_t words[5];
    if (!fg_walk_read(python.walk, keys, words, sizeof(words)))
        return (struct table){0};
    if (python.layout->minor_version < 11) {
        uint64_t size = words[1];
        uint64_t index_size = size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4;
        return (struct table){keys + 5 * WORD + size * index_size, FG_MIN(words[4], MOST_ENTRIES),
                              3 * WORD, values};
    }
    unsigned log2_index_bytes = words[1] >> 8 & 31;
    bool has_hashes = (words[1] >> 16 & UINT8_MAX) == 0;
    if (values != 0 && python.layout->minor_version >= 13)
        values += WORD;
    return (struct table){keys + 4 * WORD + (UINT64_C(1) << log2_index_bytes),
                          FG_MIN(words[3], MOST_ENTRIES), (has_hashes ? 3 : 2) * WORD, values};
}

static struct table table_of_dictionary(struct fg_python python, uint64_t dictionary)
{
    uint64_t fields = dictionary + fg_python_header_size(python);
    if (dictionary == 0)
        return (struct table){0};
    return table_of(python, fg_walk_word(python.walk, fields + DICTIONARY_KEYS),
                    fg_walk_word(python.walk, fields + DICTIONARY_VALUES));
}

static uint64_t key_at(struct fg_python python, const struct table *table, uint64_t index)
{
    return fg_walk_word(python.walk, table->entries + (index + 1) * table->entry_size - 2 * WORD);
}

static uint64_t value_at(struct fg_python python, const struct table *table, uint64_t index)
{
    return fg_walk_word(python.walk, table->values != 0
                                         ? table->values + index * WORD
                                         : table->entries + (index + 1) * table->entry_size - WORD);
}

/* How far a search came. It goes on from there, since new entries are added at the end. */
struct search {
    uint64_t index;
    uint64_t key; /* the string, if it was found at `index`; or 0 */
};

static uint64_t find_by_name(struct fg_python python, struct table table, const char *name)
{
    struct fg_span text = fg_span_of(name);
    uint64_t cache_key = table.entries;
    for (size_t index = 0; index < text.length; index++)
        cache_key = fg_walk_key(cache_key, (unsigned char)name[index]);
    struct search search = {0};
    struct fg_span known;
    if (fg_walk_recall(python.walk, cache_key, &known) && known.length == sizeof(search))
        memcpy(&search, known.bytes, sizeof(search));
    if (search.key != 0 && search.index < table.count &&
        key_at(python, &table, search.index) == search.key)
        return value_at(python, &table, search.index);
    if (search.key == 0 && search.index == table.count)
        return 0;
    if (search.key != 0 || search.index > table.count)
        search = (struct search){0};
    for (; search.index < table.count; search.index++) {
        uint64_t key = key_at(python, &table, search.index);
        if (string_is(python, key, text)) {
            search.key = key;
            break;
        }
    }
    fg_walk_remember(python.walk, cache_key,
                     (struct fg_span){(const char *)&search, sizeof(search)});
    return search.key != 0 ? value_at(python, &table, search.index) : 0;
}

uint64_t fg_python_item_by_name(struct fg_python python, uint64_t dictionary, const char *key)
{
    return find_by_name(python, table_of_dictionary(python, dictionary), key);
}

/* An int below 2 to the 61st is its own hash. */
uint64_t fg_python_item_by_number(struct fg_python python, uint64_t dictionary, uint64_t key)
{
    struct table table = table_of_dictionary(python, dictionary);
    for (uint64_t index = table.count; table.entry_size == 3 * WORD && index-- > 0;)
        if (fg_walk_word(python.walk, table.entries + index * table.entry_size) == key)
            return value_at(python, &table, index);
    return 0;
}

/* The array of an instance that has no dictionary; otherwise 0, with the dictionary. */
static uint64_t find_values(struct fg_python python, uint64_t instance, uint64_t flags,
                            uint64_t *dictionary)
{
    const struct fg_python_layout *layout = python.layout;
    *dictionary = fg_walk_word(python.walk, instance - (layout->is_free_threaded ? 1 : 3) * WORD);
    if (layout->minor_version == 11)
        return *dictionary == 0 ? fg_walk_word(python.walk, instance - 4 * WORD) : 0;
    if (layout->minor_version == 12)
        return *dictionary % 2 == 1 ? *dictionary + 1 : 0;
    return *dictionary == 0 && (flags & HAS_INLINE_VALUES)
               ? instance + fg_python_header_size(python)
               : 0;
}

uint64_t fg_python_attribute(struct fg_python python, uint64_t instance, const char *name)
{
    uint64_t header_size = fg_python_header_size(python);
    uint64_t type = instance ? fg_walk_word(python.walk, instance + header_size - WORD) : 0;
    if (type == 0)
        return 0;
    uint64_t flags = fg_walk_word(python.walk, type + header_size + TYPE_FLAGS);
    uint64_t dictionary;
    uint64_t values = 0;
    if (python.layout->minor_version >= 11 && (flags & HAS_MANAGED_DICTIONARY)) {
        values = find_values(python, instance, flags, &dictionary);
    } else {
        uint64_t offset = fg_walk_word(python.walk, type + header_size + TYPE_DICTIONARY_OFFSET);
        dictionary = (int64_t)offset > 0 ? fg_walk_word(python.walk, instance + offset) : 0;
    }
    if (values == 0)
        return fg_python_item_by_name(python, dictionary, name);
    uint64_t keys = fg_walk_word(python.walk, type + python.layout->type_cached_keys);
    return find_by_name(python, table_of(python, keys, values), name);
}
