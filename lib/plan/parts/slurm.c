/* Decides whether Slurm is offered, hides what would let the jail talk to it directly, and adds the stubs. */
#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "plan/backend.h"
#include "plan/plan.h"
#include "slurm/site.h"

#define WHY "Slurm is reached through the chaperon"
#define USUAL_CONF_DIR "/etc/slurm"
#define JAIL_CONF_DIR "/run/agent-sandbox-slurm"

enum { CONF_MAX = 64 * 1024 * 1024 };

static const char *const conf_files[] = {
    USUAL_CONF_DIR "/slurm.conf",
    "/etc/slurm-llnl/slurm.conf",
    "/usr/local/etc/slurm.conf",
    "/run/slurm/conf/slurm.conf",
};

/* Whoever can connect to one of these can prove to be the user. A host that finds its controller by DNS has one. */
static const char *const credential_dirs[] = {"/run/munge", "/run/slurm"};

/* The value of the last "KEY=VALUE" line, or an empty text. Included files are not followed. */
static char *conf_value(const char *conf, const char *key)
{
    const char *value = "";
    const size_t length = strlen(key);
    for (const char *line = conf; *line; line = strchrnul(line, '\n')) {
        line += strspn(line, " \t\r\n");
        if (strncasecmp(line, key, length) == 0 && line[length] == '=')
            value = line + length + 1 + (line[length + 1] == '"');
    }
    return xstrndup(value, strcspn(value, " \t\r\n#\""));
}

static const char *known_conf(void)
{
    const char *named = env_nonempty("SLURM_CONF");
    if (named)
        return named;
    for (size_t i = 0; i < COUNT(conf_files); i++)
        if (exists(conf_files[i]))
            return conf_files[i];
    return NULL;
}

/* For a Slurm that was built with a prefix of its own. */
static char *conf_beside(const char *sbatch)
{
    AUTO_FREE char *bin = path_parent(sbatch);
    AUTO_FREE char *prefix = path_parent(bin);
    AUTO_FREE char *conf = path_join(prefix, "etc/slurm.conf");
    return exists(conf) ? take_pointer(&conf) : NULL;
}

static bool hide_credentials(Plan *plan)
{
    bool any = env_nonempty("SLURM_CONF_SERVER");
    for (size_t i = 0; i < COUNT(credential_dirs); i++) {
        AUTO_STRINGS Strings names = {0};
        if (!list_dir(AT_FDCWD, credential_dirs[i], &names))
            continue;
        view_rule(&plan->view, RULE_HIDE, credential_dirs[i], WHY);
        any = any || names.count;
    }
    return any;
}

static void hide_named_places(Plan *plan, const char *conf)
{
    AUTO_FREE char *auth = conf_value(conf, "AuthInfo");
    AUTO_STRINGS Strings parts = split(auth, ",");
    FOR_EACH (part, &parts) {
        const char *path = starts_with(*part, "socket=") ? *part + strlen("socket=") : *part;
        if (*path == '/')
            view_rule(&plan->view, RULE_HIDE, path, WHY);
    }
    AUTO_FREE char *spool = conf_value(conf, "SlurmdSpoolDir");
    AUTO_FREE char *host = xstrndup(host_name(), strcspn(host_name(), "."));
    const char *node = env_nonempty("SLURMD_NODENAME");
    AUTO_FREE char *for_host = replaced(*spool == '/' ? spool : "/var/spool/slurmd", "%h", host);
    AUTO_FREE char *for_node = replaced(for_host, "%n", node ? node : host);
    view_rule(&plan->view, RULE_HIDE, for_node, WHY);
}

/*
 * A slurm.conf that Slurm's programs quote in their complaint. Where it can stand in the usual place, one mount both
 * hides the real one and answers every call by absolute path.
 */
static void replace_conf(Plan *plan, const char *conf)
{
    const bool usual = !plan->backend->in_place && conf && equal(conf, USUAL_CONF_DIR "/slurm.conf");
    view_add(&plan->view, (Rule){.kind = RULE_OWN,
                                 .path = usual ? USUAL_CONF_DIR : JAIL_CONF_DIR,
                                 .source = share_path("stubs/slurm-conf"),
                                 .why = WHY});
    if (usual)
        return;
    AUTO_FREE char *shipped = share_path("stubs/slurm-conf/slurm.conf");
    plan_set_env(plan, "SLURM_CONF", plan->backend->in_place ? shipped : JAIL_CONF_DIR "/slurm.conf");
    view_rule(&plan->view, RULE_HIDE, USUAL_CONF_DIR, WHY);
    if (conf && *conf == '/')
        view_rule(&plan->view, RULE_HIDE, conf, WHY);
}

static void add_stubs(Plan *plan, Site *site)
{
    AUTO_STRINGS Strings names = stub_names("slurm-stub");
    FOR_EACH (name, &names) {
        plan_add_stub(plan, *name, "slurm-stub");
        AUTO_FREE char *program = plan->slurm.offered ? plan_find_program(plan, *name) : NULL;
        if (program)
            env_set(&site->programs, *name, program);
    }
}

static Site *read_site(Plan *plan, const char *conf_path)
{
    AUTO_BUF Buf conf = {0};
    if (!conf_path || !read_file(AT_FDCWD, conf_path, CONF_MAX, &conf))
        conf.size = 0;
    buf_text(&conf, "");
    hide_named_places(plan, conf.data);
    Site *site = xmalloc(sizeof *site);
    site->cluster = conf_value(conf.data, "ClusterName");
    for (char *letter = site->cluster; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    AUTO_FREE char *appends = conf_value(conf.data, "JobFileAppend");
    site->appends = equal(appends, "1");
    return site;
}

static bool may_offer(Plan *plan, const char *conf)
{
    if (policy_choice(plan->policy, KEY_SLURM_SCOPE) == SLURM_DISABLED)
        return false;
    if (!conf || (*conf == '/' && view_tainted(&plan->view, conf) != TAINTED))
        return true;
    plan_warn(plan,
              "Slurm is not offered, because a jail could have written its configuration %s; set SLURM_CONF to "
              "a file elsewhere",
              conf);
    return false;
}

void plan_slurm(Plan *plan)
{
    if (slurm_job && slurm_job->hosts)
        view_file(&plan->view, "/etc/hosts", slurm_job->hosts, "the job's nodes");
    const bool has_credentials = hide_credentials(plan);
    const char *known = known_conf();
    if (!known && !has_credentials)
        return;
    AUTO_FREE char *defaults = path_join(plan->policy->user.account_home, ".slurm");
    view_rule(&plan->view, RULE_HIDE, defaults, WHY);
    view_rule(&plan->view, RULE_DENY, defaults, WHY);
    AUTO_FREE char *sbatch = plan_find_program(plan, "sbatch");
    AUTO_FREE char *conf = known ? xstrdup(known) : sbatch ? conf_beside(sbatch) : NULL;
    Site *site = read_site(plan, conf);
    plan->slurm.details = site;
    if (!sbatch && !conf)
        return;
    replace_conf(plan, conf);
    plan->slurm.offered = sbatch && may_offer(plan, conf);
    if (sbatch)
        add_stubs(plan, site);
}
