/* Tells whether the system clock has been set. Slewing and sleep move it together with CLOCK_BOOTTIME; a step does not.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>

#include "base/files.h"
#include "base/system.h"
#include "draft/draft.h"

enum { READING_NS = 20000, TOLERANCE_NS = 2 * READING_NS, READINGS_MAX = 100 };

/* A reading during which we were interrupted is taken again. */
static ClockMark clock_mark(void)
{
    AUTO_FREE char *boot = read_text(AT_FDCWD, "/proc/sys/kernel/random/boot_id");
    for (int reading = 0; boot && reading < READINGS_MAX; reading++) {
        const uint64_t before = read_clock(CLOCK_BOOTTIME);
        const uint64_t offset = read_clock(CLOCK_REALTIME) - before;
        if (read_clock(CLOCK_BOOTTIME) - before < READING_NS)
            return (ClockMark){hash_text(HASH_START, boot), offset};
    }
    return (ClockMark){0};
}

void draft_mark_time(Draft *draft)
{
    draft->clock = clock_mark();
    draft->began = read_clock(CLOCK_REALTIME);
}

bool clock_was_steady(const Draft *draft)
{
    const ClockMark now = clock_mark();
    return now.boot && now.boot == draft->clock.boot &&
           llabs((int64_t)(now.offset - draft->clock.offset)) < TOLERANCE_NS;
}
