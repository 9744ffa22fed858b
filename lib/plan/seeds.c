/* Shell, git and conda settings as private copies. A key that is exported in ~/.bashrc would undo the scrubber. */
#include <fcntl.h>

#include "base/files.h"
#include "plan/parts.h"
#include "plan/resolve.h"
#include "plan/secrets.h"

enum { SEED_SIZE_MAX = 1024 * 1024 };

char *plan_read_file(const Plan *plan, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(path);
    if (found.problem || !S_ISREG(found.info.st_mode) || link_beneath(&found, &plan->view.tainted))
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
    const char *clean = without_secrets(plan->policy, text);
    view_add(&plan->view, (Rule){.kind = RULE_FILE,
                                 .path = path,
                                 .content = clean,
                                 .origin = origin,
                                 .why = "HOME_SEEDED_FILES",
                                 .automatic = equal(clean, text)});
}

void plan_seeds(Plan *plan)
{
    FOR_EACH (entry, policy_list(plan->policy, KEY_HOME_SEEDED_FILES)) {
        AUTO_STRINGS Strings paths = expand_glob(entry->text);
        FOR_EACH (path, &paths)
            plan_seed(plan, *path, entry->origin);
    }
}
