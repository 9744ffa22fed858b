/* The commands that only report: sacct, sstat, sprio, sshare, sinfo and sdiag. */
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "call.h"
#include "slurm/records.h"

/* sacct's options that select jobs. Its other options only affect the format. */
static const char *const selections[] = {
    "accounts",      "allclusters",   "associations", "clusters",     "constraints", "duplicates", "endtime",
    "federation",    "flags",         "gid",          "jobs",         "local",       "name",       "ncpus",
    "nnodes",        "nodelist",      "partition",    "qos",          "reason",      "starttime",  "state",
    "timelimit-max", "timelimit-min", "wckeys",       "whole-hetjob", "truncate",
};

static Options read_only_options(Call *call, Command *command)
{
    AUTO_STRINGS Strings operands = {0};
    const Options options = read_options(call, &operands);
    if (operands.count)
        refuse(call, "Unrecognized option: %s", operands.items[0]);
    pass_options(call, &options, command);
    return options;
}

/* Every --jobs adds to the list. */
static Strings named_jobs(Call *call, const Options *options)
{
    AUTO_BUF Buf list = {0};
    buf_text(&list, "");
    FOR_EACH (option, options)
        if (equal(option->rule->name, "jobs") && option->value)
            buf_format(&list, "%s,", option->value);
    return job_ids(call, list.data);
}

static void add_jobs(const Strings *ids, Command *command)
{
    AUTO_FREE char *list = ids->count ? strings_join(ids, ",") : xstrdup(NO_JOB);
    strings_take(&command->arguments, format("--jobs=%s", list));
}

/* Runs the command several times if the list of ids exceeds the kernel's limit for one argument. */
static _Noreturn void report_on(Call *call, Command *command, const Ids *ids)
{
    for (size_t at = 0;;) {
        AUTO_FREE char *list = id_list(ids, &at);
        strings_take(&command->arguments, format("--jobs=%s", list));
        const int status = run(call, command);
        if (status || at >= ids->count)
            finish(call, status);
        free(command->arguments.items[command->arguments.count - 1]);
        command->arguments.items[command->arguments.count - 1] = xstrdup("--noheader");
    }
}

static JobRows accounted_jobs(Call *call, const Options *options, const Strings *named)
{
    Command listing = {0};
    STRINGS_ADD(&listing.arguments, "--allocations", "--noheader", "--parsable", "--format=JobIDRaw,JobID,Cluster");
    add_user(call, "user", &listing);
    FOR_EACH (option, options)
        for (size_t i = 0; i < COUNT(selections); i++)
            if (equal(option->rule->name, selections[i]) && option->rule->treatment != TREAT_OWN)
                strings_take(&listing.arguments, option_text(option));
    if (named->count)
        add_jobs(named, &listing);
    return scope_rows(call, &listing, options_find(options, "clusters") || options_find(options, "allclusters"));
}

void serve_sacct(Call *call)
{
    Command command = {0};
    const Options options = read_only_options(call, &command);
    const Strings named = named_jobs(call, &options);
    const Notation notation = notation_of(&options);
    add_user(call, "user", &command);
    if (notation == AS_TEXT)
        show_own_paths(call, &options, &command);
    if (scope_is_user(call) && notation == AS_TEXT) {
        if (named.count)
            add_jobs(&named, &command);
        finish(call, run(call, &command));
    }
    const JobRows rows = accounted_jobs(call, &options, &named);
    const Ids raw = ids_in_scope(&rows, true), whole = ids_in_scope(&rows, false);
    Strings allowed = {0}, others = {0};
    FOR_EACH (id, &named)
        strings_add(ids_have(&raw, leading_id(*id)) || ids_have(&whole, leading_id(*id)) ? &allowed : &others, *id);
    explain_omitted(call, &options, &others);
    if (named.count)
        add_jobs(&allowed, &command);
    if (notation != AS_TEXT)
        show_document(call, &command, notation, &raw);
    if (named.count)
        finish(call, run(call, &command));
    report_on(call, &command, &raw);
}

/* sstat takes a list of jobs as an operand too. */
static Options read_with_jobs(Call *call, Command *command, Strings *named)
{
    AUTO_STRINGS Strings operands = {0};
    const Options options = read_options(call, &operands);
    pass_options(call, &options, command);
    *named = named_jobs(call, &options);
    FOR_EACH (operand, &operands) {
        AUTO_STRINGS Strings more = job_ids(call, *operand);
        FOR_EACH (id, &more)
            strings_add(named, *id);
    }
    require_scope(call, &options, named, false);
    if (named->count)
        add_jobs(named, command);
    return options;
}

void serve_sstat(Call *call)
{
    Command command = {0};
    Strings named;
    read_with_jobs(call, &command, &named);
    finish(call, run(call, &command));
}

/* The lines of sprio's own formats start with the job's id. The user's format is marked, as squeue's is. */
static void filter_priorities(const char *text, QueueFilter *filter, Buf *shown)
{
    while (*text) {
        const size_t length = strcspn(text, "\n");
        AUTO_FREE char *line = xstrndup(text, length + (text[length] == '\n'));
        const uint32_t id = leading_id(line + strspn(line, " "));
        text += strlen(line);
        if (filter->mark)
            queue_filter_line(filter, line, shown);
        else if (!id || ids_have(filter->ids, id))
            buf_text(shown, line);
    }
}

/* The output is filtered, because the sprio of 24.11 takes no list of more than one job. */
void serve_sprio(Call *call)
{
    Command command = {0};
    Strings named;
    const Options options = read_with_jobs(call, &command, &named);
    if (options_find(&options, "user"))
        add_user(call, "user", &command);
    if (options_find(&options, "weights"))
        finish(call, run(call, &command));
    const JobRows rows = queued_jobs(call, &options, NULL);
    const Ids ids = ids_in_scope(&rows, true);
    QueueFilter filter = {.ids = &ids, .translate = xstrdup};
    const char *layout = options_find(&options, "long") ? NULL : options_value(&options, "format");
    if (layout) {
        filter.mark = format("\1%s", random_hex(6));
        strings_take(&command.arguments, format("--format=%s", queue_mark_format(filter.mark, layout)));
    }
    Buf output = {0}, shown = {0};
    const int status = run_into(call, &command, &output);
    filter_priorities(output.data, &filter, &shown);
    emit(call, shown.data, shown.size);
    finish(call, status);
}

void serve_sshare(Call *call)
{
    Command command = {0};
    read_only_options(call, &command);
    add_user(call, "users", &command);
    strings_add(&command.arguments, "--Users");
    finish(call, run(call, &command));
}

void serve_plainly(Call *call)
{
    Command command = {0};
    read_only_options(call, &command);
    finish(call, run(call, &command));
}
