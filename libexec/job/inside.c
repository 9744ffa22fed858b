/* The last stage, inside the jail: sets up the job's directory, streams and environment, and runs its command. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "credential/route.h"
#include "job.h"
#include "slurm/ledger.h"
#include "slurm/multi_prog.h"
#include "slurm/protocol.h"

enum { START_INFO_MAX = 128 * 1024 * 1024, LOGIN_MS = 120000 };

#define LOGIN_MARK "AGENT_SANDBOX_LOGIN_ENDS"

/* Variables that describe the current jail. Their values here replace those from the submitting jail. */
static const char *const jail_variables[] = {"SANDBOX_ACTIVE",    "SANDBOX_BACKEND",   "SANDBOX_PROJECT_DIR",
                                             "SANDBOX_RUN_ID",    "SLURM_CONF",        "*_proxy/i",
                                             KEY_BROKER_VARIABLE, "NODE_USE_ENV_PROXY"};

/* As with --get-user-env, but the login files run in the jail. */
static Strings login_environment(const Strings *plain)
{
    AUTO_STRINGS Strings argv = {0};
    AUTO_BUF Buf output = {0};
    const char *shell = env_get(plain, "SHELL");
    static const char script[] = "echo " LOGIN_MARK "; env -0";
    STRINGS_ADD(&argv, shell ? shell : "/bin/sh", "-l", "-c", script);
    Strings env = {0};
    strings_add_all(&env, plain->items);
    if (run_captured(&(Spawn){.argv = argv.items, .env = plain->items}, now_ms() + LOGIN_MS, &output) != 0)
        return env;
    const char *mark = memmem(output.data, output.size, LOGIN_MARK "\n", sizeof LOGIN_MARK);
    for (const char *item = mark ? mark + sizeof LOGIN_MARK : NULL; item && item < output.data + output.size;
         item += strlen(item) + 1)
        if (strchr(item, '='))
            env_put(&env, item);
    const char *path = env_get(&env, "PATH");
    AUTO_FREE char *stubs = jail_file("bin:");
    if (!starts_with(path, stubs)) {
        AUTO_FREE char *with_stubs = format("%s%s", stubs, path);
        env_set(&env, "PATH", with_stubs);
    }
    return env;
}

static bool is_about_the_jail(const char *variable)
{
    AUTO_FREE char *name = env_name(variable);
    for (size_t i = 0; i < COUNT(jail_variables); i++)
        if (env_pattern_matches(jail_variables[i], name))
            return true;
    return false;
}

static void replace_in_values(Strings *env, const char *old_dir, const char *new_dir)
{
    AUTO_FREE char *old = format("%s/", old_dir);
    AUTO_FREE char *new = format("%s/", new_dir);
    FOR_EACH (variable, env) {
        AUTO_FREE char *before = *variable;
        *variable = replaced(before, old, new);
    }
}

/* Without mounts, these directories have different paths in each jail, so the submitted values are translated. */
static void move_to_this_jail(Strings *env, const Strings *plain)
{
    static const char *const places[] = {"HOME",           "TMPDIR", "TMP", "TEMP", "TMUX_TMPDIR", "XDG_RUNTIME_DIR",
                                         JAIL_RUN_VARIABLE};
    const char *theirs = env_get(env, JAIL_RUN_VARIABLE), *ours = env_get(plain, JAIL_RUN_VARIABLE);
    if (!theirs && !ours)
        return;
    if (theirs && env_get(env, "HOME"))
        replace_in_values(env, env_get(env, "HOME"), env_get(plain, "HOME"));
    theirs = env_get(env, JAIL_RUN_VARIABLE);
    replace_in_values(env, theirs ? theirs : JAIL_RUN_DIR, ours ? ours : JAIL_RUN_DIR);
    for (size_t i = 0; i < COUNT(places); i++) {
        if (env_get(plain, places[i]))
            env_set(env, places[i], env_get(plain, places[i]));
        else
            env_unset(env, places[i]);
    }
}

static const char *scratch_dir(void)
{
    return env_nonempty("TMPDIR") ? env_nonempty("TMPDIR") : "/tmp";
}

static Strings job_environment(const Payload *payload, const Strings *slurm_env, const Strings *authorities)
{
    AUTO_STRINGS Strings plain = env_current();
    Strings env = payload->login ? login_environment(&plain) : (Strings){0};
    AUTO_STRINGS Strings submitted = with_our_broker(&payload->env, authorities, &plain);
    FOR_EACH (variable, &submitted)
        env_put(&env, *variable);
    move_to_this_jail(&env, &plain);
    trust_our_broker(&env, &plain);
    FOR_EACH (variable, slurm_env)
        env_put(&env, *variable);
    FOR_EACH (variable, &plain)
        if (is_about_the_jail(*variable))
            env_put(&env, *variable);
    const char *tmp = env_get(&env, "TMPDIR");
    if (!tmp || (mkdir(tmp, 0700) < 0 && access(tmp, W_OK | X_OK) < 0))
        env_set(&env, "TMPDIR", scratch_dir());
    return env;
}

