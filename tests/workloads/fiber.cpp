// Spends CPU time in a fiber of Boost.Context.
#include <boost/context/fiber.hpp>

#include "burn.h"

DISTINCT void knead()
{
    burn(0.1);
}

int main()
{
    boost::context::fiber fiber{[](boost::context::fiber &&home) {
        knead();
        return std::move(home);
    }};
    std::move(fiber).resume();
}
