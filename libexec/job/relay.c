#include <sys/param.h>

#include "base/system.h"
#include "job.h"

/* A monitor's signal counts as the same one as ours if it arrives at most LATE_MS after ours or EARLY_MS before. */
enum { LATE_MS = 200, EARLY_MS = 1000 };

void relay_ask(SignalRelay *relay, int number)
{
    if (number > 0 && number < NSIG && !relay->due_at[number])
        relay->due_at[number] = now_ms() + LATE_MS;
}

void relay_note_seen(SignalRelay *relay, MonitorKind kind, int number)
{
    if (number > 0 && number < NSIG)
        relay->seen_at[kind][number] = now_ms();
}

static bool was_seen(SignalRelay *relay, MonitorKind kind, int number)
{
    const int64_t seen = relay->seen_at[kind][number];
    relay->seen_at[kind][number] = 0;
    return seen && relay->due_at[number] - seen <= LATE_MS + EARLY_MS;
}

int64_t relay_deliver(SignalRelay *relay, pid_t command)
{
    const int64_t now = now_ms();
    int64_t next = NO_DEADLINE;
    for (int number = 1; number < NSIG; number++) {
        if (relay->due_at[number] > now)
            next = MIN(next, relay->due_at[number]);
        if (!relay->due_at[number] || relay->due_at[number] > now)
            continue;
        const bool to_group = was_seen(relay, SEEN_BY_GROUP, number);
        if (!was_seen(relay, SEEN_BY_ALL, number))
            kill(to_group ? -command : command, number);
        relay->due_at[number] = 0;
    }
    return next;
}
