/*
 * Only the subcommands listed here reach scontrol. They are spelled out, so it cannot read an abbreviation differently.
 */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/environment.h"
#include "call.h"

typedef struct {
    Call *call;
    Options options;
    Strings words; /* what follows the word that chose the handler */
    Command command;
} Control;

typedef struct {
    const char *word;
    size_t shortest; /* the fewest letters that scontrol takes for it */
    int (*serve)(Control *control);
} Verb;

/* The job fields that the jail may update. None of them can redirect the job's files, and MailUser is checked. */
static const char *const job_keys[] = {
    "Account",
    "ArrayTaskThrottle",
    "Comment",
    "Contiguous",
    "CoreSpec",
    "CPUsPerTask",
    "Deadline",
    "Dependency",
    "EligibleTime",
    "EndTime",
    "ExcNodeList",
    "Extra",
    "Features",
    "Gres",
    "JobName",
    "Licenses",
    "MailType",
    "MailUser",
    "MinCPUsNode",
    "MinMemoryCPU",
    "MinMemoryNode",
    "MinTmpDiskNode",
    "Name",
    "Nice",
    "NodeList",
    "NumCPUs",
    "NumNodes",
    "NumTasks",
    "OverSubscribe",
    "Partition",
    "Prefer",
    "Priority",
    "QOS",
    "ReqCores",
    "ReqNodeList",
    "ReqNodes",
    "ReqProcs",
    "ReqSockets",
    "ReqThreads",
    "Requeue",
    "ReservationName",
    "Shared",
    "StartTime",
    "Switches",
    "TasksPerNode",
    "ThreadSpec",
    "TimeLimit",
    "TimeMin",
    "WCKey",
};

static const Verb *find_verb(const Verb *verbs, size_t count, const char *word)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(word) >= verbs[i].shortest && strncasecmp(verbs[i].word, word, strlen(word)) == 0)
            return &verbs[i];
    return NULL;
}

static int follow(Control *control, const Verb *verb)
{
    strings_add(&control->command.arguments, verb->word);
    control->words.items++;
    control->words.count--;
    return verb->serve(control);
}

/* scontrol would read a host list that contains "/" as a file, outside the jail. So the stub reads it instead. */
static int as_typed(Control *control)
{
    FOR_EACH (word, &control->words)
        strings_take(&control->command.arguments,
                     strchr(*word, '/') ? read_hosts(control->call, *word) : xstrdup(*word));
    return run(control->call, &control->command);
}

static int show_hostnames(Control *control)
{
    static const char *const variables[] = {"SLURM_JOB_NODELIST", "SLURM_NODELIST"};
    for (size_t i = 0; i < COUNT(variables); i++) {
        const char *nodes = env_get(&control->call->asked.env, variables[i]);
        if (nodes && !strchr(nodes, '/'))
            env_set(&control->command.env, variables[i], nodes);
    }
    return as_typed(control);
}

static Strings ids_in_words(Control *control, bool to_change)
{
    AUTO_BUF Buf list = {0};
    buf_text(&list, "");
    FOR_EACH (word, &control->words) {
        const bool keyed = strncasecmp(*word, "jobid=", 6) == 0 || strncasecmp(*word, "job=", 4) == 0;
        buf_format(&list, "%s,", keyed ? strchr(*word, '=') + 1 : *word);
    }
    Strings ids = job_ids(control->call, list.data);
    require_scope(control->call, &control->options, &ids, to_change);
    return ids;
}

static int show_one(Control *control, const char *id)
{
    Strings *arguments = &control->command.arguments;
    AUTO_BUF Buf output = {0};
    strings_add(arguments, id);
    const int status = run_into(control->call, &control->command, &output);
    free(take_pointer(&arguments->items[--arguments->count]));
    AUTO_FREE char *shown = displayed(output.data, notation_of(&control->options));
    emit(control->call, shown, strlen(shown));
    return status;
}

