/* Takes over a draft that the `draft` helper has mounted. */
#include "draft/draft.h"

#include <sys/socket.h>
#include <unistd.h>

#include "launch/steps.h"
#include "state/lock.h"

/* From here on our own exit path cleans up. If the helper has been killed, the draft is there all the same. */
void draft_prepare(Launch *launch)
{
    const DraftSpec *draft = &launch->spec->draft;
    if (!draft->dir)
        return;
    (void)send(draft->socket, "", 1, MSG_NOSIGNAL);
    close(draft->socket);
    (void)wait_for(draft->helper);
}

void draft_finish(Launch *launch)
{
    const DraftSpec *draft = &launch->spec->draft;
    if (!draft->dir)
        return;
    draft_leave(draft->dir, draft->real, &launch->spec->chaperon.settings, &launch->changes);
    lock_release(draft->dir);
}
