/* The order in which the host is read. */
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/stall.h"
#include "state/places.h"
#include "survey/steps.h"

Request request_here(const Strings *command)
{
    return (Request){.command = *command, .env = env_current(), .env_is_ours = true};
}

const Strings *request_trusted_env(const Request *request)
{
    return request->env_is_ours ? &request->env : &request->toolchain_env;
}

const Strings *request_own_env(const Request *request)
{
    return request->job ? &request->job->own_env : request_trusted_env(request);
}

bool request_has_keys(const Request *request)
{
    return request->env_is_ours || request->job;
}

/* The lists are copies, because loading modules changes the environment. */
static Request complete(const Policy *policy, const Request *given)
{
    Request request = *given;
    request.command = request.env = (Strings){0};
    strings_add_all(&request.env, given->env.items);
    strings_add_all(&request.command, given->command.items);
    if (!request.command.count)
        FOR_EACH (word, policy_list(policy, KEY_COMMAND))
            strings_add(&request.command, word->text);
    if (!request.command.count)
        strings_add(&request.command, env_nonempty("SHELL") ? env_nonempty("SHELL") : policy->user.shell);
    const char *here = given->dir ? NULL : getcwd(NULL, 0);
    if (!given->dir)
        request.dir = here && path_within(here, policy->project) ? here : policy->project;
    request.env_file = given->env_file ? absolute_path(given->env_file) : NULL;
    return request;
}

static Survey *begin(const Policy *policy, const Request *request)
{
    Survey *survey = xmalloc(sizeof *survey);
    survey->request = complete(policy, request);
    survey->paths = host_path_map();
    /* Looking up a path records every directory on the way but this one. */
    (void)path_ask(&survey->paths, PATH_INFO, "/");
    survey_places(survey, policy);
    return survey;
}

static void read_mounts(Survey *survey, const Policy *policy)
{
    char *text = read_text(AT_FDCWD, "/proc/self/mountinfo");
    if (!text)
        die_errno("cannot read /proc/self/mountinfo");
    survey->paths.mounts = mounts_parse(text, survey->request.draft_tree ? policy->project : NULL);
}

static void read_told(Survey *survey)
{
    AUTO_FREE char *dir = told_dir();
    (void)list_dir(AT_FDCWD, dir, &survey->told); /* without the list, a notice is only given again */
}

const Survey *survey_take(const Policy *policy, const Request *request)
{
    if (policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_DRAFT && !request->draft_tree && !request->only_looking)
        die("PROJECT_ACCESS is draft, which only agent-sandbox itself can start");
    Survey *survey = begin(policy, request);

    /* What the two helpers need to know. */
    survey->memory = project_recall(policy->project);
    recall_secrets(survey, policy);
    survey_taint(survey, policy);
    FOR_EACH (name, &policy->followed)
        refuse_planted(&survey->paths, *name);
    survey_links(survey, policy);
    survey_job_paths(survey, policy);
    survey_modules(survey, policy);
    survey_keys(survey, policy);
    keep_submitters_routes(survey, policy);
    const AutorunFiles patterns = autorun_patterns(policy);
    Helper inspect = inspection_start(survey, policy, &patterns);
    Helper scrub = scrub_start(survey, policy);

    /* These run beside the helpers. */
    read_mounts(survey, policy);
    read_told(survey);
    survey_backend(survey, policy);
    survey_inside(survey, policy);
    survey_listed(survey, policy);
    survey_tools(survey, policy);
    survey_agents(survey, policy);
    survey_accounts(survey, policy);
    survey_devices(survey, policy);
    survey_group(survey, policy);
    survey_system(survey, policy);
    survey_path_variables(survey, policy);

    /* The repository may add a writable directory, which the last two steps must know of. */
    stall_watch_process(inspect.pid);
    inspection_finish(survey, policy, &inspect);
    stall_watch_process(0);
    survey_tool_filters(survey, policy);
    survey_autorun(survey, policy, &patterns);
    survey_signing(survey, policy);
    survey_slurm(survey, policy);
    survey_schedulers(survey, policy);
    scrub_finish(survey, &scrub);
    helper_end(&inspect);

    survey->paths.read = NULL;
    return survey;
}

/* The project may be a directory in which no jail can start. */
static Survey *begin_looking(const Policy *policy)
{
    Request request = request_here(&(Strings){0});
    request.only_looking = true;
    Survey *survey = begin(policy, &request);
    if (project_is_possible(policy, policy->project))
        survey_taint(survey, policy);
    else
        survey->paths.tainted = writable_recall();
    return survey;
}

const Policy *survey_tool_paths(const Policy *policy)
{
    Survey *survey = begin_looking(policy);
    read_mounts(survey, policy);
    return with_tool_settings(survey, policy);
}

Host survey_host(const Policy *policy)
{
    Survey *survey = begin_looking(policy);
    survey_modules(survey, policy);
    return probe_afresh(survey, policy);
}

Site survey_slurm_site(const Policy *policy)
{
    Survey *survey = begin_looking(policy);
    survey_slurm(survey, policy);
    return survey->slurm.is_conf_tainted ? (Site){0} : survey->slurm.site;
}

SchedulerSurvey survey_other_schedulers(const Policy *policy)
{
    Survey *survey = begin_looking(policy);
    survey_schedulers(survey, policy);
    return survey->schedulers;
}
