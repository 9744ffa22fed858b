/* The end of a run in a draft. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "draft/git_state.h"
#include "draft/jobs.h"
#include "state/find.h"

void draft_sum_up(const Changes *changes, RunChanges *summary)
{
    summary->is_draft = true;
    FOR_EACH (change, changes) {
        if (git_dir_length(change->path) || S_ISDIR(change->drafted.st_mode))
            continue;
        const bool is_deleted_dir = !change->drafted.st_mode && S_ISDIR(change->real.st_mode);
        strings_take(change->drafted.st_mode ? &summary->changed : &summary->deleted,
                     format("%s%s", change->path, is_deleted_dir ? "/" : ""));
    }
}

/* Says so if it has, or if that cannot be ruled out. */
static bool has_live_jobs(const Draft *draft, const Buf *encoded_site)
{
    Site site = {0};
    Error error;
    if (!draft_has_had_jobs(draft))
        return false;
    if (encoded_site->size && !site_decode(encoded_site->data, encoded_site->size, &site))
        site = (Site){0};
    AUTO_FREE char *live = draft_live_jobs(draft, &site, &error);
    if (!live)
        say("jobs may still be working in the draft: %s", error.text);
    else if (*live)
        say("jobs are still queued or running in the draft: %.200s. It can be applied when they have ended", live);
    return !live || *live;
}

void draft_leave(const char *dir, int real, const Buf *site, RunChanges *summary)
{
    Draft draft;
    Changes changes = {0};
    Error error;
    if (!draft_load(dir, &draft)) {
        warn("the draft in %s has been removed or damaged during the run", dir);
        return;
    }
    /* Slurm is asked first, so that a job which has ended has made all its changes by the time they are listed. */
    const bool has_jobs = has_live_jobs(&draft, site);
    const bool is_listed = draft_changes(&draft, real, &changes, &error);
    draft_sum_up(&changes, summary);
    if (is_listed && !changes.count && !has_jobs) {
        draft_remove(&draft);
        return;
    }
    say("the changes are in the draft %s. Next: agent-sandbox-ctl diff, apply or discard; or go on with --draft=%s",
        draft.id, short_run_id(draft.id));
    draft_remember(&draft, &changes);
    draft_keep_bases(&draft, real, &changes);
    draft_take_turn(&draft);
    draft.knows_all = is_listed;
    if (!draft_save(&draft))
        warn("cannot update %s (%s), so apply may find more conflicts than there are", draft.dir, strerror(errno));
    free(changes.items);
}
