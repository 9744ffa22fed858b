/* A user namespace maps only the primary group, which matters in a project that belongs to another. */
#include <grp.h>
#include <unistd.h>

#include "survey/steps.h"

void survey_group(Survey *survey, const Policy *policy)
{
    const gid_t gid = path_ask(&survey->paths, PATH_INFO, policy->project)->info.st_gid;
    if (gid == getgid() || !survey->backend->has_user_namespace || survey->request.job || survey->request.status_fd ||
        policy_choice(policy, KEY_PROJECT_ACCESS) != PROJECT_WRITE)
        return;
    /* The name may take a question to the site's directory. */
    AUTO_FREE char *topic = format("group.%u", gid);
    const struct group *group = !strings_have(&survey->told, topic) && group_member(gid) ? getgrgid(gid) : NULL;
    survey->node.project_gid = gid;
    survey->node.project_group = group ? xstrdup(group->gr_name) : NULL;
}
