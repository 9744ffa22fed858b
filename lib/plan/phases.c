/*
 * The order in which a Plan is made. Each phase is given the earlier results that it needs, and they are const to it.
 * Only the variables, the rules and the notices are built up by several calls.
 */
#include "plan/parts.h"

/* Three things can make the policy stricter than it was asked for. The last follows from the second. */
static const Policy *enforced_policy(const Policy *asked, const Survey *survey, const char **inner_mode,
                                     Notices *notices)
{
    const Policy *policy = choose_nesting(block_scheduler_ports(asked, survey), survey, notices);
    return stand_in_for_inner_sandbox(policy, survey, inner_mode, notices);
}

static void set_variables(const Assigner *to, const NetworkPlan *network)
{
    set_tool_variables(to);
    set_browser_variables(to->policy, to->env);
    set_policy_variables(to);
    check_agent_programs(to->survey, to->env);
    set_agent_variables(to);
    set_proxy_variables(to->policy, network, to->env, to->notices);
    set_slurm_variables(to->survey, to->env);
    set_url_logins(to);
}

/* `keeps_blocks` is for a caller that is a program, such as the service, whose grants may come from its clients. */
Rules access_rules(const Policy *policy, const Survey *survey, Notices *notices)
{
    Rules rules = {.paths = &survey->paths,
                   .hidden_links = survey->memory.hidden_links,
                   .keeps_blocks = survey->request.status_fd};
    add_agent_state(policy, survey, &rules);
    hide_key_files(policy, survey, &rules);
    add_home(policy, survey, &rules);
    add_tools(policy, survey, &rules);
    hide_signing_key(policy, survey, &rules);
    add_repository(policy, survey, &rules);
    protect_autorun_files(policy, survey, &rules);
    add_private_copies(policy, survey, &rules);
    add_toolchains(survey, &rules);
    add_accounts(policy, survey, &rules, notices);
    hide_slurm(survey, &rules);
    hide_scheduler_sockets(survey, &rules);
    add_filesystem(policy, survey, &rules, notices);
    add_job_paths(survey, &rules, notices);
    /* This looks at the grants above, to see which of our own directories the jail could otherwise make. */
    protect_our_files(policy, survey, &rules, notices);
    hide_project_secrets(policy, survey, &rules);
    close_filtered_masks(survey, &rules);
    return rules;
}

static Rules all_rules(const Policy *policy, const Survey *survey, const NetworkPlan *network, const Extras *extras,
                       Notices *notices)
{
    Rules rules = access_rules(policy, survey, notices);
    hide_kept_logins(survey, &rules);
    add_pointed(survey, &rules);
    add_seeds(policy, survey, &rules);
    add_tool_lines(policy, survey, &rules);
    add_route_files(policy, survey, &rules);
    add_name_services(policy, survey, network, &rules, notices);
    add_devices(policy, survey, network->mode, &rules, notices);
    if (extras->blocks_mail)
        add_mail_block(survey, &rules);
    cover_scheduler_clients(survey, &rules);
    add_agent_files(policy, survey, extras->note, &rules, notices);
    add_our_programs(survey, extras, &rules);
    return rules;
}

static View build_view(const Policy *policy, const Survey *survey, const Rules *rules, Notices *notices)
{
    return survey->backend->can_remap ? view_build(rules, &notices->warnings)
                                      : build_at_host_paths(policy, survey, rules, notices);
}

static void check_view(const Policy *policy, const Survey *survey, const View *view, Notices *notices)
{
    check_project(policy, survey, view);
    check_uses(policy, survey, view);
    check_renames(policy, survey, view, notices);
    warn_of_unfiltered(survey, view, notices);
    warn_of_schedulers(survey, view, notices);
    tell_of_tools(policy, survey, view, notices);
    check_system_files(survey, view, notices);
    tell_of_node(survey, view, notices);
    tell_of_secrets(policy, survey, view, notices);
}

