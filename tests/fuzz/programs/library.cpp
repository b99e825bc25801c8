// A little of all that a compiler puts in a file: inlined and mangled functions, stubs, tail calls,
// and frames that are fixed, grow or are realigned.
extern "C" int outside(void *);

namespace kiln
{
template <typename T> struct shelf {
    static inline T twice(volatile T *place)
    {
        return *place + outside((void *)place);
    }
};

static __attribute__((noinline)) int grow(int size)
{
    return outside(__builtin_alloca(size)) + 1;
}

static __attribute__((noinline)) int realign(int size)
{
    alignas(64) int room[16];
    return outside(room) + outside(__builtin_alloca(size));
}

static __attribute__((noinline)) int pass_on(int size)
{
    return grow(size + 1);
}

int fire(int *heat)
{
    auto glaze = [heat] { return shelf<int>::twice(heat); };
    return glaze() + pass_on(*heat) + realign(*heat);
}
} // namespace kiln
