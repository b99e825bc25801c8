/* A name is Ruby's own label for the bytecode, such as "block in parse", with the class put before
 * the method's name and the path after it.
 *
 * That takes some twenty reads, so names are cached. No address will do as a key: code that is
 * evaluated or loaded again is often given the very slots of the code that it replaces. But each
 * definition of a method has a serial number that is never used again, and keeps the method's
 * bytecode and that of its blocks alive. The few frames outside methods are read every time. */
#include "names.h"

#include "fg/base/memory.h"
#include "lines.h"

#define PREFIX "rb::"

/* Of the methods that are part of the interpreter. Which of those are in C varies by version. */
#define BUILT_IN_PATH "<internal:"

#define ISEQ_BODY 16
#define BODY_LOCATION 64
#define SPECIAL_VARIABLES_METHOD 8
#define DEFINITION_TYPE_MASK 0xf

enum definition_type {
    DEFINED_AS_BYTECODE = 0,
    DEFINED_IN_C = 1,
    DEFINED_BY_BLOCK = 4
};

enum iseq_type {
    ISEQ_TOP = 0,
    ISEQ_EVAL = 6
};

struct method {
    struct {
        uint64_t flags, class, definition;
    } entry; /* rb_method_entry_t */
    struct {
        uint32_t type;
        uint64_t code; /* the iseq, or the C function */
        uint64_t others[2];
        uint64_t id;
        uint64_t serial;
    } definition; /* rb_method_definition_t */
};

/* The start of rb_iseq_constant_body. */
struct code {
    uint32_t type, word_count;
    uint64_t words;
};

/* The start of rb_iseq_location_t. */
struct location {
    uint64_t paths, base_label, label;
};

/* All that is known of a frame's code but its name, which follows this in the cache. */
struct description {
    uint64_t value;
    uint64_t body;
    struct code code;
    uint64_t path_length; /* the path ends the name */
};

static bool read_method(struct fg_ruby *ruby, uint64_t address, struct method *method)
{
    if (fg_ruby_type_of(ruby, address) != FG_RUBY_METHOD_ENTRY ||
        !fg_walk_read(ruby->walk, address, &method->entry, sizeof(method->entry)) ||
        !fg_walk_read(ruby->walk, method->entry.definition, &method->definition,
                      sizeof(method->definition)))
        return false;
    method->definition.type &= DEFINITION_TYPE_MASK;
    return true;
}

/* `iseq` is 0 for a method in C. */
static uint64_t key_of(const struct method *method, uint64_t iseq)
{
    uint64_t key = fg_walk_key(fg_walk_key(0, FG_RUBY_KEY_NAME), method->definition.serial);
    return fg_walk_key(fg_walk_key(key, method->entry.class), iseq);
}

/* Leaves the name in `ruby->name`. */
static bool recall_name(struct fg_ruby *ruby, uint64_t key, struct description *description)
{
    struct fg_span bytes;
    if (!fg_walk_recall(ruby->walk, key, &bytes) || bytes.length < sizeof(*description))
        return false;
    memcpy(description, bytes.bytes, sizeof(*description));
    ruby->name.length = 0;
    fg_walk_text_add(&ruby->name, fg_span_drop(bytes, sizeof(*description)));
    return true;
}

static void remember_name(struct fg_ruby *ruby, uint64_t key, const struct description *description)
{
    struct fg_walk_text *both = &ruby->other;
    if (ruby->name.length > sizeof(both->bytes) - sizeof(*description))
        return;
    both->length = 0;
    fg_walk_text_add(both, (struct fg_span){(const char *)description, sizeof(*description)});
    fg_walk_text_add(both, fg_walk_text_span(&ruby->name));
    fg_walk_remember(ruby->walk, key, fg_walk_text_span(both));
}

static void start_name(struct fg_ruby *ruby)
{
    ruby->name.length = 0;
    fg_walk_text_add(&ruby->name, fg_span_of(PREFIX));
}

static bool add_method(struct fg_ruby *ruby, const struct method *method)
{
    fg_ruby_add_owner(ruby, method->entry.class, &ruby->name);
    return fg_ruby_add_id(ruby, method->definition.id, &ruby->name);
}

bool fg_ruby_name_c_method(struct fg_ruby *ruby, uint64_t entry, struct fg_language_frame *frame)
{
    struct method method;
    if (!read_method(ruby, entry, &method))
        return false;
    struct description description = {0};
    if (!recall_name(ruby, key_of(&method, 0), &description)) {
        start_name(ruby);
        if (add_method(ruby, &method))
            remember_name(ruby, key_of(&method, 0), &description);
        else
            fg_walk_text_add(&ruby->name, fg_span_of("[unknown]"));
    }
    frame->name = fg_walk_text_span(&ruby->name);
    frame->value = method.definition.type == DEFINED_IN_C ? method.definition.code : 0;
    return true;
}

static uint64_t body_of(struct fg_ruby *ruby, uint64_t iseq)
{
    bool is_iseq = fg_ruby_type_of(ruby, iseq) == FG_RUBY_ISEQ;
    return is_iseq ? fg_walk_word(ruby->walk, iseq + ISEQ_BODY) : 0;
}

enum relation {
    UNRELATED,
    PART_OF_METHOD,
    EVALUATED_IN_METHOD, /* it may be freed while the method lasts */
};

