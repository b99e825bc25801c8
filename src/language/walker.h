/* What a language's walker is given. All that it reads is untrusted. A walk may make a limited
 * number of reads, after which they all fail, so a loop that reads in each turn always ends. */
#ifndef FG_LANGUAGE_WALKER_H
#define FG_LANGUAGE_WALKER_H

#include "fg/language/frames.h"
#include "fg/language/plan.h"
#include "fg/language/thread.h"

struct fg_walk;

/* Adds the thread's frames with fg_walk_add, innermost first, and says whether they are all of
 * them. `layout` is the plan's. It runs while the thread waits, so each system call counts. */
typedef bool fg_walker(struct fg_walk *walk, const void *layout);

fg_walker fg_walk_python;
fg_walker fg_walk_ruby;
fg_walker fg_walk_php;
fg_walker fg_walk_v8;
fg_walker fg_walk_go;
fg_walker fg_walk_jvm;

const struct fg_walked_thread *fg_walk_subject(const struct fg_walk *walk);
bool fg_walk_wants_lines(const struct fg_walk *walk);

/* Fails unless all the bytes can be read. Reads of the sample's copy of the stack are free, and so
 * are small ones near a recent one. */
bool fg_walk_read(struct fg_walk *walk, uint64_t address, void *bytes, size_t size);

/* An unsigned number of at most 8 bytes; 0 if it cannot be read. */
uint64_t fg_walk_number(struct fg_walk *walk, uint64_t address, size_t size);

static inline uint64_t fg_walk_word(struct fg_walk *walk, uint64_t address)
{
    return fg_walk_number(walk, address, sizeof(uint64_t));
}

/* Whether `pthread`, a pthread_t of the process, is the thread that is being walked. */
bool fg_walk_is_own_pthread(struct fg_walk *walk, uint64_t pthread);

/* Copies the frame. False if there is no room for it. */
bool fg_walk_add(struct fg_walk *walk, const struct fg_language_frame *frame);

/* Takes back all the frames that have been added. */
void fg_walk_drop_frames(struct fg_walk *walk);

/* See fg_walk_stack_root. */
void fg_walk_set_stack_root(struct fg_walk *walk, uint64_t address);

/* For the walker's own use during one walk. It is aligned for any type. */
#define FG_WALK_SCRATCH_SIZE ((size_t)64 << 10)
void *fg_walk_scratch(struct fg_walk *walk);

/* A name that is being put together. What does not fit is left out. Set `length` to 0 first. */
struct fg_walk_text {
    size_t length;
    char bytes[FG_LONGEST_FRAME_TEXT];
};

void fg_walk_text_add(struct fg_walk_text *text, struct fg_span span);
void fg_walk_text_add_decimal(struct fg_walk_text *text, uint64_t number);

/* How the process stores a string. All but the first are converted to UTF-8. */
enum fg_encoding {
    FG_ENCODING_BYTES,
    FG_ENCODING_LATIN_1,
    FG_ENCODING_UTF_16,
    FG_ENCODING_UTF_32,
};

/* Adds the `count` code units at `address`. */
bool fg_walk_read_text(struct fg_walk *walk, uint64_t address, uint64_t count,
                       enum fg_encoding encoding, struct fg_walk_text *text);

static inline struct fg_span fg_walk_text_span(const struct fg_walk_text *text)
{
    return (struct fg_span){text->bytes, text->length};
}

/* A cache that lasts from one walk of a process to the next, and may forget anything at any time.
 * Memory is freed and used again, so a key must be made of what tells an object from a later one at
 * its address. Recalled bytes are not aligned, and last until something is next remembered. */
static inline uint64_t fg_walk_key(uint64_t key, uint64_t word)
{
    key = (key ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return key ^ key >> 29;
}

bool fg_walk_recall(struct fg_walk *walk, uint64_t key, struct fg_span *bytes);
void fg_walk_remember(struct fg_walk *walk, uint64_t key, struct fg_span bytes);

#endif
