/* Finds Slurm: its configuration, its programs, and the places through which a jail could talk to it directly. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "survey/steps.h"

enum { CONF_MAX = 64 * 1024 * 1024, INCLUDES_MAX = 64 };

static const char *const conf_files[] = {
    USUAL_SLURM_DIR "/slurm.conf",
    "/etc/slurm-llnl/slurm.conf",
    "/usr/local/etc/slurm.conf",
    "/run/slurm/conf/slurm.conf",
};

/* A process that can connect to a socket in these can act as the user. They exist even where slurm.conf does not. */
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

/* For a Slurm that was built with a prefix of its own. sbatch may be a wrapper in another. */
static char *conf_beside(const Survey *survey, const char *name)
{
    AUTO_FREE char *program = find_program(survey, name);
    if (!program)
        return NULL;
    AUTO_FREE char *bin = path_parent(program);
    AUTO_FREE char *prefix = path_parent(bin);
    AUTO_FREE char *conf = path_join(prefix, "etc/slurm.conf");
    return exists(conf) ? take_pointer(&conf) : NULL;
}

static bool find_credentials(Survey *survey)
{
    bool any = env_nonempty("SLURM_CONF_SERVER") || env_nonempty("SLURM_SACK_SOCKET");
    for (size_t i = 0; i < COUNT(credential_dirs); i++) {
        const PathRecord *listing = path_ask(&survey->paths, PATH_NAMES, credential_dirs[i]);
        if (!listing->problem)
            add_block(survey, &survey->slurm.hidden, credential_dirs[i]);
        any = any || listing->found.count;
    }
    return any;
}

/* With auth/slurm, each daemon gives out credentials on a socket of its own, and sackd on one for each cluster. */
static void find_more_credentials(Survey *survey)
{
    const Strings *names = &path_ask(&survey->paths, PATH_NAMES, "/run")->found;
    FOR_EACH (name, names) {
        AUTO_FREE char *dir = path_join("/run", *name);
        if (starts_with(*name, "slurm-") || equal(*name, "slurmctld") || equal(*name, "slurmdbd"))
            add_block(survey, &survey->slurm.hidden, dir);
    }
    const char *named = env_nonempty("SLURM_SACK_SOCKET");
    if (named && *named == '/')
        add_block(survey, &survey->slurm.hidden, named);
}

static void find_named_places(Survey *survey, const char *conf)
{
    AUTO_FREE char *auth = conf_value(conf, "AuthInfo");
    AUTO_STRINGS Strings parts = split(auth, ",");
    FOR_EACH (part, &parts) {
        const char *path = starts_with(*part, "socket=") ? *part + strlen("socket=") : *part;
        if (*path == '/')
            add_block(survey, &survey->slurm.hidden, path);
    }
    AUTO_FREE char *spool = conf_value(conf, "SlurmdSpoolDir");
    AUTO_FREE char *host = xstrndup(host_name(), strcspn(host_name(), "."));
    const char *node = env_nonempty("SLURMD_NODENAME");
    AUTO_FREE char *for_host = replaced(*spool == '/' ? spool : "/var/spool/slurmd", "%h", host);
    AUTO_FREE char *for_node = replaced(for_host, "%n", node ? node : host);
    add_block(survey, &survey->slurm.hidden, for_node);
}

/* Slurm allows spaces around the "=", and several keys on a line. */
static bool sets_key(const char *line, const char *key)
{
    const char *after = strcasestr(line, key);
    after = after ? after + strlen(key) : "";
    return after[strspn(after, " \t\r=\"")];
}

/* Notes the plugins that one file names, and adds the files that it includes to `files`. */
static void find_filters_in(const char *text, Site *site, Strings *files)
{
    AUTO_FREE char *dir = path_parent(files->items[0]);
    AUTO_STRINGS Strings lines = split(text, "\n");
    FOR_EACH (line, &lines) {
        AUTO_FREE char *code = trimmed(*line, strcspn(*line, "#"));
        site->has_job_submit |= sets_key(code, "JobSubmitPlugins");
        site->has_cli_filter |= sets_key(code, "CliFilterPlugins");
        const size_t length = strcspn(code, " \t");
        if (length != strlen("Include") || strncasecmp(code, "Include", length) != 0)
            continue;
        AUTO_FREE char *name = replaced(code + length + strspn(code + length, " \t"), "%c", site->cluster);
        strings_take(files, path_from(dir, name));
    }
}

