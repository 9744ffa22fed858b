/* STATE/periods.v1 holds a start and an end for each period, in the order of their ends. */
#include "pointers/periods.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/system.h"
#include "base/wire.h"
#include "state/stored.h"

enum { PERIODS_MAX = 4096, SECOND_NS = 1000000000 };

static char *periods_path(const char *state)
{
    return path_join(state, "periods.v1");
}

static void add_stored(const Buf *bytes, Periods *periods)
{
    Reader in = reader_of(bytes->data, bytes->size);
    for (size_t i = 0; i < bytes->size / sizeof(Period); i++) {
        const uint64_t start = get_u64(&in), end = get_u64(&in);
        PUSH(periods, (Period){start, end});
    }
}

void periods_recall(const char *state, Periods *periods)
{
    AUTO_FREE char *path = periods_path(state);
    AUTO_BUF Buf bytes = {0};
    if (stored_read(path, &bytes))
        add_stored(&bytes, periods);
}

static Period joined(Period a, Period b)
{
    return (Period){a.start < b.start ? a.start : b.start, a.end > b.end ? a.end : b.end};
}

/* When the file is full its two oldest periods become one, which can only add doubt. */
static void add_period(const Buf *old, Buf *new, const void *context)
{
    Periods periods = {0};
    Period last = *(const Period *)context;
    if (old)
        add_stored(old, &periods);
    while (periods.count && periods.items[periods.count - 1].end >= last.start)
        last = joined(last, periods.items[--periods.count]);
    PUSH(&periods, last);
    const bool is_full = periods.count > PERIODS_MAX;
    if (is_full)
        periods.items[1] = joined(periods.items[0], periods.items[1]);
    for (size_t i = is_full; i < periods.count; i++) {
        put_u64(new, periods.items[i].start);
        put_u64(new, periods.items[i].end);
    }
    free(periods.items);
}

bool periods_note(const char *state, const char *run_file)
{
    AUTO_FREE char *path = periods_path(state);
    struct stat info;
    return stat(run_file, &info) == 0 &&
           stored_update(path, add_period, &(Period){nanoseconds(info.st_mtim), read_clock(CLOCK_REALTIME)});
}

static bool has_changed_since(const char *path, uint64_t time)
{
    struct stat info;
    return lstat(path, &info) < 0 || nanoseconds(info.st_ctim) > time;
}

/* A move changes both the directory and its new parent. */
static bool may_have_moved(const char *dir, uint64_t since)
{
    AUTO_FREE char *parent = path_parent(dir);
    return !equal(dir, parent) &&
           ((has_changed_since(dir, since) && has_changed_since(parent, since)) || may_have_moved(parent, since));
}

/* Some file systems keep only whole seconds. */
bool may_come_from_jail(const Periods *periods, const char *path, const char *dir)
{
    struct stat info;
    if (lstat(path, &info) < 0)
        return true;
    const uint64_t changed = nanoseconds(info.st_ctim), rounding = info.st_ctim.tv_nsec ? 0 : SECOND_NS;
    FOR_EACH (period, periods)
        if (period->start <= changed + rounding && changed <= period->end)
            return may_have_moved(dir, changed);
    return false;
}
