/*
 * Requests to `inspect` to scan for project secrets, and its reports. The Survey's scan is part of INSPECT_FOR_LAUNCH.
 * Two more kinds of request hold a subject and a ScanRequest:
 *   INSPECT_LOCATE  finds the known secrets, and gives one report
 *   INSPECT_REST    goes through the whole project, with a report for each slice of it
 * Before a report, an empty frame says that the scan is taking long.
 */
#pragma once

#include "base/helper.h"
#include "policy/policy.h"
#include "state/secrets.h"

typedef struct {
    KnownSecrets known;
    bool is_draft;        /* a draft's files are copies, and applying it copies them again, so only paths count */
    bool is_whole;        /* for a launch: do not stop at the nearest directories */
    const char *next_dir; /* for INSPECT_REST: where to begin; empty for the top */
} ScanRequest;

typedef struct {
    KnownSecret file;
    const char *real; /* what to mask: the path, or a symlink's target */
    uint32_t entry;   /* in PROJECT_SECRETS */
    bool is_admins;
    bool is_dir; /* it cannot be searched, and may hold a secret that is missing */
} FoundSecret;

typedef struct {
    LIST(FoundSecret) found;
    KnownSecrets lost;    /* no longer at their paths; each is either found elsewhere, or gone */
    Strings repositories; /* nested work trees */
    Strings warnings;
    bool is_partial;      /* there is more to scan */
    const char *next_dir; /* of a slice: where the next one begins; empty for the top */
} ScanReport;

/* What is read lives as long as the process. */
void put_scan_subject(Buf *out, const Policy *policy, const char *top);
void put_scan_request(Buf *out, const ScanRequest *request);
ScanRequest get_scan_request(Reader *in);
void put_scan_report(Buf *out, const ScanReport *report);
/* Dies if it is malformed. */
ScanReport scan_report_of(const Buf *frame);

/* Waits for the next report, and tells the user if that takes long. Dies on failure. */
ScanReport scan_await(Helper *helper, const char *project);

/* Whether git tracked that very file before any jail ran. `tracked` is from the project's memory. */
bool is_shared_on_purpose(const FoundSecret *secret, const char *top, const Strings *tracked);

/* What is to be remembered of a report. */
SecretChanges scan_changes(const ScanReport *report);

/* The first few of the paths, relative to the project and escaped, for a message. The caller frees. */
char *secrets_text(const Strings *paths, const char *project, size_t most);
#define HOW_TO_SHOW "To show one, start with --rw PATH"
