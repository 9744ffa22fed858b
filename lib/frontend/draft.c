/* Joins the namespaces in which the `draft` helper has mounted a draft on the project. */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/helper.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "draft/request.h"
#include "frontend/frontend.h"
#include "frontend/refusal.h"
#include "state/find.h"

enum { ANSWER_MAX = 64 * 1024 };

/* For end_helper(), which also runs at exit. */
static struct {
    pid_t pid;
    int socket;
} helper;

/* Gives its wait status, or -1. */
static int end_helper(void)
{
    const pid_t pid = helper.pid;
    helper.pid = 0;
    return pid && close(helper.socket) == 0 ? wait_for(pid) : -1;
}

static void end_helper_at_exit(void)
{
    (void)end_helper();
}

static _Noreturn void fail_with_helper(void)
{
    const int status = end_helper();
    if (status == W_EXITCODE(EXIT_OUR_FAILURE, 0)) {
        refusal_report("the draft could not be made or resumed");
        exit(EXIT_OUR_FAILURE);
    }
    die("the helper draft %s. " HELPER_ADVICE, status < 0 ? "has failed" : ending_text(status));
}

/* It prints its own messages, because a copy takes long enough for the user to need them at once. */
static void start_helper(const DraftRequest *request, int messages)
{
    AUTO_BUF Buf bytes = {0};
    draft_request_put(&bytes, request);
    AUTO_FREE char *path = helper_path("draft");
    AUTO_STRINGS Strings env = message_environment();
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 || atexit(end_helper_at_exit) != 0)
        die_errno("cannot make a socket pair");
    const int fds[] = {ends[1], ends[1], messages};
    const pid_t pid =
        spawn(&(Spawn){.argv = (char *const[]){path, NULL}, .env = env.items, .fds = fds, .fd_count = COUNT(fds)});
    const char *advice = helper_advice(errno);
    if (pid < 0)
        die("the helper draft %s. %s", failure_text(-1), advice);
    close(ends[1]);
    helper.pid = pid;
    helper.socket = ends[0];
    if (!frame_send(helper.socket, &bytes, NULL, 0, NO_DEADLINE))
        fail_with_helper();
}

void draft_give_up_rights(void)
{
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (getuid() != 0 &&
        syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}, none) < 0)
        die_errno("cannot give up the namespace's rights");
}

/* Joining a mount namespace also moves us to its root. If the draft lacks our directory, we go to the project's top. */
void draft_join(int user, int mounts, const char *project)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (setns(user, CLONE_NEWUSER) < 0 || setns(mounts, CLONE_NEWNS) < 0)
        die_errno("cannot join the draft's namespaces");
    draft_give_up_rights();
    if ((!here || chdir(here) < 0) && chdir(project) < 0)
        die_errno("cannot enter the draft");
}

DraftSpec draft_enter(const Policy *policy, const char *resumed, Request *request)
{
    refuse_planted_project(policy);
    if (equal(policy_text(policy, KEY_SANDBOX_BACKEND), "firejail"))
        die("a draft needs a user namespace, in which firejail cannot start; use another back end, or --worktree");
    DraftSpec draft = {.real = open(policy->project, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (draft.real < 0)
        die_errno("cannot open %s", policy->project);
    /* An `inspect` that was started before the draft is mounted would not see it. */
    helper_end(&request->inspect);
    locate_moved_secrets(policy);
    request->run_id = new_run_id();
    const bool wants_copy = equal(policy_text(policy, KEY_DRAFT_METHOD), "copy");
    start_helper(&(DraftRequest){draft_store(policy), request->run_id, resumed, wants_copy},
                 request->status_fd ? request->status_fd : STDERR_FILENO);
    AUTO_FRAME Frame answer = {0};
    if (!frame_receive(helper.socket, &answer, ANSWER_MAX, NO_DEADLINE))
        fail_with_helper();
    Reader in = reader_of(answer.body.data, answer.body.size);
    draft.dir = get_text(&in);
    request->draft_tree = get_text(&in);
    if (!reader_done(&in) || answer.fd_count != DRAFT_FD_COUNT)
        fail_with_helper();
    draft_join(answer.fds[DRAFT_USER_FD], answer.fds[DRAFT_MOUNTS_FD], policy->project);
    draft.lock = take_fd(&answer.fds[DRAFT_LOCK_FD]);
    draft.helper = helper.pid;
    draft.socket = helper.socket;
    return draft;
}
