/* SLURM_RATE_LIMIT and SLURM_MAX_JOBS. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
#include "call.h"
#include "state/lock.h"

static const int64_t MINUTE_US = INT64_C(60) * 1000 * 1000;

/* A leaky bucket that all calls share, stored as the time at which it will be empty. It holds a minute's calls. */
static _Atomic int64_t *empty_at;

static int room_lock = -1;
static char *room_name;

void rate_start(void)
{
    empty_at = mmap(NULL, sizeof *empty_at, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (empty_at == MAP_FAILED)
        die_errno("cannot share memory between calls");
}

void rate_check(Call *call)
{
    const uint64_t limit = policy_number(call->chaperon->policy, KEY_SLURM_RATE_LIMIT);
    if (!limit)
        return;
    const int64_t now = now_ms() * 1000;
    int64_t old = *empty_at, next;
    do {
        next = MAX(old, now) + (int64_t)((uint64_t)MINUTE_US / limit);
        if (next - now > MINUTE_US)
            refuse(call,
                   "more than %" PRIu64 " Slurm commands a minute (SLURM_RATE_LIMIT). Retry in %" PRId64
                   " s, and poll less often",
                   limit, (next - now - MINUTE_US) / 1000000 + 1);
    } while (!atomic_compare_exchange_weak(empty_at, &old, next));
}

static void lock_room(Call *call)
{
    room_name = format("%s/lock", call->chaperon->ledger_dir);
    if (make_dirs(call->chaperon->ledger_dir, 0700))
        room_lock = lock_open(room_name, room_name, HOLD_FOR_COMMAND, true);
    if (room_lock < 0)
        refuse(call, "cannot lock %s to count jobs for SLURM_MAX_JOBS: %s", room_name, strerror(errno));
}

/* Counts the whole project's jobs whatever SLURM_SCOPE is, so that starting a new session does not reset the count. */
static uint64_t count_jobs(Call *call)
{
    Command listing = {.program = "squeue"};
    STRINGS_ADD(&listing.arguments, "--all", "--noheader", "--array", "--format=%i");
    add_user(call, "user", &listing);
    AUTO_STRINGS Strings lines = run_for_lines(call, &listing);
    const Ids ids = job_ledger_read(call->chaperon->ledger_dir, NULL, NULL);
    uint64_t count = 0;
    FOR_EACH (line, &lines)
        count += ids_have(&ids, leading_id(*line));
    return count;
}

void job_room_reserve(Call *call, const Options *options, uint64_t more)
{
    const uint64_t limit = policy_number(call->chaperon->policy, KEY_SLURM_MAX_JOBS);
    if (!limit)
        return;
    if (options_find(options, "clusters"))
        refuse(call, "--clusters is refused, as SLURM_MAX_JOBS counts only this cluster's jobs. " IS_POLICY);
    if (more > limit)
        refuse(call,
               "%" PRIu64 " jobs at once are more than SLURM_MAX_JOBS = %" PRIu64 " allows. " IS_POLICY
               "; submit fewer",
               more, limit);
    lock_room(call);
    const uint64_t count = count_jobs(call);
    if (count + more > limit)
        refuse(call,
               "this project has %" PRIu64 " jobs queued or running, and SLURM_MAX_JOBS is %" PRIu64
               ". Retry when %" PRIu64 " of them ended, or cancel some",
               count, limit, count + more - limit);
}

void job_room_release(void)
{
    if (room_lock < 0)
        return;
    lock_release(room_name);
    close(take_fd(&room_lock));
}
