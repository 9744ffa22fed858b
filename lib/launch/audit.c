/* What the launcher itself adds to the log while the jail runs, and the log's copy in syslog. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <syslog.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "launch/steps.h"
#include "state/log.h"
#include "state/places.h"
#include "state/syslog.h"

enum { MAIL_RECORDS_MAX = 100, EXEC_RECORDS_MAX = 50000, MAIL_PER_TURN = 64, COPY_EVERY_MS = 500 };

static struct {
    int mail, syslog, log;
    Buf uncopied;
    size_t sent;        /* of `uncopied` */
    int64_t give_up_at; /* set while syslog is busy */
    int64_t mails, programs;
} audit = {.mail = -1, .syslog = -1, .log = -1, .give_up_at = NO_DEADLINE};

static void start_syslog(const Launch *launch)
{
    audit.log = launch->log_path ? open(launch->log_path, O_RDONLY | O_CLOEXEC) : -1;
    audit.syslog = audit.log < 0 ? -1 : unix_datagram(_PATH_LOG, false);
    if (audit.syslog >= 0)
        return;
    if (launch->spec->log.requires_syslog)
        die_errno("AUDIT_SYSLOG is required; tell your admin that the log cannot be copied to " _PATH_LOG);
    warn("the log cannot be copied to " _PATH_LOG ": %s", strerror(errno));
}

void audit_start(Launch *launch)
{
    AUTO_FREE char *path = path_join(launch->spec->shape.shared_dir, MAIL_SOCKET_NAME);
    if (launch->log_fd >= 0 && launch->spec->log.records_stubs && (audit.mail = unix_datagram(path, true)) < 0)
        warn("attempts to send mail or to use a scheduler will not be logged: %s", strerror(errno));
    if (launch->spec->log.to_syslog)
        start_syslog(launch);
}

static Buf program_record(const char *event, const char *program)
{
    Buf record = log_begin(event);
    json_text(&record, "program", program);
    return record;
}

void audit_exec(const Launch *launch, const char *path)
{
    if (++audit.programs > EXEC_RECORDS_MAX)
        return;
    Buf record = program_record("exec", path);
    log_end_uncopied(launch->log_fd, &record);
}

static Buf refusal_record(const Stub *stub)
{
    if (!equal(stub->helper, "scheduler-stub"))
        return program_record("mail", stub->name);
    Buf record = program_record("scheduler", stub->name);
    json_text(&record, "decision", "denied");
    json_text(&record, "reason", "this scheduler is not supported; run the command yourself, outside the jail");
    return record;
}

/* The jail can send anything, so only a stub's name is believed. */
static void hear_mail(const Launch *launch)
{
    char name[64] = "";
    for (int turn = 0; turn < MAIL_PER_TURN && audit.mail >= 0; turn++) {
        const ssize_t size = recv(audit.mail, name, sizeof name - 1, MSG_DONTWAIT);
        Stub known = {"another mailer", "mail-stub"};
        if (size < 0)
            return;
        name[size] = '\0';
        FOR_EACH (stub, &launch->spec->stubs)
            known = equal(stub->name, name) ? *stub : known;
        if (++audit.mails > MAIL_RECORDS_MAX)
            continue;
        Buf record = refusal_record(&known);
        log_end(launch->log_fd, &record);
    }
}

/* False if a whole record is left. */
static bool send_records(const LaunchSpec *spec)
{
    AUTO_FREE char *label = syslog_label(spec->user_name, spec->run_id, spec->log.job);
    const size_t before = audit.sent;
    const bool is_done = syslog_send(&audit.syslog, label, &audit.uncopied, &audit.sent);
    if (audit.sent > before)
        audit.give_up_at = NO_DEADLINE;
    if (!is_done)
        return false;
    audit.uncopied.size -= audit.sent;
    memmove(audit.uncopied.data, audit.uncopied.data + audit.sent, audit.uncopied.size + 1);
    audit.sent = 0;
    return true;
}

/* Copies as much as syslog takes right now. False if the run must stop. */
static bool copy_some(const Launch *launch)
{
    if (audit.syslog < 0 || !read_all(audit.log, LOG_SIZE_MAX, &audit.uncopied) || send_records(launch->spec))
        return true;
    audit.give_up_at = MIN(audit.give_up_at, now_ms() + SYSLOG_WAIT_MS);
    if (errno == EAGAIN && now_ms() < audit.give_up_at)
        return true;
    warn("syslog no longer takes the log's copy: %s", strerror(errno));
    close_at_exit(&audit.syslog);
    audit.syslog = -1;
    return !launch->spec->log.requires_syslog;
}

static bool is_behind(void)
{
    return audit.syslog >= 0 && audit.give_up_at != NO_DEADLINE;
}

bool audit_copy(const Launch *launch)
{
    while (copy_some(launch)) {
        if (!is_behind())
            return true;
        (void)wait_ready(audit.syslog, POLLOUT, audit.give_up_at);
    }
    return false;
}

int64_t audit_poll_list(PollList *list)
{
    PUSH(list, (struct pollfd){audit.mail, POLLIN, 0});
    if (is_behind())
        PUSH(list, (struct pollfd){audit.syslog, POLLOUT, 0});
    return audit.syslog < 0 ? NO_DEADLINE : now_ms() + COPY_EVERY_MS;
}

bool audit_tend(const Launch *launch)
{
    hear_mail(launch);
    return copy_some(launch);
}

static void log_flood(const Launch *launch, const char *kind, int64_t left_out)
{
    if (left_out <= 0)
        return;
    Buf record = log_begin("flood");
    json_text(&record, "of", kind);
    json_number(&record, "left_out", left_out);
    log_end(launch->log_fd, &record);
}

void audit_finish(Launch *launch)
{
    hear_mail(launch);
    log_flood(launch, "mail", audit.mails - MAIL_RECORDS_MAX);
    log_flood(launch, "exec", audit.programs - EXEC_RECORDS_MAX);
}
