#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/system.h"
#include "base/thread.h"
#include "http.h"
#include "launch/service.h"
#include "seccomp/helper.h"
#include "session.h"
#include "settings.h"
#include "upstream.h"

static const char usage[] =
    "Usage: git-relay\n"
    "Fetches from and pushes to the remotes of GIT_REMOTES for git in the jail, with the user's credentials.\n"
    "agent-sandbox starts it on the first call, with the run's log on descriptor 4, its socket on 5 and its settings\n"
    "on 6.\n";

enum { CALLERS_MAX = 64, CALLER_MS = 10000, RETRY_US = 100000 };

/* Further callers wait in the socket's queue. */
static sem_t places;

/* A caller that has left needs no answer. */
static void answer_covers(int jail, const Remote *remote)
{
    AUTO_ANSWER Answer answer;
    AUTO_BUF Buf reply = {0};
    put_u32(&reply, monitor_ask(ASK_COVERS, remote, &answer, &(Problem){0}));
    (void)frame_send(jail, &reply, NULL, 0, now_ms() + CALLER_MS);
}

static void note_refusal(const Remote *remote)
{
    Use use = {.operation = "use", .remote = *remote};
    AUTO_ANSWER Answer answer;
    if (!monitor_ask(ASK_COVERS, remote, &answer, &use.problem))
        journal_add(&use);
}

static void serve_call(int jail)
{
    AUTO_FRAME Frame frame = {0};
    if (!frame_receive(jail, &frame, RELAY_CALL_MAX, now_ms() + CALLER_MS))
        return;
    Reader in = reader_of(frame.body.data, frame.body.size);
    RelayCall call;
    Remote remote;
    const bool is_valid = relay_call_get(&in, &call);
    AUTO_FREE char *text = call.text;
    if (is_valid && call.kind == CALL_HTTP)
        serve_http(jail, text);
    else if (!is_valid || !remote_parse(text, &remote, &(Error){0}))
        return;
    else if (call.kind == CALL_COVERS)
        answer_covers(jail, &remote);
    else if (call.kind == CALL_REFUSED)
        note_refusal(&remote);
    else
        serve_ssh(jail, &call, &remote);
}

static void *serve_caller(void *socket)
{
    serve_call((int)(intptr_t)socket);
    close((int)(intptr_t)socket);
    sem_post(&places);
    return NULL;
}

static void take_caller(void)
{
    if (TEMP_FAILURE_RETRY(sem_wait(&places)) < 0)
        die_errno("git-relay: cannot wait for a caller");
    AUTO_CLOSE int jail =
        wait_ready(SERVICE_FIRST_FD, POLLIN, NO_DEADLINE) ? accept4(SERVICE_FIRST_FD, NULL, NULL, SOCK_CLOEXEC) : -1;
    if (jail >= 0 && thread_start(NULL, serve_caller, (void *)(intptr_t)jail)) {
        take_fd(&jail);
        return;
    }
    sem_post(&places);
    usleep(RETRY_US);
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || signal(SIGPIPE, SIG_IGN) == SIG_ERR || sem_init(&places, 0, CALLERS_MAX) < 0)
        die_errno("git-relay: cannot shield itself");
    (void)settings_now();
    monitor_start();
    upstream_prepare();
    /* GnuTLS, which libcurl may use, mixes getrusage into its random numbers. */
    confine_network_helper("the git relay", "socketpair getrusage");
    for (;;)
        take_caller();
}