/* A file that cannot be read may name any filter, and so may a configuration that only the controller has. */
static void find_filters(const char *path, const Buf *conf, Site *site)
{
    AUTO_STRINGS Strings files = {0};
    bool is_known = conf->size;
    if (is_known) {
        strings_add(&files, path);
        find_filters_in(conf->data, site, &files);
    }
    for (size_t i = 1; is_known && i < files.count; i++) {
        AUTO_BUF Buf text = {0};
        is_known = i <= INCLUDES_MAX && read_file(AT_FDCWD, files.items[i], CONF_MAX, &text);
        find_filters_in(text.data, site, &files);
    }
    if (!is_known)
        site->has_job_submit = site->has_cli_filter = true;
}

static void read_conf(Survey *survey)
{
    Site *site = &survey->slurm.site;
    AUTO_BUF Buf conf = {0};
    if (!survey->slurm.conf || !read_file(AT_FDCWD, survey->slurm.conf, CONF_MAX, &conf))
        conf.size = 0;
    buf_text(&conf, "");
    find_named_places(survey, conf.data);
    site->cluster = conf_value(conf.data, "ClusterName");
    for (char *letter = site->cluster; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    AUTO_FREE char *appends = conf_value(conf.data, "JobFileAppend");
    site->appends = equal(appends, "1");
    find_filters(survey->slurm.conf, &conf, site);
}

/* The entries of a search path that no jail could have written. */
static void add_safe_dirs(const Survey *survey, const char *list, Strings *dirs)
{
    AUTO_STRINGS Strings all = split(list, ":");
    FOR_EACH (dir, &all)
        if (**dir == '/' && !path_taint(&survey->paths, *dir))
            strings_add_once(dirs, *dir);
}

static void set_search_path(Strings *env, const char *name, Strings *dirs)
{
    AUTO_FREE char *joined = strings_join(dirs, ":");
    if (*joined)
        env_set(env, name, joined);
    strings_free(dirs);
}

/* The chaperon would start jail after jail through it. A site's script may name us for other reasons, so it stays. */
static bool starts_a_jail(const char *path)
{
    struct stat info;
    AUTO_FREE char *real = realpath(path, NULL);
    AUTO_FREE char *text = stat(path, &info) == 0 && info.st_uid == getuid() ? read_text(AT_FDCWD, path) : NULL;
    return (real && ends_with(real, "/agent-sandbox/always-jailed")) || (text && strstr(text, "agent-sandbox"));
}

/*
 * A site's wrapper is whatever comes first on the user's PATH, so the commands that submit are looked for in its order.
 * Their directories are added to `dirs` in that order, for the jobs that submit in turn. In a jail, PATH has our stubs.
 */
static void find_submitters(const Survey *survey, Site *site, Strings *dirs)
{
    static const char *const names[] = {"sbatch", "srun", "salloc"};
    const char *list = survey->request.env_is_ours ? env_get(&survey->request.env, "PATH") : env_nonempty("PATH");
    AUTO_STRINGS Strings all = split(env_nonempty("SANDBOX_ACTIVE") ? NULL : list, ":");
    FOR_EACH (dir, &all)
        for (size_t i = 0; i < COUNT(names); i++) {
            AUTO_FREE char *path = path_join(*dir, names[i]);
            if (env_get(&site->programs, names[i]) || !may_run_outside(survey, path) || starts_a_jail(path))
                continue;
            /* A wrapper in /usr/local/bin holds also for a PATH that lacks it. */
            AUTO_FREE char *usual = within_any(path, WORDS("/usr/bin", "/bin")) ? find_program(survey, names[i]) : NULL;
            const char *chosen = usual && !starts_a_jail(usual) ? usual : path;
            AUTO_FREE char *place = path_parent(chosen);
            env_set(&site->programs, names[i], chosen);
            strings_add_once(dirs, place);
        }
}

/* Returns the directories of Slurm's programs and of the system's, as a PATH would list them. */
static Strings find_programs(const Survey *survey, Site *site)
{
    Strings dirs = {0};
    find_submitters(survey, site, &dirs);
    strings_add_once(&dirs, "/usr/bin");
    strings_add_once(&dirs, "/bin");
    FOR_EACH (name, &survey->slurm.stub_names) {
        AUTO_FREE char *program = env_get(&site->programs, *name) ? NULL : find_program(survey, *name);
        if (!program)
            continue;
        AUTO_FREE char *dir = path_parent(program);
        env_set(&site->programs, *name, program);
        strings_add_once(&dirs, dir);
    }
    return dirs;
}

/* The steps that we start for ourselves are not the user's, and a wrapper may refuse them or add to their output. */
static void find_own_srun(const Survey *survey, Site *site)
{
    const char *scontrol = env_get(&site->programs, "scontrol");
    AUTO_FREE char *dir = scontrol ? path_parent(scontrol) : NULL;
    AUTO_FREE char *path = dir ? path_join(dir, "srun") : NULL;
    if (path && may_run_outside(survey, path))
        env_set(&site->programs, "own-srun", path);
}

/* What Slurm's own programs run with, outside the jail. */
static Strings trusted_environment(const Survey *survey, Strings programs)
{
    Strings env = {0}, libraries = {0};
    for (const char *const *name = site_copied_variables; *name; name++)
        if (env_nonempty(*name))
            env_set(&env, *name, env_nonempty(*name));
    AUTO_FREE char *bwrap_bin = path_parent(survey->host.bwrap ? survey->host.bwrap : "/usr/bin/bwrap");
    strings_add_once(&programs, bwrap_bin);
    set_search_path(&env, "PATH", &programs);
    add_safe_dirs(survey, env_nonempty("LD_LIBRARY_PATH"), &libraries);
    set_search_path(&env, "LD_LIBRARY_PATH", &libraries);
    return env;
}

static Strings allocation_variables(void)
{
    Strings found = {0};
    AUTO_STRINGS Strings env = env_current();
    FOR_EACH (variable, &env)
        if (env_nonempty("SLURM_JOB_ID") && starts_with(*variable, "SLURM"))
            strings_add(&found, *variable);
    return found;
}

static void prepare_site(Survey *survey)
{
    Site *site = &survey->slurm.site;
    survey->slurm.hosts_file = read_text(AT_FDCWD, "/etc/hosts");
    site->state_dir = slurm_state_dir();
    site->env = trusted_environment(survey, find_programs(survey, site));
    find_own_srun(survey, site);
    site->allocation = allocation_variables();
}

void survey_slurm(Survey *survey, const Policy *policy)
{
    SlurmSurvey *slurm = &survey->slurm;
    const bool has_credentials = find_credentials(survey);
    const char *known = known_conf();
    if (!known && !has_credentials)
        return;
    AUTO_FREE char *sbatch = find_program(survey, "sbatch");
    slurm->has_sbatch = sbatch;
    slurm->defaults = path_join(policy->user.account_home, ".slurm");
    slurm->conf = known ? known : conf_beside(survey, "sbatch");
    if (!slurm->conf && sbatch)
        slurm->conf = conf_beside(survey, "scontrol");
    slurm->is_conf_tainted = slurm->conf && (*slurm->conf != '/' || path_taint(&survey->paths, slurm->conf) == TAINTED);
    slurm->stub_conf_dir = share_path("stubs/slurm-conf");
    read_conf(survey);
    find_more_credentials(survey);
    view_look_up_block(&survey->paths, slurm->defaults);
    view_look_up_block(&survey->paths, USUAL_SLURM_DIR);
    view_look_up(&survey->paths, slurm->stub_conf_dir);
    if (slurm->conf && *slurm->conf == '/')
        view_look_up_block(&survey->paths, slurm->conf);
    if (sbatch)
        slurm->stub_names = stub_names("slurm-stub");
    if (sbatch && policy_choice(policy, KEY_SLURM_SCOPE) != SLURM_DISABLED)
        prepare_site(survey);
}