/* Asks for each job separately. In a listing of all jobs, a crafted comment could imitate the start of another job. */
static int show_each(Control *control, const Ids *ids, const char *none)
{
    if (notation_of(&control->options) != AS_TEXT)
        refuse(control->call, "name a job, or use squeue --json");
    if (!ids->count && !options_find(&control->options, "quiet"))
        emit(control->call, none, strlen(none));
    FOR_EACH (id, ids) {
        AUTO_FREE char *text = format("%u", *id);
        show_one(control, text);
    }
    return 0;
}

static int show_named(Control *control)
{
    AUTO_STRINGS Strings ids = ids_in_words(control, false);
    if (ids.count != 1)
        refuse(control->call, "name one job");
    return show_one(control, ids.items[0]);
}

static int show_jobs(Control *control)
{
    if (control->words.count)
        return show_named(control);
    const JobRows rows = queued_jobs(control->call, &control->options, NULL);
    const Ids ids = ids_in_scope(&rows, false);
    return show_each(control, &ids, "No jobs in the system\n");
}

static int show_steps(Control *control)
{
    if (control->words.count)
        return show_named(control);
    AUTO_STRINGS Strings running = split("--states=running", " ");
    const JobRows rows = queued_jobs(control->call, &control->options, &running);
    const Ids ids = ids_in_scope(&rows, true);
    return show_each(control, &ids, "No job steps in the system\n");
}

static const Verb shown[] = {
    {"aliases", 2, as_typed},          {"config", 1, as_typed},          {"daemons", 1, as_typed},
    {"federation", 2, as_typed},       {"hostnames", 5, show_hostnames}, {"hostlist", 5, as_typed},
    {"hostlistsorted", 9, as_typed},   {"jobs", 1, show_jobs},           {"jobid", 4, show_jobs},
    {"licenses", 1, as_typed},         {"nodes", 1, as_typed},           {"nodename", 5, as_typed},
    {"partitions", 2, as_typed},       {"partitionname", 10, as_typed},  {"reservations", 1, as_typed},
    {"reservationname", 12, as_typed}, {"slurmd", 2, as_typed},          {"steps", 1, show_steps},
    {"topology", 1, as_typed},
};

/* "show job=12" is "show job 12". */
static int show(Control *control)
{
    if (!control->words.count)
        refuse(control->call, "too few arguments for keyword:show");
    Strings words = split(control->words.items[0], "=");
    strings_add_all(&words, control->words.items + 1);
    const Verb *entity = words.count ? find_verb(shown, COUNT(shown), words.items[0]) : NULL;
    if (!entity)
        refuse(control->call, "show %s is refused: it is unknown, or shows other users' work. " IS_POLICY,
               control->words.items[0]);
    control->words = words;
    return follow(control, entity);
}

static int on_jobs(Control *control)
{
    AUTO_STRINGS Strings ids = ids_in_words(control, true);
    if (!ids.count)
        refuse(control->call, "name a job by its id");
    strings_take(&control->command.arguments, strings_join(&ids, ","));
    return run(control->call, &control->command);
}

/* An option may come before the ids. */
static int requeue(Control *control)
{
    for (; control->words.count > 1; control->words.items++, control->words.count--) {
        const char *word = control->words.items[0];
        if (strcasecmp(word, "incomplete") != 0 && strcasecmp(word, "state=specialexit") != 0)
            break;
        strings_add(&control->command.arguments, word);
    }
    return on_jobs(control);
}

/* "TimeLimit+=5" has the key TimeLimit. */
static const char *job_key(Call *call, const char *word, size_t length)
{
    const char *found = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < COUNT(job_keys); i++) {
        if (strncasecmp(job_keys[i], word, length) != 0)
            continue;
        if (!job_keys[i][length])
            return job_keys[i];
        found = job_keys[i];
        matches++;
    }
    if (matches != 1)
        refuse(call,
               "update %.*s is refused: only a job's resources, times, name and comment can be changed. " IS_POLICY,
               (int)length, word);
    return found;
}

