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

static int find_in_libc(struct dl_phdr_info *object, size_t size, void *text)
{
    (void)size;
    for (size_t i = 0; starts_with(path_name(object->dlpi_name), "libc.") && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        const void *start = (const void *)(object->dlpi_addr + part->p_vaddr); // NOLINT(performance-no-int-to-ptr)
        if (part->p_type == PT_LOAD && (part->p_flags & (PF_R | PF_W)) == PF_R &&
            memmem(start, part->p_filesz, text, strlen(text)))
            return 1;
    }
    return 0;
}

bool libc_has_text(const char *text)
{
    return dl_iterate_phdr(find_in_libc, (void *)text);
}
