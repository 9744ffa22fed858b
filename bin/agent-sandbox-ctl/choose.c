#include "choose.h"

#include "base/path.h"
#include "base/system.h"
#include "state/find.h"
#include "state/heartbeat.h"
#include "state/live.h"

const char *run_operand(const Strings *operands)
{
    if (operands->count > 1)
        die("name one run at most; see --help");
    return operands->count ? operands->items[0] : NULL;
}

Job *chosen_job(Options *options, const char *word)
{
    Job *job = word ? job_named(policy_anywhere(options)->project, word) : NULL;
    AUTO_STRINGS Strings ids = job ? run_ids() : (Strings){0};
    FOR_EACH (id, &ids)
        if (equal(short_run_id(*id), word))
            return NULL;
    return job;
}

/* 0.1.0 marked a job's run only by its command. */
static bool is_session_of(const char *id, const char *project)
{
    json_t *first = NULL, *last = NULL;
    if (!is_job_run(id) && run_is_of_project(id, project))
        records_ends(id, &first, &last);
    const char *program = json_string_value(json_array_get(json_object_get(first, "command"), 0));
    const bool is_session = first && !(program && ends_with(program, "/libexec/agent-sandbox/job"));
    json_decref(first);
    json_decref(last);
    return is_session;
}

char *chosen_run(Options *options, const char *word)
{
    const char *project = policy_anywhere(options)->project;
    const Job *job = chosen_job(options, word);
    if (job && !job->runs.count)
        die("job %s has no log, as it has not entered a jail; `agent-sandbox-ctl report %s` gives its state", word,
            word);
    char *id = job ? xstrdup(job_main_run(job)->run) : word ? NULL : run_latest(project, is_session_of);
    return id ? id : run_choose(word, project, run_is_of_project, "run");
}

/* A job may have a /tmp of its own, so on this node too its lock may be out of sight. */
bool run_seems_alive(const char *id, const json_t *first)
{
    return run_is_live(id) || ((is_job_run(id) || !equal(field(first, "host"), host_name())) && has_heartbeat(id));
}

const char *run_state(Options *options, const char *id, const json_t *first, const json_t *last)
{
    if (last || run_is_live(id))
        return last ? "ended" : "running";
    Job *job = job_of_run(first);
    if (job) {
        jobs_find_states(&(Jobs){job, 1}, policy_anywhere(options));
        FOR_EACH (run, &job->runs)
            if (equal(run->run, id))
                return job_run_state(job, run);
    }
    if (!first || run_seems_alive(id, first))
        return first ? "running" : "no log";
    return equal(field(first, "host"), host_name()) ? "killed" : "unfinished";
}

Strings sessions_elsewhere(const char *project)
{
    AUTO_STRINGS Strings ids = run_ids();
    Strings found = {0};
    FOR_EACH (id, &ids) {
        json_t *first = NULL, *last = NULL;
        if (!is_job_run(*id) && has_heartbeat(*id))
            records_ends(*id, &first, &last);
        if (first && !equal(field(first, "host"), host_name()) &&
            (!project || path_within(project, field(first, "project"))))
            strings_take(&found, format("%s on %s", *id, field(first, "host")));
        json_decref(first);
        json_decref(last);
    }
    return found;
}

/* A second terminal may be in a subdirectory of the project. A person's jail comes before a job's. */
static char *live_run_around(const Strings *ids, const char *dir, bool is_job)
{
    for (size_t i = ids->count; i--;) {
        AUTO_FREE char *project = NULL;
        if (is_job_run(ids->items[i]) == is_job && run_launcher(ids->items[i], &project) && equal(project, dir))
            return xstrdup(ids->items[i]);
    }
    AUTO_FREE char *parent = path_parent(dir);
    return equal(parent, dir) ? NULL : live_run_around(ids, parent, is_job);
}

static _Noreturn void die_of_job(Options *options, Job *job)
{
    jobs_find_states(&(Jobs){job, 1}, policy_anywhere(options));
    AUTO_FREE char *label = job_label(job), *state = job_state_text(job), *place = job_place_text(job);
    AUTO_FREE char *id = job_run_label(&(JobRun){.job = job->id, .task = job->only_task});
    die_with(1,
             "that is the Slurm job %s (%s%s%s). A job's jail cannot be changed. While it runs, `srun --overlap "
             "--jobid=%u COMMAND` in a jail enters it, and `scancel %s` ends it",
             label, state, *place ? ": " : "", place, job->id, id);
}

/* Returns only if the run is unknown, or is neither a job's nor running elsewhere. */
static void die_if_elsewhere(Options *options, const char *word)
{
    AUTO_STRINGS Strings ids = run_ids();
    AUTO_FREE char *id = run_among(&ids, word);
    json_t *first = NULL, *last = NULL;
    if (id)
        records_ends(id, &first, &last);
    Job *job = job_of_run(first);
    if (job)
        die_of_job(options, job);
    if (first && run_seems_alive(id, first))
        die_with(1, "%s is running on %s, not on this node; run this command there", id, field(first, "host"));
    json_decref(first);
    json_decref(last);
}

static char *live_run_named(Options *options, const Strings *ids, const char *word)
{
    Job *job = chosen_job(options, word);
    if (job)
        die_of_job(options, job);
    char *id = run_among(ids, word);
    if (id)
        return id;
    die_if_elsewhere(options, word);
    die_with(1, "no jail named %s is running on this node; see agent-sandbox-ctl runs --all", word);
}

char *chosen_live_run(Options *options, const char *word)
{
    const char *project = policy_anywhere(options)->project;
    AUTO_STRINGS Strings ids = live_runs();
    char *id = word ? live_run_named(options, &ids, word) : live_run_around(&ids, project, false);
    id = id ? id : live_run_around(&ids, project, true);
    if (id)
        return id;
    AUTO_STRINGS Strings elsewhere = sessions_elsewhere(project);
    if (elsewhere.count)
        die_with(1, "no jail in %s is running on this node, but there is %s; run this command there", project,
                 elsewhere.items[elsewhere.count - 1]);
    die_with(1, "no jail in %s is running on this node; see agent-sandbox-ctl runs --all", project);
}
