/* JOB_WRITABLE_PATHS and MPS's pipes: places that exist only on a job's node, and are named by its variables. */
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "state/runtime.h"
#include "survey/steps.h"

/* Slurm repeats many of a job's options in its variables, and the jail chose those. These are the safe ones. */
static const char *const safe_of_slurm[] = {
    "SLURM_JOB_ID",  "SLURM_JOBID",        "SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID", "SLURM_JOB_USER",
    "SLURM_JOB_UID", "SLURM_CLUSTER_NAME", "SLURMD_NODENAME",    "SLURM*TMP*",          "SLURM*SCRATCH*"};
static const char *const from_options[] = {"SLURM*", "_SLURM*", "SBATCH_*", "SRUN_*", "SALLOC_*", "SPANK_*", "*PWD"};

static bool matches_any(const char *const *patterns, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (name_matches(patterns[i], name))
            return true;
    return false;
}

/* Our environment is from Slurm and the site's prologs. What the jail exported is in the ticket. */
static Strings site_variables(void)
{
    AUTO_STRINGS Strings all = env_current();
    Strings kept = {0};
    FOR_EACH (variable, &all) {
        AUTO_FREE char *name = env_name(*variable);
        if (matches_any(safe_of_slurm, COUNT(safe_of_slurm), name) ||
            !matches_any(from_options, COUNT(from_options), name))
            strings_add(&kept, *variable);
    }
    return kept;
}

/* A prolog may build a path from the job's name, so ".." could be the jail's. */
static char *expanded(const Policy *policy, const Strings *env, const char *text)
{
    AUTO_FREE char *path = policy_expand_with(policy, env, text);
    AUTO_STRINGS Strings parts = split(path, "/");
    return path && *path == '/' && !strings_have(&parts, "..") ? path_tidy(path) : NULL;
}

/* Nobody has asked for a shipped entry, and some sites point these variables at what all users or jobs share. */
static bool is_own_scratch(const Survey *survey, const Policy *policy, const Resolved *dir)
{
    const char *const wide[] = {survey->places.home, survey->places.account_home, policy->project, "/tmp", "/var/tmp",
                                "/dev/shm"};
    for (size_t i = 0; i < COUNT(wide); i++)
        if (path_within(wide[i], dir->path))
            return false;
    return S_ISDIR(dir->info.st_mode) && dir->info.st_uid == policy->user.uid &&
           !path_within(dir->path, survey->places.account_home) && !path_within(dir->path, policy->project);
}

static bool is_ours_or_roots(const Survey *survey, const char *path)
{
    const uid_t owner = path_ask(&survey->paths, PATH_INFO, path)->info.st_uid;
    return owner == 0 || owner == survey->paths.uid;
}

/* Scratch space is often made in a directory that all can write, where another user could put a link first. */
static bool has_doubtful_link(const Survey *survey, const Resolved *found)
{
    FOR_EACH (link, &found->links)
        if (!is_ours_or_roots(survey, *link))
            return true;
    return planted_link(&survey->paths, found);
}

static bool is_on_own_disk(const char *path)
{
    static const unsigned long local[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, TMPFS_MAGIC};
    struct statfs system;
    const bool is_known = statfs(path, &system) == 0;
    for (size_t i = 0; is_known && i < COUNT(local); i++)
        if ((unsigned long)system.f_type == local[i])
            return true;
    return false;
}

/* Later launches need not remember such a directory for each job, because they will not come to it. */
static bool ends_with_job(const char *path)
{
    const char *id = env_nonempty("SLURM_JOB_ID");
    AUTO_STRINGS Strings words = split(path, "/._-");
    return id && strings_have(&words, id) && is_on_own_disk(path);
}

static void hide_job_dirs(Survey *survey, const char *real)
{
    AUTO_FREE char *own = survey->request.tmp_dir ? path_parent(survey->request.tmp_dir) : xstrdup("/");
    AUTO_FREE char *parent = path_parent(own), *pattern = path_join(real, "agent-sandbox-job*");
    AUTO_STRINGS Strings ours = path_matches(&survey->paths, pattern, false);
    if (path_beneath(parent, real))
        strings_add_once(&ours, equal(path_name(parent), JOB_DIRS_NAME) ? parent : own);
    FOR_EACH (dir, &ours)
        if (path_own_type(&survey->paths, *dir) == S_IFDIR)
            add_block(survey, &survey->node.tmp_dirs, *dir);
}

