/* Loaded into LLD, so that the files which --save-temps writes never reach the user's folders.
 *
 * The first setting is the output's path. The others come in threes: a pattern for a file's name, the kind of record
 * that such a file gets, if any, and "theirs" if the user asked for it too. */
#include "capture.h"
#include <fnmatch.h>
#include <stdarg.h>

static const char *next(const char *text) { return text + strlen(text) + 1; }

static int opened(const char *path, int flags, mode_t mode)
{
    const char *name = path && strrchr(path, '/') ? strrchr(path, '/') + 1 : path, *output = settings();
    const char *pattern = name && *output && strcmp(path, output) ? next(output) : "";
    while (*pattern && fnmatch(pattern, name, 0))
        pattern = next(next(next(pattern)));
    if (!*pattern)
        return open_plainly(path, flags, mode);
    const char *kind = next(pattern);
    int is_theirs = *next(kind);
    /* An entry of ThinLTO's cache is looked for before it is made. */
    if (!(flags & O_CREAT) && strcmp(kind, "cached"))
        return open_plainly(path, flags, mode);
    char copy[PATH_MAX];
    const char *place = is_theirs ? path : *kind ? new_name(copy) : "/dev/null";
    if (*kind)
        note(kind, place, path);
    return open_plainly(place, flags, mode);
}

#define OPEN(name)                                                                                                     \
    int name(const char *path, int flags, ...)                                                                         \
    {                                                                                                                  \
        va_list rest;                                                                                                  \
        va_start(rest, flags);                                                                                         \
        mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;                  \
        va_end(rest);                                                                                                  \
        return opened(path, flags, mode);                                                                              \
    }

OPEN(open)
#ifdef __GLIBC__
OPEN(open64)
#endif

/* Before the linker has threads. */
__attribute__((constructor)) static void begin(void) { settings(); }
