/* Writes false notes into its channel, or misuses fg-record's socket, and then works honestly.
 *   forger sample TID ADDRESS             a sample of that thread
 *   forger file PATH DEVICE INODE OFFSET  a sample at that offset of a file said to be loaded
 *   forger scribble                       random bytes all over; works until `enough` exists
 *   forger send                           five descriptors that are no channel; a child works
 * likewise forger hold                           many connections that send nothing; a child works
 *   forger await                          waits until fg-record closes its channel
 *   forger fill                           takes every slot */
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "fg/agent/channel.h"
#include "fg/agent/handshake.h"

#define FALSE_CODE UINT64_C(0x600000000000)
#define PC_REGISTER 16

static struct fg_agent_channel *find_channel(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char row[1024] = "";
    while (maps && fgets(row, sizeof(row), maps) && !strstr(row, "/memfd:"))
        continue;
    if (!maps || !strstr(row, "/memfd:"))
        abort();
    fclose(maps);
    return (struct fg_agent_channel *)strtoul(row, NULL, 16);
}

static uint64_t number(const char *text)
{
    return strtoull(text, NULL, 0);
}

/* From the last slots, which the agent does not get to. */
static void send_note(struct fg_agent_record note, const char *body)
{
    static uint32_t sent;
    struct fg_agent_channel *channel = find_channel();
    const struct fg_size_class *size_class = &fg_size_classes[1];
    uint32_t slot = size_class->first_slot + size_class->slot_count - ++sent;
    strcpy(note.name, "forged");
    note.time = UINT64_MAX;
    note.body_size = (uint32_t)strlen(body);
    note.sequence = atomic_fetch_add(&channel->sequence, 1);
    struct fg_agent_record *place = fg_channel_record(channel, size_class, slot);
    *place = note;
    memcpy(place + 1, body, note.body_size);
    atomic_store(&channel->states[slot], FG_SLOT_READY);
    atomic_store(&channel->has_updates, true);
}

static void forge_sample(int32_t tid, uint64_t address)
{
    struct fg_agent_record note = {.kind = FG_AGENT_SAMPLE, .tid = tid, .sample.weight = 1};
    note.sample.registers[PC_REGISTER] = address;
    send_note(note, "");
}

/* Once as a library, and once as a row of a new program's mappings. */
static void forge_file(char **words)
{
    int32_t pid = getpid();
    struct fg_agent_record note = {.kind = FG_AGENT_LIBRARY, .tid = pid};
    note.library.start = FALSE_CODE;
    note.library.length = FG_MIB;
    note.library.device = number(words[1]);
    note.library.inode = number(words[2]);
    send_note(note, words[0]);
    forge_sample(pid, FALSE_CODE + number(words[3]));

    char row[4096];
    snprintf(row, sizeof(row), "%lx-%lx r-xp 0 %x:%x %s %s\n", FALSE_CODE, FALSE_CODE + FG_MIB,
             major(note.library.device), minor(note.library.device), words[2], words[0]);
    send_note((struct fg_agent_record){.kind = FG_AGENT_EXEC, .tid = pid}, row);
    forge_sample(pid, FALSE_CODE + number(words[3]));
}

/* The thread id stays its own, so that the rest of each note is looked at. */
static void scribble(void)
{
    struct fg_agent_channel *channel = find_channel();
    unsigned seed = 1;
    for (uint32_t slot = 64; slot < fg_size_classes[0].slot_count; slot++) {
        struct fg_agent_record *note = fg_channel_record(channel, fg_size_classes, slot);
        for (size_t index = 0; index < fg_size_classes[0].slot_size; index++)
            ((char *)note)[index] = (char)(rand_r(&seed) % 4 == 0 ? rand_r(&seed) : 0);
        note->tid = getpid();
        note->kind %= FG_AGENT_KIND_COUNT + 1;
        note->body_size %= 256;
        note->cpu_time = 0;
        atomic_store(&channel->states[slot], slot % 8 ? FG_SLOT_READY : rand_r(&seed));
    }
    atomic_store(&channel->has_updates, true);
}

