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
#include "draft/draft.h"
#include "guard/guard.h"
#include "launch/launch.h"
#include "pointers/writer.h"
#include "records.h"
#include "state/find.h"
#include "state/live.h"
#include "state/prune.h"

enum { FOLLOW_US = 100000, STOP_MS = 5000 };

static void add_run(Buf *out, const char *id, bool has_draft, bool as_json)
{
    json_t *first, *last;
    records_ends(id, &first, &last);
    const bool elsewhere = first && !equal(field(first, "host"), host_name());
    const char *state = last              ? "ended"
                        : run_is_live(id) ? "running"
                        : elsewhere       ? "unfinished"
                        : first           ? "killed"
                                          : "no log";
    AUTO_FREE char *command = list_field(first, "command", " ");
    AUTO_FREE char *outcome = last ? format("exit %" PRId64, number_field(last, "status")) : xstrdup(state);
    AUTO_FREE char *line =
        format("%-26s%-12s%s%s: %.100s", id, outcome, field(first, "project"), has_draft ? " (draft)" : "", command);
    AUTO_FREE char *safe = escaped(line);
    if (as_json) {
        json_open(out, NULL, '{');
        json_text(out, "run", id);
        json_text(out, "state", state);
        for (const char *const *name = (const char *const[]){"time", "host", "project", "backend", NULL}; *name; name++)
            json_text(out, *name, first ? field(first, *name) : NULL);
        json_text(out, "command", command);
        json_bool(out, "draft", has_draft);
        if (last)
            json_number(out, "status", number_field(last, "status"));
        json_close(out, '}');
    } else {
        buf_format(out, "%s\n", safe);
    }
    json_decref(first);
    json_decref(last);
}

int verb_runs(int argc, char **argv)
{
    const bool all = take_flag(&argc, argv, "--all");
    Options options = verb_options(argc, argv, 0, NULL, "runs [--all]");
    const Policy *policy = policy_anywhere(&options);
    const char *all_drafts = draft_store(policy).dir;
    AUTO_STRINGS Strings drafts = {0};
    (void)list_dir(AT_FDCWD, all_drafts, &drafts);
    AUTO_STRINGS Strings ids = run_ids();
    FOR_EACH (id, &drafts)
        if (**id != '.')
            strings_add_once(&ids, *id);
    AUTO_BUF Buf out = {0};
    buf_text(&out, options.json ? "[" : "");
    FOR_EACH (id, &ids)
        if (all || run_is_of_project(*id, policy->project))
            add_run(&out, *id, strings_have(&drafts, *id), options.json);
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
    Options options = verb_options(argc, argv, SIZE_MAX, &operands, "log [RUN] [--follow]");
    AUTO_FREE char *id = chosen_run(&options, &operands);
    AUTO_CLOSE const int log = log_open(id);
    json_t *first, *last;
    records_ends(id, &first, &last);
    /*
     * The exit record is written just after the run's directory is removed, so keep reading briefly after that. For a
     * run on another node the directory is not visible, so only the exit record ends the loop.
     */
    for (int spare = 10; !print_records(log, options.json) && follows && spare; usleep(FOLLOW_US))
        spare -= equal(field(first, "host"), host_name()) && !run_is_live(id);
    return 0;
}

/* A second terminal may be in a subdirectory of the project. */
static char *live_run_around(const char *dir)
{
    char *id = live_run_of(dir, NULL);
    AUTO_FREE char *parent = path_parent(dir);
    return id || equal(parent, dir) ? id : live_run_around(parent);
}

char *chosen_live_run(Options *options, const char *word)
{
    const char *wanted = policy_anywhere(options)->project;
    AUTO_STRINGS Strings ids = live_runs();
    char *id = word ? run_among(&ids, word) : live_run_around(wanted);
    if (!id)
        die_with(1, "no jail %s %s is running on this node; see agent-sandbox-ctl runs --all", word ? "named" : "in",
                 word ? word : wanted);
    return id;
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
    if (operands.count > 1)
        die("name one run at most; see --help");
    AUTO_FREE char *id = chosen_live_run(&options, operands.count ? operands.items[0] : NULL);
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
    say("removed %zu logs; those of the last %" PRIu64 " days (AUDIT_RETAIN_DAYS), drafts and saved files are kept",
        logs_prune(days), days);
    return 0;
}
