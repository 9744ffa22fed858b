#include "survey/scan.h"

#include <string.h>

#include "base/path.h"
#include "base/stall.h"
#include "policy/subset.h"

enum { PATH_SHOWN_MAX = 80 };

void put_scan_subject(Buf *out, const Policy *policy, const char *top)
{
    policy_put_subset(out, policy, (const KeyId[]){KEY_PROJECT_SECRETS}, 1);
    put_text(out, top);
}

static void put_known(Buf *out, const KnownSecrets *list)
{
    put_u32(out, (uint32_t)list->count);
    FOR_EACH (secret, list)
        put_known_secret(out, secret);
}

static KnownSecrets get_known(Reader *in)
{
    KnownSecrets list = {0};
    for (uint32_t left = get_u32(in); left && !in->failed; left--)
        PUSH(&list, get_known_secret(in));
    return list;
}

void put_scan_request(Buf *out, const ScanRequest *request)
{
    put_known(out, &request->known);
    put_u32(out, request->is_draft);
    put_u32(out, request->is_whole);
    put_text(out, request->next_dir ? request->next_dir : "");
}

ScanRequest get_scan_request(Reader *in)
{
    ScanRequest request = {.known = get_known(in)};
    request.is_draft = get_u32(in);
    request.is_whole = get_u32(in);
    request.next_dir = get_text(in);
    return request;
}

static void put_found(Buf *out, const FoundSecret *secret)
{
    put_known_secret(out, &secret->file);
    put_text(out, secret->real);
    put_u32(out, secret->entry);
    put_u32(out, secret->is_admins);
    put_u32(out, secret->is_dir);
}

static FoundSecret get_found(Reader *in)
{
    FoundSecret secret = {.file = get_known_secret(in)};
    secret.real = get_text(in);
    secret.entry = get_u32(in);
    secret.is_admins = get_u32(in);
    secret.is_dir = get_u32(in);
    in->failed |= *secret.real != '/';
    return secret;
}

void put_scan_report(Buf *out, const ScanReport *report)
{
    put_u32(out, (uint32_t)report->found.count);
    FOR_EACH (secret, &report->found)
        put_found(out, secret);
    put_known(out, &report->lost);
    put_strings(out, &report->repositories);
    put_strings(out, &report->warnings);
    put_u32(out, report->is_partial);
    put_text(out, report->next_dir ? report->next_dir : "");
}

ScanReport scan_report_of(const Buf *frame)
{
    Reader in = reader_of(frame->data, frame->size);
    ScanReport report = {0};
    for (uint32_t left = get_u32(&in); left && !in.failed; left--)
        PUSH(&report.found, get_found(&in));
    report.lost = get_known(&in);
    report.repositories = get_strings(&in);
    report.warnings = get_strings(&in);
    report.is_partial = get_u32(&in);
    report.next_dir = get_text(&in);
    FOR_EACH (dir, &report.repositories)
        in.failed |= **dir != '/';
    if (!reader_done(&in))
        die("the helper inspect gave a damaged answer");
    return report;
}

ScanReport scan_await(Helper *helper, const char *project)
{
    AUTO_BUF Buf frame = {0};
    helper_require(helper, &frame);
    if (!frame.size) {
        /* The wait is explained, so no file server is to be blamed for it. */
        stall_watch_end();
        say("scanning all of %s for secrets; later launches will be quicker", project);
        helper_require(helper, &frame);
    }
    return scan_report_of(&frame);
}

/* A jail could move a secret onto a tracked file's name, so the file must not have moved. */
bool is_shared_on_purpose(const FoundSecret *secret, const char *top, const Strings *tracked)
{
    const KnownSecret *file = &secret->file;
    return !secret->is_admins && equal(file->path, file->origin) && path_beneath(file->path, top) &&
           strings_have(tracked, path_relative(file->path, top));
}

SecretChanges scan_changes(const ScanReport *report)
{
    SecretChanges changes = {0};
    FOR_EACH (secret, &report->found)
        if (!secret->is_dir)
            PUSH(&changes.added, secret->file);
    FOR_EACH (secret, &report->lost) {
        PUSH(&changes.removed, *secret);
        /* A file that is deleted often comes back, as with `git stash -u`. */
        if (!secrets_include(&changes.added, secret) && equal(path_name(secret->path), path_name(secret->origin)))
            PUSH(&changes.added, secret_by_path(secret));
    }
    return changes;
}

char *secrets_text(const Strings *paths, const char *project, size_t most)
{
    Buf text = {0};
    for (size_t i = 0; i < paths->count && i < most; i++) {
        const char *path = paths->items[i];
        AUTO_FREE char *name = escaped(path_beneath(path, project) ? path_relative(path, project) : path);
        const size_t length = strlen(name), cut = length > PATH_SHOWN_MAX ? length - PATH_SHOWN_MAX : 0;
        buf_format(&text, "%s%s%s", i ? ", " : "", cut ? "..." : "", name + cut);
    }
    if (paths->count > most)
        buf_format(&text, " and %zu more", paths->count - most);
    return buf_take(&text);
}
