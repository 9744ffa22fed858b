/* Removes what finished jobs and old sessions left in the state directory. */
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "call.h"
#include "slurm/keys.h"
#include "slurm/old_labels.h"
#include "submit.h"

enum { HOUR = 60 * 60, DAY = 24 * HOUR, LONG_AGO = 180 * DAY, LISTING_MS = 60000 };

static time_t age(const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    struct stat status;
    return lstat(path, &status) == 0 ? time(NULL) - status.st_mtime : -1;
}

static void remove_if_older(const char *dir, const char *name, time_t seconds)
{
    AUTO_FREE char *path = path_join(dir, name);
    if (age(dir, name) > seconds)
        remove_tree(AT_FDCWD, path);
}

static void remove_ancient(const char *dir)
{
    AUTO_STRINGS Strings names = {0};
    if (list_dir(AT_FDCWD, dir, &names))
        FOR_EACH (name, &names)
            remove_if_older(dir, *name, LONG_AGO);
}

bool tidy_is_due(const Chaperon *chaperon)
{
    const time_t since = age(chaperon->ticket_dir, ".tidied");
    return since < 0 || since > HOUR;
}

/*
 * Lists the script of every job that the controller knows, including finished jobs that could still be requeued. The
 * log names the ticket too, if a wrapper has submitted a copy of the script.
 */
static bool list_scripts(const Chaperon *chaperon, Buf *out)
{
    const char *squeue = env_get(&chaperon->site.programs, "squeue");
    AUTO_FREE char *user = format("--user=%s", chaperon->policy->user.name);
    AUTO_STRINGS Strings argv = {0};
    STRINGS_ADD(&argv, squeue, "--all", "--states=all", "--Format=Command:0|,STDOUT:0|", user);
    return squeue &&
           run_captured(&(Spawn){.argv = argv.items, .env = chaperon->site.env.items}, now_ms() + LISTING_MS, out) ==
               0 &&
           out->size;
}

/* Accounting names a job's logs for longer than the controller knows the job. A failure here only shows our names. */
static void keep_labels(const char *dir, const Strings *names, const char *scripts)
{
    AUTO_STRINGS Strings going = {0};
    FOR_EACH (name, names)
        if (starts_with(*name, TICKET_OF_BATCH) && !strchr(*name, '.') && !strstr(scripts, *name))
            strings_add(&going, *name);
    old_labels_keep(dir, &going);
}

/* Slurm's output files remain only if the job's jail never started. They are kept as long as the chaperon's logs. */
static void tidy_tickets(const Chaperon *chaperon)
{
    AUTO_STRINGS Strings names = {0};
    AUTO_BUF Buf scripts = {0};
    if (!list_dir(AT_FDCWD, chaperon->ticket_dir, &names) || names.count < 2 || !list_scripts(chaperon, &scripts))
        return;
    const time_t retained = (time_t)policy_number(chaperon->policy, KEY_CHAPERON_LOG_RETAIN_DAYS) * DAY;
    keep_labels(chaperon->ticket_dir, &names, scripts.data);
    FOR_EACH (name, &names) {
        AUTO_FREE char *token = xstrndup(*name, strcspn(*name, "."));
        if (!starts_with(token, TICKET_OF_BATCH))
            remove_if_older(chaperon->ticket_dir, *name, LONG_AGO);
        else if (!strstr(scripts.data, token))
            remove_if_older(chaperon->ticket_dir, *name, equal(token, *name) ? HOUR : HOUR + retained);
    }
}

bool keys_are_waiting(const Chaperon *chaperon)
{
    AUTO_STRINGS Strings dirs = job_keys_waiting(chaperon->ticket_dir);
    return dirs.count;
}

void tidy_keys(const Chaperon *chaperon)
{
    const char *squeue = env_get(&chaperon->site.programs, "squeue");
    AUTO_FREE char *user = format("--user=%s", chaperon->policy->user.name);
    AUTO_STRINGS Strings dirs = job_keys_waiting(chaperon->ticket_dir);
    if (squeue)
        job_keys_sweep(&dirs, WORDS(squeue, user), &chaperon->site.env);
}

void tidy(const Chaperon *chaperon)
{
    AUTO_FREE char *stamp = path_join(chaperon->ticket_dir, ".tidied");
    tidy_keys(chaperon);
    if (!tidy_is_due(chaperon) || !make_dirs(chaperon->ticket_dir, 0700) || !replace_file(AT_FDCWD, stamp, "", 0, 0600))
        return;
    journal_prune(chaperon);
    AUTO_FREE char *fabric = path_join(chaperon->site.state_dir, "fabric");
    remove_ancient(fabric);
    remove_ancient(chaperon->ledger_dir);
    AUTO_FREE char *keys_dir = path_join(chaperon->ticket_dir, JOB_KEYS_DIR);
    remove_ancient(keys_dir);
    AUTO_FREE char *labels_dir = path_join(chaperon->ticket_dir, OLD_LABELS_DIR);
    remove_ancient(labels_dir);
    tidy_tickets(chaperon);
}
