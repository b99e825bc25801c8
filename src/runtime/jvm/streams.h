/* Decodes the compressed tables of HotSpot. Any bytes are safe to decode. */
#ifndef FG_RUNTIME_JVM_STREAMS_H
#define FG_RUNTIME_JVM_STREAMS_H

#include "fg/base/buffer.h"

struct fg_jvm_stream {
    struct fg_span rest;
    unsigned version; /* of the JVM */
    bool has_failed;  /* it ended within a number, which was then given as 0 */
};

/* Takes a number in the UNSIGNED5 coding. */
uint32_t fg_jvm_next_number(struct fg_jvm_stream *stream);

/* The line of the bytecode at `index`, by a method's table of lines; 0 if it has none. */
unsigned fg_jvm_line_of(struct fg_jvm_stream table, uint32_t index);

/* One of the methods that run at a pc of compiled code. */
struct fg_jvm_scope {
    uint32_t caller; /* the offset of the scope into which it is inlined; or 0 */
    uint32_t method; /* an index in the code's metadata, from 1 */
    uint32_t index;  /* of the bytecode */
};

/* False unless there is a scope at `offset`. Its caller always lies before it. */
bool fg_jvm_scope_at(struct fg_jvm_stream scopes, uint32_t offset, struct fg_jvm_scope *scope);

/* Each adds UTF-8. The first takes the modified UTF-8 of a class file. */
void fg_jvm_add_symbol(struct fg_buffer *text, struct fg_span symbol);
void fg_jvm_add_string(struct fg_buffer *text, struct fg_span bytes, bool is_utf16);

/* Adds the name as Class.getName gives it. */
void fg_jvm_add_class_name(struct fg_buffer *text, struct fg_span symbol);

#endif
