/* A shop whose own functions, shop_*, stand on a web framework and spend their time in hash maps.
 * Every page reloads the price list, which never changes. */
#include "../../tests/workloads/burn.h"

#include <stdlib.h>

enum {
    REQUESTS = 600
};

/* The library. Lengths are random so that no step keeps time with the sampler. */

static const double SECONDS_PER_KEY = 0.00025;

DISTINCT static void map_hash(int keys)
{
    burn(keys * SECONDS_PER_KEY * drand48());
}

DISTINCT static void map_probe(int keys)
{
    burn(keys * SECONDS_PER_KEY * drand48());
}

DISTINCT static void map_get(int keys)
{
    map_hash(keys);
    map_probe(keys);
}

DISTINCT static void map_put(int keys)
{
    map_hash(keys);
    map_probe(keys);
}

/* The application. Each page handles 20 keys, 5 of them for the price list. */

DISTINCT static void shop_reload_prices(void)
{
    map_get(2);
    map_put(3);
}

#define DEFINE_PAGE(page, first, second) \
    DISTINCT static void first(void)     \
    {                                    \
        map_get(8);                      \
    }                                    \
    DISTINCT static void second(void)    \
    {                                    \
        map_get(3);                      \
        map_put(4);                      \
    }                                    \
    DISTINCT static void page(void)      \
    {                                    \
        shop_reload_prices();            \
        first();                         \
        second();                        \
    }

DEFINE_PAGE(shop_basket_page, shop_list_items, shop_sum_basket)
DEFINE_PAGE(shop_checkout_page, shop_check_address, shop_reserve_stock)
DEFINE_PAGE(shop_home_page, shop_pick_offers, shop_track_visit)
DEFINE_PAGE(shop_product_page, shop_find_related, shop_rank_reviews)
DEFINE_PAGE(shop_search_page, shop_match_words, shop_sort_results)

/* The framework, which only passes a request on. */

static void (*const pages[])(void) = {shop_basket_page, shop_checkout_page, shop_home_page,
                                      shop_product_page, shop_search_page};

DISTINCT static void web_invoke(size_t request)
{
    pages[request % (sizeof pages / sizeof *pages)]();
}

#define DEFINE_LAYER(name, next)              \
    DISTINCT static void name(size_t request) \
    {                                         \
        next(request);                        \
    }

DEFINE_LAYER(web_route, web_invoke)
DEFINE_LAYER(web_transaction_filter, web_route)
DEFINE_LAYER(web_session_filter, web_transaction_filter)
DEFINE_LAYER(web_security_filter, web_session_filter)
DEFINE_LAYER(web_logging_filter, web_security_filter)
DEFINE_LAYER(web_serve, web_logging_filter)

int main(void)
{
    for (size_t request = 0; request < REQUESTS; request++)
        web_serve(request);
    return EXIT_SUCCESS;
}
