/* The executions that run, and those that wait for their turn. */
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/system.h"
#include "execution.h"

enum { LOOK_S = 1, DRAIN_US = 20000, AFTER_GRACE_MS = 10000 };

typedef struct {
    Execution *execution;
    pthread_cond_t *turn; /* NULL once it runs */
} Place;

static LIST(Place) places; /* in the order of arrival */
static bool is_closed;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool client_has_left(int socket)
{
    return poll(&(struct pollfd){socket, POLLRDHUP, 0}, 1, 0) > 0;
}

static size_t index_of(const Execution *execution)
{
    size_t index = 0;
    while (places.items[index].execution != execution)
        index++;
    return index;
}

static void vacate(const Execution *execution)
{
    const size_t index = index_of(execution);
    memmove(places.items + index, places.items + index + 1, (--places.count - index) * sizeof *places.items);
    if (places.count >= settings.concurrency && places.items[settings.concurrency - 1].turn)
        pthread_cond_signal(places.items[settings.concurrency - 1].turn);
}

static bool has_room(const Execution *execution, Refusal *refusal)
{
    uint64_t agents = 0;
    FOR_EACH (place, &places)
        agents += place->execution->spec.is_agent;
    if (execution->spec.is_agent && agents >= settings.agents)
        return REFUSE(refusal, 429, "CLAUDE_LIMIT_REACHED", "as many agents as this service allows are running");
    return places.count < settings.concurrency + settings.queue ||
           REFUSE(refusal, 503, "RUNNER_UNAVAILABLE", "the queue is full");
}

static bool await_turn(Execution *execution, Refusal *refusal)
{
    pthread_cond_t turn = PTHREAD_COND_INITIALIZER;
    PUSH(&places, (Place){execution, &turn});
    while (!is_closed && index_of(execution) >= settings.concurrency && !client_has_left(execution->client))
        pthread_cond_timedwait(&turn, &lock, &(struct timespec){time(NULL) + LOOK_S + 1, 0});
    places.items[index_of(execution)].turn = NULL;
    if (!is_closed && index_of(execution) < settings.concurrency)
        return true;
    vacate(execution);
    return REFUSE(refusal, 503, "RUNNER_UNAVAILABLE", "the service is stopping");
}

bool queue_admit(Execution *execution, Refusal *refusal)
{
    pthread_mutex_lock(&lock);
    execution->is_admitted = has_room(execution, refusal) && await_turn(execution, refusal);
    pthread_mutex_unlock(&lock);
    metric_add("active_executions", "", execution->is_admitted);
    return execution->is_admitted;
}

void queue_leave(Execution *execution)
{
    if (!execution->is_admitted)
        return;
    execution->is_admitted = false;
    metric_add("active_executions", "", -1);
    pthread_mutex_lock(&lock);
    vacate(execution);
    pthread_mutex_unlock(&lock);
}

static bool runs_for(const Place *place, const Client *client)
{
    return !place->turn && equal(text_at(place->execution->summary, "api_key_hash"), client->hash);
}

json_t *queue_running(const Client *client)
{
    json_t *records = json_array();
    pthread_mutex_lock(&lock);
    FOR_EACH (place, &places)
        if (runs_for(place, client))
            json_array_append_new(records, json_deep_copy(place->execution->summary));
    pthread_mutex_unlock(&lock);
    return records;
}

bool queue_cancel(const Client *client, const char *id)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    FOR_EACH (place, &places) {
        if (runs_for(place, client) && equal(text_at(place->execution->summary, "id"), id)) {
            execution_cancel(place->execution);
            found = true;
        }
    }
    pthread_mutex_unlock(&lock);
    return found;
}

void queue_drain(void)
{
    const int64_t deadline = now_ms() + (int64_t)settings.grace_ms;
    for (size_t left = 1; left && now_ms() < deadline + AFTER_GRACE_MS; usleep(DRAIN_US)) {
        pthread_mutex_lock(&lock);
        is_closed = true;
        FOR_EACH (place, &places) {
            if (now_ms() >= deadline)
                execution_cancel(place->execution);
            if (place->turn)
                pthread_cond_signal(place->turn);
        }
        left = places.count;
        pthread_mutex_unlock(&lock);
    }
}
