#include "fg/process/pin.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "fg/base/map.h"
#include "mapped_file.h"

enum {
    PIN_LIMIT = 2048,
    /* A pin takes up to three, so this leaves over four fifths to others. */
    DESCRIPTORS_PER_PIN = 16,
    /* Others may have taken nearly all, and using a pin takes a descriptor too. */
    LAST_DESCRIPTORS = 16,
};

struct fg_pins {
    pthread_mutex_t lock;
    struct fg_map by_key;
    size_t limit;
};

struct fg_pins *fg_pins_create(void)
{
    struct fg_pins *pins = FG_NEW(struct fg_pins);
    pthread_mutex_init(&pins->lock, NULL);
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        pins->limit = FG_MIN(limit.rlim_cur / DESCRIPTORS_PER_PIN, PIN_LIMIT);
    return pins;
}

void fg_pins_destroy(struct fg_pins *pins)
{
    fg_map_deinit(&pins->by_key);
    pthread_mutex_destroy(&pins->lock);
    free(pins);
}

static struct fg_pin *add_pin(struct fg_pins *pins, const struct fg_event *event, uint64_t key)
{
    struct fg_file_identity identity;
    const char *problem;
    int descriptor = fg_mapped_file_open(event, &identity, &problem);
    if (descriptor + LAST_DESCRIPTORS >= getdtablesize())
        fg_close(&descriptor);
    if (descriptor < 0)
        return NULL;
    struct fg_pin *pin = FG_NEW(struct fg_pin);
    *pin = (struct fg_pin){.descriptor = descriptor, .key = key};
    fg_root_init(&pin->root, event);
    fg_map_put(&pins->by_key, key)->pointer = pin;
    return pin;
}

struct fg_pin *fg_pins_take(struct fg_pins *pins, const struct fg_event *event)
{
    const struct fg_map_event *map = &event->map;
    if (map->inode == 0 || map->path[0] != '/' || map->is_barred)
        return NULL;
    /* A collision is harmless: whoever uses a pin checks its file against the event. */
    uint64_t key = (map->device << 40) ^ (map->generation << 24) ^ map->inode;

    pthread_mutex_lock(&pins->lock);
    struct fg_pin *pin = fg_map_pointer(&pins->by_key, key);
    if (!pin && pins->by_key.entries.count < pins->limit)
        pin = add_pin(pins, event, key);
    if (pin)
        pin->holders++;
    pthread_mutex_unlock(&pins->lock);
    return pin;
}

void fg_pins_release(struct fg_pins *pins, struct fg_pin *pin)
{
    if (!pin)
        return;
    pthread_mutex_lock(&pins->lock);
    bool is_last = --pin->holders == 0;
    if (is_last)
        fg_map_remove(&pins->by_key, pin->key);
    pthread_mutex_unlock(&pins->lock);
    if (!is_last)
        return;
    fg_close(&pin->descriptor);
    fg_root_deinit(&pin->root);
    free(pin);
}
