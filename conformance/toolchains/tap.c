/* A linker plugin that loads the compiler's own, whose path is the one setting, and records what passes between them.
 *
 * The numbers and layouts are those of plugin-api.h. */
#include "capture.h"
#include <stdint.h>
#include <sys/sendfile.h>

enum { CLAIM = 5, SYMBOLS = 9, FILE_ADDED = 10, LIBRARY = 14, FOLDER = 16, SYMBOLS_2 = 25, SYMBOLS_3 = 28 };
enum { CLAIM_2 = 35, TAGS, FAILED = 3 };

struct entry {
    int tag;
    void *value;
};
struct input {
    const char *name;
    int descriptor;
    int64_t offset, size;
    void *handle;
};
struct symbol {
    char *name, *version, kind[4];
    int visibility;
    uint64_t size;
    char *comdat;
    int resolution;
};

static void *linkers[TAGS];
static int (*their_claim)(struct input *, int *), (*their_claim_2)(struct input *, int *, int);
static FILE *told;

static void tell(const char *kind, void *handle, const char *name, long long number)
{
    if (told)
        fprintf(told, "%s%c%p%c%s%c%lld%c", kind, 0, handle, 0, name, 0, number, 0);
}

/* A linker may end without flushing. */
static int flushed(int status)
{
    if (!told || fflush(told) || ferror(told))
        give_up();
    return status;
}

static int claimed(int status, struct input *input, int *is_claimed)
{
    if (*is_claimed)
        tell("claim", input->handle, input->name, input->offset);
    return flushed(status);
}

static int claim(struct input *input, int *yes) { return claimed(their_claim(input, yes), input, yes); }
static int claim_2(struct input *input, int *yes, int used) { return claimed(their_claim_2(input, yes, used), input, yes); }

static int register_claim(void *handler)
{
    their_claim = handler;
    return ((int (*)(void *))linkers[CLAIM])(claim);
}

static int register_claim_2(void *handler)
{
    their_claim_2 = handler;
    return ((int (*)(void *))linkers[CLAIM_2])(claim_2);
}

static int resolved(int tag, void *handle, int count, struct symbol *symbols)
{
    int status = ((int (*)(void *, int, struct symbol *))linkers[tag])(handle, count, symbols);
    for (int i = 0; !status && i < count; i++)
        tell("symbol", handle, symbols[i].name, symbols[i].resolution);
    return flushed(status);
}

static int symbols(void *handle, int count, struct symbol *all) { return resolved(SYMBOLS, handle, count, all); }
static int symbols_2(void *handle, int count, struct symbol *all) { return resolved(SYMBOLS_2, handle, count, all); }
static int symbols_3(void *handle, int count, struct symbol *all) { return resolved(SYMBOLS_3, handle, count, all); }

static int passed_on(int tag, const char *text) { return ((int (*)(const char *))linkers[tag])(text); }

static int copied(int from, const char *copy)
{
    int to = open_plainly(copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t sent;
    while ((sent = sendfile(to, from, NULL, 1 << 30)) > 0)
        continue;
    return !close(to) && !sent;
}

/* The plugin deletes its objects when the link ends. An archive that it passes on stays where it is. */
static int add_file(const char *path)
{
    char magic[4], copy[PATH_MAX];
    int file = open_plainly(path, O_RDONLY | O_CLOEXEC, 0);
    if (pread(file, magic, sizeof magic, 0) == sizeof magic && memcmp(magic, "\177ELF", sizeof magic))
        note("", path, "");
    else if (copied(file, new_name(copy)))
        note("object", copy, path);
    else
        note("lost", path, "");
    close(file);
    return passed_on(FILE_ADDED, path);
}

static int add_library(const char *name)
{
    note("library", name, "");
    return passed_on(LIBRARY, name);
}

static int add_folder(const char *path)
{
    note("library-path", path, "");
    return passed_on(FOLDER, path);
}

int onload(struct entry *offered)
{
    static void *const ours[TAGS] = {
        [CLAIM] = register_claim, [CLAIM_2] = register_claim_2, [SYMBOLS] = symbols,     [SYMBOLS_2] = symbols_2,
        [SYMBOLS_3] = symbols_3,  [FILE_ADDED] = add_file,      [LIBRARY] = add_library, [FOLDER] = add_folder,
    };
    char path[PATH_MAX];
    /* mold may start itself again, and only its last pass counts. */
    if (truncate(beside_us("log", path), 0))
        give_up();
    told = fopen(beside_us("told", path), "we");
    note("loaded", "", "");

    size_t count = 0;
    while (offered[count++].tag)
        continue;
    struct entry *entries = calloc(count, sizeof *entries);
    for (size_t i = 0; entries && i < count; i++) {
        int tag = (entries[i] = offered[i]).tag;
        if (tag > 0 && tag < TAGS && ours[tag])
            linkers[tag] = offered[i].value, entries[i].value = ours[tag];
    }
    void *plugin = dlopen(settings(), RTLD_NOW);
    int (*their_onload)(struct entry *) = plugin ? dlsym(plugin, "onload") : NULL;
    if (their_onload && entries)
        return their_onload(entries);
    fprintf(stderr, "%s\n", dlerror());
    return FAILED;
}
