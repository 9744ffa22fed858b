/* Jobs from a draft. Their nodes mount it, so it must be a copy in a place that they share. */
#include <errno.h>
#include <stdlib.h>

#include "base/path.h"
#include "draft/jobs.h"
#include "submit.h"

/* Only the usual places can be told from here. Anywhere else, the node reports a draft that it lacks. */
static bool is_local_to_host(const char *path)
{
    return within_any(path, WORDS("/tmp", "/var/tmp", "/dev/shm", "/run"));
}

void require_shared_draft(Call *call, const Options *options)
{
    const Site *site = &call->chaperon->site;
    Draft draft;
    if (policy_choice(call->chaperon->policy, KEY_PROJECT_ACCESS) != PROJECT_DRAFT)
        return;
    if (!*site->draft || !draft_load_head(site->draft, &draft))
        refuse(call, "a job cannot work in this draft, which has been discarded or cannot be found");
    const bool is_local = is_local_to_host(draft.dir) && !is_local_to_host(site->state_dir);
    if (!draft.is_copy || is_local)
        refuse(call,
               "a job cannot work in this draft, which is %s that only this host has. The user can apply it, and start "
               "a new one with --draft --set DRAFT_METHOD=copy%s",
               draft.is_copy ? "a copy in a directory" : "an overlay",
               is_local ? " and a DRAFT_DIR that the nodes share" : "");
    if (options_find(options, "clusters"))
        refuse(call, "--clusters is refused in a draft, whose jobs must run on this cluster");
}

void note_in_draft(const Call *call, uint32_t id)
{
    const Site *site = &call->chaperon->site;
    if (*site->draft && !draft_note_job(site->draft, site->session, id, site->cluster))
        tell(call, "job %u is submitted, but its draft will not wait for it: cannot write in %s: %s", id, site->draft,
             strerror(errno));
}

char *place_on_host(const Call *call, const char *path)
{
    const char *project = call->chaperon->policy->project, *dir = call->chaperon->site.draft;
    Draft draft;
    if (!*dir || !path_within(path, project))
        return xstrdup(path);
    AUTO_FREE char *tree = draft_load_head(dir, &draft) ? realpath(draft.tree, NULL) : NULL;
    return tree ? format("%s%s", tree, path + strlen(project)) : NULL;
}
