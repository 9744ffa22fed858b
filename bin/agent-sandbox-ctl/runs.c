/* The verbs runs, log, stop and gc. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/path.h"
#include "base/system.h"
#include "choose.h"
#include "draft/draft.h"
#include "guard/guard.h"
#include "launch/launch.h"
#include "pointers/writer.h"
#include "state/find.h"
#include "state/live.h"
#include "state/prune.h"

enum { FOLLOW_US = 100000, STOP_MS = 5000, SKIM_BUDGET = 512, RUNS_NAMED = 3 };

typedef struct {
    Options *options;
    const char *project; /* NULL for all */
    Strings drafts;
    Jobs jobs;
} Listing;

/* A session with no log is of the project that its jobs' logs give. */
static char *project_of(const json_t *first, const Jobs *jobs)
{
    json_t *start = NULL, *last = NULL;
    for (size_t i = jobs->count; !first && !start && i--;)
        if (jobs->items[i].runs.count)
            records_ends(job_main_run(&jobs->items[i])->run, &start, &last);
    char *project = xstrdup(field(first ? first : start, "project"));
    json_decref(start);
    json_decref(last);
    return project;
}

static void run_as_line(const char *id, const char *state, const json_t *const ends[2], const Listing *listing,
                        Buf *out)
{
    const Jobs jobs = jobs_in_session(&listing->jobs, id);
    const char *host = field(ends[0], "host");
    AUTO_FREE char *command = list_field(ends[0], "command", " "), *project = project_of(ends[0], &jobs);
    AUTO_FREE char *outcome = ends[1] ? format("exit %" PRId64, number_field(ends[1], "status"))
                              : *host && !equal(host, host_name()) ? format("%s on %s", state, host)
                                                                   : xstrdup(state);
    AUTO_FREE char *line = format("%-26s%-10s  %s%s: %.100s", id, outcome, project,
                                  strings_have(&listing->drafts, id) ? " (draft)" : "", command);
    AUTO_FREE char *safe = escaped(line);
    buf_format(out, "%s\n", safe);
    FOR_EACH (job, &jobs)
        job_as_line(job, out);
}

static void run_as_json(const char *id, const char *state, const json_t *const ends[2], const Listing *listing,
                        Buf *out)
{
    const Jobs jobs = jobs_in_session(&listing->jobs, id);
    AUTO_FREE char *command = list_field(ends[0], "command", " ");
    json_open(out, NULL, '{');
    json_text(out, "run", id);
    json_text(out, "state", state);
    for (const char *const *name = (const char *const[]){"time", "host", "project", "backend", NULL}; *name; name++)
        json_text(out, *name, ends[0] ? field(ends[0], *name) : NULL);
    json_text(out, "command", command);
    json_bool(out, "draft", strings_have(&listing->drafts, id));
    if (ends[1])
        json_number(out, "status", number_field(ends[1], "status"));
    jobs_as_json(&jobs, out);
    json_close(out, '}');
}

static void add_run(const char *id, const Listing *listing, Buf *out)
{
    json_t *first, *last;
    records_ends(id, &first, &last);
    const char *state = run_state(listing->options, id, first, last);
    (listing->options->json ? run_as_json : run_as_line)(id, state, (const json_t *const[]){first, last}, listing, out);
    json_decref(first);
    json_decref(last);
}

/* A job's run is listed by itself only with --all, and only if the index lacks it. */
static bool is_listed(const char *id, const Listing *listing, const Strings *indexed)
{
    if (is_job_run(id))
        return !listing->project && !sorted_have(indexed, id);
    return !listing->project || jobs_in_session(&listing->jobs, id).count || run_is_of_project(id, listing->project);
}

/* Sorted, and each once. A session may be known only by its draft or its jobs. */
static Strings listed_runs(const Strings *runs, const Listing *listing)
{
    AUTO_STRINGS Strings all = {0}, indexed = {0};
    Strings ids = {0};
    strings_add_all(&all, runs->items);
    FOR_EACH (id, &listing->drafts)
        if (**id != '.')
            strings_add(&all, *id);
    FOR_EACH (job, &listing->jobs) {
        strings_add(&all, job->session);
        FOR_EACH (run, &job->runs)
            strings_add(&indexed, run->run);
    }
    strings_sort(&all);
    strings_sort(&indexed);
    FOR_EACH (id, &all)
        if ((id == all.items || !equal(*id, id[-1])) && is_listed(*id, listing, &indexed))
            strings_add(&ids, *id);
    return ids;
}