static void fill(void)
{
    struct fg_agent_channel *channel = find_channel();
    for (uint32_t slot = 0; slot < FG_SLOT_COUNT; slot++) {
        unsigned char state = FG_SLOT_FREE;
        /* Not a state of the agent's, so that none counts as an unfinished note. */
        while (!atomic_compare_exchange_strong(&channel->states[slot], &state, UINT8_MAX))
            state = FG_SLOT_FREE;
    }
}

static const char *recorder_address(void)
{
    const char *address = getenv(FG_AGENT_VARIABLE);
    if (!address)
        abort();
    return address;
}

static int connect_recorder(void)
{
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", strchr(recorder_address(), '/'));
    int link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (link < 0 || connect(link, (struct sockaddr *)&address, sizeof(address)) != 0)
        abort();
    return link;
}

/* Closes its own copies, so that fg-record's are the last. */
static void send_descriptors(const int *descriptors, size_t count)
{
    struct fg_handshake greeting = {0};
    memcpy(greeting.secret, strchr(recorder_address(), ':') + 1, FG_SECRET_LENGTH);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))] = {0};
    struct cmsghdr *part = (struct cmsghdr *)control;
    *part = (struct cmsghdr){CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(part), descriptors, count * sizeof(int));
    struct msghdr message = {
        .msg_iov = &(struct iovec){&greeting, sizeof(greeting)},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof(control),
    };
    int link = connect_recorder();
    if (sendmsg(link, &message, 0) < 0)
        abort();
    close(link);
    for (size_t index = 0; index < count; index++)
        close(descriptors[index]);
}

static int make_memory(size_t size, int seals)
{
    int memory = memfd_create("false", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (memory < 0 || ftruncate(memory, (off_t)size) != 0 || fcntl(memory, F_ADD_SEALS, seals) != 0)
        abort();
    return memory;
}

/* Its last close waits for an hour, or until the listener here is closed. */
static int make_lingering_socket(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int link = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0 || link < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, 1) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0 ||
        connect(link, (struct sockaddr *)&address, size) != 0)
        abort();
    static const char filler[1 << 16];
    while (send(link, filler, sizeof(filler), MSG_DONTWAIT) > 0)
        continue;
    setsockopt(link, SOL_SOCKET, SO_LINGER, &(struct linger){1, 3600}, sizeof(struct linger));
    return link;
}

/* fg-record, its parent, is stopped meanwhile, so that it is not this process that lingers. */
static void send_false_channels(void)
{
    const size_t size = sizeof(struct fg_agent_channel);
    int ends[2];
    if (pipe(ends) != 0)
        abort();
    kill(getppid(), SIGSTOP);
    send_descriptors(ends, 1);
    send_descriptors(&(int){make_memory(size, 0)}, 1);
    send_descriptors(&(int){make_memory(0, F_SEAL_SHRINK)}, 1);
    int lingering[] = {make_lingering_socket(), make_lingering_socket()};
    send_descriptors(lingering, 1);
    send_descriptors((int[]){make_memory(size, F_SEAL_SHRINK), lingering[1]}, 2);
    kill(getppid(), SIGCONT);
}

static void hold_connections(void)
{
    for (int count = 0; count < 600; count++)
        connect_recorder();
}

static DISTINCT void work_honestly(void)
{
    burn(0.1);
}

int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";
    bool is_scribbling = strcmp(mode, "scribble") == 0;
    bool is_sending = strcmp(mode, "send") == 0;
    if (count == 4 && strcmp(mode, "sample") == 0) {
        forge_sample((int32_t)number(words[2]), number(words[3]));
    } else if (count == 6 && strcmp(mode, "file") == 0) {
        forge_file(words + 2);
    } else if (is_scribbling) {
        scribble();
    } else if (strcmp(mode, "fill") == 0) {
        fill();
    } else if (strcmp(mode, "await") == 0) {
        for (int tries = 0; tries < 10000 && !atomic_load(&find_channel()->is_closed); tries++)
            usleep(1000);
    } else if (is_sending || strcmp(mode, "hold") == 0) {
        (is_sending ? send_false_channels : hold_connections)();
        if (fork() != 0)
            return wait(NULL) < 0;
    } else {
        return EXIT_FAILURE;
    }
    do
        work_honestly();
    while ((is_scribbling || is_sending) && access("enough", F_OK) != 0);
    return EXIT_SUCCESS;
}