static void grant(Survey *survey, const char *real, Entry entry)
{
    if (ends_with_job(real))
        strings_add_once(&survey->paths.tainted, real);
    else
        note_writable(survey, real);
    view_look_up(&survey->paths, entry.text);
    PUSH(&survey->node.writable, entry);
    hide_job_dirs(survey, real);
}

/* To a lock, a shipped entry is the user's, as is any shipped path that a variable has moved. */
static const Entry *lock_against(const Policy *policy, const Entry *entry, const char *path)
{
    const Origin origin = entry->origin.layer < LAYER_ADMIN ? (Origin){LAYER_USER, "default", 0} : entry->origin;
    return policy_lock_against(policy, KEY_EXTRA_WRITABLE_PATHS, &(Entry){path, origin});
}

/* Returns why the entry is left out, or NULL. */
static const char *try_entry(Survey *survey, const Policy *policy, const Entry *entry, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(&survey->paths, path);
    if (found.problem)
        return strerror(found.problem);
    if (has_doubtful_link(survey, &found))
        return "a jail or another user could have made a link on the way to it";
    if (entry->origin.layer < LAYER_ADMIN && !is_own_scratch(survey, policy, &found))
        return "it is not a scratch directory of yours alone; to open it all the same, add it to that key";
    if (lock_against(policy, entry, path))
        return "the admin has locked the paths that a jail may write";
    grant(survey, found.path, (Entry){xstrdup(path), entry->origin});
    return NULL;
}

/* The jail has private ones of these, so a variable that names one needs no grant. */
static bool is_private_anyway(const char *path)
{
    return strings_have(WORDS("/tmp", "/var/tmp", "/dev/shm"), path);
}

static void add_listed(Survey *survey, const Policy *policy, const Strings *env, const Entry *entry)
{
    AUTO_FREE char *path = expanded(policy, env, entry->text);
    const bool is_users = entry->origin.layer > LAYER_ADMIN;
    if ((!path && !is_users) || (path && (is_private_anyway(path) || entries_have(&survey->node.writable, path))))
        return;
    const char *why = path ? try_entry(survey, policy, entry, path)
                           : "it must give an absolute path without \"..\", from variables that the site has set";
    if (why && (is_users || path_type(&survey->paths, path)))
        strings_take(&survey->node.warnings,
                     format("JOB_WRITABLE_PATHS: %s is not writable in this job: %s", path ? path : entry->text, why));
}

/* MPS's daemon serves programs outside the jail too, so it is treated like the devices that bypass the network. */
static void add_mps_pipes(Survey *survey, const Policy *policy, const Strings *env)
{
    static const Entry pipes = {"${CUDA_MPS_PIPE_DIRECTORY:-/tmp/nvidia-mps}", BUILT_IN};
    AUTO_FREE char *dir = expanded(policy, env, pipes.text);
    AUTO_FREE char *control = dir ? path_join(dir, "control") : NULL;
    if (!control || !is_special(path_own_type(&survey->paths, control)) || entries_have(&survey->node.writable, dir))
        return;
    AUTO_RESOLVED Resolved found = resolve(&survey->paths, dir);
    const bool is_allowed =
        survey->request.job->spans_nodes || policy_choice(policy, KEY_NETWORK_FILTER_MODE) == NETWORK_OPEN;
    if (is_allowed && !is_private_anyway(dir) && !has_doubtful_link(survey, &found) &&
        is_ours_or_roots(survey, found.path) && !lock_against(policy, &pipes, dir))
        grant(survey, found.path, (Entry){xstrdup(dir), pipes.origin});
    else
        strings_take(
            &survey->node.warnings,
            format("this job cannot reach the node's MPS daemon; the user can add %s to JOB_WRITABLE_PATHS", dir));
}

void survey_job_paths(Survey *survey, const Policy *policy)
{
    const char *tmp_dir = survey->request.tmp_dir;
    if (!survey->request.job)
        return;
    AUTO_STRINGS Strings env = site_variables();
    FOR_EACH (entry, policy_list(policy, KEY_JOB_WRITABLE_PATHS))
        add_listed(survey, policy, &env, entry);
    add_mps_pipes(survey, policy, &env);
    /* The job's /tmp may lie in one of them, where an earlier step could have put a link in its place. */
    if (tmp_dir && survey->node.writable.count)
        refuse_planted(&survey->paths, tmp_dir);
}
