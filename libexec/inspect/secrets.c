/* The scans for PROJECT_SECRETS: the one that a launch waits for, and the one beside the run. */
#include "base/path.h"
#include "base/system.h"
#include "inspect.h"
#include "policy/subset.h"
#include "scan.h"

enum { NEAR_ENTRIES = 3000, NEAR_DIRECTORIES = 150, SLICE_DIRECTORIES = 1000, SLICE_MS = 100 };

static void send_report(Scan *scan)
{
    AUTO_BUF Buf frame = {0};
    put_scan_report(&frame, &scan->report);
    helper_reply(&frame);
}

/* An entry such as deep/er/.env says where to look. */
static void check_named_paths(Scan *scan)
{
    FOR_EACH (entry, policy_list(scan->policy, KEY_PROJECT_SECRETS)) {
        AUTO_FREE char *path = path_join(scan->policy->project, entry->text);
        if (*entry->text != '!' && !path_has_glob(entry->text))
            judge_file(scan, path, true);
    }
}

/* Reads the directories nearest the top, and says whether they were all. The guard is given the same list. */
static bool scan_near(Inspection *self, Scan *scan)
{
    AUTO_STRINGS Strings queue = {0};
    strings_add(&queue, self->policy->project);
    strings_add_once(&queue, self->top);
    size_t done = 0, entries_left = NEAR_ENTRIES;
    for (; done < queue.count && done < NEAR_DIRECTORIES && entries_left; done++)
        scan_directory(scan, queue.items[done], &queue, &entries_left);
    const size_t read_whole = entries_left ? done : done - 1;
    for (size_t i = 0; i < queue.count; i++)
        report(self, FINDING_SCANNED_DIR, queue.items[i], "", i < read_whole);
    return read_whole == queue.count;
}

static void scan_whole(Scan *scan)
{
    Walk walk = walk_begin(scan->top, "", false);
    while (walk_on(scan, &walk))
        ;
    walk_free(&walk);
}

void scan_for_secrets(Inspection *self)
{
    Scan scan = scan_begin(self->policy, self->top, self->scan_request);
    if (self->is_first_launch)
        learn_tracked(self);
    locate_known(&scan);
    check_named_paths(&scan);
    const bool is_done = scan_near(self, &scan) || !policy_list(self->policy, KEY_PROJECT_SECRETS)->count;
    if (!is_done && scan.request.is_whole)
        scan_whole(&scan);
    scan.report.is_partial = !is_done && !scan.request.is_whole;
    FOR_EACH (dir, &scan.report.repositories)
        strings_add_once(&self->nested, *dir);
    /* Those of a small project are found at every launch, and need not be remembered. */
    if (is_done)
        strings_free(&scan.report.repositories);
    send_report(&scan);
    FOR_EACH (secret, &scan.report.found) {
        if (!path_beneath(secret->file.path, self->top))
            continue;
        report(self, FINDING_SECRET, secret->file.path, "", secret->entry);
        report_tracking(self, secret->file.path);
    }
}

static Scan scan_of_request(Reader *in)
{
    const Policy *policy = policy_get_subset(in);
    const char *top = get_text(in);
    const ScanRequest request = get_scan_request(in);
    if (!reader_done(in))
        die("inspect: the request is damaged");
    return scan_begin(policy, top, request);
}

void locate_secrets(Reader *in)
{
    Scan scan = scan_of_request(in);
    locate_known(&scan);
    send_report(&scan);
}

/* The way down to `from` is read again each time, so a slice must get beyond that. */
static void scan_slice(Scan *scan, Walk *walk)
{
    const int64_t deadline = now_ms() + SLICE_MS;
    for (int done = 0; walk_on(scan, walk);) {
        const char *next = walk->pending.count ? walk->pending.items[walk->pending.count - 1] : "";
        const bool is_over = ++done >= SLICE_DIRECTORIES || now_ms() > deadline;
        if (is_over && path_compare(next, walk->from) > 0)
            return;
    }
}

static void scan_in_slices(Scan *scan, const char *from, bool is_last)
{
    Walk walk = walk_begin(scan->top, from, false);
    while (walk.pending.count) {
        scan_slice(scan, &walk);
        scan->report.is_partial = walk.pending.count || !is_last;
        scan->report.next_dir = walk.pending.count ? walk.pending.items[walk.pending.count - 1] : "";
        send_report(scan);
        scan->report = (ScanReport){0};
    }
    walk_free(&walk);
}

/* It first finishes what an earlier run left, so that a series of short runs gets through the project. */
void scan_the_rest(Reader *in)
{
    Scan scan = scan_of_request(in);
    scan.slow_at = NO_DEADLINE;
    if (*scan.request.next_dir)
        scan_in_slices(&scan, scan.request.next_dir, false);
    scan_in_slices(&scan, "", true);
}
