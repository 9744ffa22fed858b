#include "execution.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "history.h"

enum { STDOUT_MAX = 1024 * 1024, STDERR_MAX = 256 * 1024, STATUS_MAX = 1024 * 1024, CHUNK = 64 * 1024 };
/*
 * The launcher's time limit expires first. Ours follows shortly, to avoid waiting for a program that ignores SIGTERM.
 */
enum { LOOK_MS = 100, AFTER_TIMEOUT_MS = 1000 };

static char *new_id(void)
{
    AUTO_FREE char *hex = random_hex(16);
    return format("%.8s-%.4s-4%.3s-8%.3s-%.12s", hex, hex + 8, hex + 12, hex + 15, hex + 18);
}

static json_t *new_record(const ExecutionSpec *spec, const Client *client, const char *address)
{
    AUTO_FREE char *id = new_id();
    char hash[HASH_TEXT_SIZE];
    sha256_text(spec->code, hash);
    json_t *record =
        json_pack("{s:s, s:s, s:s, s:i, s:s, s:s, s:i, s:i, s:i, s:[], s:s, s:s, s:s, s:n}", "id", id, "language",
                  spec->language_name, "code_hash", hash, "exit_code", -1, "output", "", "stderr", "", "duration_ms", 0,
                  "cpu_time_ms", 0, "memory_peak_mb", 0, "security_events", "status", "running", "request_ip", address,
                  "api_key_hash", client->hash, "completed_at");
    set_time(record, "created_at");
    return record;
}

static bool write_in(const char *dir, const char *name, const char *text)
{
    AUTO_FREE char *path = path_join(dir, name);
    AUTO_CLOSE const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
    return fd >= 0 && write_all(fd, text, strlen(text));
}

/* Neither the code nor the variables are on a command line, where other users could read them. */
static bool prepare(const Execution *execution, Strings *argv)
{
    const ExecutionSpec *spec = &execution->spec;
    const char *name = text_at(spec->language, "file");
    AUTO_FREE char *code_dir = path_join(execution->dir, "code");
    AUTO_FREE char *file = path_join(code_dir, name);
    AUTO_FREE char *env_file = path_join(execution->dir, "environment");
    /*
     * If SANDBOX_ENV is locked, only the language's own variables remain. They are not secret, so they go in the
     * command.
     */
    const bool is_locked = policy_is_closed(settings.plan->policy, KEY_SANDBOX_ENV);
    AUTO_FREE char *variables = strings_join(is_locked ? &(Strings){0} : &spec->environment, "\n");
    AUTO_STRINGS Strings command = {0};
    strings_take(argv, path_join(prefix_dir(), "bin/agent-sandbox"));
    strings_add_all(argv, settings.jail_options.items + 1);
    strings_add_all(argv, spec->options.items);
    STRINGS_ADD(argv, "--status-fd", "3", "--env-file", env_file, "--ro", code_dir, "--");
    if (is_locked) {
        strings_add(argv, "env");
        strings_add_all(argv, spec->environment.items);
    }
    strings_add_json(&command, json_object_get(spec->language, "command"));
    FOR_EACH (word, &command)
        strings_take(argv, replaced(*word, "{file}", file));
    return mkdir(execution->dir, S_IRWXU) == 0 && mkdir(code_dir, S_IRWXU) == 0 &&
           write_in(execution->dir, "environment", variables) &&
           write_in(code_dir, *name ? name : "prompt", spec->code);
}

/* If we die, the status socket closes, and the launcher ends its jail and cleans up. */
static bool start_launcher(Execution *execution)
{
    AUTO_STRINGS Strings argv = {0};
    AUTO_FREE char *prompt = path_join(execution->dir, "code/prompt");
    int theirs[] = {-1, -1, -1, -1};
    bool is_ready = prepare(execution, &argv) && (*text_at(execution->spec.language, "file") ||
                                                  (theirs[0] = open(prompt, O_RDONLY | O_CLOEXEC)) >= 0);
    for (int source = 0; source < SOURCE_COUNT && is_ready; source++) {
        int ends[2] = {-1, -1};
        is_ready = (source == FROM_LAUNCHER ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                                            : pipe2(ends, O_CLOEXEC)) == 0;
        execution->sources[source] = ends[0];
        theirs[source + 1] = ends[1];
    }
    execution->lifeline = is_ready ? fcntl(execution->sources[FROM_LAUNCHER], F_DUPFD_CLOEXEC, 0) : -1;
    const Spawn launcher = {argv.items, environ, ".", theirs, COUNT(theirs), .own_session = true, .outlives_us = true};
    execution->launcher = execution->lifeline >= 0 ? spawn(&launcher) : -1;
    const int cause = errno;
    for (size_t i = 0; i < COUNT(theirs); i++)
        close_at_exit(&theirs[i]);
    errno = cause;
    return execution->launcher > 0;
}

