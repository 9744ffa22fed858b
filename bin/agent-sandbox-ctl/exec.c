/* The exec verb. It sends the jail a command line, three streams and signals, and nothing else of ours. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "choose.h"
#include "jail/streams.h"
#include "policy/redact.h"
#include "state/live.h"

enum { PATIENCE_MS = 3000, FRAME_MS = 10000, BACKGROUND_MS = 200, LOGGED_MAX = 4000 };

static const char usage[] =
    "Usage: agent-sandbox-ctl exec [--run RUN] [--project-dir DIR] [--] [COMMAND [ARG...]]\n"
    "Runs COMMAND, or your shell, in a running jail, with that jail's confinement, variables, limits and log.\n\n"
    "  --run RUN                   that jail; by default the project's latest\n"
    "  --project-dir DIR           the project; default the current directory\n\n"
    "The exit status is the command's; 137 if the jail ended first, and 125 for a failure of ours.\n";

typedef struct {
    const char *id;
    int socket, signals;
    sigset_t mask_before;
    bool has_terminal;
    int ending;       /* a signal that ends us if the command ignores it, */
    int64_t leave_at; /* and when */
} Client;

/* The first operand ends our options, so that the command keeps its own. */
static int count_own_words(int argc, char **argv)
{
    int count = 1;
    while (count < argc && argv[count][0] == '-' && !equal(argv[count], "--"))
        count += equal(argv[count], "--run") || equal(argv[count], "--project-dir") ? 2 : 1;
    return count < argc ? count : argc;
}

/* Other options are refused, because an option such as --read-only would seem to apply to the command. */
static Options parse(int argc, char **argv, const char **run, Strings *command)
{
    int own = count_own_words(argc, argv);
    strings_add_all(command, argv + own + (own < argc && equal(argv[own], "--")));
    argv[own] = NULL;
    *run = take_value(&own, argv, "--run");
    const Options options = {.input.project_dir = take_value(&own, argv, "--project-dir")};
    help_if_asked(own, argv, usage);
    if (own > 1)
        die("exec does not take %s, as the jail keeps the options of its launch; see agent-sandbox-ctl exec --help",
            argv[1]);
    return options;
}

static _Noreturn void die_refused(const Client *client, const JailReceived *refusal)
{
    terminal_restore();
    if (refusal->number == ESRCH)
        die("%s cannot start commands, as its process enter-spawner was killed; start a new jail", client->id);
    die("%s cannot start the command: %s%s", client->id, *refusal->text ? refusal->text : strerror(refusal->number),
        refusal->number == EAGAIN ? "; it has reached its process limit" : "");
}

/* False if the jail has ended. */
static bool receive(const Client *client, JailReceived *message, int64_t deadline)
{
    if (!jail_receive(client->socket, message, deadline))
        return false;
    if (message->type == JAIL_SESSION_FAILED)
        die_refused(client, message);
    return true;
}

static void ask(const Client *client, JailMessage type, const char *text, JailReceived *answer)
{
    const bool is_sent = client->socket >= 0 && jail_send(client->socket, type, 0, text, NULL, 0);
    if (is_sent && !wait_ready(client->socket, POLLIN, now_ms() + PATIENCE_MS))
        say("waiting for %s; if it is suspended, type fg in its terminal", client->id);
    if (!is_sent || !receive(client, answer, NO_DEADLINE))
        die("%s takes no commands: it is ending, or an earlier version started it; start a new jail", client->id);
}

static void connect_to_jail(Client *client, const Policy *policy, const Strings *command)
{
    AUTO_STRINGS Strings env = env_current();
    AUTO_STRINGS Strings words = command_without_secrets(policy, command, &env);
    AUTO_FREE char *line = strings_join(&words, " ");
    AUTO_FREE char *logged = command->count ? xstrndup(line, strnlen(line, LOGGED_MAX)) : xstrdup("$SHELL");
    AUTO_FREE char *path = live_run_file(client->id, SESSION_SOCKET_NAME);
    AUTO_RECEIVED JailReceived ready = {0};
    client->socket = unix_connect(path);
    ask(client, JAIL_SESSION, logged, &ready);
}

