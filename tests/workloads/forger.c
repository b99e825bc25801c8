/* Writes false notes into the memory that it shares with fg-record, and then works honestly.
 *   forger sample PID TID ADDRESS             a sample of that thread; 0 stands for its own id
 *   forger file PID PATH DEVICE INODE OFFSET  a sample at that offset of a file said to be loaded
 *   forger scribble                           random bytes all over; works until `enough` exists
 *   forger resize                             fails if the memory can be made shorter or longer */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "../../include/fg/agent/channel.h"
#include "burn.h"

#define FALSE_CODE UINT64_C(0x600000000000)
#define PC_REGISTER 16

static struct fg_channel *find_channel(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char row[1024] = "";
    while (maps && fgets(row, sizeof(row), maps) && !strstr(row, "/memfd:"))
        continue;
    if (!maps || !strstr(row, "/memfd:"))
        abort();
    fclose(maps);
    return (struct fg_channel *)strtoul(row, NULL, 16);
}

static uint64_t number(const char *text)
{
    return strtoull(text, NULL, 0);
}

static int32_t id_of(const char *text)
{
    return number(text) != 0 ? (int32_t)number(text) : getpid();
}

/* From the last slots, which the agent does not get to. */
static void send_note(struct fg_note note, const char *body)
{
    static uint32_t sent;
    struct fg_channel *channel = find_channel();
    const struct fg_shelf *shelf = &fg_shelves[1];
    uint32_t slot = shelf->first_slot + shelf->slot_count - ++sent;
    strcpy(note.name, "forged");
    note.time = UINT64_MAX;
    note.body_size = (uint32_t)strlen(body);
    note.sequence = atomic_fetch_add(&channel->sequence, 1);
    struct fg_note *place = fg_channel_note(channel, shelf, slot);
    *place = note;
    memcpy(place + 1, body, note.body_size);
    atomic_store(&channel->states[slot], FG_SLOT_READY);
}

static void forge_sample(int32_t pid, int32_t tid, uint64_t address)
{
    struct fg_note note = {.kind = FG_NOTE_SAMPLE, .pid = pid, .tid = tid, .sample.weight = 1};
    note.sample.registers[PC_REGISTER] = address;
    send_note(note, "");
}

/* Once as a library, and once as a row of a new program's mappings. */
static void forge_file(int32_t pid, char **words)
{
    struct fg_note note = {.kind = FG_NOTE_LIBRARY, .pid = pid, .tid = pid};
    note.library.start = FALSE_CODE;
    note.library.length = FG_MIB;
    note.library.device = number(words[1]);
    note.library.inode = number(words[2]);
    send_note(note, words[0]);
    forge_sample(pid, pid, FALSE_CODE + number(words[3]));

    char row[4096];
    snprintf(row, sizeof(row), "%lx-%lx r-xp 0 %x:%x %s %s\n", FALSE_CODE, FALSE_CODE + FG_MIB,
             major(note.library.device), minor(note.library.device), words[2], words[0]);
    send_note((struct fg_note){.kind = FG_NOTE_EXEC, .pid = pid, .tid = pid}, row);
    forge_sample(pid, pid, FALSE_CODE + number(words[3]));
}

/* The ids stay its own, so that the rest of each note is looked at. */
static void scribble(void)
{
    struct fg_channel *channel = find_channel();
    unsigned seed = 1;
    for (uint32_t slot = 64; slot < fg_shelves[0].slot_count; slot++) {
        struct fg_note *note = fg_channel_note(channel, fg_shelves, slot);
        for (size_t index = 0; index < fg_shelves[0].slot_size; index++)
            ((char *)note)[index] = (char)(rand_r(&seed) % 4 == 0 ? rand_r(&seed) : 0);
        note->pid = note->tid = getpid();
        note->kind %= FG_NOTE_KIND_COUNT + 1;
        note->body_size %= 256;
        note->cpu_time = 0;
        atomic_store(&channel->states[slot], slot % 8 ? FG_SLOT_READY : -rand_r(&seed));
    }
}

static int resize(void)
{
    const char *address = getenv(FG_AGENT_VARIABLE);
    int memory = address ? open(strrchr(address, ':') + 1, O_RDWR | O_CLOEXEC) : -1;
    const off_t sizes[] = {0, 2 * sizeof(struct fg_channel)};
    for (size_t index = 0; index < 2; index++)
        if (ftruncate(memory, sizes[index]) == 0 || errno != EPERM)
            return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

static DISTINCT void work_honestly(void)
{
    burn(0.1);
}

int main(int count, char **words)
{
    int status = EXIT_SUCCESS;
    bool is_scribbling = count == 2 && strcmp(words[1], "scribble") == 0;
    if (count == 5 && strcmp(words[1], "sample") == 0)
        forge_sample(id_of(words[2]), id_of(words[3]), number(words[4]));
    else if (count == 7 && strcmp(words[1], "file") == 0)
        forge_file(id_of(words[2]), words + 3);
    else if (is_scribbling)
        scribble();
    else
        status = count == 2 && strcmp(words[1], "resize") == 0 ? resize() : EXIT_FAILURE;
    do
        work_honestly();
    while (is_scribbling && access("enough", F_OK) != 0);
    return status;
}