int verb_runs(int argc, char **argv)
{
    const bool all = take_flag(&argc, argv, "--all");
    Options options = verb_options(argc, argv, 0, NULL, "runs [--all]");
    const Policy *policy = policy_anywhere(&options);
    Listing listing = {.options = &options, .project = all ? NULL : policy->project};
    (void)list_dir(AT_FDCWD, draft_store(policy).dir, &listing.drafts);
    /* The index is read last, so that it has each job that has just begun. */
    AUTO_STRINGS Strings runs = run_ids();
    listing.jobs = jobs_of(listing.project, NULL);
    jobs_find_states(&listing.jobs, policy);
    for (size_t i = listing.jobs.count, budget = SKIM_BUDGET; i--;)
        job_skim_logs(&listing.jobs.items[i], &budget);
    AUTO_STRINGS Strings ids = listed_runs(&runs, &listing);
    AUTO_BUF Buf out = {0};
    buf_text(&out, options.json ? "[" : "");
    FOR_EACH (id, &ids)
        add_run(*id, &listing, &out);
    buf_text(&out, options.json ? "]\n" : "");
    print_out(&out);
    return 0;
}

/* Prints the new records. Returns whether the exit record was among them. */
static bool print_records(int log, bool as_json)
{
    json_t *records = records_read(log);
    AUTO_BUF Buf out = {0};
    bool ended = false;
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        AUTO_FREE char *text = as_json ? json_dumps(record, JSON_COMPACT | JSON_ENSURE_ASCII) : record_text(record);
        AUTO_FREE char *line =
            as_json ? xstrdup(text) : format("%s %-10s %s", field(record, "time"), field(record, "event"), text);
        AUTO_FREE char *safe = as_json ? replaced(line, "\x7f", "\\u007f") : escaped(line);
        buf_format(&out, "%s\n", safe);
        ended |= is_event(record, "exit");
    }
    json_decref(records);
    print_out(&out);
    return ended;
}

int verb_log(int argc, char **argv)
{
    const bool follows = take_flag(&argc, argv, "--follow") || take_flag(&argc, argv, "-f");
    Strings operands;
    Options options = verb_options(argc, argv, SIZE_MAX, &operands, "log [RUN|JOB] [--follow]");
    AUTO_FREE char *id = chosen_run(&options, run_operand(&operands));
    AUTO_CLOSE const int log = log_open(id);
    json_t *first, *last;
    records_ends(id, &first, &last);
    /* The exit record is written just after the run's directory is removed, so keep reading briefly after that. */
    for (int spare = 10; !print_records(log, options.json) && follows && spare; usleep(FOLLOW_US))
        spare -= !run_seems_alive(id, first);
    return 0;
}

static bool signal_and_await(const char *id, int number)
{
    const pid_t launcher = run_launcher(id, NULL);
    if (launcher > 0 && (kill(launcher, number) < 0 || kill(launcher, SIGCONT) < 0) && errno != ESRCH)
        die_errno("cannot signal the run's launcher");
    for (const int64_t deadline = now_ms() + STOP_MS; run_is_live(id) && now_ms() < deadline;)
        usleep(FOLLOW_US / 10);
    return !run_is_live(id);
}

int verb_stop(int argc, char **argv)
{
    Strings operands;
    Options options = verb_options(argc, argv, SIZE_MAX, &operands, "stop [RUN]");
    AUTO_FREE char *id = chosen_live_run(&options, run_operand(&operands));
    if (!signal_and_await(id, SIGTERM) && !signal_and_await(id, SIGKILL))
        die("%s does not end; a file server may be stalled", id);
    guard_sweep(false);
    writers_sweep();
    rundir_sweep();
    say("stopped %s", id);
    return 0;
}

int verb_gc(int argc, char **argv)
{
    Options options = verb_options(argc, argv, 0, NULL, "gc");
    const Policy *policy = policy_anywhere(&options);
    const uint64_t days = policy_number(policy, KEY_AUDIT_RETAIN_DAYS);
    const size_t expired = discarded_expire(draft_store(policy));
    if (expired)
        say("removed %zu draft%s discarded over %d days ago", expired, expired == 1 ? "" : "s", DISCARDED_DAYS);
    guard_sweep(false);
    writers_sweep();
    rundir_sweep();
    AUTO_STRINGS Strings elsewhere = sessions_elsewhere(NULL);
    AUTO_FREE char *running = first_few(&elsewhere, RUNS_NAMED);
    if (elsewhere.count)
        say("still running on other nodes, and so kept: %s", running);
    say("removed %zu logs; those of the last %" PRIu64 " days (AUDIT_RETAIN_DAYS), drafts and saved files are kept",
        logs_prune(days), days);
    return 0;
}
