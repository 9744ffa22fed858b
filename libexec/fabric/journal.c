/* The fabric's records in the run's log. MPI makes many connections, so each kind of event is recorded once. */
#include <pthread.h>

#include "fabric.h"
#include "launch/service.h"
#include "state/log.h"

/* Allowed connections stop being recorded first, so that the jail cannot hide a refusal by filling the list. */
enum { ALLOWED_MAX = 4096, RECORDS_MAX = 8192 };

static bool is_new(const char *event, size_t limit)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static LIST(uint64_t) recorded;
    const uint64_t hash = hash_text(HASH_START, event);
    pthread_mutex_lock(&lock);
    bool found = recorded.count >= limit;
    FOR_EACH (earlier, &recorded)
        found = found || *earlier == hash;
    if (!found)
        PUSH(&recorded, hash);
    pthread_mutex_unlock(&lock);
    return !found;
}

void journal(const char *decision, const char *via, const char *host, uint16_t port, const char *reason)
{
    AUTO_FREE char *event = format("%s %s %u", decision, host, port);
    if (!is_new(event, equal(decision, "denied") ? RECORDS_MAX : ALLOWED_MAX))
        return;
    Buf record = log_begin("network");
    json_text(&record, "decision", decision);
    json_text(&record, "via", via);
    json_text(&record, "host", host);
    json_number(&record, "port", port);
    if (reason)
        json_text(&record, "reason", reason);
    log_end(SERVICE_LOG_FD, &record);
}
