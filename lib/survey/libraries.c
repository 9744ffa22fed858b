#include "survey/libraries.h"

#include <link.h>

#include "base/path.h"

/* How their names start. An older C library comes in several parts. */
static const char *const needed[] = {"ld.",        "ld-",      "libc.",       "libpthread.",
                                     "libresolv.", "libinih.", "libseccomp.", "libmnl."};

static int add_if_needed(struct dl_phdr_info *object, size_t size, void *paths)
{
    (void)size;
    for (size_t i = 0; *object->dlpi_name == '/' && i < COUNT(needed); i++)
        if (starts_with(path_name(object->dlpi_name), needed[i]))
            strings_add(paths, object->dlpi_name);
    return 0;
}

Strings own_libraries(void)
{
    Strings paths = {0};
    dl_iterate_phdr(add_if_needed, &paths);
    return paths;
}
