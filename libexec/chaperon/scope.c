/* Which jobs the jail may see and change. */
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "call.h"

/* Under the kernel's limit for one argument. */
enum { ID_LIST_MAX = 100000 };

/* The syntax is strict, so that Slurm cannot read a different job id from the text than the one that we checked. */
#define JOB_ID_SYNTAX "^[1-9][0-9]*(_([0-9]+|\\*|\\[[0-9,:%-]+\\])|\\+[0-9]+)?(\\.[0-9a-zA-Z]+(\\+[0-9]+)?)?$"

bool scope_is_user(const Call *call)
{
    return policy_choice(call->chaperon->policy, KEY_SLURM_SCOPE) == SLURM_USER;
}

static uint32_t allocation_id(const Call *call, const char *name)
{
    const char *value = env_get(&call->chaperon->site.allocation, name);
    return value ? leading_id(value) : 0;
}

static Ids ledger_for(const Call *call, const char *cluster)
{
    const Chaperon *chaperon = call->chaperon;
    const bool one_session = policy_choice(chaperon->policy, KEY_SLURM_SCOPE) == SLURM_SESSION;
    return job_ledger_read(chaperon->ledger_dir, one_session ? chaperon->site.session : NULL, cluster);
}

Ids recorded_ids(const Call *call)
{
    Ids ids = ledger_for(call, call->chaperon->site.cluster);
    if (allocation_id(call, "SLURM_JOB_ID")) {
        PUSH(&ids, allocation_id(call, "SLURM_JOB_ID"));
        ids_sort(&ids);
    }
    return ids;
}

static void judge_rows(const Call *call, JobRows *rows, bool many_clusters)
{
    const char *cluster = call->chaperon->site.cluster;
    Ids recorded = recorded_ids(call), foreign = {0};
    FOR_EACH (row, rows) {
        if (many_clusters && !equal(row->cluster, cluster)) {
            cluster = row->cluster;
            free(recorded.items);
            recorded = ledger_for(call, cluster);
        }
        row->in_scope =
            scope_is_user(call) || ids_have(&recorded, leading_id(row->id)) || ids_have(&recorded, row->raw);
        if (!row->in_scope && many_clusters) {
            PUSH(&foreign, row->raw);
            PUSH(&foreign, leading_id(row->id));
        }
    }
    ids_sort(&foreign);
    FOR_EACH (row, rows)
        row->in_scope = row->in_scope && !ids_have(&foreign, row->raw) && !ids_have(&foreign, leading_id(row->id));
    free(recorded.items);
    free(foreign.items);
}

JobRows scope_rows(Call *call, Command *listing, bool many_clusters)
{
    JobRows rows = {0};
    AUTO_STRINGS Strings lines = run_for_lines(call, listing);
    FOR_EACH (line, &lines) {
        AUTO_STRINGS Strings fields = split(*line, "|");
        if (fields.count >= 2 && leading_id(*line))
            PUSH(&rows, (JobRow){leading_id(*line), xstrdup(fields.items[1]),
                                 xstrdup(fields.count > 2 ? fields.items[2] : ""), false});
    }
    judge_rows(call, &rows, many_clusters);
    return rows;
}

JobRows queued_jobs(Call *call, const Options *options, const Strings *narrowing)
{
    Command listing = {.program = "squeue"};
    STRINGS_ADD(&listing.arguments, "--all", "--noheader", "--Format=JobID:0|,JobArrayID:0|,Cluster:0|");
    add_user(call, "user", &listing);
    pass_option(options, "clusters", &listing);
    if (!narrowing)
        strings_add(&listing.arguments, "--states=all");
    else
        FOR_EACH (argument, narrowing)
            strings_add(&listing.arguments, *argument);
    return scope_rows(call, &listing, options_find(options, "clusters"));
}

Ids ids_in_scope(const JobRows *rows, bool raw)
{
    Ids ids = {0};
    FOR_EACH (row, rows)
        if (row->in_scope)
            PUSH(&ids, raw ? row->raw : leading_id(row->id));
    ids_sort(&ids);
    size_t kept = 0;
    for (size_t i = 0; i < ids.count; i++)
        if (!kept || ids.items[i] != ids.items[kept - 1])
            ids.items[kept++] = ids.items[i];
    ids.count = kept;
    return ids;
}

/* The length of the first id in a list. Commas between brackets separate an array's tasks, not ids. */
static size_t id_length(const char *list)
{
    size_t length = strcspn(list, ", [");
    if (list[length] == '[')
        length += strcspn(list + length, "]");
    return length + strcspn(list + length, ", ");
}

