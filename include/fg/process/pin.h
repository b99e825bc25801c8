/* Holds the file of a map event open while the event waits to be read, since by then the file, or
 * the container around it, may be gone. Any thread may call these. */
#ifndef FG_PROCESS_PIN_H
#define FG_PROCESS_PIN_H

#include "fg/process/event.h"

struct fg_pins;

/* They use a small share of the descriptors that we may have. */
struct fg_pins *fg_pins_create(void);

/* Every pin must have been released. */
void fg_pins_destroy(struct fg_pins *pins);

/* Events of one file share a pin. NULL if there is no such file, or too many are held. */
struct fg_pin *fg_pins_take(struct fg_pins *pins, const struct fg_event *event);

/* `pin` may be NULL. */
void fg_pins_release(struct fg_pins *pins, struct fg_pin *pin);

#endif