/* One that we were told to ignore, as by nohup, is not passed on. */
static void watch_signals(Client *client)
{
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH};
    struct sigaction action;
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(numbers); i++)
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, numbers[i]);
    client->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    sigaddset(&set, SIGTTIN);
    sigaddset(&set, SIGPIPE);
    if (client->signals < 0 || sigprocmask(SIG_BLOCK, &set, &client->mask_before) < 0)
        die_errno("cannot watch for signals");
}

/* We keep the terminal's slave open, so that its master reads on if the command closes and reopens it. */
static void start(Client *client, const Strings *command)
{
    JailReceived terminal = {.frame.fds = {-1, -1}};
    if ((client->has_terminal = streams_want_terminal()))
        ask(client, JAIL_TERMINAL, NULL, &terminal);
    AUTO_BUF Buf words = {0};
    buf_add_strings(&words, command);
    int fds[SESSION_FDS] = {[SESSION_COMMAND] = memory_file(words.data, words.size)};
    watch_signals(client);
    on_failure(terminal_restore);
    streams_start(terminal.frame.fds[0], terminal.frame.fds[1], fds);
    (void)jail_send(client->socket, JAIL_GO, 0, NULL, fds, SESSION_FDS); /* if the jail has ended, we read that next */
    for (size_t i = 0; i < SESSION_FDS; i++)
        close(fds[i]);
    terminal.frame.fd_count = 0;
    jail_received_free(&terminal);
}

static void pass_on(const Client *client, int number)
{
    (void)jail_send(client->socket, JAIL_SIGNAL, number, NULL, NULL, 0);
}

/* The command has no parent in its session, so the kernel would discard SIGTSTP. */
static void suspend(const Client *client)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGTSTP);
    pass_on(client, SIGSTOP);
    terminal_restore();
    if (raise(SIGTSTP) || pthread_sigmask(SIG_UNBLOCK, &only, NULL) || pthread_sigmask(SIG_BLOCK, &only, NULL))
        warn("cannot stop along with the command");
    pass_on(client, SIGCONT);
}

/* An interactive shell ignores SIGTERM, but whoever sends it wants the terminal back. */
static void handle_signal(Client *client, int number)
{
    if (number == SIGTSTP)
        suspend(client);
    else if (number != SIGWINCH && number != SIGCONT)
        pass_on(client, number);
    if (client->has_terminal && !client->ending && (number == SIGTERM || number == SIGHUP)) {
        client->ending = number;
        client->leave_at = now_ms() + PATIENCE_MS;
    }
}

/* The command's wait status, or -1 if the jail ended first. A shell sends no signal when it brings us to the front. */
static int await_end(Client *client)
{
    struct pollfd watched[] = {{client->socket, POLLIN, 0}, {client->signals, POLLIN, 0}};
    while (!watched[0].revents) {
        if (now_ms() >= client->leave_at)
            return W_EXITCODE(0, client->ending);
        const int timeout = terminal_attach() ? poll_timeout(client->leave_at) : BACKGROUND_MS;
        if (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), timeout)) < 0)
            die_errno("cannot wait for the command");
        for (struct signalfd_siginfo info; read(client->signals, &info, sizeof info) == sizeof info;)
            handle_signal(client, (int)info.ssi_signo);
    }
    AUTO_RECEIVED JailReceived end = {0};
    return receive(client, &end, now_ms() + FRAME_MS) ? end.number : -1;
}

/* A slow reader can hold up the last output for long, so signals end us again, unless a terminal is still raw. */
static _Noreturn void finish(const Client *client, int status)
{
    if (!client->has_terminal && pthread_sigmask(SIG_SETMASK, &client->mask_before, NULL))
        warn("cannot restore the signal mask");
    const bool is_whole = streams_finish();
    if (status < 0)
        die_with(shell_status(SIGKILL), "the jail %s has ended, and this command with it", client->id);
    exit_like(status || is_whole ? status : W_EXITCODE(EXIT_OUR_FAILURE, 0));
}

int verb_exec(int argc, char **argv)
{
    const char *run;
    AUTO_STRINGS Strings command = {0};
    reserve_standard_descriptors();
    Options options = parse(argc, argv, &run, &command);
    Client client = {.id = chosen_live_run(&options, run), .leave_at = NO_DEADLINE};
    connect_to_jail(&client, policy_anywhere(&options), &command);
    start(&client, &command);
    finish(&client, await_end(&client));
}
