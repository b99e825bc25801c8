/* A name is Ruby's own label for the bytecode, such as "block in parse", with the class put before
 * the method's name and the path after it. Reading all that takes some twenty system calls, so
 * there are two caches:
 *
 * - The name, by the addresses of all its parts and by the method's serial number. Four objects
 * must be read to make that key.
 * - That key and the line, by the addresses of the iseq, the method entry and the pc, which need no
 *   reading. This is only for methods and blocks from a file. They are seldom freed, and the three
 *   come from separate allocations. The code of an eval, a class body or a file's top level is
 *   freed all the time, often for other code of the same size to take its place. */
#include "names.h"

#include "fg/base/memory.h"
#include "lines.h"

#define PREFIX "rb::"

/* Of the methods that are part of the interpreter. Which of those are in C varies by version. */
#define BUILT_IN_PATH "<internal:"

#define ISEQ_BODY 16
#define BODY_LOCATION 64
#define SPECIAL_VARIABLES_METHOD 8
#define METHOD_TYPE_MASK 0xf

enum method_type {
    METHOD_OF_BYTECODE = 0,
    METHOD_IN_C = 1,
    METHOD_OF_BLOCK = 4
};

enum iseq_type {
    ISEQ_TOP = 0,
    ISEQ_CLASS = 3,
    ISEQ_EVAL = 6
};

/* rb_method_entry_t. */
struct entry {
    uint64_t flags, class, definition;
};

/* rb_method_definition_t. */
struct definition {
    uint32_t type;
    uint64_t code; /* the iseq, or the C function */
    uint64_t others[2];
    uint64_t id;
    uint64_t serial;
};

/* Parts of rb_iseq_constant_body. */
struct body {
    uint64_t address;
    struct {
        uint32_t type, word_count;
        uint64_t words;
    } code;
    struct {
        uint64_t paths, base_label, label;
    } location;
};

/* In the cache, the name follows this. */
struct description {
    uint64_t value;
    uint32_t path_length; /* the path ends the name */
    bool is_lasting;
};

struct known_place {
    uint64_t key;
    uint32_t line;
};

static uint64_t key_of(enum fg_ruby_key kind, const uint64_t *words, size_t count)
{
    uint64_t key = fg_walk_key(0, kind);
    for (size_t index = 0; index < count; index++)
        key = fg_walk_key(key, words[index]);
    return key;
}

static void fill_frame(struct description description, struct fg_span name,
                       struct fg_language_frame *frame)
{
    size_t path_length = FG_MIN(description.path_length, name.length);
    frame->name = name;
    frame->file = (struct fg_span){name.bytes + name.length - path_length, path_length};
    frame->value = description.value;
}

/* Leaves the name in `ruby->name`. */
static bool recall_name(struct fg_ruby *ruby, uint64_t key, struct description *description)
{
    struct fg_span bytes;
    if (!fg_walk_recall(ruby->walk, key, &bytes) || bytes.length < sizeof(*description))
        return false;
    memcpy(description, bytes.bytes, sizeof(*description));
    ruby->name.length = 0;
    fg_walk_text_add(&ruby->name, (struct fg_span){bytes.bytes + sizeof(*description),
                                                   bytes.length - sizeof(*description)});
    return true;
}

static void remember_name(struct fg_ruby *ruby, uint64_t key, const struct description *description)
{
    struct fg_walk_text *both = &ruby->other;
    if (ruby->name.length > sizeof(both->bytes) - sizeof(*description))
        return;
    memcpy(both->bytes, description, sizeof(*description));
    memcpy(both->bytes + sizeof(*description), ruby->name.bytes, ruby->name.length);
    both->length = sizeof(*description) + ruby->name.length;
    fg_walk_remember(ruby->walk, key, fg_walk_text_span(both));
}

static bool read_entry(struct fg_ruby *ruby, uint64_t method, struct entry *entry)
{
    return fg_ruby_type_of(ruby, method) == FG_RUBY_METHOD_ENTRY &&
           fg_walk_read(ruby->walk, method, entry, sizeof(*entry));
}

static bool read_definition(struct fg_ruby *ruby, const struct entry *entry,
                            struct definition *definition)
{
    if (!fg_walk_read(ruby->walk, entry->definition, definition, sizeof(*definition)))
        return false;
    definition->type &= METHOD_TYPE_MASK;
    return true;
}

