/* Loaded into each process of a build. It starts the client in place of a linker.
 *
 * settings.h defines LIBRARY and CLIENT, which are paths, and LINKER_NAME.
 * The hooks may run between vfork and exec, so they use the stack alone. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "settings.h"

#define PRELOAD "LD_PRELOAD="

typedef char *const words[];
typedef int executor(const char *, words, words);
typedef int spawner(pid_t *, const char *, const posix_spawn_file_actions_t *, const posix_spawnattr_t *, words, words);

/* How the caller asked for a program. `spawns` is 0 for the exec family. */
struct request {
    int searches, spawns;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static executor *next_exec[2];
static spawner *next_spawn[2];
static char *const *own_argv;

static const char *const LINKERS[] = {
    "ld", "ld.*", "*-ld", "*-ld.*", "ld-new", "lld", "lld-[0-9]*", "*-lld", "gold", "*-gold", "mold", "wild", "eld",
    LINKER_NAME, NULL,
};
/* Dynamic loaders, and linkers for other formats. */
static const char *const OTHERS[] = {"ld*.so", "ld*.so.*", "wasm-ld*", "ld64*", "*-mingw32-ld*", NULL};

/* AddressSanitizer refuses to start behind another library, unless it is told that this is meant. */
const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }

static const char *name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static int matches(const char *pattern, const char *name) { return fnmatch(pattern, name, 0) == 0; }

static int matches_any(const char *const *patterns, const char *name)
{
    while (*patterns && !matches(*patterns, name))
        patterns++;
    return *patterns != NULL;
}

