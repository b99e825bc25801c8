/* A compilation unit with 256 functions full of inlined calls, which runs them all as the program
 * starts. It exports nothing, so a program may link it any number of times. */

static volatile unsigned sink;

#define NEST(outer, inner)                                                 \
    static inline __attribute__((always_inline)) void outer(unsigned seed) \
    {                                                                      \
        inner(seed + sink);                                                \
        inner(seed ^ sink);                                                \
    }

static inline __attribute__((always_inline)) void mix(unsigned seed)
{
    sink = sink * seed + 1;
}

NEST(stir, mix)
NEST(knead, stir)
NEST(fold, knead)

#define ONE(name)                                       \
    static __attribute__((constructor)) void name(void) \
    {                                                   \
        for (unsigned round = 0; round < 1000; round++) \
            fold(round + __COUNTER__);                  \
    }
#define FOUR(name) ONE(name##0) ONE(name##1) ONE(name##2) ONE(name##3)
#define SIXTEEN(name) FOUR(name##0) FOUR(name##1) FOUR(name##2) FOUR(name##3)
#define SIXTY_FOUR(name) SIXTEEN(name##0) SIXTEEN(name##1) SIXTEEN(name##2) SIXTEEN(name##3)

SIXTY_FOUR(north)
SIXTY_FOUR(east)
SIXTY_FOUR(south)
SIXTY_FOUR(west)
