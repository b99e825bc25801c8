/* Reads a large file on several threads. It is split at blank lines into chunks. The main reader
 * goes on with the first. A worker thread reads each of the others into a profile of its own,
 * assuming that the recording goes on as it began. When the main reader reaches that chunk, it
 * merges the worker's profile. If the assumption was wrong, or the chunk has anything that needs a
 * message, it reads the chunk itself. */
#include "parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    /* Below this, naming every frame again and merging the trees costs more than it saves. */
    SMALLEST_CHUNK = 4 << 20,

    /* Left to the main reader, since warnings, prompts and the last totals come at the end. */
    TAIL_SIZE = 256 << 10,

    /* How far to look for the end of a sample. */
    SEARCH_SIZE = 128 << 10,
};

struct chunk {
    struct fg_file_extent extent;
    struct job *job;
    pthread_t thread;
    bool has_thread;

    /* Only the worker touches these until it has been joined. */
    struct fg_log log;
    struct fg_error error;
    struct fg_collector collector;
    void *reader;
    bool is_read;
};

struct job {
    const struct fg_input *input;
    const struct fg_chunk_operations *operations;
    struct fg_collector *collector;
    void *reader;
    FG_ARRAY(struct chunk) chunks;
    atomic_bool has_failed;
};

static bool read_chunk(const struct chunk *chunk, void *reader, const struct fg_log *log)
{
    const struct job *job = chunk->job;
    FG_AUTO_INPUT struct fg_input *input = fg_input_open_extent(job->input, chunk->extent, log);
    enum fg_read status = FG_READ_MORE;
    while (status == FG_READ_MORE && !job->has_failed)
        status = job->operations->advance(reader, input);
    return status == FG_READ_END;
}

static void *run_worker(void *argument)
{
    struct chunk *chunk = argument;
    chunk->is_read = read_chunk(chunk, chunk->reader, NULL);
    return NULL;
}

/* If the thread cannot be created, the main reader reads the chunk. */
static void start_worker(struct job *job, struct chunk *chunk)
{
    chunk->log.is_strict = true;
    fg_collector_init(&chunk->collector, fg_profile_create(), job->collector->options, &chunk->log);
    chunk->collector.label = job->collector->label;
    chunk->collector.sink.origin = job->collector->sink.origin;
    chunk->reader = job->operations->fork(job->reader, &chunk->collector.sink, &chunk->error);
    chunk->has_thread = pthread_create(&chunk->thread, NULL, run_worker, chunk) == 0;
}

/* Takes the worker's result if it is usable, and otherwise reads the chunk again. That also gives a
 * line number to a total that passes its limit. */
static bool add_chunk(struct job *job, struct chunk *chunk)
{
    if (chunk->is_read && !fg_profile_is_time_ordered(job->collector->profile) &&
        job->operations->can_join(job->reader, chunk->reader) &&
        fg_collector_merge(job->collector, &chunk->collector, &chunk->error))
        return job->operations->join(job->reader, chunk->reader);
    return read_chunk(chunk, job->reader, job->collector->sink.log);
}

static bool read_chunks(struct job *job)
{
    for (size_t i = 1; i < job->chunks.count; i++)
        start_worker(job, &job->chunks.items[i]);
    for (size_t i = 0; i < job->chunks.count; i++) {
        struct chunk *chunk = &job->chunks.items[i];
        if (chunk->has_thread)
            pthread_join(chunk->thread, NULL);
        if (!job->has_failed && !add_chunk(job, chunk))
            job->has_failed = true;
        if (chunk->reader) {
            job->operations->destroy(chunk->reader);
            fg_collector_deinit(&chunk->collector);
            fg_profile_destroy(chunk->collector.profile);
        }
    }
    return !job->has_failed;
}

/* Moves `position` on to just after a blank line, if one is near. */
static bool find_boundary(const struct fg_input *whole, uint64_t *position)
{
    static const char *const blank_lines[] = {"\n\n", "\n\r\n"};
    struct fg_file_extent extent = {*position, *position + SEARCH_SIZE};
    FG_AUTO_INPUT struct fg_input *input = fg_input_open_extent(whole, extent, NULL);
    struct fg_error error = {0};
    struct fg_span text;
    if (!fg_input_peek(input, SEARCH_SIZE, &text, &error))
        return false;
    for (size_t i = 0; i < FG_COUNT(blank_lines); i++) {
        const char *found = fg_span_find(text, blank_lines[i]);
        if (found) {
            *position += (size_t)(found - text.bytes) + strlen(blank_lines[i]);
            return true;
        }
    }
    return false;
}

/* How many processors this thread may run on. */
static unsigned usable_processors(void)
{
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
        return (unsigned)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (unsigned)online : 1;
}

static void split(struct job *job, struct fg_file_extent rest)
{
    uint64_t size = rest.end - rest.start;
    if (size < TAIL_SIZE + 2 * SMALLEST_CHUNK)
        return;
    size -= TAIL_SIZE;
    uint64_t asked = job->collector->options->jobs;
    uint64_t threads = asked > 0 ? asked : usable_processors();
    uint64_t count = FG_MIN(threads, size / SMALLEST_CHUNK);
    uint64_t start = rest.start;
    for (uint64_t i = 1; i <= count; i++) {
        uint64_t end = rest.start + size / count * i;
        if (!find_boundary(job->input, &end))
            continue;
        FG_ARRAY_PUSH(&job->chunks, (struct chunk){.extent = {start, end}, .job = job});
        start = end;
    }
}

bool fg_read_parallel(struct fg_sink *sink, struct fg_input *input,
                      const struct fg_chunk_operations *operations, void *reader,
                      struct fg_error *error)
{
    struct job job = {input, operations, fg_collector_of(sink), reader};
    struct fg_file_extent rest;
    if (fg_profile_is_time_ordered(job.collector->profile) || !fg_input_extent(input, &rest))
        return true;
    split(&job, rest);
    bool is_read = job.chunks.count < 2 ||
                   (read_chunks(&job) &&
                    fg_input_skip_to(input, FG_ARRAY_LAST(&job.chunks).extent.end, error));
    FG_ARRAY_FREE(&job.chunks);
    return is_read;
}
