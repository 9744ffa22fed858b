/* A job's state is Slurm's own where Slurm answers, and otherwise what the job's runs recorded. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/environment.h"
#include "base/system.h"
#include "jobs.h"
#include "slurm/ask.h"
#include "state/heartbeat.h"
#include "state/live.h"

/* Slurm allows 4,000,001 tasks, and Linux 128 KiB for one argument. */
enum { TASKS_MAX = 4000001, ID_LIST_MAX = 100000 };

typedef struct {
    Site site;
    const char *user, *mark;
    bool knows_queue;
} Slurm;

static int by_job(const void *a, const void *b)
{
    const uint32_t first = ((const StateRow *)a)->job, second = ((const StateRow *)b)->job;
    return (first > second) - (first < second);
}

/* A job of ours may be known by the raw id of a task or component, so each of those gets a row of its own too. */
static void index_rows(StateRows *rows)
{
    for (size_t i = 0, count = rows->count; i < count; i++) {
        const StateRow row = rows->items[i];
        if (row.raw != row.job)
            PUSH(rows, (StateRow){row.raw, row.raw, NULL, false, row.cluster, row.state, row.nodes, row.name});
    }
    if (rows->count)
        qsort(rows->items, rows->count, sizeof *rows->items, by_job);
}

static bool ask(const Slurm *slurm, const char *name, const Strings *arguments, StateRows *rows)
{
    AUTO_STRINGS Strings words = {0};
    strings_take(&words, format("--user=%s", slurm->user));
    strings_add_all(&words, arguments->items);
    char *output = site_ask(&slurm->site, name, &words);
    if (!output)
        return false;
    states_parse(output, slurm->mark, rows);
    index_rows(rows);
    return true;
}

static bool is_here(const Slurm *slurm, const Job *job)
{
    return equal(job->cluster, slurm->site.cluster);
}

static void add_tasks(Job *job, const StateRow *row, StateSource source)
{
    TaskList numbers = {0};
    if (row->tasks)
        tasks_parse(row->tasks, TASKS_MAX, &numbers);
    else if (!row->is_follower)
        PUSH(&numbers, NO_TASK);
    source = source == BY_ACCOUNTING && numbers.count > 1 ? BY_ACCOUNTING_OF_SEVERAL : source;
    bool is_wanted = job->only_task == NO_TASK;
    FOR_EACH (number, &numbers) {
        if (job->only_task != NO_TASK && *number != job->only_task)
            continue;
        PUSH(&job->tasks, (Task){*number, row->state, source});
        is_wanted = true;
    }
    if (is_wanted && *row->nodes)
        strings_add(&job->nodes, row->nodes);
    free(numbers.items);
}

static const StateRow *first_row(const StateRows *rows, uint32_t job)
{
    const StateRow *row =
        rows->count ? bsearch(&(StateRow){.job = job}, rows->items, rows->count, sizeof *row, by_job) : NULL;
    while (row && row > rows->items && row[-1].job == job)
        row--;
    return row;
}

/* Accounting lags, and can miss a job's end for good, so only the queue is believed about what has not ended. */
static void take_rows(const Slurm *slurm, Job *job, const StateRows *rows, StateSource source)
{
    const bool is_outranked = source == BY_ACCOUNTING && slurm->knows_queue && is_here(slurm, job);
    const StateRow *row = first_row(rows, job->id);
    for (; row && row < rows->items + rows->count && row->job == job->id; row++) {
        if (*job->cluster && !equal(row->cluster, job->cluster))
            continue;
        if (!row->is_follower && (source == BY_QUEUE || !*job->name))
            job->name = row->name;
        if (!is_outranked || !state_is_unfinished(row->state))
            add_tasks(job, row, source);
    }
}

static void ask_queue(Slurm *slurm, const Jobs *jobs)
{
    AUTO_STRINGS Strings arguments = {0};
    StateRows rows = {0};
    states_squeue_arguments(slurm->mark, &arguments);
    slurm->knows_queue = ask(slurm, "squeue", &arguments, &rows);
    if (rows.count)
        slurm->site.cluster = xstrdup(rows.items->cluster); /* slurm.conf may not say */
    FOR_EACH (job, jobs) {
        take_rows(slurm, job, &rows, BY_QUEUE);
        job->is_queue_known = slurm->knows_queue && is_here(slurm, job);
    }
    free(rows.items);
}

/* The queue forgets a job, or a task of an array, a few minutes after its end. */
static void ask_accounting(const Slurm *slurm, const Jobs *jobs)
{
    AUTO_STRINGS Strings arguments = {0};
    AUTO_BUF Buf ids = {0};
    StateRows rows = {0};
    for (size_t i = jobs->count; i-- && ids.size < ID_LIST_MAX;) {
        const Job *job = &jobs->items[i];
        if (job->tasks.count && job->tasks.items->number == NO_TASK)
            continue;
        buf_format(&ids, "%s%u", ids.size ? "," : "--jobs=", job->id);
        if (!is_here(slurm, job))
            strings_add_once(&arguments, "--allclusters");
    }
    if (!ids.size)
        return;
    strings_add(&arguments, ids.data);
    states_sacct_arguments(slurm->mark, &arguments);
    if (ask(slurm, "sacct", &arguments, &rows))
        FOR_EACH (job, jobs)
            take_rows(slurm, job, &rows, BY_ACCOUNTING);
    free(rows.items);
}

