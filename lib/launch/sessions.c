/* Takes the connections of `agent-sandbox-ctl exec`, logs them, and hands them to `enter`. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/system.h"
#include "launch/steps.h"
#include "state/log.h"

enum { GREETING_MS = 1000, PROCESSES_MIN = 20 };

static struct {
    int listener, count;
} sessions = {.listener = -1};

/* The idle process that starts further commands counts toward the limit, which matters if that is low. */
bool takes_sessions(const LaunchSpec *spec)
{
    const uint64_t most = spec->limits[LIMIT_PROCESSES].most;
    return !most || most >= PROCESSES_MIN;
}

void sessions_listen(Launch *launch)
{
    sessions.listener = listen_for_user(launch->spec, SESSION_SOCKET_NAME);
}

struct pollfd sessions_watch(void)
{
    return (struct pollfd){sessions.listener, POLLIN, 0};
}

static Buf session_record(const char *action, int64_t number)
{
    Buf record = log_begin("session");
    json_text(&record, "action", action);
    json_number(&record, "session", number);
    return record;
}

void sessions_accept(const Launch *launch)
{
    AUTO_CLOSE const int client = accept4(sessions.listener, NULL, NULL, SOCK_CLOEXEC);
    AUTO_RECEIVED JailReceived greeting = {0};
    if (client < 0 || !jail_receive(client, &greeting, now_ms() + GREETING_MS) || greeting.type != JAIL_SESSION)
        return;
    if (!takes_sessions(launch->spec)) {
        (void)jail_send(client, JAIL_SESSION_FAILED, 0,
                        "its process limit leaves no room; start it with --pids 20 or more", NULL, 0);
        return;
    }
    Buf record = session_record("start", ++sessions.count);
    json_text(&record, "command", greeting.text);
    /* If sending fails, the client sees its connection close. */
    if (log_end(launch->log_fd, &record) || !launch->spec->log.is_required)
        (void)jail_send(launch->jail.control, JAIL_SESSION, sessions.count, NULL, &client, 1);
    else
        (void)jail_send(client, JAIL_SESSION_FAILED, 0, "AUDIT is required, and its log cannot be written", NULL, 0);
}

void session_log_end(const Launch *launch, const JailReceived *news)
{
    Buf record = session_record("end", strtol(news->text, NULL, 10));
    json_number(&record, "status", shell_status(news->number));
    log_end(launch->log_fd, &record);
}

void sessions_finish(Launch *launch)
{
    (void)launch;
    close_at_exit(&sessions.listener);
    sessions.listener = -1;
}
