/* What a job did, and a job in words and as JSON. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/json.h"
#include "jobs.h"
#include "report.h"

enum { STATE_WIDTH = 10 };
enum { NODES_SHOWN = 4, DEEDS_SHOWN = 2, NAME_SHOWN = 40, SUBJECT_SHOWN = 60, TASKS_SHOWN = 60, LOGS_SKIMMED = 16 };

const char *const deed_names[DEED_KIND_COUNT] = {"refused", "contacted", "submitted", "set aside"};

typedef struct {
    const char *state;
    TaskList tasks;
} StateGroup;
typedef LIST(StateGroup) StateGroups;

static DeedKind kind_of(const json_t *record)
{
    const SectionId section = section_of(record);
    if (section == REFUSED || section == CONTACTED)
        return section == REFUSED ? WAS_REFUSED : HAS_CONTACTED;
    if (section == SUBMITTED && number_field(record, "job"))
        return HAS_SUBMITTED;
    return is_event(record, "guard") && equal(field(record, "action"), "set-aside") ? HAS_SET_ASIDE : DEED_KIND_COUNT;
}

/* Records come in the order of the tasks. */
void job_note_record(Job *job, const JobRun *run, const json_t *record)
{
    const DeedKind kind = kind_of(record);
    if (kind == DEED_KIND_COUNT)
        return;
    AUTO_FREE char *subject =
        kind == HAS_SUBMITTED ? format("job %" PRId64, number_field(record, "job")) : record_subject(record);
    AUTO_FREE char *key = format("%d%s", kind, subject);
    job->deed_places = job->deed_places ? job->deed_places : json_object();
    if (!job->deeds[kind].items || !json_object_get(job->deed_places, key)) {
        json_object_set_new_nocheck(job->deed_places, key, json_integer((json_int_t)job->deeds[kind].count));
        PUSH(&job->deeds[kind], (Deed){.subject = take_pointer(&subject)});
    }
    TaskList *tasks = &job->deeds[kind].items[number_field(job->deed_places, key)].tasks;
    if (run->task != NO_TASK && (!tasks->count || tasks->items[tasks->count - 1] != run->task))
        PUSH(tasks, run->task);
}

static void skim_log(Job *job, const JobRun *run)
{
    bool is_whole;
    json_t *records = records_skim(run->run, &is_whole);
    for (size_t i = 0; i < json_array_size(records); i++)
        job_note_record(job, run, json_array_get(records, i));
    job->has_unread_logs |= !is_whole;
    json_decref(records);
}

void job_skim_logs(Job *job, size_t *budget)
{
    const size_t allowed = MIN(*budget, LOGS_SKIMMED);
    size_t refused = 0, skimmed = 0;
    FOR_EACH (run, &job->runs)
        refused += run->content == LOG_REFUSED;
    size_t left[] = {[LOG_BUSY] = allowed - MIN(refused, allowed), [LOG_REFUSED] = allowed};
    FOR_EACH (run, &job->runs) {
        job->has_unread_logs |= run->content != LOG_QUIET && !left[run->content];
        if (!left[run->content])
            continue;
        left[run->content]--;
        skimmed++;
        skim_log(job, run);
    }
    *budget -= skimmed;
}

static bool is_array(const Job *job)
{
    return job->only_task == NO_TASK && job->tasks.count && job->tasks.items[job->tasks.count - 1].number != NO_TASK;
}

/* Shortens the text in place, at the start of a character. */
static char *cut(char *text, size_t most)
{
    static const char dots[] = "...";
    if (strlen(text) <= most)
        return text;
    most -= strlen(dots);
    while (most && (text[most] & 0xc0) == 0x80)
        most--;
    memcpy(text + most, dots, sizeof dots);
    return text;
}

char *job_label(const Job *job)
{
    if (!is_array(job))
        return job_run_label(&(JobRun){.job = job->id, .task = job->only_task});
    TaskList numbers = {0};
    FOR_EACH (task, &job->tasks)
        if (task->number != NO_TASK)
            PUSH(&numbers, task->number);
    AUTO_FREE char *text = cut(tasks_text(&numbers), TASKS_SHOWN / 2);
    free(numbers.items);
    return format("%u_[%s]", job->id, text);
}

static StateGroups state_groups(const Job *job)
{
    StateGroups groups = {0};
    FOR_EACH (task, &job->tasks) {
        if (task->number == NO_TASK && is_array(job))
            continue;
        size_t at = 0;
        while (at < groups.count && !equal(groups.items[at].state, task->state))
            at++;
        if (at == groups.count)
            PUSH(&groups, (StateGroup){.state = task->state});
        PUSH(&groups.items[at].tasks, task->number);
    }
    return groups;
}

static void state_groups_free(StateGroups *groups)
{
    FOR_EACH (group, groups)
        free(group->tasks.items);
    free(groups->items);
}

char *job_state_text(const Job *job)
{
    StateGroups groups = state_groups(job);
    Buf text = {0};
    FOR_EACH (group, &groups) {
        if (is_array(job))
            buf_format(&text, "%s%zu ", text.size ? ", " : "", group->tasks.count);
        buf_text(&text, group->state);
    }
    state_groups_free(&groups);
    return buf_take(&text);
}

