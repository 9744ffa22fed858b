/* Takes from a Plan what the launcher and its services need, and no more. */
#include "base/cache.h"
#include "base/environment.h"
#include "base/path.h"
#include "frontend/basis.h"
#include "frontend/frontend.h"
#include "frontend/terms.h"
#include "plan/sandbox_info.h"
#include "slurm/roster.h"

/* This is stored in tickets, so the removed variables are left out, except for the proxy that a job's gate needs. */
static Strings toolchain_environment(const Plan *plan)
{
    Strings env = {0};
    const Strings *source = request_trusted_env(&plan->survey->request);
    FOR_EACH (variable, source) {
        AUTO_FREE char *name = env_name(*variable);
        if (!strings_have(&plan->env.removed, name) || env_pattern_matches("*_proxy/i", name))
            strings_add(&env, *variable);
    }
    return env;
}

Strings writable_places(const View *view)
{
    Strings places = {0};
    FOR_EACH (op, &view->ops)
        strings_take(&places, format("%c%s", op->access == ACCESS_WRITE ? '+' : '-', op->path));
    return places;
}

static ServiceSpec chaperon_spec(const Plan *plan)
{
    if (!plan->extras.offers_slurm)
        return (ServiceSpec){0};
    Site site = plan->survey->slurm.site;
    const JobContext *job = plan->survey->request.job;
    policy_freeze(plan->policy, &site.policy);
    site.session = xstrdup(job ? job->session : plan->survey->places.run_id);
    site.toolchain_env = toolchain_environment(plan);
    site.routes = job_routes(plan);
    site.keys = job_key_variables(plan, &site.toolchain_env);
    site.draft = plan->survey->request.draft_tree ? path_parent(plan->survey->request.draft_tree) : "";
    site.writable = writable_places(&plan->view);
    site.is_job = job;
    site.jail = job ? job->jail : "";
    site.is_held = job && job->is_held;
    site.borrowed = !job && site.allocation.count;
    ServiceSpec chaperon = {.is_wanted = true, .env = site.env};
    site_encode(&site, &chaperon.settings);
    return chaperon;
}

static ServiceSpec gate_spec(const Plan *plan)
{
    static const char *const resolver_variables[] = {"RES_OPTIONS", "LOCALDOMAIN"};
    if (!plan->network.has_gate)
        return (ServiceSpec){0};
    ServiceSpec gate = {.is_wanted = true};
    GateSettings settings = plan->network.gate;
    settings.intercepted = plan->broker.hosts;
    gate_settings_begin(&gate.settings, &settings);
    for (size_t i = 0; plan->survey->request.env_is_ours && i < COUNT(resolver_variables); i++)
        if (env_nonempty(resolver_variables[i]))
            env_set(&gate.env, resolver_variables[i], env_nonempty(resolver_variables[i]));
    return gate;
}

static ServiceSpec key_broker_spec(const Plan *plan)
{
    if (!plan->broker.routes.count && plan->broker.mode == INTERCEPT_NOTHING)
        return (ServiceSpec){0};
    ServiceSpec broker = {.is_wanted = true, .env = plan->survey->keys.broker_env};
    broker_settings_put(&broker.settings, &plan->broker);
    return broker;
}

static ServiceSpec signer_spec(const Plan *plan)
{
    if (plan->signing != SIGNING_OUTSIDE)
        return (ServiceSpec){0};
    ServiceSpec signer = {.is_wanted = true, .env = plan->survey->signing.env};
    signer_settings_put(&signer.settings, &plan->signer);
    return signer;
}

static ServiceSpec user_lookup_spec(const Plan *plan)
{
    const SystemSurvey *system = &plan->survey->system;
    const bool is_filtered = policy_bool(plan->policy, KEY_FILTER_PASSWD);
    ServiceSpec helper = {.is_wanted = system->has_user_lookup};
    if (!helper.is_wanted)
        return helper;
    put_u32(&helper.settings, is_filtered);
    put_text(&helper.settings, plan->policy->user.name);
    put_text(&helper.settings, is_filtered ? system->passwd : "");
    put_text(&helper.settings, is_filtered ? system->group : "");
    return helper;
}

static ServiceSpec git_relay_spec(const Plan *plan)
{
    ServiceSpec relay = {.is_wanted = plan->git_relay.is_offered, .env = plan->git_relay.env};
    if (relay.is_wanted)
        relay_settings_put(&relay.settings, &plan->git_relay.settings);
    return relay;
}

static NetworkSpec network_spec(const Plan *plan)
{
    const NetworkPlan *network = &plan->network;
    return (NetworkSpec){.means = network->means,
                         .gate = gate_spec(plan),
                         .key_broker = key_broker_spec(plan),
                         .is_filtered = network->mode == NETWORK_FILTERED,
                         .awaits_jobs = network->has_fabric && !plan->survey->request.job,
                         .is_locked = network->gate.is_locked,
                         .redirects = network->redirects,
                         .intercepts = plan->broker.mode != INTERCEPT_NOTHING,
                         .listeners = network->gate.listeners,
                         .closed = network->closed,
                         .published = network->published,
                         .login_ports = plan->login_ports,
                         .job_servers = network->job_servers,
                         .roster = network->job_servers.count ? roster_dir(plan->survey->places.run_id) : NULL};
}