static bool add_method(struct fg_ruby *ruby, const struct entry *entry, uint64_t id)
{
    fg_ruby_add_owner(ruby, entry->class, &ruby->name);
    return fg_ruby_add_id(ruby, id, &ruby->name);
}

bool fg_ruby_name_c_method(struct fg_ruby *ruby, uint64_t method, struct fg_language_frame *frame)
{
    struct entry entry;
    if (!read_entry(ruby, method, &entry))
        return false;
    const uint64_t parts[] = {method, entry.class, entry.definition};
    uint64_t key = key_of(FG_RUBY_KEY_C_METHOD, parts, FG_COUNT(parts));
    struct description description = {0};
    if (!recall_name(ruby, key, &description)) {
        struct definition definition;
        if (!read_definition(ruby, &entry, &definition))
            return false;
        description.value = definition.type == METHOD_IN_C ? definition.code : 0;
        ruby->name.length = 0;
        fg_walk_text_add(&ruby->name, fg_span_of(PREFIX));
        if (add_method(ruby, &entry, definition.id))
            remember_name(ruby, key, &description);
        else
            fg_walk_text_add(&ruby->name, fg_span_of("[unknown]"));
    }
    fill_frame(description, fg_walk_text_span(&ruby->name), frame);
    return true;
}

static bool read_body(struct fg_ruby *ruby, uint64_t iseq, struct body *body)
{
    if (fg_ruby_type_of(ruby, iseq) != FG_RUBY_ISEQ)
        return false;
    body->address = fg_walk_word(ruby->walk, iseq + ISEQ_BODY);
    return fg_walk_read(ruby->walk, body->address, &body->code, sizeof(body->code)) &&
           fg_walk_read(ruby->walk, body->address + BODY_LOCATION, &body->location,
                        sizeof(body->location));
}

/* The label is some words and then the base label, which is the name of the method. */
static bool add_label(struct fg_ruby *ruby, const struct body *body, const struct entry *entry)
{
    struct fg_walk_text *label = &ruby->label;
    struct fg_walk_text *base = &ruby->other;
    label->length = base->length = 0;
    if (!fg_ruby_add_string(ruby, body->location.label, label))
        return false;
    size_t split = 0;
    bool has_owner =
        entry && fg_ruby_add_string(ruby, body->location.base_label, base) &&
        base->length <= label->length &&
        memcmp(label->bytes + label->length - base->length, base->bytes, base->length) == 0;
    if (has_owner) {
        split = label->length - base->length;
        fg_walk_text_add(&ruby->name, (struct fg_span){label->bytes, split});
        fg_ruby_add_owner(ruby, entry->class, &ruby->name);
    }
    fg_walk_text_add(&ruby->name, (struct fg_span){label->bytes + split, label->length - split});
    return true;
}

/* `paths` is one string, or the path as it was given and the real one, which an eval lacks. */
static bool add_path(struct fg_ruby *ruby, const struct body *body, struct description *description)
{
    uint64_t paths = body->location.paths;
    struct fg_walk_text *path = &ruby->other;
    path->length = 0;
    bool is_file = fg_ruby_add_string(ruby, paths, path) ||
                   fg_ruby_add_string(ruby, fg_ruby_element(ruby, paths, 1), path);
    if (!is_file && !fg_ruby_add_string(ruby, fg_ruby_element(ruby, paths, 0), path))
        return false;
    bool is_built_in = path->length >= sizeof(BUILT_IN_PATH) &&
                       memcmp(path->bytes, BUILT_IN_PATH, sizeof(BUILT_IN_PATH) - 1) == 0;
    uint32_t type = body->code.type;
    description->is_lasting =
        (is_file || is_built_in) && type != ISEQ_TOP && type != ISEQ_CLASS && type != ISEQ_EVAL;
    if (is_built_in || path->length == 0)
        return true;
    fg_walk_text_add(&ruby->name, fg_span_of(":"));
    size_t start = ruby->name.length;
    fg_walk_text_add(&ruby->name, fg_walk_text_span(path));
    description->path_length = (uint32_t)(ruby->name.length - start);
    return true;
}

/* While an extension is initialised, a frame with empty bytecode has its path as its label. */
static bool stands_for_extension(struct fg_ruby *ruby, const struct body *body)
{
    return body->code.type == ISEQ_TOP &&
           body->location.label == fg_ruby_element(ruby, body->location.paths, 0);
}