static char *write_script(const Buf *script)
{
    AUTO_FREE char *dir = format("%s/.slurm-XXXXXX", scratch_dir());
    char *path = mkdtemp(dir) ? format("%s/slurm_script", dir) : NULL;
    if (!path || !replace_file(AT_FDCWD, path, script->data, script->size, 0700))
        die_errno("cannot write the job's script in /tmp");
    return path;
}

/* Where /tmp is mounted noexec, do what the kernel would with the "#!" line. */
static void exec_interpreter(const Buf *script, const Strings *argv, const Strings *env)
{
    AUTO_FREE char *line = trimmed(script->data + 2, strcspn(script->data + 2, "\n"));
    const size_t length = strcspn(line, " \t");
    AUTO_STRINGS Strings words = {0};
    strings_take(&words, xstrndup(line, length));
    if (line[length])
        strings_take(&words, trimmed(line + length, strlen(line + length)));
    strings_add_all(&words, argv->items);
    execve(words.items[0], words.items, env->items);
}

/* With --multi-prog, the step's first word names the file, and the others follow the arguments that it gives. */
static Strings command_of(const Payload *payload, const Strings *env)
{
    const bool is_multi_prog = !payload->batch && payload->script.size && payload->command.count;
    const char *rank = env_get(env, "SLURM_PROCID");
    Strings argv = {0};
    Error error;
    if (payload->batch)
        strings_take(&argv, write_script(&payload->script));
    if (is_multi_prog && !multi_prog_command(payload->script.data, leading_id(rank ? rank : ""), &argv, &error))
        die_with(1, "%s: %s", payload->command.items[0], error.text);
    for (size_t i = is_multi_prog; i < payload->command.count; i++)
        strings_add(&argv, payload->command.items[i]);
    return argv;
}

/* If exec fails, the exit status is errno, as it is when Slurm itself cannot start a task. */
static _Noreturn void become_job(const Payload *payload, const Strings *env)
{
    const Strings argv = command_of(payload, env);
    if (!argv.count)
        die("the job has no command");
    if (env_get(env, "PATH") && setenv("PATH", env_get(env, "PATH"), 1) < 0)
        die_errno("cannot set PATH");
    execvpe(argv.items[0], argv.items, env->items);
    /* Slurm also runs a program that is not on PATH but in the job's directory. */
    if (errno == ENOENT)
        execve(argv.items[0], argv.items, env->items);
    if (payload->batch && errno == EACCES)
        exec_interpreter(&payload->script, &argv, env);
    const int cause = errno;
    die_with(cause, "execve(): %s: %s", argv.items[0], strerror(cause));
}

void job_inside(int start_info, int channel)
{
    AUTO_BUF Buf bytes = {0};
    if (!read_all(start_info, START_INFO_MAX, &bytes) || close(start_info) < 0)
        die_errno("cannot read the job's start information");
    Reader in = reader_of(bytes.data, bytes.size);
    Payload payload;
    payload_decode(&in, &payload);
    Strings slurm_env = get_strings(&in);
    const Buf apinfo = get_buf(&in);
    const Strings authorities = get_strings(&in);
    struct timespec submitted = {.tv_sec = (time_t)get_u64(&in)};
    submitted.tv_nsec = get_u32(&in);
    if (!reader_done(&in))
        die("the job's start information is damaged");
    sigset_t none;
    if (sigemptyset(&none) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
        die_errno("cannot unblock signals");
    umask(payload.umask);
    open_streams(&payload, &slurm_env, submitted);
    if (payload.batch)
        slurm_note_send(channel, &(SlurmNote){.kind = SLURM_ANSWER, .fd = STDERR_FILENO}, NO_DEADLINE);
    close_at_exit(&channel);
    if (chdir(payload.dir) < 0) {
        warn("couldn't chdir to %s in the job's jail: %s: going to /tmp instead", payload.dir, strerror(errno));
        if (chdir(scratch_dir()) < 0)
            die_errno("cannot enter /tmp");
    }
    pals_place(&apinfo, scratch_dir(), &slurm_env);
    const Strings env = job_environment(&payload, &slurm_env, &authorities);
    become_job(&payload, &env);
}
