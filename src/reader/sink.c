/* Sets the facts that several readers, and the sink itself, derive in the same way. */
#include "fg/reader/sink.h"

#include "fg/base/number.h"
#include "fg/base/pairs.h"

void fg_set_duration_fact(struct fg_facts *facts, uint64_t nanoseconds)
{
    /* A weight counts billionths, so a number of nanoseconds is already a weight in seconds. */
    uint64_t rounded = nanoseconds - nanoseconds % FG_MILLISECOND;
    if (rounded > 0)
        fg_facts_set_number(facts, "duration", rounded);
}

void fg_set_start_fact(struct fg_facts *facts, uint64_t date)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_add_utc(&text, date);
    fg_facts_set(facts, "start", fg_buffer_span(&text));
}

void fg_set_encoded_fact(struct fg_facts *facts, struct fg_span key, struct fg_span value)
{
    FG_AUTO_BUFFER struct fg_buffer key_text = {0};
    FG_AUTO_BUFFER struct fg_buffer decoded = {0};
    fg_buffer_add(&key_text, key);
    fg_pairs_decode(&decoded, value);
    fg_facts_set(facts, fg_buffer_text(&key_text), fg_buffer_span(&decoded));
}

void fg_set_event_facts(struct fg_facts *facts, const char *mode, const char *event,
                        const char *unit)
{
    if (mode)
        fg_facts_set(facts, "mode", fg_span_of(mode));
    if (event)
        fg_facts_set(facts, "event", fg_span_of(event));
    if (unit)
        fg_facts_set(facts, "unit", fg_span_of(unit));
}