/* `entry` is NULL outside a method. */
static bool describe(struct fg_ruby *ruby, const struct body *body, const struct entry *entry,
                     const struct definition *definition, struct description *description)
{
    ruby->name.length = 0;
    if (stands_for_extension(ruby, body))
        return true;
    description->value = fg_walk_word(ruby->walk, body->code.words);
    fg_walk_text_add(&ruby->name, fg_span_of(PREFIX));
    if (entry && definition->type == METHOD_OF_BLOCK) {
        if (add_method(ruby, entry, definition->id))
            return add_path(ruby, body, description);
        ruby->name.length = sizeof(PREFIX) - 1;
        entry = NULL;
    }
    return add_label(ruby, body, entry) && add_path(ruby, body, description);
}

/* False unless the bytecode is proved to be the method's, or to lie within it. */
static bool read_method(struct fg_ruby *ruby, struct fg_ruby_place place, const struct body *body,
                        struct entry *entry, struct definition *definition)
{
    if (!read_entry(ruby, place.method, entry) || !read_definition(ruby, entry, definition))
        return false;
    if (place.is_defined_by_block)
        return definition->type == METHOD_OF_BLOCK;
    return definition->type == METHOD_OF_BYTECODE &&
           definition->code ==
               fg_walk_word(ruby->walk, body->address + ruby->offsets->body_local_iseq);
}

static uint64_t key_of_place(struct fg_ruby_place place)
{
    const uint64_t parts[] = {place.iseq, place.method, place.pc};
    return key_of(FG_RUBY_KEY_PLACE, parts, FG_COUNT(parts));
}

static bool recall_place(struct fg_ruby *ruby, struct fg_ruby_place place,
                         struct fg_language_frame *frame)
{
    struct fg_span bytes;
    struct known_place known;
    struct description description;
    if (!fg_walk_recall(ruby->walk, key_of_place(place), &bytes) || bytes.length != sizeof(known))
        return false;
    memcpy(&known, bytes.bytes, sizeof(known));
    if (!recall_name(ruby, known.key, &description))
        return false;
    fill_frame(description, fg_walk_text_span(&ruby->name), frame);
    frame->line = known.line;
    return true;
}

static bool read_place(struct fg_ruby *ruby, struct fg_ruby_place place,
                       struct fg_language_frame *frame)
{
    struct body body;
    if (!read_body(ruby, place.iseq, &body))
        return false;
    struct entry entry;
    struct definition definition;
    bool is_method = read_method(ruby, place, &body, &entry, &definition);
    const uint64_t parts[] = {
        place.iseq,
        body.address,
        body.code.words,
        body.location.label,
        body.location.paths,
        is_method ? entry.class : 0,
        is_method ? definition.serial : 0,
    };
    struct known_place known = {key_of(FG_RUBY_KEY_BYTECODE, parts, FG_COUNT(parts))};
    struct description description = {0};
    if (!recall_name(ruby, known.key, &description)) {
        if (!describe(ruby, &body, is_method ? &entry : NULL, &definition, &description))
            return false;
        remember_name(ruby, known.key, &description);
    }
    fill_frame(description, fg_walk_text_span(&ruby->name), frame);

    /* The pc is past the instruction that runs. YJIT leaves it unset until something needs it. */
    uint64_t position = (place.pc - body.code.words) / sizeof(uint64_t);
    if (position > body.code.word_count)
        return true;
    if (fg_walk_wants_lines(ruby->walk))
        frame->line = known.line = fg_ruby_line(ruby, body.address, position - (position > 0));
    if (description.is_lasting)
        fg_walk_remember(ruby->walk, key_of_place(place),
                         (struct fg_span){(const char *)&known, sizeof(known)});
    return true;
}

bool fg_ruby_name_bytecode(struct fg_ruby *ruby, struct fg_ruby_place place,
                           struct fg_language_frame *frame)
{
    if (recall_place(ruby, place, frame))
        return true;
    /* A call that sets $~ or $_ gets an object for them, which takes over the slot. */
    if (fg_ruby_type_of(ruby, place.method) == FG_RUBY_SPECIAL_VARIABLES) {
        place.method = fg_walk_word(ruby->walk, place.method + SPECIAL_VARIABLES_METHOD);
        if (recall_place(ruby, place, frame))
            return true;
    }
    return read_place(ruby, place, frame);
}
