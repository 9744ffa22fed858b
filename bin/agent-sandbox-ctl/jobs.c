/* Gathers jobs from the ledger, which has those that were submitted, and the index, which has those that began. */
#include "jobs.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/path.h"
#include "slurm/ledger.h"
#include "slurm/site.h"
#include "state/find.h"
#include "state/places.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static bool names_its_whole(const JobRun *run)
{
    return run->job != run->raw || run->task != NO_TASK;
}

static int by_raw_id(const void *a, const void *b)
{
    const JobRun *first = a, *second = b;
    const int sessions = strcmp(first->session, second->session);
    return sessions                    ? sessions
           : first->raw != second->raw ? ORDER(first->raw, second->raw)
                                       : names_its_whole(second) - names_its_whole(first);
}

static int by_job(const void *a, const void *b)
{
    const JobRun *first = a, *second = b;
    const int orders[] = {strcmp(first->session, second->session), ORDER(first->job, second->job),
                          strcmp(first->cluster, second->cluster), ORDER(first->task, second->task)};
    for (size_t i = 0; i < COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return strcmp(first->run, second->run);
}

/* A step that was started with --jobid knows only its raw id. Another run with that id knows the array or leader. */
static void join_parts(JobRuns *runs)
{
    qsort(runs->items, runs->count, sizeof *runs->items, by_raw_id);
    for (JobRun *run = runs->items + 1; run < runs->items + runs->count; run++) {
        if (run->raw != run[-1].raw || !equal(run->session, run[-1].session) || !equal(run->cluster, run[-1].cluster))
            continue;
        run->job = run[-1].job;
        run->task = run[-1].task;
    }
}

/* The ledger outlasts the logs, so only the sessions that still have a trace are looked up in it. */
static Strings known_sessions(const JobRuns *runs)
{
    Strings sessions = run_ids();
    FOR_EACH (run, runs)
        if (run == runs->items || !equal(run->session, run[-1].session))
            strings_add(&sessions, run->session);
    strings_sort(&sessions);
    return sessions;
}

/* Each is added as a run with an empty id. */
static void add_submissions(const char *project, const Strings *sessions, JobRuns *runs)
{
    AUTO_FREE char *state = slurm_state_dir();
    AUTO_FREE char *top = path_join(state, "ledger");
    AUTO_STRINGS Strings projects = project_keys_in(top, project);
    LedgerEntries entries = {0};
    FOR_EACH (key, &projects) {
        AUTO_FREE char *dir = path_join(top, *key);
        job_ledger_list(dir, sessions, &entries);
    }
    FOR_EACH (entry, &entries)
        if (entry->id)
            PUSH(runs, (JobRun){"", entry->session, entry->id, entry->id, NO_TASK, .cluster = entry->cluster});
    free(entries.items);
}

/* An empty name is that of a cluster that could not be asked for its name. */
static bool is_part_of(const JobRun *run, const Job *job)
{
    return run->job == job->id && equal(run->session, job->session) &&
           (!*job->cluster || equal(run->cluster, job->cluster));
}

static Jobs grouped(JobRuns *runs)
{
    Jobs jobs = {0};
    qsort(runs->items, runs->count, sizeof *runs->items, by_job);
    FOR_EACH (run, runs) {
        if (!jobs.count || !is_part_of(run, &jobs.items[jobs.count - 1]))
            PUSH(&jobs, (Job){.id = run->job, .only_task = NO_TASK, .session = run->session, .name = ""});
        Job *job = &jobs.items[jobs.count - 1];
        job->cluster = run->cluster;
        job->is_submitted |= !*run->run;
        if (*run->run)
            PUSH(&job->runs, *run);
    }
    FOR_EACH (job, &jobs)
        job->name = job->runs.count ? job_main_run(job)->name : "";
    return jobs;
}

Jobs jobs_of(const char *project, const char *session)
{
    AUTO_STRINGS Strings files = job_index_files(project, session);
    JobRuns runs = {0};
    FOR_EACH (file, &files)
        job_index_read(*file, &runs);
    AUTO_STRINGS Strings sessions = session ? (Strings){0} : known_sessions(&runs);
    add_submissions(project, session ? WORDS(session) : &sessions, &runs);
    AUTO_FREE const JobRun *items = runs.items;
    if (!runs.count)
        return (Jobs){0};
    join_parts(&runs);
    return grouped(&runs);
}

static int by_session(const void *session, const void *job)
{
    return strcmp(session, ((const Job *)job)->session);
}

Jobs jobs_in_session(const Jobs *jobs, const char *session)
{
    Job *first = jobs->count ? bsearch(session, jobs->items, jobs->count, sizeof *first, by_session) : NULL;
    Jobs part = {0};
    if (!first)
        return part;
    while (first > jobs->items && equal(first[-1].session, session))
        first--;
    for (part.items = first; first < jobs->items + jobs->count && equal(first->session, session); first++)
        part.count++;
    return part;
}

static Job *narrowed(const Job *whole, int64_t task)
{
    Job *job = xmalloc(sizeof *job);
    *job = *whole;
    job->only_task = task;
    job->runs = (JobRuns){0};
    FOR_EACH (run, &whole->runs)
        if (task == NO_TASK || run->task == task)
            PUSH(&job->runs, *run);
    return job;
}

/* Ids are used again, so the newest wins, and a session that submitted the job beats one that only joined it. */
static Job *job_with_id(const char *project, uint32_t id, int64_t task)
{
    const Jobs jobs = jobs_of(project, NULL);
    const Job *found = NULL;
    FOR_EACH (job, &jobs)
        if (job->id == id && (!found || job->is_submitted || !found->is_submitted))
            found = job;
    for (size_t i = jobs.count; !found && task == NO_TASK && i--;)
        FOR_EACH (run, &jobs.items[i].runs)
            if (run->raw == id)
                return narrowed(&jobs.items[i], run->task);
    return found ? narrowed(found, task) : NULL;
}

Job *job_named(const char *project, const char *word)
{
    const uint32_t id = leading_id(word);
    const char *rest = word + strspn(word, "0123456789");
    uint64_t part = 0;
    if (!id || *word == '0' || (*rest && (!strchr("_+", *rest) || !parse_unsigned(rest + 1, INT32_MAX, &part))))
        return NULL;
    const int64_t task = *rest == '_' ? (int64_t)part : NO_TASK;
    Job *job = job_with_id(project, id, task);
    return job ? job : job_with_id(NULL, id, task);
}

Job *job_of_run(const json_t *start)
{
    const Jobs jobs = *field(start, "parent") ? jobs_of(field(start, "project"), field(start, "parent")) : (Jobs){0};
    FOR_EACH (job, &jobs)
        FOR_EACH (run, &job->runs)
            if (equal(run->run, field(start, "run")))
                return narrowed(job, run->task);
    return NULL;
}

const JobRun *job_main_run(const Job *job)
{
    const JobRun *found = job->runs.count ? job->runs.items : NULL;
    FOR_EACH (run, &job->runs)
        if (run->is_batch && (!found->is_batch || run->task == found->task))
            found = run;
    return found;
}

uint32_t job_restarts(const Job *job)
{
    uint32_t restarts = 0;
    FOR_EACH (run, &job->runs)
        restarts = MAX(restarts, run->restarts);
    return restarts;
}