static enum relation relation_of(struct fg_ruby *ruby, uint64_t iseq, const struct method *method)
{
    if (method->definition.type == DEFINED_BY_BLOCK)
        return PART_OF_METHOD;
    enum relation relation = PART_OF_METHOD;
    for (size_t depth = 0; depth < FG_RUBY_MOST_NESTED_BLOCKS; depth++) {
        uint64_t body = body_of(ruby, iseq);
        if (body == 0)
            break;
        if (iseq == method->definition.code)
            return relation;
        if (fg_walk_number(ruby->walk, body, sizeof(uint32_t)) == ISEQ_EVAL)
            relation = EVALUATED_IN_METHOD;
        iseq = fg_walk_word(ruby->walk, body + ruby->offsets->body_parent);
    }
    return UNRELATED;
}

/* The label is some words and then the base label, which is the name of the method, if any. */
static bool add_label(struct fg_ruby *ruby, struct location location, const struct method *method)
{
    ruby->label.length = ruby->other.length = 0;
    if (!fg_ruby_add_string(ruby, location.label, &ruby->label))
        return false;
    struct fg_span label = fg_walk_text_span(&ruby->label);
    if (method && fg_ruby_add_string(ruby, location.base_label, &ruby->other) &&
        ruby->other.length <= label.length) {
        size_t split = label.length - ruby->other.length;
        if (fg_span_equals(fg_span_drop(label, split), fg_walk_text_span(&ruby->other))) {
            fg_walk_text_add(&ruby->name, fg_span_take(label, split));
            fg_ruby_add_owner(ruby, method->entry.class, &ruby->name);
            label = fg_span_drop(label, split);
        }
    }
    fg_walk_text_add(&ruby->name, label);
    return true;
}

/* `paths` is one string, or the path as it was given and the real one, which an eval lacks. */
static bool add_path(struct fg_ruby *ruby, uint64_t paths, struct description *description)
{
    struct fg_walk_text *path = &ruby->other;
    path->length = 0;
    if (!fg_ruby_add_string(ruby, paths, path) &&
        !fg_ruby_add_string(ruby, fg_ruby_element(ruby, paths, 1), path) &&
        !fg_ruby_add_string(ruby, fg_ruby_element(ruby, paths, 0), path))
        return false;
    if (path->length == 0 || fg_span_starts_with(fg_walk_text_span(path), BUILT_IN_PATH))
        return true;
    fg_walk_text_add(&ruby->name, fg_span_of(":"));
    size_t start = ruby->name.length;
    fg_walk_text_add(&ruby->name, fg_walk_text_span(path));
    description->path_length = ruby->name.length - start;
    return true;
}

/* `method` is NULL outside one. */
static bool describe(struct fg_ruby *ruby, uint64_t iseq, const struct method *method,
                     struct description *description)
{
    struct location location;
    description->body = body_of(ruby, iseq);
    if (!fg_walk_read(ruby->walk, description->body, &description->code, sizeof(struct code)) ||
        !fg_walk_read(ruby->walk, description->body + BODY_LOCATION, &location, sizeof(location)))
        return false;
    /* While an extension is initialised, a frame with no bytecode has its path as its label. */
    if (description->code.type == ISEQ_TOP &&
        (location.label == location.paths ||
         location.label == fg_ruby_element(ruby, location.paths, 0))) {
        ruby->name.length = 0;
        return true;
    }
    description->value = fg_walk_word(ruby->walk, description->code.words);
    start_name(ruby);
    if (method && method->definition.type == DEFINED_BY_BLOCK) {
        if (add_method(ruby, method))
            return add_path(ruby, location.paths, description);
        start_name(ruby);
        method = NULL;
    }
    return add_label(ruby, location, method) && add_path(ruby, location.paths, description);
}

static bool find_description(struct fg_ruby *ruby, struct fg_ruby_place place,
                             struct description *description)
{
    /* A call that sets $~ or $_ gets an object for them, which takes over the slot. */
    if (fg_ruby_type_of(ruby, place.method) == FG_RUBY_SPECIAL_VARIABLES)
        place.method = fg_walk_word(ruby->walk, place.method + SPECIAL_VARIABLES_METHOD);
    struct method method;
    uint32_t type = place.is_defined_by_block ? DEFINED_BY_BLOCK : DEFINED_AS_BYTECODE;
    if (!read_method(ruby, place.method, &method) || method.definition.type != type)
        return describe(ruby, place.iseq, NULL, description);
    uint64_t key = key_of(&method, place.iseq);
    if (recall_name(ruby, key, description))
        return true;
    enum relation relation = relation_of(ruby, place.iseq, &method);
    if (!describe(ruby, place.iseq, relation == UNRELATED ? NULL : &method, description))
        return false;
    if (relation == PART_OF_METHOD)
        remember_name(ruby, key, description);
    return true;
}

bool fg_ruby_name_bytecode(struct fg_ruby *ruby, struct fg_ruby_place place,
                           struct fg_language_frame *frame)
{
    struct description description = {0};
    if (!find_description(ruby, place, &description))
        return false;
    frame->name = fg_walk_text_span(&ruby->name);
    frame->value = description.value;

    /* The pc is past the instruction that runs. YJIT leaves it unset until something needs it. */
    uint64_t position = (place.pc - description.code.words) / sizeof(uint64_t);
    if (fg_walk_wants_lines(ruby->walk) && position <= description.code.word_count &&
        description.path_length <= frame->name.length) {
        frame->file = fg_span_drop(frame->name, frame->name.length - description.path_length);
        frame->line = fg_ruby_line(ruby, description.body, position - (position > 0));
    }
    return true;
}
