/* The Survey's part in the scan for project secrets, which `inspect` carries out. */
#include <errno.h>
#include <string.h>

#include "survey/steps.h"

/* Every name counts as new at a project's first launch, and if only version 0.1.0 has seen the project. */
static bool has_new_names(const Policy *policy)
{
    const ScanProgress progress = progress_recall(policy->project);
    AUTO_FREE const char *unused = progress.next_dir;
    AUTO_STRINGS Strings names = progress.names;
    FOR_EACH (entry, policy_list(policy, KEY_PROJECT_SECRETS))
        if (*entry->text != '!' && !strings_have(&names, entry->text))
            return true;
    return false;
}

void recall_secrets(Survey *survey, const Policy *policy)
{
    ScanRequest *request = &survey->secrets.request;
    *request = (ScanRequest){
        .known = secrets_recall(), .is_draft = survey->request.draft_tree != NULL, .is_whole = has_new_names(policy)};
    FOR_EACH (path, &survey->memory.secrets)
        PUSH(&request->known, secret_by_path(&(KnownSecret){.path = *path}));
}

void receive_scan(Survey *survey, const Policy *policy, Helper *helper)
{
    survey->secrets.report = scan_await(helper, policy->project);
    FOR_EACH (dir, &survey->secrets.report.repositories)
        strings_add_once(&survey->memory.repositories, *dir);
}

/* A file that git tracked before any jail ran is shared on purpose. Only an admin's entry hides it all the same. */
void keep_true_secrets(Survey *survey, const Policy *policy)
{
    SecretSurvey *secrets = &survey->secrets;
    const ScanReport all = secrets->report;
    const Findings to_mask = survey->found[FINDING_SECRET];
    AUTO_STRINGS Strings shared = {0};
    secrets->top = survey->repository.top ? survey->repository.top : policy->project;
    secrets->report.found = (__typeof__(all.found)){0};
    survey->found[FINDING_SECRET] = (Findings){0};
    FOR_EACH (secret, &all.found) {
        if (is_shared_on_purpose(secret, secrets->top, &survey->memory.tracked))
            strings_add(&shared, secret->file.path);
        else
            PUSH(&secrets->report.found, *secret);
    }
    FOR_EACH (secret, &to_mask)
        if (!strings_have(&shared, secret->subject))
            PUSH(&survey->found[FINDING_SECRET], *secret);
}

void locate_moved_secrets(const Policy *policy)
{
    const ScanRequest request = {.known = secrets_recall()};
    if (!request.known.count)
        return;
    AUTO_BUF Buf message = {0};
    put_u32(&message, INSPECT_LOCATE);
    put_scan_subject(&message, policy, policy->project);
    put_scan_request(&message, &request);
    Helper helper = {0};
    helper_ask(&helper, "inspect", &message);
    const ScanReport all = scan_await(&helper, policy->project);
    helper_end(&helper);
    ScanReport moved = {.lost = all.lost};
    FOR_EACH (secret, &all.found)
        if (!equal(secret->file.path, secret->file.origin))
            PUSH(&moved.found, *secret);
    FOR_EACH (secret, &moved.found)
        if (secret->is_dir)
            die("%s cannot be searched, and may hold a project secret that is missing; make it readable or remove it",
                secret->file.path);
    FOR_EACH (warning, &all.warnings)
        warn("%s", *warning);
    SecretChanges changes = scan_changes(&moved);
    if (!secrets_remember(&changes))
        die("cannot record the project's secrets in %s: %s", user_state_dir(), strerror(errno));
}
