#include "monitor.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/process.h"
#include "base/system.h"
#include "launch/service.h"
#include "outside.h"
#include "remote/protocol.h"

enum { RELAY_FD = 3, UPDATES_FD = SERVICE_FIRST_FD + 1, ANSWER_MAX = 1024 * 1024, SSH_FAILURE = 255 };

static int to_monitor = -1;

bool refuse_by_policy(Problem *problem)
{
    problem->is_policy = true;
    return false;
}

bool refuse_remote(const Remote *remote, Problem *problem)
{
    AUTO_FREE char *url = remote_location(remote);
    AUTO_FREE char *advice = how_to_allow("--git-remote", url, user_can_be_asked(settings_now()));
    fail(&problem->why, "GIT_REMOTES does not cover %s", url);
    fail(&problem->fix, "%s", advice);
    return refuse_by_policy(problem);
}

char *problem_text(const Problem *problem)
{
    return format("agent-sandbox: %s%s%s", problem->why.text, *problem->fix.text ? ". " : "", problem->fix.text);
}

static bool reply(int channel, bool is_done, const Problem *problem, const Strings *values, const SshProcess *ssh)
{
    AUTO_BUF Buf bytes = {0};
    put_u32(&bytes, is_done);
    put_u32(&bytes, problem->is_policy);
    put_text(&bytes, problem->why.text);
    put_text(&bytes, problem->fix.text);
    put_strings(&bytes, values);
    return frame_send(channel, &bytes, ssh->fds, ssh->pid ? COUNT(ssh->fds) : 0, NO_DEADLINE);
}

/* The relay sends one byte when ssh's output has ended. If it closes the channel instead, ssh dies with us. */
static void report_status(int channel, const SshProcess *ssh)
{
    AUTO_BUF Buf bytes = {0};
    for (size_t i = 0; i < COUNT(ssh->fds); i++)
        close(ssh->fds[i]);
    if (TEMP_FAILURE_RETRY(read(channel, &(char){0}, 1)) != 1)
        return;
    put_u32(&bytes, (uint32_t)shell_status(wait_for(ssh->pid)));
    (void)frame_send(channel, &bytes, NULL, 0, NO_DEADLINE); /* the relay may have left */
}

static bool carry_out(Ask ask, const Remote *remote, Strings *values, SshProcess *ssh, Problem *problem)
{
    Outside outside = {.settings = settings_now()};
    const bool is_for_ssh = ask >= ASK_FETCH && ask <= ASK_LFS_UPLOAD;
    if (ask == ASK_COVERS && is_named(outside.settings, remote))
        return true;
    if (!outside_prepare(&outside, problem))
        return false;
    if (!is_named(outside.settings, remote) && (outside.settings->is_bound || !is_named_by_alias(&outside, remote)))
        return refuse_remote(remote, problem);
    if (ask == ASK_COVERS)
        return true;
    if (is_for_ssh != (remote->scheme == SCHEME_SSH))
        return fail(&problem->why, "that request does not fit the URL's scheme");
    if (ask == ASK_LFS_UPLOAD && !outside.settings->branches.count)
        return fail(&problem->why, "GIT_PUSH is empty") || refuse_by_policy(problem);
    if (ask == ASK_LFS_DOWNLOAD || ask == ASK_LFS_UPLOAD)
        return ssh_authenticate(&outside, remote, ask == ASK_LFS_UPLOAD, values, problem);
    return is_for_ssh ? ssh_start(&outside, remote, ask, ssh, problem)
                      : http_settings(&outside, remote, ask == ASK_LOGIN, values, problem);
}

/* In a process of its own, which frees nothing. */
static void serve_request(const Frame *request)
{
    Reader in = reader_of(request->body.data, request->body.size);
    const uint32_t ask = get_u32(&in);
    AUTO_FREE char *url = get_text(&in);
    AUTO_STRINGS Strings values = {0};
    SshProcess ssh = {0};
    Problem problem = {0};
    Remote remote;
    if (!reader_done(&in) || ask >= ASK_COUNT || !remote_parse(url, &remote, &problem.why))
        return;
    const bool is_done = carry_out((Ask)ask, &remote, &values, &ssh, &problem);
    if (reply(request->fds[0], is_done, &problem, &values, &ssh) && ssh.pid)
        report_status(request->fds[0], &ssh);
}

