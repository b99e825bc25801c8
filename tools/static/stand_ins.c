/* Linked into the static programs alone, with the linker's --wrap. Each of these functions of glibc
 * would load shared libraries, which work only with the very glibc that the program was built on.
 */
#include <iconv.h>
#include <pwd.h>
#include <stdio.h>

#include "fg/base/options.h"

void *refuse_library(const char *path, int flags) __asm__("__wrap_dlopen");
const char *explain_refusal(void) __asm__("__wrap_dlerror");
iconv_t refuse_encoding(const char *to, const char *from) __asm__("__wrap_iconv_open");
struct passwd *find_local_user(uid_t id) __asm__("__wrap_getpwuid");

void *refuse_library(const char *path, int flags)
{
    (void)path;
    (void)flags;
    return NULL;
}

const char *explain_refusal(void)
{
    return "this static build can load no library (the ordinary build can)";
}

iconv_t refuse_encoding(const char *to, const char *from)
{
    fg_usage_error("this static build cannot convert text: pipe it through iconv -f %s -t %s", from,
                   to);
}

struct passwd *find_local_user(uid_t id)
{
    FILE *users = fopen("/etc/passwd", "re");
    if (!users)
        return NULL;
    struct passwd *user = fgetpwent(users);
    while (user && user->pw_uid != id)
        user = fgetpwent(users);
    fclose(users);
    return user;
}
