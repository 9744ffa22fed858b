/* The front end: parses, plans, and launches. */
#include <stdlib.h>

#include "base/files.h"
#include "draft/draft.h"
#include "guard/guard.h"
#include "launch/launch.h"
#include "launch/worktree.h"
#include "policy/options.h"
#include "run/find.h"

/* About what a usual plan takes. */
enum { PLAN_HEAP = 640 * 1024 };

static void describe_usage(Buf *out)
{
    buf_text(out, "Usage: agent-sandbox [OPTION...] [--] [COMMAND [ARG...]]\n"
                  "Runs COMMAND, or your shell, in a jail that can write the project and little else.\n\n");
    options_describe(out);
    buf_text(out, "\nThe exit status is the command's; 124 is the time limit and 125 a failure of ours.\n"
                  "For everything other than running a command, see agent-sandbox-ctl --help.\n");
}

int main(int argc, char **argv)
{
    heap_prepare(PLAN_HEAP);
    Options options = options_parse(argc, argv, true);
    AUTO_BUF Buf text = {0};
    if (options.help)
        describe_usage(&text);
    else if (options.version)
        buf_text(&text, "agent-sandbox " VERSION "\n");
    if (text.size) {
        print_out(&text);
        return EXIT_SUCCESS;
    }

    if (!options.dry_run)
        guard_sweep();
    if (options.worktree)
        options.input.project_dir = worktree_prepare(&options.input, options.worktree, options.dry_run);
    Request request = request_here(&options.input.command);
    request.only_looking = options.dry_run;
    const Policy *policy = policy_load(&options.input);
    if (policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_DRAFT && !options.dry_run) {
        request.run_id = new_run_id();
        request.draft_tree = draft_enter(policy, options.draft, request.run_id)->tree;
    }
    const Plan *plan = plan_make(policy, &request);
    plan_announce(plan, !options.dry_run);
    if (options.dry_run) {
        plan_describe(plan, &text);
        print_out(&text);
        return EXIT_SUCCESS;
    }
    const int status = launch(plan);
    draft_leave();
    exit_like(status);
}
