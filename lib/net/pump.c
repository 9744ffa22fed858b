#include "net/pump.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"

/* Pipe buffers count against a per-user quota, so a process keeps few pipes, and only a busy pump holds one. */
enum { PIPES_MAX = 16, PIPE_SIZE = 1024 * 1024, COPY_SIZE = 64 * 1024, STEPS_PER_TURN = 16 };
/* A secret may be split between two reads, so blanking starts once this many bytes of it have matched. */
enum { SECRET_SURE = 8 };

typedef struct Pipe {
    int ends[2];
    struct Pipe *next;
} Pipe;

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static Pipe *spare_pipes;
static unsigned pipe_count;

static Pipe *take_pipe(void)
{
    Pipe *taken = spare_pipes;
    if (taken) {
        spare_pipes = taken->next;
        return taken;
    }
    int ends[2];
    if (pipe_count == PIPES_MAX || pipe2(ends, O_NONBLOCK | O_CLOEXEC) < 0)
        return NULL;
    (void)fcntl(ends[1], F_SETPIPE_SZ, PIPE_SIZE); /* a small pipe is only slower */
    pipe_count++;
    taken = xmalloc(sizeof *taken);
    memcpy(taken->ends, ends, sizeof ends);
    return taken;
}

void pump_release(Pump *pump)
{
    Pipe *released = take_pointer(&pump->pipe);
    pthread_mutex_lock(&pool_lock);
    if (released && pump->held) {
        close(released->ends[0]);
        close(released->ends[1]);
        free(released);
        pipe_count--;
    } else if (released) {
        released->next = spare_pipes;
        spare_pipes = released;
    }
    pthread_mutex_unlock(&pool_lock);
    pump->held = 0;
}

static bool check_read(Pump *pump, ssize_t size)
{
    if (size == 0 || (size < 0 && errno != EAGAIN))
        pump->state = size == 0 ? PUMP_ENDED : PUMP_SOURCE_FAILED;
    return size > 0;
}

static bool check_write(Pump *pump, ssize_t size)
{
    if (size < 0 && errno != EAGAIN)
        pump->state = PUMP_SINK_FAILED;
    if (size > 0)
        pump->moved += (size_t)size;
    return size > 0;
}

static bool splice_step(Pump *pump, int from, int to, size_t most)
{
    if (!pump->held) {
        const ssize_t got = splice(from, NULL, pump->pipe->ends[1], NULL, most, SPLICE_F_NONBLOCK);
        if (!check_read(pump, got))
            return false;
        pump->held = (size_t)got;
    }
    const ssize_t put = splice(pump->pipe->ends[0], NULL, to, NULL, pump->held, SPLICE_F_NONBLOCK);
    if (!check_write(pump, put))
        return false;
    pump->held -= (size_t)put;
    return true;
}

/* Overwrites the secret with 'X'. Returns how many of its first bytes match the end of `bytes`. */
static size_t blank_secret(const char *secret, size_t matched, char *bytes, size_t size)
{
    const size_t length = strcspn(secret, "="), sure = MIN(length, SECRET_SURE);
    for (size_t i = 0; i < size; i++) {
        matched = matched < length && bytes[i] == secret[matched] ? matched + 1 : bytes[i] == secret[0];
        const size_t run = matched < sure ? 0 : matched == sure ? MIN(sure, i + 1) : 1;
        memset(bytes + i + 1 - run, 'X', run);
    }
    return matched;
}

/* Peeks at the source and consumes only what the sink accepted, so the pump needs no buffer of its own. */
static bool copy_step(Pump *pump, int from, int to, size_t most)
{
    AUTO_FREE char *bytes = xrealloc(NULL, COPY_SIZE);
    const ssize_t got = recv(from, bytes, MIN(most, (size_t)COPY_SIZE), MSG_PEEK);
    if (!check_read(pump, got))
        return false;
    if (pump->secret)
        blank_secret(pump->secret, pump->matched, bytes, (size_t)got);
    const ssize_t put = send(to, bytes, (size_t)got, 0);
    if (!check_write(pump, put))
        return false;
    if (recv(from, bytes, (size_t)put, pump->secret ? 0 : MSG_TRUNC) != put)
        pump->state = PUMP_SOURCE_FAILED;
    else if (pump->secret)
        pump->matched = blank_secret(pump->secret, pump->matched, bytes, (size_t)put);
    return true;
}

bool pump_run(Pump *pump, int from, int to, uint64_t goal)
{
    if (!pump->pipe && !pump->secret) {
        pthread_mutex_lock(&pool_lock);
        pump->pipe = take_pipe();
        pthread_mutex_unlock(&pool_lock);
    }
    unsigned steps = 0;
    while (steps < STEPS_PER_TURN && pump->state == PUMP_OPEN && pump->moved < goal &&
           (pump->pipe ? splice_step : copy_step)(pump, from, to, MIN(goal - pump->moved, PIPE_SIZE)))
        steps++;
    if (!pump->held || pump->state != PUMP_OPEN)
        pump_release(pump);
    return steps == STEPS_PER_TURN;
}