static size_t count_of(words list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

static int has_word(words list, const char *pattern)
{
    for (size_t i = 1, count = count_of(list); i < count; i++)
        if (matches(pattern, list[i]))
            return 1;
    return 0;
}

/* By this process's own options, if it is a compiler driver, or by $LD, which may hold a compiler too. */
static int is_named_as_linker(const char *name)
{
    for (size_t i = 1, count = count_of(own_argv); i < count; i++)
        if (!strncmp(own_argv[i], "--ld-path=", 10) || !strncmp(own_argv[i], "-fuse-ld=/", 10))
            if (!strcmp(name_of(strchr(own_argv[i], '=') + 1), name))
                return 1;
    const char *variable = getenv("LD") ? getenv("LD") : "";
    size_t length = strcspn(variable, " "), own = strlen(name);
    if (length < own || strncmp(variable + length - own, name, own))
        return 0;
    return (length == own || variable[length - own - 1] == '/') && (strstr(name, "ld") || strstr(name, "link"));
}

static int is_link(const char *path, words argv)
{
    const char *name = name_of(path);
    size_t count = count_of(argv);
    if (!count || matches_any(OTHERS, name))
        return 0;
    /* `mold -run` starts a build, and LLD has flavours for other formats. */
    if (count > 1 && (!strcmp(argv[1], "-run") || !strcmp(argv[1], "--run")))
        return 0;
    if (count > 2 && !strcmp(argv[1], "-flavor") && strcmp(argv[2], "gnu") && strcmp(argv[2], "ld"))
        return 0;
    if (matches_any(LINKERS, name) || is_named_as_linker(name))
        return 1;
    return matches("*ld", name) && !matches("*build", name) && has_word(argv, "-o") && has_word(argv, "*.[oa]");
}

static int is_runnable(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

/* The program as execvp would find it, with a slash in its path. */
static int find(const char *file, int searches, char found[PATH_MAX])
{
    const char *folders = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";
    if (!searches || strchr(file, '/'))
        folders = "";
    for (;; folders++) {
        size_t length = strcspn(folders, ":");
        if (length + strlen(file) + 3 < PATH_MAX) {
            char *end = mempcpy(found, folders, length);
            strcpy(stpcpy(end, length ? "/" : strchr(file, '/') ? "" : "./"), file);
            if (is_runnable(found))
                return 1;
        }
        if (!*(folders += length))
            return 0;
    }
}

/* What decides whether a program can load this library. */
struct kind {
    unsigned char class;
    unsigned short machine;
    char loader[256];
};

static int kind_of(const char *path, struct kind *kind)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    int is_elf = read(file, &header, sizeof header) == sizeof header && !memcmp(header.e_ident, ELFMAG, SELFMAG);
    memset(kind, 0, sizeof *kind);
    kind->class = header.e_ident[EI_CLASS];
    kind->machine = header.e_machine;
    for (int i = 0; is_elf && header.e_phentsize == sizeof segment && i < header.e_phnum; i++) {
        if (pread(file, &segment, sizeof segment, header.e_phoff + i * sizeof segment) != sizeof segment)
            break;
        if (segment.p_type == PT_INTERP && pread(file, kind->loader, sizeof kind->loader - 1, segment.p_offset) > 0)
            break;
    }
    close(file);
    return is_elf;
}

/* A loader that cannot take the library would print an error, or crash. */
static int is_foreign(const char *path)
{
    struct kind ours, theirs;
    if (matches("qemu-*", name_of(path)))
        return 1;
    if (!kind_of(path, &theirs) || !kind_of(CLIENT, &ours))
        return 0;
    if (theirs.class != ours.class || theirs.machine != ours.machine)
        return 1;
    return *theirs.loader && strcmp(name_of(theirs.loader), name_of(ours.loader));
}

static const char *preload_in(words envp)
{
    for (size_t i = 0, count = count_of(envp); i < count; i++)
        if (!strncmp(envp[i], PRELOAD, strlen(PRELOAD)))
            return envp[i];
    return NULL;
}

/* Writes LD_PRELOAD with this library or without it. Returns NULL where the variable is to be unset. */
static char *edited_preload(const char *old, int wanted, char *edited)
{
    const char *ours = old ? strstr(old, LIBRARY) : NULL;
    strcpy(edited, old ? old : PRELOAD);
    if (wanted)
        return ours ? edited : strcat(edited, old ? ":" LIBRARY : LIBRARY);
    if (!ours)
        return old ? edited : NULL;
    const char *rest = ours + strlen(LIBRARY);
    if (ours > old + strlen(PRELOAD))
        ours--;
    else if (!*rest++)
        return NULL;
    strcpy(edited + (ours - old), rest);
    return edited;
}

static void find_next(void)
{
    next_exec[0] = (executor *)dlsym(RTLD_NEXT, "execve");
    next_exec[1] = (executor *)dlsym(RTLD_NEXT, "execvpe");
    next_spawn[0] = (spawner *)dlsym(RTLD_NEXT, "posix_spawn");
    next_spawn[1] = (spawner *)dlsym(RTLD_NEXT, "posix_spawnp");
}

static int start(struct request request, const char *file, words argv, words envp)
{
    char path[PATH_MAX];
    int exists = file && find(file, request.searches, path), is_judged = !access(CLIENT, X_OK);
    int links = exists && is_judged && is_link(path, argv);

    /* The linker gets the environment without the library. All others get it with, even after `env -i`. */
    const char *old = preload_in(envp);
    char edited[(old ? strlen(old) : 0) + sizeof PRELOAD + sizeof LIBRARY];
    char *preload = edited_preload(old, is_judged && !links && !(exists && is_foreign(path)), edited);
    size_t variables = count_of(envp), kept = 0;
    char *environment[variables + 2];
    for (size_t i = 0; i < variables; i++)
        if (envp[i] != old || preload)
            environment[kept++] = envp[i] == old ? preload : envp[i];
    environment[kept++] = old ? NULL : preload;
    environment[kept] = NULL;

    size_t count = links ? count_of(argv) : 0;
    char *arguments[count + 3];
    if (links) {
        arguments[0] = CLIENT;
        arguments[1] = path;
        memcpy(arguments + 2, argv, (count + 1) * sizeof *argv);
        file = CLIENT;
        argv = arguments;
    }
    if (!next_spawn[1])
        find_next();
    if (request.spawns)
        return next_spawn[request.searches](request.pid, file, request.actions, request.attributes, argv, environment);
    return next_exec[request.searches](file, argv, environment);
}

/* A static program, or one written in Go, starts a linker past the hooks. The linker then hands itself over. */
__attribute__((constructor)) static void enter(int argc, char **argv, char **envp)
{
    const char *path = (const char *)getauxval(AT_EXECFN);
    struct kind kind;
    int first = 0, error = errno;
    find_next();
#ifdef __GLIBC__ /* no other C library gives a constructor these arguments */
    if (path && is_link(path, argv) && !access(CLIENT, X_OK)) {
        /* Before a script's own words come its interpreter's. */
        if (!kind_of(path, &kind))
            for (first = 1; first < argc && strcmp(argv[first], path);)
                first++;
        if (first < argc && is_link(path, argv + first))
            start((struct request){0}, path, argv + first, envp);
    }
    own_argv = argv;
#endif
    errno = error;
}

int execve(const char *path, words argv, words envp) { return start((struct request){0}, path, argv, envp); }
int execvpe(const char *file, words argv, words envp) { return start((struct request){1}, file, argv, envp); }
int execv(const char *path, words argv) { return start((struct request){0}, path, argv, environ); }
int execvp(const char *file, words argv) { return start((struct request){1}, file, argv, environ); }

static int start_listed(int searches, int has_environment, const char *file, const char *first, va_list *rest)
{
    va_list counted;
    size_t count = 0;
    va_copy(counted, *rest);
    for (const char *word = first; word; word = va_arg(counted, char *))
        count++;
    va_end(counted);
    char *argv[count + 1];
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(*rest, char *);
    return start((struct request){searches}, file, argv, has_environment ? va_arg(*rest, char **) : environ);
}

#define LISTED(name, searches, has_environment)                                                                        \
    int name(const char *file, const char *first, ...)                                                                 \
    {                                                                                                                  \
        va_list rest;                                                                                                  \
        va_start(rest, first);                                                                                         \
        int result = start_listed(searches, has_environment, file, first, &rest);                                      \
        va_end(rest);                                                                                                  \
        return result;                                                                                                 \
    }
LISTED(execl, 0, 0)
LISTED(execle, 0, 1)
LISTED(execlp, 1, 0)

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, words argv, words envp)
{
    return start((struct request){0, 1, pid, actions, attributes}, path, argv, envp);
}

int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, words argv, words envp)
{
    return start((struct request){1, 1, pid, actions, attributes}, file, argv, envp);
}
