/* Takes the place of glibc's private header, so that its SFrame reader builds alone. */
#include <link.h>
#include <string.h>

struct own_object {
    void *dlfo_sframe;
    unsigned long long dlfo_flags;
};
int find_own_object(void *address, struct own_object *found);

#define dl_find_object own_object
#define GLRO(name) find_own_object
#undef DLFO_FLAG_SFRAME
#define DLFO_FLAG_SFRAME 1