static char *mail_change(Call *call, const char *list)
{
    AUTO_FREE char *allowed = allowed_addresses(call, list);
    return *allowed || !*list ? format("MailUser=%s", allowed) : NULL;
}

/* NULL for a change that is dropped. */
static char *job_change(Call *call, const char *word)
{
    const size_t length = strcspn(word, "+-=");
    const char *key = job_key(call, word, length), *value = strchr(word, '=');
    if (!value || value - word > (ptrdiff_t)length + 1)
        refuse(call, "%s is not KEY=VALUE", word);
    if (equal(key, "MailUser"))
        return mail_change(call, value + 1);
    if ((ends_with(key, "Name") || ends_with(key, "NodeList")) && strchr(value, '/'))
        refuse(call, "a %s with a \"/\" is refused: Slurm could take it for a file. " IS_POLICY, key);
    return format("%s%s", key, word + length);
}

static int update(Control *control)
{
    AUTO_STRINGS Strings changes = {0};
    AUTO_STRINGS Strings jobs = {0};
    for (size_t i = 0; i < control->words.count; i++) {
        const char *word = control->words.items[i];
        if (strncasecmp(word, "jobid=", 6) == 0 || strncasecmp(word, "job=", 4) == 0)
            strings_add(&jobs, word);
        else if ((strcasecmp(word, "jobid") == 0 || strcasecmp(word, "job") == 0) && i + 1 < control->words.count)
            strings_add(&jobs, control->words.items[++i]);
        else
            strings_add(&changes, word);
    }
    control->words = jobs;
    AUTO_STRINGS Strings ids = ids_in_words(control, true);
    AUTO_FREE char *list = strings_join(&ids, ",");
    Strings *arguments = &control->command.arguments;
    strings_take(arguments, format("JobId=%s", list));
    const size_t without_changes = arguments->count;
    FOR_EACH (word, &changes) {
        char *change = job_change(control->call, *word);
        if (change)
            strings_take(arguments, change);
    }
    if (!ids.count)
        refuse(control->call, "update needs JobId=ID: only jobs can be changed. " IS_POLICY);
    return changes.count && arguments->count == without_changes ? 0 : run(control->call, &control->command);
}

static int write_script(Control *control)
{
    write_batch_script(control->call, &control->options, &control->words, &control->command);
}

static int write_out(Control *control)
{
    static const Verb written = {"batch_script", 5, write_script};
    if (!control->words.count || !find_verb(&written, 1, control->words.items[0]))
        refuse(control->call, "write is refused, except for write batch_script. " IS_POLICY);
    return follow(control, &written);
}

static const Verb verbs[] = {
    {"help", 2, as_typed},   {"hold", 4, on_jobs},        {"ping", 3, as_typed},    {"release", 3, on_jobs},
    {"requeue", 3, requeue}, {"requeuehold", 8, requeue}, {"show", 3, show},        {"top", 3, on_jobs},
    {"uhold", 2, on_jobs},   {"update", 1, update},       {"version", 4, as_typed}, {"wait_job", 2, on_jobs},
    {"write", 5, write_out},
};

void serve_scontrol(Call *call)
{
    Control control = {.call = call, .command = {.input = -1}};
    control.options = read_options(call, &control.words);
    if (!control.words.count)
        refuse(call, "give the command as arguments: scontrol's own prompt is not offered in a jail");
    const Verb *verb = find_verb(verbs, COUNT(verbs), control.words.items[0]);
    if (!verb)
        refuse(call,
               "%s is refused. " IS_POLICY "; offered are show, ping, hold, release, requeue, top, update, "
               "wait_job and write batch_script",
               control.words.items[0]);
    pass_options(call, &control.options, &control.command);
    strings_add(&control.command.arguments, "--");
    finish(call, follow(&control, verb));
}
