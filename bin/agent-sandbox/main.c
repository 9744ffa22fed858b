/* The front end: loads the policy, surveys the host, plans the jail, and then becomes the launcher. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/library_path.h"
#include "base/process.h"
#include "explain/describe.h"
#include "frontend/frontend.h"
#include "frontend/nested.h"
#include "frontend/refusal.h"
#include "frontend/worktree.h"
#include "guard/guard.h"
#include "pointers/writer.h"
#include "policy/env_file.h"
#include "policy/options.h"
#include "state/log.h"

/* About what a usual plan takes. */
enum { PLAN_HEAP = 896 * 1024 };
/* Checked first, so that no file is taken for absent only because it could not be opened. */
enum { PLAN_DESCRIPTORS = 48 };

static void describe_usage(Buf *out)
{
    buf_text(out, "Usage: agent-sandbox [OPTION...] [--] [COMMAND [ARG...]]\n"
                  "Runs COMMAND, or your shell, in a jail that can write the project and little else.\n\n");
    options_describe(out);
    buf_text(out, "\nThe exit status is the command's; 124 is the time limit and 125 a failure of ours.\n"
                  "For everything other than running a command, see agent-sandbox-ctl --help.\n");
}

static int take_status_fd(const char *text)
{
    uint64_t fd = 0;
    if (text && (!parse_unsigned(text, INT_MAX, &fd) || fd <= STDERR_FILENO || !set_inheritable((int)fd, false)))
        die("--status-fd needs the number of an open descriptor above 2, not '%s'", text);
    if (text) {
        messages_to((int)fd);
        log_copy_to((int)fd);
    }
    return (int)fd;
}

static Request request_from(const Options *options, int status_fd)
{
    Request request = request_here(&options->input.command);
    if (options->start_dir && *options->start_dir != '/')
        die("--chdir needs an absolute path, not '%s'", options->start_dir);
    request.dir = options->start_dir;
    request.env_file = options->env_file;
    if (options->env_file)
        request.inside_env = env_file_read(options->env_file, !status_fd);
    request.status_fd = status_fd;
    request.only_looking = options->dry_run;
    return request;
}

/*
 * With --status-fd the caller is a program, which reads no warnings, so an overruled option is an error. So is a
 * project behind a symlink, because a jail may have planted that link since the caller checked the path.
 */
static void hold_to_options(const Policy *policy, const char *project_dir)
{
    if (policy->overruled_option)
        die("%s", policy->overruled_option);
    if (project_dir && *project_dir == '/' && !equal(project_dir, policy->project))
        die("with --status-fd, --project-dir must be a real path, and %s is not", project_dir);
}

/* A bad option is a refused launch too. Until all are parsed, only the words tell whether this is to be a launch. */
static void parse_watched(int argc, char **argv, Options *options)
{
    const Strings words = {argv, (size_t)argc};
    refusal_watch(&options->input, NULL);
    if (strings_have(&words, "--dry-run"))
        refusal_unwatch();
    *options = options_parse(argc, argv, true);
    refusal_watch(&options->input, NULL);
    if (options->dry_run || options->help || options->version)
        refusal_unwatch();
}

int main(int argc, char **argv)
{
    hide_library_path(argv);
    heap_prepare(PLAN_HEAP);
    reserve_standard_descriptors();
    Options options = {0};
    parse_watched(argc, argv, &options);
    AUTO_BUF Buf text = {0};
    if (options.help)
        describe_usage(&text);
    else if (options.version)
        buf_text(&text, "agent-sandbox " VERSION "\n");
    if (text.size) {
        print_out(&text);
        return EXIT_SUCCESS;
    }

    const int status_fd = take_status_fd(options.status_fd);
    const Strings invocation = {argv, (size_t)argc - options.input.command.count};
    settle_nesting(&options, &invocation);
    require_free_descriptors(PLAN_DESCRIPTORS);
    if (!options.dry_run) {
        guard_sweep(!status_fd && guard_can_ask());
        writers_sweep();
    }
    if (options.worktree)
        options.input.project_dir = worktree_prepare(&options.input, options.worktree, options.dry_run);
    Request request = request_from(&options, status_fd);
    request.invocation = invocation;
    request.inspect = helper_start("inspect");
    request.scrub = helper_start("env-scrub");
    const Policy *policy = policy_load(&options.input);
    if (status_fd)
        hold_to_options(policy, options.input.project_dir);
    if (!options.dry_run)
        settle_state(policy);
    const bool is_drafted = policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_DRAFT && !options.dry_run;
    const DraftSpec draft = is_drafted ? draft_enter(policy, options.draft, &request) : (DraftSpec){0};
    const Plan *plan = plan_restricted(policy, &request);
    if (status_fd)
        hold_to_options(plan->policy, options.input.project_dir);
    plan_announce(plan, !options.dry_run);
    if (options.dry_run) {
        plan_describe(plan, &text);
        print_out(&text);
        return EXIT_SUCCESS;
    }
    exec_launcher(plan, draft, argv);
}
