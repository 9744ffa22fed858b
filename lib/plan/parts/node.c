/* What depends on a cluster's node and its groups. */
#include "plan/parts.h"

void add_job_paths(const Survey *survey, Rules *rules, Notices *notices)
{
    FOR_EACH (entry, &survey->node.writable)
        add_rule(rules, (Rule){.kind = RULE_WRITE,
                               .path = entry->text,
                               .origin = entry->origin,
                               .why = "JOB_WRITABLE_PATHS",
                               .automatic = true,
                               .offers_sockets = true});
    FOR_EACH (dir, &survey->node.tmp_dirs)
        if (survey->backend->can_remap)
            add_path(rules, RULE_EMPTY, *dir, "a job's /tmp");
    FOR_EACH (warning, &survey->node.warnings)
        notice(notices, "%s", *warning);
}

bool passes_device(const View *view, const char *pattern)
{
    FOR_EACH (rule, &view->rules.list)
        if (rule->kind == RULE_DEVICE && name_matches(pattern, rule->path))
            return true;
    return false;
}

void tell_of_node(const Survey *survey, const View *view, Notices *notices)
{
    const NodeSurvey *node = &survey->node;
    if (node->lacks_uvm && passes_device(view, NVIDIA_CONTROL) &&
        (survey->request.job || is_first_time(survey, notices, "nvidia-uvm")))
        notice(notices,
               "CUDA will not start, as %s has no " NVIDIA_UVM " and a jail cannot load it. Ask your admin to run "
               "`nvidia-modprobe -u -c 0` at boot",
               survey->system.host_name);
    AUTO_FREE char *topic = node->project_group ? format("group.%u", node->project_gid) : NULL;
    if (topic && is_first_time(survey, notices, topic))
        notice(notices,
               "the project belongs to the group %s, and only your primary group works fully in a jail: chgrp and "
               "rsync -a fail, and sed -i can change a file's group. Run `newgrp %s` before agent-sandbox. This is "
               "said only once.",
               node->project_group, node->project_group);
}
