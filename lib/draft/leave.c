/* The end of a run in a draft. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "draft/draft.h"

void draft_leave(const char *dir, int real)
{
    Draft draft;
    Changes changes = {0};
    Error error;
    if (!draft_load(dir, &draft)) {
        warn("the draft in %s has been removed or damaged during the run", dir);
        return;
    }
    const bool is_listed = draft_changes(&draft, real, &changes, &error);
    if (is_listed && !changes.count) {
        draft_remove(&draft);
        return;
    }
    say("the changes are in the draft %s. Next: agent-sandbox-ctl diff, apply or discard; or go on with --draft=%s",
        draft.id, strrchr(draft.id, '-') + 1);
    draft_remember(&draft, &changes);
    draft_keep_bases(&draft, real, &changes);
    draft_take_turn(&draft);
    draft.knows_all = is_listed;
    if (!draft_save(&draft))
        warn("cannot update %s (%s), so apply may find more conflicts than there are", draft.dir, strerror(errno));
    free(changes.items);
}
