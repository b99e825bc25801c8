/* The parts from which gen_callers.awk builds its functions. callers.c calls them. */
#ifndef FG_WORKLOADS_CALLERS_H
#define FG_WORKLOADS_CALLERS_H

#include <alloca.h>
#include <unistd.h>

#include "burn.h"

struct walk {
    unsigned choices; /* two bits for each function: which callee it calls, if any */
    int depth;
    int path[8];
    void (*announce)(const struct walk *); /* if not NULL, the walk calls this and blocks */
};

#define PARAMETERS struct walk *walk, unsigned long size, ...
typedef void function(PARAMETERS);
extern function *const first_layer[];
extern const unsigned first_layer_count;

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

/* clang-format off */

/* Kinds of frame. None writes to its space, so what earlier calls left there stays. */
#define PLAIN KEEP(size)
#define SAVING KEEP(size * size); KEEP(getpid())
#define LARGE char room[700]; KEEP(room)
#define HUGE char room[9000]; KEEP(room)
#define ARRAY char room[size]; KEEP(room)
#define ALLOCA KEEP(alloca(size))
#define ALIGNED _Alignas(64) char room[100]; KEEP(room)
#define ALIGNED_ALLOCA ALIGNED; ALLOCA

#define ENTER(number)                        \
    unsigned choice = walk->choices % 4;     \
    int has_called = 0;                      \
    walk->choices /= 4;                      \
    walk->path[walk->depth++] = number

/* Ways to call. A walk goes on in three functions out of four. */
#define CALL_IF(turn, call)                      \
    if (choice < 3 && choice % 2 == (turn)) {    \
        call;                                    \
        has_called = 1;                          \
    }
#define CALL_DIRECTLY(turn, callee) CALL_IF(turn, callee(walk, size))
#define CALL_WITH_ARGUMENTS(turn, callee) CALL_IF(turn, callee(walk, size, 1, 2, 3, 4, 5, 6, 7))
#define CALL_BY_TABLE(turn, callee)                                   \
    static function *volatile table##turn[] = {callee, callee};       \
    CALL_IF(turn, table##turn[size % 2](walk, size))
#define CALL_IN_SWITCH(turn, callee)                                  \
    switch (choice < 3 && choice % 2 == (turn) ? size % 5 : 5) {      \
    case 0: callee(walk, size); has_called = 1; break;                \
    case 1: callee(walk, size + 3); has_called = 2; break;            \
    case 2: callee(walk, size, 1); has_called = 3; break;             \
    case 3: callee(walk, size + 16); has_called = 4; break;           \
    case 4: callee(walk, size, 1, 2); has_called = 5; break;          \
    }

/* The last function of a walk blocks for good, or else spins briefly. */
#define LEAVE                                                         \
    if (!has_called && walk->announce) {                              \
        walk->announce(walk);                                         \
        pause();                                                      \
    }                                                                 \
    for (int round = 0; !has_called && round < 20; round++)           \
        KEEP(round);                                                  \
    KEEP(has_called)

/* clang-format on */

#endif
