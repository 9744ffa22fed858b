/* How an execution ended, from the lines on the launcher's --status-fd. The jail cannot write there. */
#include <string.h>
#include <sys/param.h>

#include "base/system.h"
#include "execution.h"

enum { MIB = 1024 * 1024 };

static json_int_t number_at(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

/* Adds a security event for a line from the launcher. Returns the status that it implies, or NULL. */
static const char *note_event(const json_t *line, json_t *events)
{
    static const struct {
        const char *event, *limit, *type, *status;
    } meanings[] = {
        {"time-limit", "", "timeout", "timeout"},
        {"limit", "MEMORY_LIMIT", "oom_kill", "oom"},
        {"limit", "SANDBOX_NPROC_LIMIT", "pids_limit", NULL},
        {"limit", "DISK_LIMIT", "disk_limit", NULL},
        {"guard", "", "autorun_guard", NULL},
    };
    for (size_t i = 0; i < COUNT(meanings); i++) {
        if (!equal(text_at(line, "event"), meanings[i].event) || !equal(text_at(line, "limit"), meanings[i].limit))
            continue;
        AUTO_FREE char *detail =
            format("%s%s %s", text_at(line, "limit"), text_at(line, "path"), text_at(line, "detail"));
        add_event(events, meanings[i].type, equal(detail, " ") ? "the time limit has ended the run" : detail);
        return meanings[i].status;
    }
    return NULL;
}

static void set_results(Execution *execution, const json_t *end, const char *status)
{
    const Output *outputs = execution->outputs;
    const bool has_code = !execution->has_failed && !equal(status, "timeout");
    execution->peak_processes = (uint64_t)number_at(end, "peak_processes");
    AUTO_JSON json_t *results = json_pack(
        "{s:s, s:I, s:s, s:s, s:I, s:I, s:I}", "status", status, "exit_code", has_code ? number_at(end, "status") : -1,
        "output", outputs[FROM_STDOUT].text.size ? outputs[FROM_STDOUT].text.data : "", "stderr",
        execution->has_failed            ? execution->failure.text
        : outputs[FROM_STDERR].text.size ? outputs[FROM_STDERR].text.data
                                         : "",
        "duration_ms", (json_int_t)(now_ms() - execution->began), "cpu_time_ms", number_at(end, "cpu_ms"),
        "memory_peak_mb", howmany(number_at(end, "peak_memory"), MIB));
    json_object_update(execution->record, results);
}

void outcome_record(Execution *execution)
{
    json_t *events = json_object_get(execution->record, "security_events");
    AUTO_STRINGS Strings lines = split(execution->status.data, "\n");
    AUTO_JSON json_t *end = NULL;
    const char *status = NULL, *message = "the launcher was killed";
    FOR_EACH (text, &lines) {
        AUTO_JSON json_t *line = json_loads(*text, 0, NULL);
        const char *brought = note_event(line, events);
        status = status ? status : brought;
        message = line || strstr(*text, "warning:") || strstr(*text, " limit of ") ? message : *text;
        if (!end && equal(text_at(line, "event"), "exit"))
            end = json_incref(line);
    }
    execution->has_failed = !json_is_true(json_object_get(end, "started"));
    AUTO_FREE char *shortened = xstrndup(message, sizeof execution->failure.text / 4);
    AUTO_FREE char *reason = as_text(shortened);
    fail(&execution->failure, "%s", reason);
    if (!status && execution->is_killed) {
        status = execution->is_cancelled ? "error" : "timeout";
        add_event(events, execution->is_cancelled ? "killed" : "timeout", "the service has ended the run");
    }
    set_results(execution, end, execution->has_failed ? "error" : status ? status : "success");
}
