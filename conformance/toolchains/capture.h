/* What tap.c and divert.c share. Each link has its own copy of the library, in the folder where it records. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Not by way of libc's open, for which divert.c stands in. */
static int open_plainly(const char *path, int flags, mode_t mode)
{
    return syscall(SYS_openat, AT_FDCWD, path, flags | O_LARGEFILE, mode);
}

static char *beside_us(const char *name, char path[PATH_MAX])
{
    Dl_info library;
    dladdr((void *)beside_us, &library);
    const char *own = library.dli_fname;
    snprintf(path, PATH_MAX, "%.*s/%s", (int)(strrchr(own, '/') - own), own, name);
    return path;
}

/* `settings` has texts that end with a NUL, and then an empty one. */
static const char *settings(void)
{
    static char texts[4 * PATH_MAX];
    char path[PATH_MAX];
    int file = *texts ? -1 : open_plainly(beside_us("settings", path), O_RDONLY | O_CLOEXEC, 0);
    if (file >= 0 && read(file, texts, sizeof texts - 2) < 0)
        *texts = 0;
    if (file >= 0)
        close(file);
    return texts;
}

/* A log with a record missing would pass for a whole one, so it goes. */
static void give_up(void)
{
    char path[PATH_MAX];
    unlink(beside_us("log", path));
}

static void note(const char *kind, const char *first, const char *second)
{
    char path[PATH_MAX], record[3 * PATH_MAX];
    int length = snprintf(record, sizeof record, "%s%c%s%c%s%c", kind, 0, first, 0, second, 0) + 1;
    int log = open_plainly(beside_us("log", path), O_WRONLY | O_APPEND | O_CLOEXEC, 0);
    if (log < 0 || length > (int)sizeof record || write(log, record, length) != length)
        give_up();
    if (log >= 0)
        close(log);
}

static char *new_name(char path[PATH_MAX])
{
    static int count;
    char name[64];
    snprintf(name, sizeof name, "%d-%d", getpid(), __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED));
    return beside_us(name, path);
}
