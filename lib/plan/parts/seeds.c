/* Shell, git and conda settings as private copies. A key that is exported in ~/.bashrc would undo the scrubber. */
#include <fcntl.h>

#include "base/files.h"
#include "base/glob.h"
#include "base/path.h"
#include "paths/map.h"
#include "plan/git.h"
#include "plan/parts.h"
#include "policy/redact.h"
#include "view/claims.h"

enum { SEED_SIZE_MAX = 1024 * 1024 };

char *plan_read_file(const Plan *plan, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(path);
    if (found.problem || !S_ISREG(found.info.st_mode) || view_planted_link(&plan->view, &found))
        return NULL;
    AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, found.path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    AUTO_BUF Buf text = {0};
    return fd >= 0 && read_all(fd, SEED_SIZE_MAX, &text) ? buf_take(&text) : NULL;
}

void plan_seed(Plan *plan, const char *path, Origin origin)
{
    AUTO_FREE char *text = plan_read_file(plan, path);
    if (!text)
        return;
    const char *clean = without_secrets_keeping(plan->policy, &plan->brokered_names, text);
    AUTO_RESOLVED Resolved found = resolve(path);
    /* A cleaned copy over the project's own file would be committed in its place. */
    if (path_within(found.path, plan->policy->project)) {
        if (!equal(clean, text))
            plan_warn(plan,
                      "%s leads into the project, so the secrets that it sets are visible; move them to another file",
                      path);
        plan_guard_path(plan, found.path, GUARDED_REPORT, origin);
        clean = xstrdup(text);
    }
    view_add(&plan->view, (Rule){.kind = RULE_FILE,
                                 .path = path,
                                 .content = clean,
                                 .origin = origin,
                                 .why = "HOME_SEEDED_FILES",
                                 .automatic = equal(clean, text)});
}

/* Those in SECRET_PATHS have a warning of their own. */
static bool is_settings(const Policy *policy, const char *path)
{
    return path_beneath(path, policy->user.home) && *path_relative(path, policy->user.home) == '.' &&
           !entries_have(policy_list(policy, KEY_SECRET_PATHS), path);
}

/* A settings file that is granted by name, and is not among the seeded ones, shows as it is. */
void plan_warn_of_unfiltered(Plan *plan)
{
    FOR_EACH (verdict, &plan->view.verdicts) {
        const Rule *rule = verdict->rule;
        if (!rule_grants(rule) || rule->automatic || !verdict_is_shown(verdict) ||
            !is_settings(plan->policy, rule->path))
            continue;
        AUTO_FREE char *text = plan_read_file(plan, verdict->path);
        AUTO_FREE char *clean = text ? without_secrets(plan->policy, text) : NULL;
        AUTO_FREE char *by = rule_text(rule);
        if (text && !equal(clean, text))
            plan_warn(plan,
                      "%s seems to hold a secret, and %s shows it to the jail; for a copy without secrets, name it in "
                      "HOME_SEEDED_FILES instead",
                      rule->path, by);
    }
}

void plan_seeds(Plan *plan)
{
    FOR_EACH (entry, policy_list(plan->policy, KEY_HOME_SEEDED_FILES)) {
        AUTO_STRINGS Strings paths = expand_glob(entry->text);
        FOR_EACH (path, &paths)
            plan_seed(plan, *path, entry->origin);
    }
}
