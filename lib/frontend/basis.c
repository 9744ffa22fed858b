#include "frontend/basis.h"

#include <stdlib.h>
#include <unistd.h>

#include "agent/resume.h"
#include "base/environment.h"
#include "base/path.h"

/* The variables that name these sockets are removed, so a later Survey would not learn of them. */
static Buf frozen_with_sockets(const Plan *plan)
{
    Policy policy = *plan->policy;
    Entries secrets = {0};
    Buf frozen = {0};
    FOR_EACH (entry, policy_list(&policy, KEY_SECRET_PATHS))
        PUSH(&secrets, *entry);
    FOR_EACH (entry, &plan->survey->system.named_sockets)
        PUSH(&secrets, *entry);
    policy.values[KEY_SECRET_PATHS] = secrets;
    policy_freeze(&policy, &frozen);
    free(secrets.items);
    return frozen;
}

static Strings own_variables(const Policy *policy)
{
    static const struct {
        const char *name;
        char *(*dir)(void);
    } bases[] = {
        {"XDG_CONFIG_HOME", user_config_dir}, {"XDG_STATE_HOME", home_state_dir}, {"XDG_CACHE_HOME", home_cache_dir}};
    Strings env = {0};
    env_set(&env, "HOME", policy->user.home);
    env_set(&env, "PATH", env_nonempty("PATH") ? env_nonempty("PATH") : "");
    for (size_t i = 0; i < COUNT(bases); i++) {
        AUTO_FREE char *dir = bases[i].dir();
        AUTO_FREE char *base = path_parent(dir);
        env_set(&env, bases[i].name, base);
    }
    return env;
}

static void add_paths_in(const char *list, Strings *paths)
{
    AUTO_STRINGS Strings parts = split(list, "=:");
    FOR_EACH (part, &parts)
        if (**part == '/')
            strings_add(paths, *part);
}

static Strings used_outside(const Plan *plan)
{
    const SlurmSurvey *slurm = &plan->survey->slurm;
    const KeySurvey *found = &plan->survey->keys;
    Strings paths = {0};
    if (plan->extras.offers_slurm) {
        FOR_EACH (program, &slurm->site.programs)
            add_paths_in(*program, &paths);
        add_paths_in(env_get(&slurm->site.env, "PATH"), &paths);
        add_paths_in(env_get(&slurm->site.env, "LD_LIBRARY_PATH"), &paths);
        add_paths_in(slurm->conf, &paths);
    }
    FOR_EACH (source, &found->sources) {
        FOR_EACH (word, &source->command)
            if (**word == '/')
                strings_add(&paths, *word);
        FOR_EACH (assignment, &source->command_env)
            add_paths_in(*assignment, &paths);
    }
    add_paths_in(found->usual_authorities, &paths);
    FOR_EACH (path, &found->extra_authorities)
        strings_add(&paths, *path);
    strings_add_all(&paths, plan->survey->signing.used_outside.items);
    return paths;
}

static const char *mount_obstacle(const Plan *plan)
{
    const Backend *backend = plan->survey->backend;
    if (plan->shape.is_staged)
        return "";
    if (!backend->has_user_namespace)
        return format("the %s back end cannot add a path to a running jail", backend->name);
    return format("adding a path to a running jail needs Linux 5.12 and mounts of our own (%s)",
                  plan->survey->host.facts[FACT_OWN_MOUNTS].detail);
}

RunBasis basis_of(const Plan *plan)
{
    const Survey *survey = plan->survey;
    const Request *request = &survey->request;
    const bool stands_in = agent_of_command(plan->policy) && !policy_bool(plan->policy, KEY_NESTED_SANDBOXES);
    const char *here = getcwd(NULL, 0);
    return (RunBasis){.policy = frozen_with_sockets(plan),
                      .env = own_variables(plan->policy),
                      .prefix = survey->places.prefix,
                      .dir = here ? here : plan->policy->project,
                      .resume = agent_resume_command(plan->policy, &request->command),
                      .used_outside = used_outside(plan),
                      .env_file = request->env_file ? request->env_file : "",
                      .draft_tree = request->draft_tree ? request->draft_tree : "",
                      .mount_obstacle = mount_obstacle(plan),
                      .keeps_blocks = request->status_fd,
                      .inner_limits = stands_in ? survey->agents.sandbox.limits : 0};
}

Buf basis_encode(const RunBasis *basis)
{
    Buf out = {0};
    put_text(&out, VERSION);
    put_bytes(&out, basis->policy.data, basis->policy.size);
    put_strings(&out, &basis->env);
    put_text(&out, basis->prefix);
    put_text(&out, basis->dir);
    put_strings(&out, &basis->resume);
    put_strings(&out, &basis->used_outside);
    put_text(&out, basis->env_file);
    put_text(&out, basis->draft_tree);
    put_text(&out, basis->mount_obstacle);
    put_u32(&out, basis->keeps_blocks);
    put_u32(&out, basis->inner_limits);
    return out;
}

bool basis_decode(Reader in, RunBasis *basis)
{
    AUTO_FREE char *version = get_text(&in);
    basis->policy = get_buf(&in);
    basis->env = get_strings(&in);
    basis->prefix = get_text(&in);
    basis->dir = get_text(&in);
    basis->resume = get_strings(&in);
    basis->used_outside = get_strings(&in);
    basis->env_file = get_text(&in);
    basis->draft_tree = get_text(&in);
    basis->mount_obstacle = get_text(&in);
    basis->keeps_blocks = get_u32(&in);
    basis->inner_limits = get_u32(&in);
    return equal(version, VERSION) && reader_done(&in);
}
