#include "fiber.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/message.h"

enum { STACK_SIZE = 128 * 1024, EVENTS_AT_ONCE = 128 };

/* Fibers are reused and never freed, so waking one that has already finished is harmless. */
struct Fiber {
    ucontext_t context;
    void (*run)(void *); /* NULL while it is spare */
    void *argument;
    int64_t deadline;
    size_t timer; /* its place in `timed` plus one, or 0 */
    bool ready;
    Fiber *next_ready, *next_spare;
};

static ucontext_t scheduler;
static Fiber *current, *spare, *first_ready, **ready_end = &first_ready;
static LIST(Fiber *) timed;

static int poller(void)
{
    static int fd = -1;
    if (fd < 0 && (fd = epoll_create1(EPOLL_CLOEXEC)) < 0)
        die_errno("cannot wait for connections");
    return fd;
}

static void switch_context(ucontext_t *from, const ucontext_t *to)
{
    if (swapcontext(from, to) < 0)
        die_errno("cannot switch between connections");
}

static void fiber_main(void)
{
    for (Fiber *self = current;;) {
        self->run(self->argument);
        self->run = NULL;
        self->next_spare = spare;
        spare = self;
        switch_context(&self->context, &scheduler);
    }
}

static bool prepare_context(ucontext_t *context, void *stack)
{
    if (getcontext(context) < 0)
        return false;
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    makecontext(context, fiber_main, 0);
    return true;
}

static Fiber *new_fiber(void)
{
    const size_t guard = (size_t)getpagesize(), size = guard + STACK_SIZE;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    AUTO_FREE Fiber *fiber = xmalloc(sizeof *fiber);
    if (mprotect(memory, guard, PROT_NONE) == 0 && prepare_context(&fiber->context, memory + guard))
        return take_pointer(&fiber);
    munmap(memory, size);
    return NULL;
}

bool fiber_start(void (*run)(void *), void *argument)
{
    Fiber *fiber = spare ? spare : new_fiber();
    if (!fiber)
        return false;
    if (fiber == spare)
        spare = fiber->next_spare;
    fiber->run = run;
    fiber->argument = argument;
    fiber_wake(fiber);
    return true;
}

Fiber *fiber_self(void)
{
    return current;
}

void fiber_wake(Fiber *fiber)
{
    if (fiber->ready || !fiber->run)
        return;
    fiber->ready = true;
    fiber->next_ready = NULL;
    *ready_end = fiber;
    ready_end = &fiber->next_ready;
}

bool fiber_watch(int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data.ptr = current};
    return epoll_ctl(poller(), EPOLL_CTL_ADD, fd, &event) == 0;
}

bool fiber_unwatch(int fd)
{
    return epoll_ctl(poller(), EPOLL_CTL_DEL, fd, NULL) == 0;
}

bool fiber_wait(int64_t deadline)
{
    Fiber *self = current;
    if (deadline != NO_DEADLINE) {
        if (now_ms() >= deadline)
            return false;
        self->deadline = deadline;
        PUSH(&timed, self);
        self->timer = timed.count;
    }
    switch_context(&self->context, &scheduler);
    if (self->timer) {
        Fiber *last = timed.items[--timed.count];
        timed.items[self->timer - 1] = last;
        last->timer = self->timer;
        self->timer = 0;
    }
    return true;
}

void fiber_yield(void)
{
    fiber_wake(current);
    fiber_wait(NO_DEADLINE);
}

/* Fibers that become ready during a round wait for the next one, so that busy fibers cannot keep epoll from running. */
static void run_round(void)
{
    Fiber *next = first_ready;
    first_ready = NULL;
    ready_end = &first_ready;
    while ((current = next)) {
        next = current->next_ready;
        current->ready = false;
        if (current->run)
            switch_context(&scheduler, &current->context);
    }
}

/* Wakes the fibers whose deadline has passed, and returns the earliest deadline. */
static int64_t wake_the_overdue(void)
{
    const int64_t now = now_ms();
    int64_t next = NO_DEADLINE;
    FOR_EACH (fiber, &timed) {
        if ((*fiber)->deadline <= now)
            fiber_wake(*fiber);
        next = MIN(next, (*fiber)->deadline);
    }
    return next;
}

void fibers_run(void)
{
    for (;;) {
        struct epoll_event events[EVENTS_AT_ONCE];
        run_round();
        const int64_t deadline = wake_the_overdue();
        const int count = epoll_wait(poller(), events, EVENTS_AT_ONCE, first_ready ? 0 : poll_timeout(deadline));
        if (count < 0 && errno != EINTR)
            die_errno("cannot wait for connections");
        for (int i = 0; i < count; i++)
            fiber_wake(events[i].data.ptr);
    }
}
