#include "base/memory.h"

#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/message.h"

static void *checked(void *pointer)
{
    if (!pointer)
        die("out of memory");
    return pointer;
}

void *xmalloc(size_t size)
{
    return checked(calloc(1, size ? size : 1));
}

void *xrealloc(void *old, size_t size)
{
    return checked(realloc(old, size ? size : 1));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

void free_at_exit(void *pointer_to_pointer)
{
    free(*(void **)pointer_to_pointer);
}

void close_at_exit(const int *fd)
{
    const int saved = errno;
    if (*fd >= 0)
        close(*fd);
    errno = saved;
}

void closedir_at_exit(DIR *const *dir)
{
    const int saved = errno;
    if (*dir)
        closedir(*dir);
    errno = saved;
}

void *take_pointer(void *pointer_to_pointer)
{
    void *taken = *(void **)pointer_to_pointer;
    *(void **)pointer_to_pointer = NULL;
    return taken;
}

int take_fd(int *fd)
{
    const int taken = *fd;
    *fd = -1;
    return taken;
}

void *list_grow(void *items, size_t count, size_t item_size)
{
    /* Capacity follows from the count, doubling at each power of two, so lists need not store it. */
    enum { FIRST_CAPACITY = 8 };
    if (!count || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0))
        items = xrealloc(items, ((count ? 2 * count : FIRST_CAPACITY) + 1) * item_size);
    memset((char *)items + (count + 1) * item_size, 0, item_size);
    return items;
}

/* Before Linux 5.14 this does nothing. */
void heap_prepare(size_t size)
{
    enum { POPULATE_WRITE = 23 };
    const uintptr_t page = (uintptr_t)getpagesize();
    (void)mallopt(M_TOP_PAD, (int)size);
    AUTO_FREE char *first = xmalloc(1);
    (void)madvise(first - (uintptr_t)first % page, size, POPULATE_WRITE);
}
