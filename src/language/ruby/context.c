/* A context records the bounds of the machine stack on which it runs. So a candidate from anywhere
 * can be proved: it is the right one if the sample's stack pointer is within them. That holds
 * whether or not the thread has the GVL, and in the middle of a switch between fibers.
 *
 * The usual candidate is the thread-local variable ruby_current_ec. Ruby 3.3 and later do not
 * export it, so its distance from the thread pointer is found once, by a search of the thread's
 * static TLS. Where that fails (under musl, in a library that was loaded by dlopen, or while a
 * fiber is being switched), the registers and the stack are searched: nearly every function of the
 * interpreter takes the context as an argument. */
#include "context.h"

#include "fg/base/memory.h"

#define MACHINE_STACK_SIZE 16 /* from rb_execution_context_t.machine */
#define LARGEST_VM_STACK ((uint64_t)1 << 32)

/* Libraries that were loaded earlier, such as jemalloc, have their variables first. */
#define SEARCHED_TLS_BYTES 8192
#define SEARCHED_STACK_BYTES 32768

/* Each candidate may cost a system call. */
#define MOST_CANDIDATES 256

static bool may_be_pointer(uint64_t word)
{
    return word % sizeof(word) == 0 && word >= (uint64_t)1 << 16 && word < (uint64_t)1 << 47;
}

static bool is_on_machine_stack(struct fg_ruby *ruby, uint64_t context, uint64_t address)
{
    uint64_t machine = context + ruby->offsets->context_machine;
    uint64_t top = fg_walk_word(ruby->walk, machine);
    return address <= top && top - address < fg_walk_word(ruby->walk, machine + MACHINE_STACK_SIZE);
}

/* False unless it is the context of the sampled stack. One that has ended has no VM stack. */
static bool read_context(struct fg_ruby *ruby, uint64_t address, struct fg_ruby_context *context)
{
    struct {
        uint64_t stack, word_count, frame;
    } head;
    if (!may_be_pointer(address) || !fg_walk_read(ruby->walk, address, &head, sizeof(head)) ||
        !may_be_pointer(head.stack) || head.word_count > LARGEST_VM_STACK / sizeof(uint64_t))
        return false;
    uint64_t end = head.stack + head.word_count * sizeof(uint64_t);
    uint64_t sp = fg_walk_subject(ruby->walk)->registers->values[FG_SP];
    if (head.frame <= head.stack || head.frame >= end ||
        (end - head.frame) % ruby->offsets->control_frame_size != 0 ||
        !is_on_machine_stack(ruby, address, sp))
        return false;
    uint64_t thread = fg_walk_word(ruby->walk, address + ruby->offsets->context_thread);
    *context = (struct fg_ruby_context){head.stack, head.frame, end, thread};
    return may_be_pointer(thread);
}

static uint64_t recall_word(struct fg_ruby *ruby, uint64_t key)
{
    uint64_t word = 0;
    struct fg_span bytes;
    if (fg_walk_recall(ruby->walk, key, &bytes) && bytes.length == sizeof(word))
        memcpy(&word, bytes.bytes, sizeof(word));
    return word;
}

static void remember_word(struct fg_ruby *ruby, uint64_t key, uint64_t word)
{
    fg_walk_remember(ruby->walk, key, (struct fg_span){(const char *)&word, sizeof(word)});
}

/* Returns how far below the thread pointer the variable is, or 0. */
static uint64_t search_tls(struct fg_ruby *ruby, struct fg_ruby_context *context)
{
    uint64_t pointer = fg_walk_subject(ruby->walk)->thread_pointer;
    size_t tried = 0;
    for (uint64_t distance = 0; distance < SEARCHED_TLS_BYTES && tried < MOST_CANDIDATES;) {
        uint64_t words[16];
        if (!fg_walk_read(ruby->walk, pointer - distance - sizeof(words), words, sizeof(words)))
            return 0;
        for (size_t index = FG_COUNT(words); index-- > 0;) {
            distance += sizeof(uint64_t);
            tried += may_be_pointer(words[index]);
            if (!read_context(ruby, words[index], context))
                continue;
            /* A thread's stack lies just below its TLS. */
            bool is_current =
                fg_walk_word(ruby->walk, context->thread + ruby->offsets->thread_context) ==
                words[index];
            return is_current && !is_on_machine_stack(ruby, words[index], pointer - distance)
                       ? distance
                       : 0;
        }
    }
    return 0;
}

/* Returns the address of the context, or 0. */
static uint64_t search_stack(struct fg_ruby *ruby, struct fg_ruby_context *context)
{
    const struct fg_walked_thread *thread = fg_walk_subject(ruby->walk);
    for (int name = 0; name < FG_REGISTER_COUNT; name++)
        if (name != FG_PC && fg_register_is_known(thread->registers, name) &&
            read_context(ruby, thread->registers->values[name], context))
            return thread->registers->values[name];
    size_t tried = 0;
    for (size_t offset = 0; offset + sizeof(uint64_t) <= thread->stack.length &&
                            offset < SEARCHED_STACK_BYTES && tried < MOST_CANDIDATES;
         offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, thread->stack.bytes + offset, sizeof(word));
        bool is_code = word >= ruby->layout->code_start && word < ruby->layout->code_end;
        if (is_code || !may_be_pointer(word))
            continue;
        tried++;
        if (read_context(ruby, word, context))
            return word;
    }
    return 0;
}

static bool has_ruby_code_on_stack(struct fg_ruby *ruby)
{
    struct fg_span stack = fg_walk_subject(ruby->walk)->stack;
    for (size_t offset = 0; offset + sizeof(uint64_t) <= FG_MIN(stack.length, SEARCHED_STACK_BYTES);
         offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, stack.bytes + offset, sizeof(word));
        if (word >= ruby->layout->code_start && word < ruby->layout->code_end)
            return true;
    }
    return false;
}

enum fg_ruby_search fg_ruby_find_context(struct fg_ruby *ruby, struct fg_ruby_context *context)
{
    const struct fg_walked_thread *thread = fg_walk_subject(ruby->walk);
    uint64_t slot_key = fg_walk_key(0, FG_RUBY_KEY_CONTEXT_SLOT);
    uint64_t distance = thread->thread_pointer ? recall_word(ruby, slot_key) : 0;
    uint64_t address;
    bool is_unset = false;
    if (distance != 0 &&
        fg_walk_read(ruby->walk, thread->thread_pointer - distance, &address, sizeof(address))) {
        /* The search may have found some other word that held the context for a while. */
        is_unset = address == 0;
        if (is_unset && !has_ruby_code_on_stack(ruby))
            return FG_RUBY_CONTEXT_NONE;
        if (read_context(ruby, address, context))
            return FG_RUBY_CONTEXT_FOUND;
    }

    uint64_t last_key = fg_walk_key(fg_walk_key(0, FG_RUBY_KEY_CONTEXT), (uint64_t)thread->tid);
    if (read_context(ruby, recall_word(ruby, last_key), context))
        return FG_RUBY_CONTEXT_FOUND;
    if (distance == 0 && thread->thread_pointer && (distance = search_tls(ruby, context)) != 0) {
        remember_word(ruby, slot_key, distance);
        return FG_RUBY_CONTEXT_FOUND;
    }
    address = search_stack(ruby, context);
    if (address == 0)
        return is_unset ? FG_RUBY_CONTEXT_NONE : FG_RUBY_CONTEXT_UNKNOWN;
    remember_word(ruby, last_key, address);
    return FG_RUBY_CONTEXT_FOUND;
}
