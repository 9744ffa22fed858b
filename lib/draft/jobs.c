#include "draft/jobs.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "slurm/ledger.h"

enum { LISTING_MS = 30000, COMPLETING_MS = 15000, LOOK_AGAIN_MS = 250 };

char *draft_jobs_dir(const char *dir)
{
    return path_join(dir, "jobs-v1");
}

bool draft_note_job(const char *dir, const char *session, uint32_t id, const char *cluster)
{
    AUTO_FREE char *jobs = draft_jobs_dir(dir);
    const Ids noted = job_ledger_read(jobs, NULL, cluster);
    const bool is_noted = ids_have(&noted, id);
    free(noted.items);
    return is_noted || ((mkdir(jobs, S_IRWXU) == 0 || errno == EEXIST) && job_ledger_add(jobs, session, id, cluster));
}

bool draft_has_had_jobs(const Draft *draft)
{
    AUTO_FREE char *jobs = draft_jobs_dir(draft->dir);
    return exists(jobs);
}

static bool list_queue(const Site *site, Buf *listing, Error *error)
{
    const char *squeue = env_get(&site->programs, "squeue");
    if (!squeue)
        return fail(error, "Slurm is not offered here");
    AUTO_FREE char *user = format("--user=%u", getuid());
    const Spawn command = {.argv = WORDS(squeue, "--all", "--noheader", "--Format=JobArrayID:0|,State:0", user)->items,
                           .env = site->env.items};
    const int status = run_captured(&command, now_ms() + LISTING_MS, listing);
    AUTO_FREE char *failure = status ? failure_text(status) : NULL;
    return !status || fail(error, "squeue %s", failure);
}

static bool read_noted(const Draft *draft, const Site *site, Ids *noted, Error *error)
{
    AUTO_FREE char *jobs = draft_jobs_dir(draft->dir);
    *noted = job_ledger_read(jobs, NULL, NULL);
    const Ids here = job_ledger_read(jobs, NULL, *site->cluster ? site->cluster : NULL);
    free(here.items);
    return here.count >= noted->count || fail(error, "some were submitted on another cluster");
}

/* The ids are read after Slurm has answered. A job that is missing from its answer has then noted all that it
 * submitted. */
static char *look(const Draft *draft, const Site *site, bool *all_are_ending, Error *error)
{
    AUTO_BUF Buf listing = {0};
    Ids noted = {0};
    const bool is_known = list_queue(site, &listing, error) && read_noted(draft, site, &noted, error);
    AUTO_STRINGS Strings lines = split(listing.data, "\n"), live = {0};
    *all_are_ending = true;
    FOR_EACH (line, &lines) {
        if (!ids_have(&noted, leading_id(*line)))
            continue;
        AUTO_FREE char *id = format("%u", leading_id(*line));
        strings_add_once(&live, id);
        *all_are_ending &= strstr(*line, "|COMPLETING") != NULL;
    }
    free(noted.items);
    return is_known ? strings_join(&live, " ") : NULL;
}

/* A job is still completing for a moment after its srun has returned, so that is waited for. */
char *draft_live_jobs(const Draft *draft, const Site *site, Error *error)
{
    if (!draft_has_had_jobs(draft))
        return xstrdup("");
    for (const int64_t deadline = now_ms() + COMPLETING_MS;; (void)poll(NULL, 0, LOOK_AGAIN_MS)) {
        bool all_are_ending;
        AUTO_FREE char *live = look(draft, site, &all_are_ending, error);
        if (!live || !*live || !all_are_ending || now_ms() >= deadline)
            return take_pointer(&live);
    }
}