static bool tie_to(pid_t parent)
{
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
}

/* It keeps neither the jail's socket nor the log. If it cannot fork, the relay sees the request's channel close. */
static _Noreturn void serve_relay(int socket, pid_t relay)
{
    const int fds[] = {-1, -1, STDERR_FILENO, [RELAY_FD] = socket, -1, -1, [UPDATES_FD] = UPDATES_FD};
    const pid_t monitor = getpid();
    if (!tie_to(relay) || prctl(PR_SET_NAME, "git-monitor") < 0 || !arrange_descriptors(fds, COUNT(fds)) ||
        signal(SIGCHLD, SIG_IGN) == SIG_ERR)
        die_errno("git-relay: cannot set up the process that runs ssh and git");
    for (;;) {
        AUTO_FRAME Frame request = {0};
        if (!frame_receive(RELAY_FD, &request, RELAY_CALL_MAX, NO_DEADLINE) || request.fd_count != 1)
            _exit(0);
        if (fork() != 0)
            continue;
        if (tie_to(monitor) && close(RELAY_FD) == 0 && signal(SIGCHLD, SIG_DFL) != SIG_ERR)
            serve_request(&request);
        _exit(0);
    }
}

void monitor_start(void)
{
    int ends[2];
    const pid_t relay = getpid();
    const pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (child < 0)
        die_errno("git-relay: cannot start the process that runs ssh and git");
    if (child == 0)
        serve_relay(ends[1], relay);
    close(ends[1]);
    to_monitor = ends[0];
}

/* A confined relay cannot replace a monitor that has died. It exits instead, and the launcher starts both again. */
static int send_request(Ask ask, const Remote *remote)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    AUTO_FREE char *url = remote_text(remote);
    AUTO_BUF Buf request = {0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    put_u32(&request, ask);
    put_text(&request, url);
    pthread_mutex_lock(&lock);
    if (!frame_send(to_monitor, &request, &ends[1], 1, NO_DEADLINE))
        die_errno("git-relay: the process that runs ssh and git has ended");
    pthread_mutex_unlock(&lock);
    close(ends[1]);
    return ends[0];
}

bool monitor_ask(Ask ask, const Remote *remote, Answer *answer, Problem *problem)
{
    AUTO_FRAME Frame frame = {0};
    *answer = (Answer){.fds = {-1, -1, -1}, .channel = send_request(ask, remote)};
    if (answer->channel < 0 || !frame_receive(answer->channel, &frame, ANSWER_MAX, NO_DEADLINE))
        return fail(&problem->why, "the git relay could not start a process (%s); try again", strerror(errno));
    Reader in = reader_of(frame.body.data, frame.body.size);
    const bool is_done = get_u32(&in);
    problem->is_policy = get_u32(&in);
    AUTO_FREE char *why = get_text(&in);
    AUTO_FREE char *fix = get_text(&in);
    fail(&problem->why, "%s", why);
    fail(&problem->fix, "%s", fix);
    answer->values = get_strings(&in);
    for (size_t i = 0; i < frame.fd_count && i < COUNT(answer->fds); i++)
        answer->fds[i] = take_fd(&frame.fds[i]);
    return is_done;
}

int monitor_exit_status(const Answer *answer)
{
    AUTO_FRAME Frame frame = {0};
    if (write(answer->channel, "", 1) != 1 || !frame_receive(answer->channel, &frame, ANSWER_MAX, NO_DEADLINE))
        return SSH_FAILURE;
    Reader in = reader_of(frame.body.data, frame.body.size);
    return (int)get_u32(&in);
}

void answer_free(Answer *answer)
{
    strings_free(&answer->values);
    for (size_t i = 0; i < COUNT(answer->fds); i++)
        close_at_exit(&answer->fds[i]);
    close_at_exit(&answer->channel);
}
