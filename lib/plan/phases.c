#include "plan/phases.h"

#include <unistd.h>

#include "agent/sandbox_mode.h"
#include "backend/backend.h"
#include "base/cache.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "paths/mounts.h"
#include "plan/git.h"
#include "plan/host_paths.h"
#include "plan/libraries.h"
#include "plan/parts.h"
#include "state/find.h"
#include "state/places.h"
#include "view/claims.h"

static void choose_places(Plan *plan)
{
    const char *runtime = runtime_dir(!plan->request.only_looking);
    plan->run_id = plan->request.run_id ? plan->request.run_id : new_run_id();
    /* Where another user took our directory's name, the run has one of its own and goes without caches. */
    plan->run_dir =
        format(runtime || !exists(usual_runtime_dir()) ? "%s/%s" : "%s-%s", usual_runtime_dir(), plan->run_id);
    plan->shared_dir = path_join(plan->run_dir, "shared");
    AUTO_RESOLVED Resolved home = resolve(plan->policy->user.home);
    plan->home = take_pointer(&home.path);
}

Host plan_survey(const Policy *policy)
{
    Plan plan = {.policy = policy, .request = request_here(&(Strings){0}), .home = policy->user.home};
    plan.view.tainted = writable_recall();
    if (project_is_possible(policy, policy->project))
        plan_taint(&plan);
    plan_modules(&plan);
    return backend_survey(&plan);
}

static void choose_command(Plan *plan)
{
    const Policy *policy = plan->policy;
    strings_add_all(&plan->command, plan->request.command.items);
    if (!plan->command.count)
        FOR_EACH (word, policy_list(policy, KEY_COMMAND))
            strings_add(&plan->command, word->text);
    if (!plan->command.count)
        strings_add(&plan->command, env_nonempty("SHELL") ? env_nonempty("SHELL") : policy->user.shell);
    const char *here = plan->request.dir ? NULL : getcwd(NULL, 0);
    plan->dir = plan->request.dir                            ? plan->request.dir
                : here && path_within(here, policy->project) ? here
                                                             : policy->project;
}

static void add_farm(Plan *plan)
{
    plan_add_stub(plan, "sandbox-why", "why");
    plan_add_stub(plan, "sandbox-notify", "notify");
    uint64_t key = hash_text(HASH_START, prefix_dir());
    FOR_EACH (stub, &plan->stubs)
        key = hash_text(hash_text(key, stub->name), stub->helper);
    plan->farm_dir = cache_path(runtime_dir(false) ? usual_runtime_dir() : plan->run_dir, "farm", key);
    plan_our_libraries(plan);
    view_add(&plan->view, (Rule){.kind = RULE_OWN,
                                 .path = JAIL_BIN_DIR,
                                 .source = plan->farm_dir,
                                 .why = "the stubs on PATH",
                                 .binding = true});
}

static void check_project(const Plan *plan)
{
    const char *project = plan->policy->project;
    const Verdict verdict = view_verdict(&plan->view, project);
    if (verdict.access != ACCESS_READ && verdict.access != ACCESS_WRITE)
        die("the project %s is hidden by %s; work in another directory", project,
            verdict.rule ? rule_text(verdict.rule) : "policy");
    /* To be started in is not to be asked for by name. */
    FOR_EACH (rule, &plan->view.rules) {
        AUTO_FREE char *secret = rule->kind == RULE_SECRET && path_within(project, plan->home) &&
                                         path_within(rule->path, plan->policy->user.home)
                                     ? path_join(plan->home, path_relative(rule->path, plan->policy->user.home))
                                     : NULL;
        if (secret && path_within(project, secret))
            die("%s cannot be the project, as it holds credentials; work elsewhere and grant it with --rw", project);
    }
}

static Plan *assemble(const Policy *policy, const Request *request)
{
    static void (*const parts[])(Plan *) = {
        choose_places,
        plan_find_repository,
        plan_begin_scan,
        plan_taint,
        plan_modules,
        backend_choose,
        choose_command,
        plan_inner_sandbox,
        plan_variables,
        plan_agents,
        plan_network,
        plan_credentials,
        plan_agent_command,
        plan_home,
        plan_git,
        plan_guard,
        plan_toolchains,
        plan_seeds,
        plan_accounts,
        plan_devices,
        plan_mail,
        plan_bus,
        plan_slurm,
        plan_note,
        plan_filesystem,
        plan_project_secrets,
        plan_nested_repositories,
        add_farm,
    };
    if (policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_DRAFT && !request->draft_tree && !request->only_looking)
        die("PROJECT_ACCESS is draft, which only agent-sandbox itself can start");
    mount_aliases_see_through(request->draft_tree ? policy->project : NULL);
    resolve_remember(true);
    Plan *plan = xmalloc(sizeof *plan);
    *plan = (Plan){.policy = policy, .request = *request, .memory = project_recall(policy->project)};
    /* Modules change the environment, and the caller's request may be planned from again. */
    plan->request.env = (Strings){0};
    strings_add_all(&plan->request.env, request->env.items);
    strings_add_all(&plan->warnings, policy->notes.items);
    plan->view.hidden_links = plan->memory.hidden_links;
    plan->view.keeps_blocks = request->status_fd;
    for (size_t i = 0; i < COUNT(parts); i++)
        parts[i](plan);
    plan->backend->settle(plan);
    plan->memory.hidden_links = plan->view.hidden_links;
    check_project(plan);
    plan_check_uses(plan);
    plan_warn_of_unfiltered(plan);
    plan_settle_guard(plan);
    plan_path_variables(plan);
    if (plan->backend->in_place)
        in_place_variables(plan);
    plan_assign(plan, KEY_SANDBOX_ENV, &request->inside_env);
    backend_confine(plan);
    resolve_remember(false);
    return plan;
}

const Plan *plan_make(const Policy *policy, const Request *request)
{
    Plan *plan = assemble(policy, request);
    const char *at_stake = plan->backend->in_place ? NULL : plan_must_not_nest(plan);
    if (at_stake) {
        plan = assemble(
            without_nesting(
                policy,
                format("to protect %s; for a file of your own, --set NESTED_SANDBOXES=true turns it on", at_stake)),
            request);
        plan_tell_not_nesting(plan, at_stake);
    }
    return plan;
}
