/* Runs the user's ssh, with options of ours that outrank the user's settings, and none of the jail's. */
#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/glob.h"
#include "base/path.h"
#include "base/process.h"
#include "outside.h"
#include "paths/taint.h"
#include "policy/policy.h"

/* A connection that the user has opened already is used, but none is left open for others. */
#define OUR_OPTIONS                                                                                                    \
    "-T", "-a", "-x", "-k", "-enone", "-oBatchMode=yes", "-oClearAllForwardings=yes", "-oTunnel=no",                   \
        "-oPermitLocalCommand=no", "-oRemoteCommand=none", "-oControlMaster=no", "-oConnectTimeout=30"

enum { DEPTH_MAX = 16, JUMPS_MAX = 8, SHOWN_MAX = 500 };

static bool config_is_users(const Outside *outside, const char *dir, const char *path, int depth, Problem *problem);

static bool includes_are_users(const Outside *outside, const char *dir, const char *names, int depth, Problem *problem)
{
    AUTO_STRINGS Strings patterns = split(names, " \t=\"");
    FOR_EACH (pattern, &patterns) {
        AUTO_FREE char *whole = full_path(outside, dir, *pattern);
        AUTO_FREE char *start = path_before_glob(whole);
        AUTO_STRINGS Strings files = expand_glob(whole);
        if (!file_is_users(outside, dir, start, problem))
            return false;
        FOR_EACH (file, &files)
            if (!config_is_users(outside, dir, *file, depth + 1, problem))
                return false;
    }
    return true;
}

/* ssh runs the command of "Match exec" whenever it reads its settings, so those are checked before it first starts. */
static bool config_is_users(const Outside *outside, const char *dir, const char *path, int depth, Problem *problem)
{
    if (!file_is_users(outside, dir, path, problem))
        return false;
    AUTO_FREE char *whole = full_path(outside, dir, path);
    AUTO_FREE char *text = depth <= DEPTH_MAX ? read_text(AT_FDCWD, whole) : NULL;
    AUTO_STRINGS Strings lines = split(text, "\r\n");
    FOR_EACH (line, &lines) {
        const char *start = *line + strspn(*line, " \t"), *rest = start + strcspn(start, " \t=");
        AUTO_FREE char *key = xstrndup(start, (size_t)(rest - start));
        if ((strcasecmp(key, "Include") == 0 && !includes_are_users(outside, dir, rest, depth, problem)) ||
            (strcasecmp(key, "Match") == 0 && !command_is_users(outside, rest, problem)))
            return false;
    }
    return true;
}

static bool configs_are_users(const Outside *outside, const char *command, Problem *problem)
{
    /* ssh goes by the user database, not by HOME. */
    AUTO_FREE char *dir = path_join(current_user()->account_home, ".ssh");
    AUTO_STRINGS Strings words = split(command, " \t\"'");
    bool is_file = false;
    FOR_EACH (word, &words) {
        const char *file = is_file ? *word : starts_with(*word, "-F") ? *word + strlen("-F") : "";
        if (*file && !config_is_users(outside, dir, file, 0, problem))
            return false;
        is_file = equal(*word, "-F");
    }
    return config_is_users(outside, dir, "config", 0, problem) && command_is_users(outside, command, problem);
}

/* The start of a command line: the user's choice of ssh, in git's order. Empty if it cannot be used. */
static Strings users_ssh(const Outside *outside, Problem *problem)
{
    const char *command = env_nonempty("GIT_SSH_COMMAND"), *program = env_nonempty("GIT_SSH");
    command = command ? command : git_config_get(outside, "core.sshcommand");
    Strings argv = {0};
    if (!configs_are_users(outside, command ? command : program, problem))
        return argv;
    AUTO_FREE char *chosen = command ? xstrdup(command) : program ? shell_words(WORDS(program)) : NULL;
    AUTO_FREE char *script = chosen ? format("%s \"$@\"", chosen) : NULL;
    AUTO_FREE char *usual = script ? NULL : outside_program(outside, "ssh", problem);
    if (script)
        STRINGS_ADD(&argv, "/bin/sh", "-c", script, "ssh");
    else if (usual)
        strings_add(&argv, usual);
    return argv;
}

