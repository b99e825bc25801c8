/* Reads CRuby's objects: strings, arrays, symbols and the names of classes. */
#ifndef FG_LANGUAGE_RUBY_OBJECTS_H
#define FG_LANGUAGE_RUBY_OBJECTS_H

#include "../walker.h"
#include "fg/language/ruby.h"

/* One walk. It lies in the scratch area, since the stack of a signal handler may be small. */
struct fg_ruby {
    struct fg_walk *walk;
    const struct fg_ruby_layout *layout;
    const struct fg_ruby_offsets *offsets;
    uint64_t thread; /* the rb_thread_t */
    struct fg_walk_text name;
    struct fg_walk_text label;
    struct fg_walk_text other; /* any function here may overwrite it */
};

/* The first word of each key in the walk's cache. */
enum fg_ruby_key {
    FG_RUBY_KEY_CONTEXT_SLOT = 1,
    FG_RUBY_KEY_CONTEXT,
    FG_RUBY_KEY_ID,
    FG_RUBY_KEY_NAME,
};

/* The low bits of an object's first word. */
enum fg_ruby_type {
    FG_RUBY_NO_OBJECT = 0,
    FG_RUBY_CLASS = 0x02,
    FG_RUBY_MODULE = 0x03,
    FG_RUBY_STRING = 0x05,
    FG_RUBY_ARRAY = 0x07,
    FG_RUBY_INTERNAL = 0x1a, /* T_IMEMO, whose kind is in further bits */
    FG_RUBY_INCLUDED_MODULE = 0x1c,
    FG_RUBY_SPECIAL_VARIABLES = FG_RUBY_INTERNAL | 2 << 12,
    FG_RUBY_METHOD_ENTRY = FG_RUBY_INTERNAL | 6 << 12,
    FG_RUBY_ISEQ = FG_RUBY_INTERNAL | 7 << 12,
};

/* FG_RUBY_NO_OBJECT for nil, a number, a freed slot, or what cannot be read. */
enum fg_ruby_type fg_ruby_type_of(struct fg_ruby *ruby, uint64_t value);

/* 0 if it is no array, or has no such element. */
uint64_t fg_ruby_element(struct fg_ruby *ruby, uint64_t array, uint64_t index);

/* These two leave `text` as it was if they fail. */
bool fg_ruby_add_string(struct fg_ruby *ruby, uint64_t string, struct fg_walk_text *text);
bool fg_ruby_add_id(struct fg_ruby *ruby, uint64_t id, struct fg_walk_text *text);

/* Adds "Acme::Parser#", or "Acme::Parser." for a singleton class, or nothing if it has no name. */
void fg_ruby_add_owner(struct fg_ruby *ruby, uint64_t class, struct fg_walk_text *text);

#endif
