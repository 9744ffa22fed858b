/* Has `inspect` scan the rest of a large project beside the run, and masks what it finds. */
#include <errno.h>
#include <string.h>

#include "base/system.h"
#include "launch/steps.h"

/* A short command ends before the scan starts. One in SHORT_RUNS of those waits for a slice instead. */
enum { START_AFTER_MS = 100, SHORT_RUNS = 10, FRAME_MS = 2000, FRAME_MAX = 64 * 1024 * 1024 };

void scan_prepare(Launch *launch)
{
    Secrets *secrets = &launch->secrets;
    secrets->planned = scan_report_of(&launch->spec->secrets.found);
    secrets->scan_at = secrets->planned.is_partial ? now_ms() + START_AFTER_MS : NO_DEADLINE;
    secrets->began = read_clock(CLOCK_REALTIME);
}

Helper scan_ask(const Launch *launch, InspectRequest kind, const char *next_dir)
{
    const SecretsSpec *spec = &launch->spec->secrets;
    ScanRequest request = {.known = secrets_recall(), .is_draft = spec->is_draft, .next_dir = next_dir};
    /* The front end may have been unable to store these. */
    FOR_EACH (secret, &launch->secrets.planned.found)
        if (!secret->is_dir && !secrets_include(&request.known, &secret->file))
            PUSH(&request.known, secret->file);
    AUTO_FREE KnownSecret *items = request.known.items;
    AUTO_BUF Buf message = {0};
    put_u32(&message, kind);
    buf_add(&message, spec->subject.data, spec->subject.size);
    put_scan_request(&message, &request);
    Helper helper = {0};
    helper_ask(&helper, "inspect", &message);
    return helper;
}

static void give_up(Secrets *secrets, int cause)
{
    warn("the scan for project secrets beside this run has failed (%s), so a new one deep in the project may be "
         "visible. The next launch scans again",
         strerror(cause));
    helper_end(&secrets->scanner);
}

static void start(Launch *launch)
{
    Secrets *secrets = &launch->secrets;
    ScanProgress progress = progress_recall(launch->spec->project);
    AUTO_FREE const char *next_dir = progress.next_dir;
    strings_free(&progress.names);
    secrets->scan_at = NO_DEADLINE;
    secrets->scanner = scan_ask(launch, INSPECT_REST, next_dir);
    if (!secrets->scanner.pid)
        give_up(secrets, secrets->scanner.start_error);
}

/* If this fails, the directories are only scanned again. */
static void remember_slice(const char *project, const ScanReport *report)
{
    (void)((!report->repositories.count ||
            project_remember(project, &(ProjectMemory){.repositories = report->repositories})) &&
           progress_remember(project, &(ScanProgress){.next_dir = report->next_dir}));
}

static bool take_slice(Launch *launch)
{
    Secrets *secrets = &launch->secrets;
    AUTO_FRAME Frame frame = {0};
    if (!frame_receive(secrets->scanner.socket, &frame, FRAME_MAX, now_ms() + FRAME_MS)) {
        give_up(secrets, errno);
        return true;
    }
    const ScanReport report = scan_report_of(&frame.body);
    secrets->has_progressed = true;
    const bool is_safe = secrets_take(launch, &report, &(bool){true});
    remember_slice(launch->spec->project, &report);
    if (!report.is_partial)
        helper_end(&secrets->scanner);
    return is_safe;
}

int64_t scan_poll_list(const Launch *launch, PollList *list)
{
    if (launch->secrets.scanner.pid)
        PUSH(list, (struct pollfd){launch->secrets.scanner.socket, POLLIN, 0});
    return launch->secrets.scan_at;
}

bool scan_tend(Launch *launch)
{
    const Secrets *secrets = &launch->secrets;
    if (now_ms() >= secrets->scan_at)
        start(launch);
    return !secrets->scanner.pid || !wait_ready(secrets->scanner.socket, POLLIN, 0) || take_slice(launch);
}

void scan_finish(Launch *launch)
{
    Secrets *secrets = &launch->secrets;
    if (launch->has_started && secrets->planned.is_partial && !secrets->has_progressed &&
        is_nth_short_run(launch->spec->project, SHORT_RUNS)) {
        if (!secrets->scanner.pid)
            start(launch);
        if (secrets->scanner.pid)
            (void)take_slice(launch); /* with the jail gone there is nothing to mask */
    }
    helper_end(&secrets->scanner);
}