static bool fail_with_output(const char *what, const Buf *errors, Problem *problem)
{
    AUTO_FREE char *text = trimmed(errors->data, strnlen(errors->data, SHOWN_MAX));
    AUTO_STRINGS Strings lines = split(text, "\r\n");
    AUTO_FREE char *line = strings_join(&lines, " ");
    return fail(&problem->why, "%s failed outside the jail: %s", what, line);
}

/* What ssh would use for that destination, as KEY=VALUE. */
static bool ask_ssh(const Outside *outside, const Strings *ssh, const Strings *destination, Strings *values,
                    Problem *problem)
{
    AUTO_STRINGS Strings argv = {0};
    AUTO_BUF Buf output = {0};
    AUTO_BUF Buf errors = {0};
    strings_add_all(&argv, ssh->items);
    STRINGS_ADD(&argv, "-G", OUR_OPTIONS);
    strings_add_all(&argv, destination->items);
    if (outside_run(outside, &argv, NULL, &output, &errors) != 0)
        return fail_with_output("ssh -G", &errors, problem);
    *values = split(output.data, "\n");
    FOR_EACH (line, values)
        if (strchr(*line, ' '))
            *strchr(*line, ' ') = '=';
    return true;
}

/*
 * On a cluster the server has this host's files, and git there obeys the hooks and settings of the repository that it
 * serves. Git also tries the path with ".git" added.
 */
static bool repository_is_users(const Outside *outside, const Remote *remote, const char *account, Problem *problem)
{
    const User *user = current_user();
    AUTO_FREE char *own_home = format("~%s/", user->name);
    const char *path = remote->path + (starts_with(remote->path, own_home) ? strlen(own_home) : 0);
    AUTO_FREE char *plain = word_as_path(user->account_home, user->account_home, path);
    AUTO_FREE char *ended = format("%s.git", plain);
    const bool is_own_account = account && equal(account, user->name);
    if ((!is_own_account && *remote->path != '/' && *remote->path != '~') ||
        (!path_taint(&outside->paths, plain) && !path_taint(&outside->paths, ended)))
        return true;
    fail(&problem->why, "if %s shares this host's files, it would run the hooks in %s, which a jail could have written",
         remote->host, plain);
    fail(&problem->fix,
         "The user can keep the repository on the server at a path that no jail has had write access to");
    return refuse_by_policy(problem);
}

/* Hosts such as ssh.github.com serve their parent's repositories. */
static bool is_host_itself(const Outside *outside, const Remote *remote, const char *real, Problem *problem)
{
    AUTO_FREE char *ending = format(".%s", remote->host);
    if (!outside->settings->is_bound || !real || equal(real, remote->host) || ends_with(real, ending))
        return true;
    fail(&problem->why, "the user's ssh settings send %s to %s, which the admin's GIT_REMOTES does not name",
         remote->host, real);
    return refuse_by_policy(problem);
}

/*
 * The network rules go by the real host behind an alias, and hold for each jump host on the way too. `remote` is NULL
 * for a jump host.
 */
static bool route_is_allowed(const Outside *outside, const Strings *ssh, const Strings *destination,
                             const Remote *remote, bool uploads, int *hops, Problem *problem)
{
    AUTO_STRINGS Strings values = {0};
    if (!ask_ssh(outside, ssh, destination, &values, problem))
        return false;
    if (remote && (!is_host_itself(outside, remote, env_get(&values, "hostname"), problem) ||
                   !repository_is_users(outside, remote, env_get(&values, "user"), problem)))
        return false;
    const char *host = env_get(&values, "hostname"), *port = env_get(&values, "port");
    Target target = {0};
    if (!host || !port || !target_set_host(&target, host, strlen(host)) || !port_parse(port, &target.port) ||
        ++*hops > JUMPS_MAX)
        return fail(&problem->why,
                    "`ssh -G` does not tell which hosts ssh would connect to; the git relay needs OpenSSH");
    const Strings *commands = WORDS("proxycommand", "knownhostscommand", "pkcs11provider", "securitykeyprovider");
    FOR_EACH (key, commands)
        if (!command_is_users(outside, env_get(&values, *key), problem))
            return false;
    AUTO_STRINGS Strings jumps = split(env_get(&values, "proxyjump"), ",");
    FOR_EACH (jump, &jumps) {
        AUTO_FREE char *url = format("%s%s", starts_with(*jump, "ssh://") ? "" : "ssh://", *jump);
        if (!route_is_allowed(outside, ssh, WORDS("--", url), NULL, false, hops, problem))
            return false;
    }
    return addresses_are_allowed(outside->settings, &target, uploads, &problem->why) || refuse_by_policy(problem);
}

