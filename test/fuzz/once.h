/*
 * For code that runs once in a process, and so frees little and may exit. run_once frees all that it leaves, which
 * must not include a cache: fill those first. Targets link with -Wl,--wrap=exit.
 */
#pragma once

#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { ONCE_BLOCKS_MAX = 1 << 20 };

/* The hooks run on libFuzzer's own thread too, whose blocks are not ours to free. */
static _Thread_local bool once_runs;

static struct {
    jmp_buf end;
    const volatile void *blocks[ONCE_BLOCKS_MAX];
    size_t count;
} once;

static void once_allocated(const volatile void *block, size_t size)
{
    (void)size;
    if (once_runs && once.count < ONCE_BLOCKS_MAX)
        once.blocks[once.count++] = block;
}

#ifdef __clang__
__attribute__((no_sanitize("coverage")))
#endif
static void
once_freed(const volatile void *block)
{
    size_t at = once_runs ? once.count : 0;
    while (at && once.blocks[at - 1] != block)
        at--;
    if (at)
        once.blocks[at - 1] = once.blocks[--once.count];
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
/* Only clang ships its header. */
int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t), void (*)(const volatile void *));
_Noreturn void __real_exit(int status);
_Noreturn void __wrap_exit(int status);

void __wrap_exit(int status)
{
    if (once_runs)
        longjmp(once.end, 1);
    __real_exit(status);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void run_once(void (*work)(const uint8_t *data, size_t size), const uint8_t *data, size_t size)
{
    static bool is_hooked;
    is_hooked = is_hooked || __sanitizer_install_malloc_and_free_hooks(once_allocated, once_freed);
    once_runs = true;
    if (setjmp(once.end) == 0)
        work(data, size);
    once_runs = false;
    while (once.count)
        free((void *)once.blocks[--once.count]);
}
