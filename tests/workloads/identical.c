/* Has pairs of identical functions, for a linker or compiler to fold. Each stack is of one grain,
 * so a stack with both "rye" and "oat" is wrong. It works for a minute. Built with
 * PART 1 and then 2, it has its callers in one file and the functions that they call in another. */
#include <time.h>

#ifdef __clang__
#define OUT_OF_LINE __attribute__((noinline))
#else
#define OUT_OF_LINE __attribute__((noinline, noclone))
#endif
#define INLINE inline __attribute__((always_inline))

#ifdef PART
#define LINKAGE
#else
#define LINKAGE static
#endif

extern volatile long flour;
LINKAGE void grind_rye(long grains), grind_oat(long grains);

#if !defined(PART) || PART == 1
volatile long flour;

static INLINE void crush_rye(long grains)
{
    for (long i = 0; i < grains; i++)
        flour += i; /* in crush_rye */
}

LINKAGE OUT_OF_LINE void grind_rye(long grains)
{
    crush_rye(grains); /* in grind_rye */
}

static INLINE void crush_oat(long grains)
{
    for (long i = 0; i < grains; i++)
        flour += i; /* in crush_oat */
}

LINKAGE OUT_OF_LINE void grind_oat(long grains)
{
    crush_oat(grains); /* in grind_oat */
}
#endif

#if !defined(PART) || PART == 2
static volatile long sack = 1000000;
static void (*volatile any_grinder)(long);

/* These two are identical once their callees are. */
static OUT_OF_LINE void mill_rye(void)
{
    grind_rye(sack);
    flour++;
}

static OUT_OF_LINE void mill_oat(void)
{
    grind_oat(sack);
    flour++;
}

/* And so are these, which leave no frame. */
static OUT_OF_LINE void forward_rye(void)
{
    grind_rye(sack);
}

static OUT_OF_LINE void forward_oat(void)
{
    grind_oat(sack);
}

static OUT_OF_LINE void forward_either(void)
{
    if (flour & 1)
        grind_rye(sack);
    else
        grind_oat(sack + 1);
}

#define CALLER(name, call, number)     \
    static OUT_OF_LINE void name(void) \
    {                                  \
        call;                          \
        flour += (number);             \
    }

CALLER(direct_rye, grind_rye(sack), 2)
CALLER(direct_oat, grind_oat(sack), 3)
CALLER(nested_rye, mill_rye(), 4)
CALLER(nested_oat, mill_oat(), 5)
CALLER(tail_rye, forward_rye(), 6)
CALLER(tail_oat, forward_oat(), 7)
CALLER(tail_either, forward_either(), 8)
CALLER(by_pointer, any_grinder(sack), 9)

int main(void)
{
    any_grinder = grind_rye;
    for (time_t end = time(NULL) + 60; time(NULL) < end;) {
        direct_rye();
        direct_oat();
        nested_rye();
        nested_oat();
        tail_rye();
        tail_oat();
        tail_either();
        by_pointer();
    }
    return 0;
}
#endif
