/* Turns symbols and thread names into frame names for folded text. */
#ifndef FG_READER_NAME_H
#define FG_READER_NAME_H

#include "fg/base/buffer.h"

/* Adds `symbol` without its final argument list, Java's leading "L" and return type, or Rust's
 * hash, and demangled if `demangles`. What is added is safe as a frame, and never empty unless
 * `symbol` is. */
void fg_add_tidy_name(struct fg_buffer *name, struct fg_span symbol, bool demangles);

/* A debugger's name for a function, without the version of its symbol ("@@GLIBC_2.34") and without
 * the return type that a demangler gives a template. */
struct fg_span fg_without_type_and_version(struct fg_span symbol);

/* The length of the token that starts `text`, which is part of a C++ or Rust name and not empty:
 * a word, an operator's name, or a sign. Updates the number of brackets that are open. */
size_t fg_next_name_token(struct fg_span text, size_t *depth);

/* Adds `text` with ":" for each ";" and "_" for each line end, so that it stays one frame. */
void fg_add_frame_text(struct fg_buffer *name, struct fg_span text);

/* As fg_add_frame_text, with "_" for each blank too. */
void fg_add_thread_name(struct fg_buffer *name, struct fg_span thread);

/* Removes and returns the outermost function of a JIT's "outer->inlined->inlined" name. */
struct fg_span fg_split_inlined(struct fg_span *rest);

#endif