static int by_number(const void *a, const void *b)
{
    const int64_t first = ((const Task *)a)->number, second = ((const Task *)b)->number;
    return (first > second) - (first < second);
}

static int by_number_and_source(const void *a, const void *b)
{
    return by_number(a, b) ? by_number(a, b) : (int)((const Task *)a)->source - (int)((const Task *)b)->source;
}

static void keep_best_states(Job *job)
{
    size_t kept = 0;
    if (job->tasks.count)
        qsort(job->tasks.items, job->tasks.count, sizeof(Task), by_number_and_source);
    FOR_EACH (task, &job->tasks)
        if (!kept || task->number != job->tasks.items[kept - 1].number)
            job->tasks.items[kept++] = *task;
    job->tasks.count = kept;
}

static const Task *task_among(const Job *job, size_t count, int64_t number)
{
    return count ? bsearch(&(Task){.number = number}, job->tasks.items, count, sizeof(Task), by_number) : NULL;
}

static const char *state_without_slurm(const Job *job, const JobRun *run)
{
    if (run->has_ended)
        return "ended";
    if (job->is_queue_known)
        return "killed";
    return run_is_live(run->run) || has_heartbeat(run->run) ? "running" : "unfinished";
}

/* Of a task's runs, only those of its last start count. The script's tells the state, or else the worst one's. */
static const JobRun *telling_run(const JobRun *first, const JobRun *end)
{
    const JobRun *found = first;
    for (const JobRun *run = first; run < end; run++) {
        const bool is_worse =
            !run->has_ended || (found->has_ended && (found->is_holder || run->status > found->status));
        if (run->is_batch || run->restarts > found->restarts || (!found->is_batch && is_worse))
            found = run;
    }
    return found;
}

static const char *state_from_log(const Job *job, const JobRun *run)
{
    return run->has_ended && !run->is_holder ? format("exit %d", run->status) : state_without_slurm(job, run);
}

static void add_states_from_logs(Job *job)
{
    const size_t known = job->tasks.count;
    const bool has_nodes = job->nodes.count;
    for (size_t first = 0, end = 0; first < job->runs.count; first = end) {
        const JobRun *runs = job->runs.items;
        while (end < job->runs.count && runs[end].task == runs[first].task)
            end++;
        const bool is_known = task_among(job, known, runs[first].task);
        for (size_t i = first; i < end && !(is_known && has_nodes); i++)
            strings_add(&job->nodes, runs[i].node);
        const JobRun *run = telling_run(runs + first, runs + end);
        if (!is_known)
            PUSH(&job->tasks, (Task){run->task, state_from_log(job, run), BY_LOGS});
    }
    if (!job->tasks.count)
        PUSH(&job->tasks, (Task){job->only_task, job->is_queue_known ? "not queued" : "submitted", BY_LOGS});
}

static void keep_unique_nodes(Job *job)
{
    AUTO_STRINGS Strings all = job->nodes;
    job->nodes = (Strings){0};
    strings_sort(&all);
    FOR_EACH (node, &all)
        if (node == all.items || !equal(*node, node[-1]))
            strings_add(&job->nodes, *node);
}

void jobs_find_states(const Jobs *jobs, const Policy *policy)
{
    if (!jobs->count)
        return;
    AUTO_FREE char *token = random_hex(8), *mark = format("|%s|", token);
    Slurm slurm = {.site = survey_slurm_site(policy), .user = policy->user.name, .mark = mark};
    env_set(&slurm.site.env, "SLURM_BITSTR_LEN", "0"); /* else long lists of tasks are cut short */
    if (slurm.site.programs.count) {
        ask_queue(&slurm, jobs);
        ask_accounting(&slurm, jobs);
        if (!slurm.knows_queue)
            warn("Slurm's controller does not answer, so the states of jobs may be out of date");
    }
    FOR_EACH (job, jobs) {
        keep_best_states(job);
        add_states_from_logs(job);
        keep_best_states(job);
        keep_unique_nodes(job);
    }
}

/* The task's runs are in order of time, so a restart follows the runs that it replaced. */
static bool is_replaced(const Job *job, const JobRun *run)
{
    const JobRun *end = job->runs.items + job->runs.count;
    for (const JobRun *later = run + 1; later < end && later->task == run->task; later++)
        if (later->is_batch && later->restarts > run->restarts)
            return true;
    return false;
}

const char *job_run_state(const Job *job, const JobRun *run)
{
    const Task *task = task_among(job, job->tasks.count, run->task);
    if (run->has_ended || !task || task->source == BY_LOGS)
        return state_without_slurm(job, run);
    return state_has_processes(task->state) && !is_replaced(job, run) ? "running" : "killed";
}
