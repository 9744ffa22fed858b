/* Decides whether Slurm is offered, and hides what would let the jail talk to it directly. */
#include "base/path.h"
#include "plan/parts.h"
#include "state/places.h"

#define WHY "Slurm is reached through the chaperon"

bool offers_slurm(const Policy *policy, const Survey *survey, Notices *notices)
{
    const SlurmSurvey *slurm = &survey->slurm;
    if (!slurm->has_sbatch || policy_choice(policy, KEY_SLURM_SCOPE) == SLURM_DISABLED)
        return false;
    if (slurm->is_conf_tainted)
        notice(notices,
               "Slurm is not offered, because a jail could have written its configuration %s; set SLURM_CONF to a "
               "file elsewhere",
               slurm->conf);
    return !slurm->is_conf_tainted;
}

/* The jail gets a slurm.conf whose only line is a message, which Slurm's real programs then quote in their error. */
static bool gets_stub_conf(const SlurmSurvey *slurm)
{
    return slurm->has_sbatch || slurm->conf;
}

/* Then one mount both hides the real file and answers every program that is called by its absolute path. */
static bool stub_conf_is_in_usual_place(const Survey *survey)
{
    return survey->backend->can_remap && survey->slurm.conf && equal(survey->slurm.conf, USUAL_SLURM_DIR "/slurm.conf");
}

void set_slurm_variables(const Survey *survey, Environment *env)
{
    if (!gets_stub_conf(&survey->slurm) || stub_conf_is_in_usual_place(survey))
        return;
    AUTO_FREE char *conf =
        path_join(survey->backend->can_remap ? JAIL_SLURM_DIR : survey->slurm.stub_conf_dir, "slurm.conf");
    environment_set(env, "SLURM_CONF", conf);
}

static void replace_conf(const Survey *survey, Rules *rules)
{
    const SlurmSurvey *slurm = &survey->slurm;
    const bool is_usual = stub_conf_is_in_usual_place(survey);
    add_rule(rules, (Rule){.kind = RULE_OWN,
                           .path = is_usual ? USUAL_SLURM_DIR : JAIL_SLURM_DIR,
                           .source = slurm->stub_conf_dir,
                           .why = WHY});
    if (is_usual)
        return;
    add_path(rules, RULE_HIDE, USUAL_SLURM_DIR, WHY);
    if (slurm->conf && *slurm->conf == '/')
        add_path(rules, RULE_HIDE, slurm->conf, WHY);
}

void hide_slurm(const Survey *survey, Rules *rules)
{
    const SlurmSurvey *slurm = &survey->slurm;
    FOR_EACH (path, &slurm->hidden)
        add_path(rules, RULE_HIDE, *path, WHY);
    /* The real sbatch reads options from this directory, outside the jail. */
    if (slurm->defaults) {
        add_path(rules, RULE_HIDE, slurm->defaults, WHY);
        add_path(rules, RULE_DENY, slurm->defaults, WHY);
    }
    if (gets_stub_conf(slurm))
        replace_conf(survey, rules);
}
