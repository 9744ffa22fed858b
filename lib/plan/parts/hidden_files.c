/* Tells the user and the agent which of the project's files are hidden. */
#include "base/path.h"
#include "plan/parts.h"

enum { TOLD_MAX = 10, NOTED_MAX = 50 };

/* Version 0.1.0 knew files without telling of them. A project's first full scan makes up for that. */
static bool was_told(const Survey *survey, const FoundSecret *secret)
{
    const ScanRequest *request = &survey->secrets.request;
    return secrets_include(&request->known, &secret->file) &&
           !(request->is_whole && strings_have(&survey->memory.secrets, secret->file.path));
}

void tell_of_secrets(const Policy *policy, const Survey *survey, const View *view, Notices *notices)
{
    const SecretSurvey *secrets = &survey->secrets;
    AUTO_STRINGS Strings new = {0};
    bool can_show = false;
    FOR_EACH (warning, &secrets->report.warnings)
        notice(notices, "%s", *warning);
    FOR_EACH (secret, &secrets->report.found) {
        if (secret->is_dir || was_told(survey, secret) || view_verdict(view, secret->real).access > ACCESS_MASKED)
            continue;
        strings_add(&new, secret->file.path);
        can_show |= !secret->is_admins;
    }
    AUTO_FREE char *list = secrets_text(&new, policy->project, TOLD_MAX);
    if (new.count)
        notice(notices, "these files may hold secrets, and are hidden from the jail: %s%s. %s. This is said only once.",
               list, new.count > TOLD_MAX ? " (--dry-run lists them)" : "",
               can_show ? HOW_TO_SHOW : "Your admin requires that");
}

/* The note is written before there is a view, so this goes by the settings. */
static bool will_be_hidden(const Policy *policy, const Survey *survey, const FoundSecret *secret)
{
    const char *path = secret->file.path;
    const bool is_granted = entries_have(policy_list(policy, KEY_EXTRA_WRITABLE_PATHS), path) ||
                            entries_have(policy_list(policy, KEY_READONLY_MOUNTS), path);
    const bool can_hide = survey->backend->can_mask || policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_READ;
    return path_beneath(path, survey->secrets.top) && (secret->is_admins || (can_hide && !is_granted));
}

char *hidden_files_text(const Policy *policy, const Survey *survey)
{
    AUTO_STRINGS Strings paths = {0};
    FOR_EACH (secret, &survey->secrets.report.found)
        if (will_be_hidden(policy, survey, secret))
            strings_add(&paths, secret->file.path);
    AUTO_FREE char *list = secrets_text(&paths, policy->project, NOTED_MAX);
    if (!paths.count)
        return xstrdup("");
    return format("\n- These files in the project are hidden, as they may hold secrets: %s.\n"
                  "  They look empty or unreadable, but the real files are intact. Do not fill in, delete or commit "
                  "them.\n  If you need one, ask the user to restart with `--rw PATH`.",
                  list);
}
