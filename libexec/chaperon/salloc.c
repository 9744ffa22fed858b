/*
 * salloc runs its command outside the jail, so it is given a program of ours that only reports the allocation's
 * variables and waits. slurm-stub runs the user's command inside the jail. The default is a shell on the first node.
 */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/system.h"
#include "submit.h"

enum { REPORT_MS = 30000 };

typedef struct {
    Options options; /* must be first: find_waiting_job reads the context as Options */
    Strings command;
} Allocation;

static Strings default_command(const Call *call)
{
    const char *shell = env_get(&call->asked.env, "SHELL");
    Strings command = {0};
    const char *moved = env_get(&call->asked.env, JAIL_RUN_VARIABLE);
    strings_take(&command, format("%s/bin/srun", moved ? moved : JAIL_RUN_DIR));
    STRINGS_ADD(&command, "--interactive", "--preserve-env");
    if (isatty(call->fds[STDIN_FILENO]))
        strings_add(&command, "--pty");
    strings_add(&command, shell && *shell ? shell : call->chaperon->policy->user.shell);
    return command;
}

static Strings slurms_variables(const Call *call, const Strings *reported)
{
    Strings env = {0};
    FOR_EACH (variable, reported) {
        AUTO_FREE char *name = env_name(*variable);
        if (!site_variable(name) && !equal(name, "PWD"))
            strings_add(&env, *variable);
    }
    env_set(&env, "SLURM_SUBMIT_DIR", call->asked.dir);
    return env;
}

static char *allocation_file(const Call *call, const char *job)
{
    return format("%s/" TICKET_OF_OTHER "%u.allocation", call->chaperon->ticket_dir, leading_id(job));
}

/* srun sets some of these wrongly unless it inherits them, and the jail's copies cannot be trusted. */
static void keep_allocation(Call *call, const char *job, const Strings *env)
{
    AUTO_BUF Buf bytes = {0};
    char *path = allocation_file(call, job);
    buf_add_strings(&bytes, env);
    strings_take(&call->tickets, path);
    if (!make_dirs(call->chaperon->ticket_dir, 0700) || !replace_file(AT_FDCWD, path, bytes.data, bytes.size, 0600))
        refuse(call, "cannot write %s: %s", path, strerror(errno));
}

Strings allocation_of(const Call *call, const char *job)
{
    const Site *site = &call->chaperon->site;
    AUTO_FREE char *path = allocation_file(call, job);
    AUTO_BUF Buf bytes = {0};
    if (site_allocation_has(site, "SLURM_JOB_ID", job))
        buf_add_strings(&bytes, &site->allocation);
    else if (!read_file(AT_FDCWD, path, SLURM_FRAME_MAX, &bytes))
        bytes.size = 0;
    return strings_from(&bytes);
}

static void run_in_allocation(Call *call, Command *command)
{
    const Allocation *allocation = command->context;
    AUTO_FRAME Frame report = {0};
    if (!frame_receive(command->event_fd, &report, SLURM_FRAME_MAX, now_ms() + REPORT_MS))
        return;
    Reader in = reader_of(report.body.data, report.body.size);
    AUTO_STRINGS Strings reported = get_strings(&in);
    AUTO_STRINGS Strings env = slurms_variables(call, &reported);
    const char *id = env_get(&env, "SLURM_JOB_ID");
    if (id) {
        record_job(call, leading_id(id), env_get(&env, "SLURM_CLUSTER_NAME"));
        keep_allocation(call, id, &env);
    }
    AUTO_NOTE SlurmNote question = {.kind = SLURM_RUN, .fd = -1};
    put_strings(&question.bytes, &env);
    put_strings(&question.bytes, &allocation->command);
    AUTO_NOTE SlurmNote answer = ask_stub(call, &question);
    if (id)
        holders_end(leading_id(id));
    slurm_note_send(command->event_fd, &(SlurmNote){SLURM_EXIT, answer.number, {0}, -1}, now_ms() + REPORT_MS);
}

/* salloc enters it, and runs the site's filters after that too. */
static const char *directory_for(const Call *call, const Command *command)
{
    return command->dir ? command->dir : has_filters(call, "salloc", false) ? "/" : call->asked.dir;
}

static size_t add_component(Call *call, size_t at, Allocation *allocation, Command *command)
{
    Options options = {0};
    Error error;
    options_from_variables(call->table, &call->asked.env, &options);
    if (!options_from_words(call->table, &call->asked.arguments, &at, &options, NULL, &error))
        refuse(call, "%s", error.text);
    screen_job(call, &options);
    pass_options(call, &options, command);
    strings_take(&command->arguments, format("--chdir=%s", directory_for(call, command)));
    FOR_EACH (option, &options)
        options_add(&allocation->options, option);
    return at;
}

void serve_salloc(Call *call)
{
    const Strings *words = &call->asked.arguments;
    Allocation allocation = {0};
    Command command = {.submits = true, .relays = true, .on_tick = find_waiting_job, .context = &allocation};
    if (call->chaperon->site.borrowed)
        refuse(call, "this jail was started inside an allocation, and its steps run only there. " IS_POLICY);
    command.dir = filter_dir_prepare(call, "salloc", false);
    size_t at = add_component(call, 0, &allocation, &command), components = 1;
    for (; at < words->count && equal(words->items[at], ":") && components < COMPONENTS_MAX; components++) {
        strings_add(&command.arguments, ":");
        at = add_component(call, at + 1, &allocation, &command);
    }
    if (at < words->count)
        strings_add_all(&allocation.command, words->items + at);
    const char *name = allocation.command.count ? strrchr(format("/%s", words->items[at]), '/') + 1 : "interactive";
    if (!options_find(&allocation.options, "job-name"))
        strings_take(&command.arguments, format("--job-name=%s", name));
    if (!allocation.command.count)
        allocation.command = default_command(call);

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        refuse(call, "cannot make a socket: %s", strerror(errno));
    command.input = ends[0];
    command.event_fd = ends[1];
    command.on_event = run_in_allocation;
    strings_take(&command.arguments, helper_path("job"));
    strings_add(&command.arguments, "allocation");
    if (at < words->count)
        show_command(call, "salloc", &allocation.command, &command);
    show_variables(call, "salloc", &call->asked.env, &command);
    job_room_reserve(call, &allocation.options, components);
    const int status = run(call, &command);
    if (options_find(&allocation.options, "no-shell") && !find_waiting_job(call, &command) && status == 0)
        refuse(call, "salloc succeeded, but its job cannot be found, so this jail can neither use nor cancel it. The "
                     "user can look for it with squeue outside the jail");
    finish(call, status);
}
