/* Allocation that cannot fail, and scope-bound ownership. */
#pragma once

#include <dirent.h>
#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* These end the process when memory runs out. xmalloc zeroes. */
void *xmalloc(size_t size) __attribute__((malloc, returns_nonnull));
void *xrealloc(void *old, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((malloc, returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((malloc, returns_nonnull));

/* Prefaults `size` bytes of heap in one call, which is several times cheaper than faulting page by page. */
void heap_prepare(size_t size);

void free_at_exit(void *pointer_to_pointer);
void close_at_exit(const int *fd);
void closedir_at_exit(DIR *const *dir);
#define AUTO_FREE __attribute__((cleanup(free_at_exit), unused))
#define AUTO_CLOSE __attribute__((cleanup(close_at_exit), unused))
#define AUTO_CLOSEDIR __attribute__((cleanup(closedir_at_exit)))

/* Move a value out of an AUTO_ variable. */
void *take_pointer(void *pointer_to_pointer);
int take_fd(int *fd);

/* A growing array of any type; all zero is empty. PUSH moves the items, so keep no pointer across it. */
#define LIST(type)                                                                                                     \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count;                                                                                                  \
    }
#define PUSH(list, ...)                                                                                                \
    do {                                                                                                               \
        const __typeof__(*(list)->items) pushed_ = (__VA_ARGS__);                                                      \
        (list)->items = list_grow((list)->items, (list)->count, sizeof(__typeof__(pushed_)));                          \
        (list)->items[(list)->count++] = pushed_;                                                                      \
    } while (0)
#define FOR_EACH(item, list)                                                                                           \
    for (__typeof__(*(list)->items) *item = (list)->items; (list)->count && item < (list)->items + (list)->count;      \
         item++)

/* Returns `items` with room for one more, and a zeroed item after that. */
void *list_grow(void *items, size_t count, size_t item_size) __attribute__((returns_nonnull));
