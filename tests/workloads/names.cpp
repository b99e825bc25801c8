// Spends its time in a method that is private to this file, inlined into a template's.
#include <ctime>

namespace kiln
{
volatile unsigned long heat;

namespace
{
struct Pot {
    __attribute__((always_inline)) void dry()
    {
        for (int i = 0; i < 1000000; i++)
            heat = heat * 3 + 1;
    }
};
} // namespace

template <class Item> struct Shelf {
    __attribute__((noipa)) static void load(Item)
    {
        Pot().dry();
    }
};
} // namespace kiln

int main()
{
    while (std::clock() < CLOCKS_PER_SEC / 10)
        kiln::Shelf<int>::load(0);
}
