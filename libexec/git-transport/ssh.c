/* As ssh. Only the host, user, port and repository go to the relay; the caller's other options have no effect there. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/system.h"
#include "base/thread.h"
#include "transport.h"

#define VALUED_OPTIONS "BbcDEeFIiJLlmOoPpQRSWw"

enum { SSH_FAILURE = 255 };

typedef struct {
    Remote remote;
    char *service; /* such as git-upload-pack */
} SshCall;

/* Reads the options, and gives the index of the first other argument. */
static int read_options(int argc, char **argv, uint16_t *port, const char **user)
{
    int at = 1;
    for (; at < argc && *argv[at] == '-'; at++) {
        const char *letter = strpbrk(argv[at], VALUED_OPTIONS);
        const char *value = !letter ? NULL : letter[1] ? letter + 1 : argv[++at];
        if (value && *letter == 'p' && !port_parse(value, port))
            return argc;
        if (value && *letter == 'l')
            *user = value;
    }
    return at;
}

/* Git sends SERVICE 'PATH', and git-lfs sends SERVICE PATH OPERATION. */
static bool parse_call(int argc, char **argv, SshCall *call)
{
    uint16_t port = 0;
    const char *user = NULL;
    const int first = read_options(argc, argv, &port, &user);
    if (first != argc - 2 || !starts_with(argv[first + 1], "git-"))
        return false;
    const char *command = argv[first + 1], *rest = strchr(command, ' ');
    if (!rest++)
        return false;
    const bool is_quoted = *rest == '\'';
    AUTO_FREE char *path = xstrndup(rest + is_quoted, strcspn(rest + is_quoted, is_quoted ? "'" : " "));
    AUTO_FREE char *login =
        user && !strchr(argv[first], '@') ? format("%s@%s", user, argv[first]) : xstrdup(argv[first]);
    call->service = xstrndup(command, strcspn(command, " "));
    return (!is_quoted || equal(rest + 1 + strlen(path), "'")) &&
           remote_of_ssh(login, port, path, &call->remote, &(Error){0});
}

static void *send_input(void *relay)
{
    copy_stream(STDIN_FILENO, *(const int *)relay);
    (void)shutdown(*(const int *)relay, SHUT_WR); /* it fails only if the relay has left */
    return NULL;
}

static _Noreturn void use_relay(const Remote *remote, bool pushes)
{
    const char *protocol = env_nonempty("GIT_PROTOCOL");
    static int relay;
    relay = relay_open(
        &(RelayCall){pushes ? CALL_PUSH : CALL_FETCH, remote_text(remote), protocol && strstr(protocol, "version=2")});
    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR || !thread_start(NULL, send_input, &relay))
        die_errno("cannot start a thread");
    for (;;) {
        AUTO_FRAME Frame frame = {0};
        if (!frame_receive(relay, &frame, RELAY_ANSWER_MAX, NO_DEADLINE))
            die_with(SSH_FAILURE, "the git relay has ended the connection; try again");
        Reader in = reader_of(frame.body.data, frame.body.size);
        const Stream stream = get_u8(&in);
        if (stream == STREAM_STATUS)
            _exit(get_u8(&in));
        if (!write_all(stream == STREAM_OUTPUT ? STDOUT_FILENO : STDERR_FILENO, in.next, in.left) &&
            stream == STREAM_OUTPUT)
            _exit(SSH_FAILURE);
    }
}

void act_as_ssh(int argc, char **argv)
{
    SshCall call;
    if (!parse_call(argc, argv, &call))
        become(find_real("ssh"), "ssh", argv);
    const bool pushes = equal(call.service, "git-receive-pack");
    const bool is_relayed = pushes || equal(call.service, "git-upload-pack");
    const bool is_covered = relay_covers(&call.remote);
    if (is_covered && is_relayed)
        use_relay(&call.remote, pushes);
    if (is_covered)
        die_with(SSH_FAILURE, "the git relay does not run %s. %s", call.service,
                 starts_with(call.service, "git-lfs-") ? "For LFS, run the git-lfs that is first on the jail's PATH"
                                                       : "It offers only fetch, push and LFS");
    if (!is_relayed)
        become(find_real("ssh"), "ssh", argv);
    run_directly(find_real("ssh"), argv, &call.remote, pushes, SSH_FAILURE);
}
