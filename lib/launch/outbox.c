#include "launch/outbox.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/files.h"
#include "base/thread.h"
#include "state/log.h"

enum { CHUNK = 64 * 1024 };

static struct {
    int file, reader;
    off_t announced, passed; /* the first is the launcher's, the second the thread's */
    pthread_t thread;
    bool has_thread;
    sem_t news;
    atomic_bool is_closing;
} outbox = {.file = -1};

/* If the reader has gone, the text is dropped, as any message would be. */
static void pass_on(void)
{
    char chunk[CHUNK];
    for (ssize_t got; (got = pread(outbox.file, chunk, sizeof chunk, outbox.passed)) > 0; outbox.passed += got)
        (void)write_all(outbox.reader, chunk, (size_t)got);
}

static void *keep_passing_on(void *unused)
{
    while (TEMP_FAILURE_RETRY(sem_wait(&outbox.news)) == 0 && !outbox.is_closing)
        pass_on();
    return unused;
}

static void write_to(int fd)
{
    messages_through(fd);
    if (outbox.reader != STDERR_FILENO)
        log_copy_to(fd);
}

void outbox_open(int status_fd)
{
    if (sem_init(&outbox.news, 0, 0) < 0)
        die_errno("cannot make a semaphore");
    outbox.reader = status_fd ? status_fd : STDERR_FILENO;
    outbox.file = memory_file("", 0);
    write_to(outbox.file);
}

/* Most runs say nothing and need no thread. If one cannot be started just now, the next call tries again. */
void outbox_send(void)
{
    const off_t size = lseek(outbox.file, 0, SEEK_CUR);
    if (size <= outbox.announced)
        return;
    outbox.has_thread = outbox.has_thread || thread_start(&outbox.thread, keep_passing_on, NULL);
    if (outbox.has_thread && sem_post(&outbox.news) == 0)
        outbox.announced = size;
}

void outbox_close(void)
{
    if (outbox.file < 0)
        return;
    outbox.is_closing = true;
    if (!outbox.has_thread || (sem_post(&outbox.news) == 0 && pthread_join(outbox.thread, NULL) == 0))
        pass_on();
    write_to(outbox.reader);
    close(take_fd(&outbox.file));
}
