/* Where drafts are kept. */
#include "base/path.h"
#include "draft/draft.h"

DraftStore draft_store(const Policy *policy)
{
    AUTO_FREE char *state = home_state_dir();
    const char *chosen = policy_text(policy, KEY_DRAFT_DIR);
    return (DraftStore){chosen ? format("%s/agent-sandbox-drafts-%u", chosen, policy->user.uid)
                               : path_join(state, "drafts"),
                        policy->project};
}
