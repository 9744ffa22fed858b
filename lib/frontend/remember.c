/* What the next launch must know: what this jail could write, and which notices have been given. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "frontend/frontend.h"
#include "pointers/record.h"
#include "state/places.h"

/* Should this fail, the notice is only given again. */
static void remember_notice(const char *topic)
{
    AUTO_FREE char *dir = told_dir();
    AUTO_FREE char *path = path_join(dir, topic);
    (void)(make_dirs(dir, S_IRWXU) && replace_file(AT_FDCWD, path, "", 0, S_IRUSR | S_IWUSR));
}

static bool remember_scan(const Policy *policy, const SecretSurvey *secrets)
{
    SecretChanges changes = scan_changes(&secrets->report);
    AUTO_STRINGS Strings names = {0};
    if (!secrets_remember(&changes))
        return false;
    if (!secrets->request.is_whole)
        return true;
    FOR_EACH (entry, policy_list(policy, KEY_PROJECT_SECRETS))
        strings_add(&names, entry->text);
    return progress_remember(policy->project, &(ScanProgress){names, ""});
}

void plan_remember(const Plan *plan)
{
    ProjectMemory memory = plan->survey->memory;
    memory.hidden_links = plan->view.rules.hidden_links;
    AUTO_FREE char *state = user_state_dir();
    if (!record_store(state, &plan->survey->pointers.changes) || !project_remember(plan->policy->project, &memory) ||
        !writable_remember(&plan->survey->writable) || !remember_scan(plan->policy, &plan->survey->secrets))
        warn("cannot record this launch in %s (%s), so the next one cannot tell what this jail could write; make room, "
             "or set XDG_STATE_HOME",
             state, strerror(errno));
    FOR_EACH (topic, &plan->notices.topics)
        remember_notice(*topic);
}
