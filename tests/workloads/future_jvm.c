/* An agent for -agentpath. It makes a JVM of Java 17 or later claim to be version 99, whose memory
 * fg-record does not read. */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

struct entry {
    const char *type;
    const char *field;
    const char *declaration;
    int32_t is_static;
    uint64_t offset;
    void *address;
};

int Agent_OnLoad(void *jvm, char *options, void *reserved);

int Agent_OnLoad(void *jvm, char *options, void *reserved)
{
    (void)jvm, (void)options, (void)reserved;
    const struct entry *const *table = dlsym(RTLD_DEFAULT, "gHotSpotVMStructs");
    for (const struct entry *entry = *table; entry->type; entry++) {
        if (strcmp(entry->field, "_vm_major_version") == 0) {
            *(int *)entry->address = 99;
            return 0;
        }
    }
    return 1;
}
