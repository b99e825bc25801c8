/* Turns symbols and thread names into frame names for folded text. */
#ifndef FG_READER_NAME_H
#define FG_READER_NAME_H

#include "fg/base/buffer.h"

/* Adds `symbol` without its final argument list, Java's leading "L" and return type, or Rust's
 * hash, and demangled if `demangles`. What is added is safe as a frame, and never empty unless
 * `symbol` is. */
void fg_add_tidy_name(struct fg_buffer *name, struct fg_span symbol, bool demangles);

/* Adds `text` with ":" for each ";" and "_" for each line end, so that it stays one frame. */
void fg_add_frame_text(struct fg_buffer *name, struct fg_span text);

/* As fg_add_frame_text, with "_" for each blank too. */
void fg_add_thread_name(struct fg_buffer *name, struct fg_span thread);

/* Removes and returns the outermost function of a JIT's "outer->inlined->inlined" name. */
struct fg_span fg_split_inlined(struct fg_span *rest);

#endif