Strings split_ids(const char *list)
{
    Strings ids = {0};
    for (; list && *(list += strspn(list, ", ")); list += id_length(list))
        strings_take(&ids, xstrndup(list, id_length(list)));
    return ids;
}

Strings job_ids(Call *call, const char *list)
{
    regex_t syntax;
    if (regcomp(&syntax, JOB_ID_SYNTAX, REG_EXTENDED | REG_NOSUB) != 0)
        refuse(call, "out of memory");
    const Strings ids = split_ids(list);
    FOR_EACH (id, &ids)
        if (regexec(&syntax, *id, 0, NULL, 0) != 0 || !leading_id(*id))
            refuse(call, "Invalid job id %s", *id);
    regfree(&syntax);
    return ids;
}

/* Some Slurm commands read "12+1" as job 13 even if job 12 is not heterogeneous, so such an id must be in the queue. */
static bool has_offset(const char *id)
{
    return id[strspn(id, "0123456789")] == '+';
}

static bool rows_allow(const JobRows *rows, const char *id, const Ids *ever_recorded)
{
    AUTO_FREE char *job = xstrndup(id, strcspn(id, "."));
    const uint32_t number = leading_id(id);
    FOR_EACH (row, rows)
        if (has_offset(id) ? equal(row->id, job) : row->raw == number || leading_id(row->id) == number)
            return row->in_scope;
    return !has_offset(id) && ids_have(ever_recorded, number);
}

static bool is_borrowed(const Call *call, uint32_t id)
{
    return call->chaperon->site.borrowed && !scope_is_user(call) && id == allocation_id(call, "SLURM_JOB_ID");
}

static _Noreturn void refuse_job(Call *call, const char *id)
{
    const char *scope = policy_text(call->chaperon->policy, KEY_SLURM_SCOPE);
    if (scope_is_user(call))
        refuse(call, "Invalid job id specified: %s is none of your current jobs", id);
    refuse(call,
           "Invalid job id specified: %s is no job that this %s submitted. " IS_POLICY
           "; the user can set SLURM_SCOPE = user",
           id, scope);
}

void require_scope(Call *call, const Options *options, const Strings *ids, bool to_change)
{
    const bool elsewhere = options_find(options, "clusters");
    const Ids here = recorded_ids(call), anywhere = elsewhere ? ledger_for(call, NULL) : (Ids){0};
    JobRows rows = {0};
    bool listed = false;
    FOR_EACH (id, ids) {
        if (to_change && is_borrowed(call, leading_id(*id)))
            refuse_job(call, *id);
        if (!elsewhere && !has_offset(*id) && ids_have(&here, leading_id(*id)))
            continue;
        if (!listed)
            rows = queued_jobs(call, options, NULL);
        listed = true;
        if (!rows_allow(&rows, *id, &anywhere))
            refuse_job(call, *id);
    }
}

/*
 * The words are the same whether such a job is the user's, another user's or nobody's, so the jail learns nothing. The
 * ledger lacks the raw ids of an array's tasks, which only the queue has.
 */
void explain_omitted(Call *call, const Options *options, const Strings *named)
{
    if (!named->count || scope_is_user(call))
        return;
    AUTO_STRINGS Strings omitted = {0};
    const Ids recorded = options_find(options, "clusters") ? ledger_for(call, NULL) : recorded_ids(call);
    JobRows rows = {0};
    bool listed = false;
    FOR_EACH (id, named) {
        if (!leading_id(*id) || ids_have(&recorded, leading_id(*id)))
            continue;
        if (!listed)
            rows = queued_jobs(call, options, NULL);
        listed = true;
        if (!rows_allow(&rows, *id, &recorded))
            strings_add(&omitted, *id);
    }
    AUTO_FREE char *ids = strings_join(&omitted, ",");
    if (omitted.count)
        withhold(call,
                 "nothing is shown for %.200s: this jail sees only the jobs that this %s submitted. " IS_POLICY
                 "; the user can set SLURM_SCOPE = user",
                 ids, policy_text(call->chaperon->policy, KEY_SLURM_SCOPE));
}

char *id_list(const Ids *ids, size_t *at)
{
    Buf list = {0};
    for (; *at < ids->count && list.size < ID_LIST_MAX; ++*at)
        buf_format(&list, "%s%u", list.size ? "," : "", ids->items[*at]);
    return list.size ? buf_take(&list) : xstrdup(NO_JOB);
}