/* Empty if it may not be run. The parts of a Remote hold no quote, and none starts with "-". */
static Strings command_line(const Outside *outside, const Remote *remote, bool uploads, bool sends_version,
                            const char *command, Problem *problem)
{
    Strings argv = users_ssh(outside, problem);
    AUTO_STRINGS Strings destination = {0};
    if (remote->port)
        strings_take(&destination, format("-p%u", remote->port));
    strings_add(&destination, "--");
    strings_take(&destination, format("%s%s%s", remote->user, *remote->user ? "@" : "", remote->host));
    if (!argv.count || !route_is_allowed(outside, &argv, &destination, remote, uploads, &(int){0}, problem))
        return (Strings){0};
    STRINGS_ADD(&argv, OUR_OPTIONS);
    if (sends_version)
        strings_add(&argv, "-oSendEnv=GIT_PROTOCOL");
    strings_add_all(&argv, destination.items);
    strings_add(&argv, command);
    return argv;
}

bool ssh_start(const Outside *outside, const Remote *remote, Ask ask, SshProcess *ssh, Problem *problem)
{
    AUTO_FREE char *command = format("git-%s-pack '%s'", ask == ASK_PUSH ? "receive" : "upload", remote->path);
    AUTO_STRINGS Strings argv = command_line(outside, remote, ask == ASK_PUSH, ask == ASK_FETCH_V2, command, problem);
    AUTO_STRINGS Strings env = {0};
    int input[2], output[2], errors[2];
    if (!argv.count)
        return false;
    if (pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0)
        return fail(&problem->why, "cannot make a pipe: %s", strerror(errno));
    strings_add_all(&env, outside->env.items);
    if (ask == ASK_FETCH_V2)
        env_set(&env, "GIT_PROTOCOL", "version=2");
    const int theirs[] = {input[0], output[1], errors[1]};
    const pid_t pid = spawn(&(Spawn){argv.items, env.items, .fds = theirs, .fd_count = COUNT(theirs)});
    if (pid < 0)
        return fail(&problem->why, "cannot run %s: %s", argv.items[0], strerror(errno));
    for (size_t i = 0; i < COUNT(theirs); i++)
        close(theirs[i]);
    *ssh = (SshProcess){pid, {input[1], output[0], errors[0]}};
    return true;
}

/* As git-lfs does, this leaves the path unquoted. */
bool ssh_authenticate(const Outside *outside, const Remote *remote, bool uploads, Strings *values, Problem *problem)
{
    AUTO_FREE char *command = format("git-lfs-authenticate %s %s", remote->path, uploads ? "upload" : "download");
    AUTO_STRINGS Strings argv = command_line(outside, remote, uploads, false, command, problem);
    AUTO_BUF Buf output = {0};
    AUTO_BUF Buf errors = {0};
    if (!argv.count)
        return false;
    if (outside_run(outside, &argv, NULL, &output, &errors) != 0)
        return fail_with_output("git-lfs-authenticate", &errors, problem);
    strings_add(values, output.data);
    /* The server's web address is not known here. It is usually this one. */
    Remote web = {.scheme = SCHEME_HTTPS, .path = "/"};
    memcpy(web.host, remote->host, sizeof web.host);
    return http_settings(outside, &web, false, values, problem);
}