/* If the disk is nearly full, the record is stored without its output rather than lost. */
static void store(const json_t *record)
{
    if (history_add(record))
        return;
    AUTO_JSON json_t *without_output = json_deep_copy(record);
    AUTO_JSON json_t *changes = json_pack("{s:s, s:s}", "output", "", "stderr", "[the output could not be stored]");
    json_object_update(without_output, changes);
    history_add(without_output);
}

static void conclude(Execution *execution, const char *status)
{
    if (status)
        json_object_set_new(execution->record, "status", json_string(status));
    set_time(execution->record, "completed_at");
    store(execution->record);
    metrics_note(execution->record, strlen(execution->spec.code));
    if (execution->dir && !remove_tree(AT_FDCWD, execution->dir))
        warn("cannot remove %s: %s", execution->dir, strerror(errno));
    queue_leave(execution);
}

static bool begin(Execution *execution, Refusal *refusal)
{
    const char *critical = detect(execution->spec.code, json_object_get(execution->record, "security_events"));
    if (critical) {
        conclude(execution, "security");
        return REFUSE(refusal, 403, "SECURITY_BLOCKED", "the code is refused, as it looks like %s", critical);
    }
    execution->summary = json_deep_copy(execution->record);
    if (!queue_admit(execution, refusal))
        return false;
    if (!history_add(execution->record))
        return REFUSE(refusal, 503, "DB_UNAVAILABLE", "the audit record cannot be written");
    execution->dir = path_join(settings.scratch_dir, text_at(execution->record, "id"));
    execution->began = now_ms();
    execution->deadline = execution->began + (int64_t)execution->spec.timeout_ms + AFTER_TIMEOUT_MS;
    if (start_launcher(execution))
        return true;
    REFUSE(refusal, 500, "EXECUTION_FAILED", "cannot start the jail: %s", strerror(errno));
    conclude(execution, "error");
    return false;
}

Execution *execution_start(ExecutionSpec *spec, const Client *client, const char *address, int socket, Refusal *refusal)
{
    Execution *execution = xmalloc(sizeof *execution);
    *execution = (Execution){.spec = *spec,
                             .record = new_record(spec, client, address),
                             .client = socket,
                             .sources = {-1, -1, -1},
                             .lifeline = -1,
                             .outputs = {{.most = STDOUT_MAX}, {.most = STDERR_MAX}}};
    *spec = (ExecutionSpec){0};
    if (begin(execution, refusal))
        return execution;
    execution_free(execution);
    return NULL;
}

static void read_source(Execution *execution, int source)
{
    char chunk[CHUNK];
    const ssize_t got = TEMP_FAILURE_RETRY(read(execution->sources[source], chunk, sizeof chunk));
    const size_t size = (size_t)MAX(got, 0);
    if (source != FROM_LAUNCHER)
        output_add(&execution->outputs[source], chunk, size, !size);
    else if (execution->status.size < STATUS_MAX)
        buf_add(&execution->status, chunk, size);
    if (!size)
        close(take_fd(&execution->sources[source]));
}

void execution_cancel(Execution *execution)
{
    execution->is_cancelled = true;
    /* If the launcher has not started yet, this fails, and the execution's own thread sees is_cancelled. */
    (void)shutdown(execution->lifeline, SHUT_WR);
}

bool execution_advance(Execution *execution)
{
    const int *sources = execution->sources;
    struct pollfd watched[] = {{sources[0], POLLIN, 0},
                               {sources[1], POLLIN, 0},
                               {sources[2], POLLIN, 0},
                               {execution->is_cancelled ? -1 : execution->client, POLLRDHUP, 0}};
    if (execution->launcher <= 0)
        return false;
    if (!execution->is_killed && (execution->is_cancelled || now_ms() >= execution->deadline))
        execution->is_killed = shutdown(execution->lifeline, SHUT_WR) == 0;
    (void)poll(watched, COUNT(watched), LOOK_MS);
    execution->is_cancelled |= watched[SOURCE_COUNT].revents != 0;
    for (int source = 0; source < SOURCE_COUNT; source++)
        if (watched[source].revents)
            read_source(execution, source);
    if (sources[0] >= 0 || sources[1] >= 0 || sources[2] >= 0)
        return true;
    wait_for(execution->launcher);
    execution->launcher = 0;
    outcome_record(execution);
    conclude(execution, NULL);
    return false;
}

void execution_free(Execution *execution)
{
    execution->is_cancelled = true;
    while (execution_advance(execution))
        continue;
    queue_leave(execution);
    for (int source = 0; source < SOURCE_COUNT; source++)
        close_at_exit(&execution->sources[source]);
    close_at_exit(&(int){execution->lifeline});
    output_free(&execution->outputs[FROM_STDOUT]);
    output_free(&execution->outputs[FROM_STDERR]);
    buf_free(&execution->status);
    execution_spec_free(&execution->spec);
    json_decref(execution->record);
    json_decref(execution->summary);
    free(execution->dir);
    free(execution);
}