static void set_last_variables(const Assigner *to, const View *view)
{
    if (!to->survey->backend->can_remap)
        redirect_variables(to->survey, view, to->env);
    set_path_variables(to->policy, to->survey, view, to->env);
    if (!to->survey->backend->can_remap)
        set_host_path_variables(to->policy, to->survey, view, to->env);
    FOR_EACH (entry, &to->survey->request.inside_env)
        assign(to, KEY_SANDBOX_ENV, entry, entry->text);
    set_system_file_variables(to);
}

static Notices first_notices(const Policy *policy, const Survey *survey)
{
    const Fact *first = survey->first_choice;
    Notices notices = {0};
    strings_add_all(&notices.warnings, policy->notes.items);
    if (!survey->host.facts[survey->backend->works].works)
        notice(&notices, "no jail can be built here: %s; %s", first->detail, first->fix);
    else if (!first->works)
        notice(&notices, "bwrap cannot be used (%s), so %s builds the jail. To fix: %s", first->detail,
               survey->backend->name, first->fix);
    FOR_EACH (warning, &survey->found[FINDING_WARNING])
        notice(&notices, "%s", warning->text);
    return notices;
}

const Plan *plan_make(const Policy *asked, const Survey *survey)
{
    Plan *plan = xmalloc(sizeof *plan);
    Notices *notices = &plan->notices;
    plan->survey = survey;
    *notices = first_notices(asked, survey);

    /* 1. The policy that is enforced. */
    const Policy *policy = plan->policy = enforced_policy(asked, survey, &plan->inner_mode, notices);

    /* 2. The network. */
    plan->network = plan_network(policy, survey, notices);

    /* 3. The variables. Whether an agent must log in is judged before stand-ins replace its keys. */
    plan->env = scrubbed_environment(survey);
    const Assigner variables = {policy, survey, &plan->env, notices};
    set_variables(&variables, &plan->network);
    plan->login_ports = plan_logins(policy, survey, &plan->network, &plan->env, notices);
    const Routes routes = plan_routes(&variables, &plan->network, plan->inner_mode);
    plan->broker = plan_broker(&variables, &plan->network, &routes);
    plan->git_relay = plan_git_relay(policy, survey, &plan->network, notices);

    /* 4. The command, and the stubs and texts that it is given. */
    plan->command = plan_command(policy, survey, &plan->env);
    plan->signing = plan_signing(policy, survey, &plan->env, notices);
    plan->extras = plan_extras(policy, survey, &plan->network, plan->signing, notices);

    /* 5. The path rules. */
    Rules rules = all_rules(policy, survey, &plan->network, &plan->extras, notices);
    cover_system_authorities(survey, &plan->broker, &rules);

    /* 6. The view, and the back end's form of it. */
    plan->view = build_view(policy, survey, &rules, notices);
    split_login_dirs(policy, survey, &plan->view);
    plan->shape = plan_shape(policy, survey, &plan->network, &plan->view);
    plan->translation = translate_view(policy, survey, &plan->shape, &plan->view, notices);

    /* 7. The checks that need the whole view. */
    check_view(policy, survey, &plan->view, notices);
    warn_of_unfollowed(policy, survey, &plan->network, &plan->view, notices);

    /* 8. What follows from the view. */
    plan->guard = plan_guard(policy, survey, &plan->view);
    plan->logins = plan_login_files(policy, survey, &plan->view);
    set_last_variables(&variables, &plan->view);
    plan->git = plan_git(policy, survey, &plan->env);
    plan->git.signing_settings = signing_git_settings(survey, plan->signing);
    plan->signer = plan_signer(survey, &plan->view);
    const bool uses_loopback =
        routes.count || (plan->git_relay.is_offered && survey->host.facts[FACT_SUPERVISOR].works);
    plan->confinement =
        plan_confinement(policy, survey, &plan->network, uses_loopback, &plan->view, &plan->guard, notices);
    return plan;
}
