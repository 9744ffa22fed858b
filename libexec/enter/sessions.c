/*
 * A session is one `agent-sandbox-ctl exec`. The launcher hands over its connection, and from then on we talk to it
 * directly. Nothing here may wait for a process of the jail.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system.h"
#include "enter.h"
#include "jail/terminal.h"

enum { FRAME_MS = 1000, HANG_UP_MS = 2000 };

typedef struct {
    int number;
    int socket; /* -1 once the client has gone */
    bool is_asked;
    pid_t pid;       /* 0 until the command exists */
    int held_signal; /* one that came before that */
    int64_t kill_at;
} Session;

static LIST(Session) sessions;
static struct {
    int socket;
    pid_t pid;
} spawner = {.socket = -1};

void sessions_prepare(int spawner_socket)
{
    spawner.socket = spawner_socket;
}

/* A failure means that the client has gone, which the next poll shows. */
static void tell(const Session *session, JailMessage type, int number, const int *fds, size_t count)
{
    (void)jail_send(session->socket, type, number, NULL, fds, count);
}

void session_add(int number, int socket)
{
    PUSH(&sessions, (Session){.number = number, .socket = socket, .kill_at = NO_DEADLINE});
    tell(&sessions.items[sessions.count - 1], JAIL_READY, 0, NULL, 0);
}

/* Another session takes its place in the list. */
static void end(Session *session, int status)
{
    tell(session, JAIL_ENDED, status, NULL, 0);
    AUTO_FREE char *number = format("%d", session->number);
    (void)jail_send(JAIL_CONTROL_FD, JAIL_SESSION_ENDED, status, number, NULL, 0);
    close_at_exit(&session->socket);
    *session = sessions.items[--sessions.count];
}

static void refuse(Session *session, int cause)
{
    tell(session, JAIL_SESSION_FAILED, cause, NULL, 0);
    end(session, W_EXITCODE(EXIT_OUR_FAILURE, 0));
}

/* The command has not been reaped, so its id is still its own. */
static void send_signal(Session *session, int number)
{
    if (session->pid)
        (void)kill(-session->pid, number);
    else
        session->held_signal = number;
}

static void hang_up(Session *session)
{
    close(take_fd(&session->socket));
    if (!session->is_asked) {
        end(session, W_EXITCODE(0, SIGHUP));
        return;
    }
    send_signal(session, SIGCONT);
    send_signal(session, SIGHUP);
    session->kill_at = now_ms() + HANG_UP_MS;
}

/* It is made here so that it has a name in the jail's /dev. */
static void give_terminal(Session *session)
{
    AUTO_CLOSE const int master = open("/dev/ptmx", OPEN_TERMINAL_MASTER);
    AUTO_CLOSE const int slave = open_terminal_slave(master);
    if (slave < 0)
        refuse(session, errno);
    else
        tell(session, JAIL_TERMINAL, 0, (const int[]){master, slave}, 2);
}

/* The jail may have stopped or killed the spawner. */
static void ask_spawner(Session *session, const Frame *request)
{
    session->is_asked = true;
    if (!spawner.pid || kill(spawner.pid, SIGCONT) < 0 || !wait_ready(spawner.socket, POLLOUT, 0) ||
        !jail_send(spawner.socket, JAIL_GO, session->number, NULL, request->fds, request->fd_count))
        refuse(session, ESRCH);
}

static void hear_client(Session *session)
{
    AUTO_RECEIVED JailReceived message = {0};
    if (!jail_receive(session->socket, &message, now_ms() + FRAME_MS))
        hang_up(session);
    else if (message.type == JAIL_TERMINAL)
        give_terminal(session);
    else if (message.type == JAIL_GO && !session->is_asked)
        ask_spawner(session, &message.frame);
    else if (message.type == JAIL_SIGNAL)
        send_signal(session, message.number);
}

static void note_birth(const Birth *birth)
{
    if (birth->session == SPAWNER_ITSELF)
        spawner.pid = birth->pid;
    FOR_EACH (session, &sessions) {
        if (session->number == birth->session && birth->pid < 0) {
            refuse(session, -birth->pid);
        } else if (session->number == birth->session) {
            session->pid = birth->pid;
            send_signal(session, session->held_signal);
        }
    }
}

static void hear_spawner(void)
{
    Birth birth;
    ssize_t size;
    while ((size = recv(spawner.socket, &birth, sizeof birth, MSG_DONTWAIT)) == sizeof birth)
        note_birth(&birth);
    if (spawner.socket >= 0 && (size >= 0 || errno != EAGAIN)) {
        close(take_fd(&spawner.socket));
        spawner.pid = 0;
    }
}

int64_t sessions_poll_list(PollList *list)
{
    int64_t due = NO_DEADLINE;
    PUSH(list, (struct pollfd){sessions.count ? spawner.socket : -1, POLLIN, 0});
    FOR_EACH (session, &sessions) {
        PUSH(list, (struct pollfd){session->socket, POLLIN, 0});
        due = MIN(due, session->kill_at);
    }
    return due;
}

static void tend(Session *session)
{
    if (session->is_asked && !session->pid && spawner.socket < 0) {
        refuse(session, ESRCH);
    } else if (now_ms() >= session->kill_at) {
        send_signal(session, SIGKILL);
        session->kill_at = NO_DEADLINE;
    } else if (session->socket >= 0 && wait_ready(session->socket, POLLIN, 0)) {
        hear_client(session);
    }
}

void sessions_tend(void)
{
    hear_spawner();
    for (size_t i = sessions.count; i--;)
        tend(&sessions.items[i]);
}

void sessions_note_exit(pid_t pid, int status)
{
    hear_spawner();
    if (pid == spawner.pid)
        spawner.pid = 0;
    FOR_EACH (session, &sessions)
        if (session->pid == pid)
            end(session, status);
}

Pids sessions_close(void)
{
    Pids running = {0};
    hear_spawner();
    if (spawner.pid && kill(spawner.pid, SIGKILL) == 0)
        (void)waitpid(spawner.pid, NULL, 0);
    FOR_EACH (session, &sessions)
        PUSH(&running, session->pid);
    return running;
}
