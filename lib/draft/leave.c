/* The end of a run in a draft. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "draft/git_state.h"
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

void draft_leave(const char *dir, int real, RunChanges *summary)
{
    Draft draft;
    Changes changes = {0};
    Error error;
    if (!draft_load(dir, &draft)) {
        warn("the draft in %s has been removed or damaged during the run", dir);
        return;
    }
    const bool is_listed = draft_changes(&draft, real, &changes, &error);
    draft_sum_up(&changes, summary);
    if (is_listed && !changes.count) {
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
