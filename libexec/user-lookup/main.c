/*
 * Answers a jail's questions about users and groups. The C library asks nscd before any other name service, so this one
 * protocol serves sssd, nslcd and the rest. Their own sockets stay outside, as some also check and change passwords.
 */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
#include "base/wire.h"
#include "launch/service.h"
#include "nscd.h"
#include "seccomp/helper.h"
#include "state/log.h"

static const char usage[] = "Usage: user-lookup\n"
                            "Started by agent-sandbox. Tells one jail about users and groups, as nscd would.\n";

enum { SETTINGS_MAX = 16 * 1024 * 1024, CLIENT_MS = 1000 };

static Accounts read_settings(void)
{
    AUTO_BUF Buf bytes = {0};
    if (!read_all(SERVICE_SETTINGS_FD, SETTINGS_MAX, &bytes))
        die_errno("user-lookup: cannot read its settings; it is started by agent-sandbox, see --help");
    Reader in = reader_of(bytes.data, bytes.size);
    Accounts accounts = {.is_filtered = get_u32(&in)};
    accounts.user = get_text(&in);
    accounts.passwd = get_text(&in);
    accounts.group = get_text(&in);
    if (!reader_done(&in))
        die("user-lookup: its settings are malformed. " HELPER_ADVICE);
    return accounts;
}

static void send_answer(int client, const Buf *answer)
{
    const int64_t deadline = now_ms() + CLIENT_MS;
    for (size_t done = 0; done < answer->size && wait_ready(client, POLLOUT, deadline);) {
        const ssize_t sent = send(client, answer->data + done, answer->size - done, MSG_NOSIGNAL);
        if (sent <= 0)
            return;
        done += (size_t)sent;
    }
}

/* One client at a time: one that stalls holds up only its own jail, and for a second. */
static void serve(const Accounts *accounts, int client)
{
    char request[NSCD_REQUEST_MAX] = "";
    AUTO_BUF Buf answer = {0};
    const int64_t deadline = now_ms() + CLIENT_MS;
    for (size_t size = 0; !nscd_answer(accounts, request, size, &answer);) {
        const bool may_read = size < sizeof request && wait_ready(client, POLLIN, deadline);
        const ssize_t got = may_read ? read(client, request + size, sizeof request - size) : 0;
        if (got <= 0)
            return;
        size += (size_t)got;
    }
    send_answer(client, &answer);
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    const Accounts accounts = read_settings();
    Buf record = log_begin("user-lookup");
    json_bool(&record, "filtered", accounts.is_filtered);
    log_end(SERVICE_LOG_FD, &record);
    confine_network_helper("user-lookup", "getgroups");
    for (;;) {
        AUTO_CLOSE const int client = accept4(SERVICE_FIRST_FD, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (client >= 0)
            serve(&accounts, client);
        else if (errno != ECONNABORTED && errno != EINTR)
            die_errno("user-lookup: cannot accept a client");
    }
}
