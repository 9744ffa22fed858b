#include "journal.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "launch/service.h"
#include "state/log.h"

/* A jail must not be able to fill the log. Each kind is counted apart, so that many downloads hide no push. */
enum { RECORDS_MAX = 10000 };
enum { KIND_REFUSAL, KIND_PUSH, KIND_OTHER, KIND_COUNT };

/* Some servers take a token as an HTTP user. */
static char *without_user(const char *text, const Remote *remote)
{
    AUTO_FREE char *login = format("//%s@", remote->user);
    return remote->scheme == SCHEME_SSH ? xstrdup(text) : replaced(text, login, "//");
}

void journal_add(Use *use)
{
    static atomic_long records[KIND_COUNT];
    const Problem *problem = &use->problem;
    AUTO_FREE char *refs = take_pointer(&use->refs);
    const long number = ++records[problem->is_policy ? KIND_REFUSAL : refs && *refs ? KIND_PUSH : KIND_OTHER];
    if (number > RECORDS_MAX)
        return;
    AUTO_FREE char *url = remote_location(&use->remote);
    AUTO_FREE char *why = without_user(problem->why.text, &use->remote);
    AUTO_FREE char *fix = without_user(problem->fix.text, &use->remote);
    AUTO_FREE char *mend = *fix ? format("%s. %s", why, fix) : NULL;
    Buf record = log_begin(number < RECORDS_MAX ? "git" : "git-log-full");
    json_text(&record, "decision", !*problem->why.text ? "allowed" : problem->is_policy ? "denied" : "failed");
    json_text(&record, "operation", use->operation);
    json_text(&record, "remote", url);
    if (refs && *refs)
        json_text(&record, "refs", refs);
    json_number(&record, "sent", use->sent);
    json_number(&record, "received", use->received);
    if (*problem->why.text)
        json_text(&record, "reason", why);
    if (mend)
        json_text(&record, "mend", mend);
    log_end(SERVICE_LOG_FD, &record);
}