char *first_few(const Strings *texts, size_t most)
{
    Buf text = {0};
    for (size_t i = 0; i < MIN(texts->count, most); i++)
        buf_format(&text, "%s%s", i ? ", " : "", texts->items[i]);
    if (texts->count > most)
        buf_format(&text, " and %zu more", texts->count - most);
    return buf_take(&text);
}

char *job_place_text(const Job *job)
{
    AUTO_FREE char *name = cut(xstrdup(job->name), NAME_SHOWN), *nodes = first_few(&job->nodes, NODES_SHOWN);
    Buf text = {0};
    buf_text(&text, name);
    if (*nodes)
        buf_format(&text, "%son %s", *name ? " " : "", nodes);
    if (job_restarts(job))
        buf_format(&text, ", requeued %u time%s", job_restarts(job), job_restarts(job) > 1 ? "s" : "");
    return buf_take(&text);
}

char *deed_text(const Job *job, const Deed *deed)
{
    if (!is_array(job) || !deed->tasks.count)
        return xstrdup(deed->subject);
    AUTO_FREE char *tasks = cut(tasks_text(&deed->tasks), TASKS_SHOWN);
    return format("%s (task%s %s)", deed->subject, deed->tasks.count > 1 ? "s" : "", tasks);
}

static bool has_refusals(const Job *job)
{
    FOR_EACH (run, &job->runs)
        if (run->content == LOG_REFUSED)
            return true;
    return false;
}

/* If logs are unread, a list of tasks could be too short, so none is given. */
static void add_deeds(const Job *job, DeedKind kind, Buf *line)
{
    AUTO_STRINGS Strings texts = {0};
    FOR_EACH (deed, &job->deeds[kind])
        strings_take(&texts, cut(job->has_unread_logs ? xstrdup(deed->subject) : deed_text(job, deed), SUBJECT_SHOWN));
    AUTO_FREE char *few = first_few(&texts, DEEDS_SHOWN);
    if (texts.count || (kind == WAS_REFUSED && has_refusals(job)))
        buf_format(line, "; %s %s", deed_names[kind], texts.count ? few : "something");
}

void job_as_line(const Job *job, Buf *out)
{
    AUTO_FREE char *label = job_label(job), *state = job_state_text(job), *place = job_place_text(job);
    AUTO_BUF Buf line = {0};
    buf_format(&line, "  job %-19s %-*s%s%s", label, *place ? STATE_WIDTH : 0, state, *place ? "  " : "", place);
    for (DeedKind kind = 0; kind < DEED_KIND_COUNT; kind++)
        add_deeds(job, kind, &line);
    buf_text(&line, job->has_unread_logs ? "; report has more" : "");
    AUTO_FREE char *safe = escaped(line.data);
    buf_format(out, "%s\n", safe);
}

static void json_tasks(Buf *out, const TaskList *tasks, const Job *job)
{
    AUTO_FREE char *text = is_array(job) ? tasks_text(tasks) : NULL;
    json_text(out, "tasks", text);
}

static void json_states(const Job *job, Buf *out)
{
    StateGroups groups = state_groups(job);
    json_open(out, "states", '[');
    FOR_EACH (group, &groups) {
        json_open(out, NULL, '{');
        json_text(out, "state", group->state);
        json_number(out, "count", (int64_t)group->tasks.count);
        json_tasks(out, &group->tasks, job);
        json_close(out, '}');
    }
    json_close(out, ']');
    state_groups_free(&groups);
}

static void json_runs(const Job *job, Buf *out)
{
    json_open(out, "runs", '[');
    FOR_EACH (run, &job->runs) {
        json_open(out, NULL, '{');
        json_text(out, "run", run->run);
        json_text(out, "state", job_run_state(job, run));
        json_text(out, "node", run->node);
        if (run->task != NO_TASK)
            json_number(out, "task", run->task);
        json_number(out, "restarts", run->restarts);
        if (run->has_ended)
            json_number(out, "status", run->status);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void json_deeds(const Job *job, DeedKind kind, Buf *out)
{
    AUTO_FREE char *name = replaced(deed_names[kind], " ", "_");
    json_open(out, name, '[');
    FOR_EACH (deed, &job->deeds[kind]) {
        json_open(out, NULL, '{');
        json_text(out, "subject", deed->subject);
        json_tasks(out, &deed->tasks, job);
        json_close(out, '}');
    }
    json_close(out, ']');
}

void jobs_as_json(const Jobs *jobs, Buf *out)
{
    json_open(out, "jobs", '[');
    FOR_EACH (job, jobs) {
        AUTO_FREE char *state = job_state_text(job);
        json_open(out, NULL, '{');
        json_number(out, "job", job->id);
        json_text(out, "cluster", job->cluster);
        json_text(out, "name", job->name);
        json_text(out, "state", state);
        json_states(job, out);
        json_strings(out, "nodes", &job->nodes);
        for (DeedKind kind = 0; kind < DEED_KIND_COUNT; kind++)
            json_deeds(job, kind, out);
        json_bool(out, "partial", job->has_unread_logs);
        json_runs(job, out);
        json_close(out, '}');
    }
    json_close(out, ']');
}