static SecretsSpec secrets_spec(const Plan *plan)
{
    const SecretSurvey *secrets = &plan->survey->secrets;
    SecretsSpec spec = {
        .top = secrets->top, .tracked = plan->survey->memory.tracked, .is_draft = secrets->request.is_draft};
    put_scan_report(&spec.found, &secrets->report);
    put_scan_subject(&spec.subject, plan->policy, secrets->top);
    return spec;
}

static void add_limits(const Plan *plan, LaunchSpec *spec)
{
    static const KeyId ids[LIMIT_COUNT] = {[LIMIT_MEMORY] = KEY_MEMORY_LIMIT,
                                           [LIMIT_CPU] = KEY_CPU_LIMIT,
                                           [LIMIT_PROCESSES] = KEY_SANDBOX_NPROC_LIMIT,
                                           [LIMIT_DISK] = KEY_DISK_LIMIT,
                                           [LIMIT_TIME] = KEY_TIME_LIMIT};
    const Survey *survey = plan->survey;
    const char *const dirs[] = {survey->places.home_dir, survey->places.tmp_dir, survey->request.draft_tree};
    for (LimitId id = 0; id < LIMIT_COUNT; id++)
        spec->limits[id] = (Limit){plan_limit(plan, ids[id]), keys[ids[id]].name, policy_text(plan->policy, ids[id])};
    for (size_t i = 0; i < COUNT(dirs); i++)
        if (dirs[i])
            strings_add(&spec->scratch_dirs, dirs[i]);
    spec->busctl = survey->system.busctl;
}

static void add_jail(const Plan *plan, LaunchSpec *spec)
{
    const View *view = &plan->view;
    const Translation *translation = &plan->translation;
    spec->backend = plan->survey->backend;
    spec->view = (View){.rules = {.new_dirs = view->rules.new_dirs, .new_files = view->rules.new_files},
                        .verdicts = view->verdicts,
                        .ops = view->ops,
                        .watches = view->watches,
                        .firm = view->firm};
    spec->shape = plan->shape;
    const Host *host = &plan->survey->host;
    spec->host = (Host){.bwrap = host->bwrap, .firejail = host->firejail, .has_bwrap_0_4 = host->has_bwrap_0_4};
    spec->translation =
        (Translation){.profile = translation->profile, .checks = translation->checks, .grants = translation->grants};
    spec->confinement = plan->confinement;
    spec->confinement.filter.maker = hash_file_identity(HASH_START, "/proc/self/exe");
    spec->command = plan->command;
    spec->dir = plan->survey->request.dir;
    spec->passed_env = plan->env.passed;
    spec->own_env = plan->env.set;
    sandbox_info_encode(plan, &spec->sandbox_info);
    terms_encode(plan, &spec->terms);
    spec->note = plan->extras.note;
    spec->farm_dir = plan->extras.farm_dir;
    spec->stubs = plan->extras.stubs;
}

static void add_kept(const Survey *survey, LaunchSpec *spec)
{
    spec->cache_dir = survey->places.cache_dir;
    FOR_EACH (dir, &survey->tools.idle)
        STRINGS_ADD(&spec->idle_kept, path_relative(dir->real, survey->places.home), dir->source);
}

LaunchSpec launch_spec_of(const Plan *plan)
{
    const Survey *survey = plan->survey;
    LaunchSpec spec = {.run_id = survey->places.run_id,
                       .project = plan->policy->project,
                       .user_name = plan->policy->user.name,
                       .home = survey->places.home,
                       .home_dir = survey->places.home_dir,
                       .status_fd = survey->request.status_fd,
                       .is_quiet = policy_bool(plan->policy, KEY_SANDBOX_QUIET),
                       .relay_no_signals = survey->request.relay_no_signals,
                       .network = network_spec(plan),
                       .chaperon = chaperon_spec(plan),
                       .signer = signer_spec(plan),
                       .user_lookup = user_lookup_spec(plan),
                       .git_relay = git_relay_spec(plan),
                       .secrets = secrets_spec(plan),
                       .writable = survey->writable,
                       .guard = plan->guard,
                       .git = plan->git,
                       .log = log_spec_of(plan),
                       .resume = resume_spec_of(plan),
                       .bus_proxy = survey->system.bus_proxy};
    add_jail(plan, &spec);
    add_kept(survey, &spec);
    logins_put(&spec.logins, &plan->logins);
    add_limits(plan, &spec);
    if (survey->request.env_is_ours) {
        const RunBasis basis = basis_of(plan);
        spec.basis = basis_encode(&basis);
    }
    return spec;
}
