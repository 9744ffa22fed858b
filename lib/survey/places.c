/* Our own directories: where they are on the host, and where the jail will see them. */
#include "state/places.h"

#include <sys/statvfs.h>

#include "base/cache.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "draft/draft.h"
#include "state/find.h"
#include "state/runtime.h"
#include "survey/libraries.h"
#include "survey/steps.h"

void survey_places(Survey *survey, const Policy *policy)
{
    Places *places = &survey->places;
    const char *runtime = runtime_dir(!survey->request.only_looking);
    const int home_access = policy_choice(policy, KEY_HOME_ACCESS);
    places->run_id = survey->request.run_id ? survey->request.run_id : new_run_id();
    places->runtime_dir = runtime ? runtime : runtime_dir_name();
    /* If the name is taken and no substitute can be recorded, the run gets a directory of its own, and no caches. */
    const bool is_usable = runtime || (survey->request.only_looking && !exists(places->runtime_dir));
    places->run_dir = format(is_usable ? "%s/%s" : "%s-%s", places->runtime_dir, places->run_id);
    places->shared_dir = path_join(places->run_dir, "shared");
    places->prefix = prefix_dir();
    places->farm_start = cache_path(runtime ? runtime : places->run_dir, "farm", hash_text(HASH_START, places->prefix));
    places->home = resolve_path(&survey->paths, policy->user.home);
    places->account_home = resolve_path(&survey->paths, policy->user.account_home);
    if (home_access != HOME_WRITE && home_access != HOME_READ)
        places->home_dir = path_join(places->run_dir, "home");
    places->cache_dir = project_cache_dir(policy_text(policy, KEY_CACHE_DIR), policy->project);
    places->project_state = project_state_dir(policy->project);
    places->drafts_dir = policy_text(policy, KEY_DRAFT_DIR) ? draft_store(policy).dir : NULL;
}

static void add_user_dir(const Survey *survey, const Policy *policy, Strings *dirs, char *chosen, const char *in_home)
{
    AUTO_FREE char *current = chosen;
    AUTO_FREE char *usual = format("%s/%s/agent-sandbox", policy->user.account_home, in_home);
    add_block(survey, dirs, current);
    if (!equal(current, usual))
        add_block(survey, dirs, usual);
}

static void add_earlier_places(const Survey *survey, Strings *dirs, const char *place)
{
    AUTO_FREE char *links = path_join(place, "state/" STATE_EARLIER_NAME);
    AUTO_STRINGS Strings names = {0};
    (void)list_dir(AT_FDCWD, links, &names); /* most have moved only once */
    FOR_EACH (name, &names) {
        AUTO_FREE char *earlier = moved_state(links, *name);
        if (earlier)
            add_block(survey, dirs, earlier);
    }
}

static void add_moved_state(const Survey *survey, Strings *dirs)
{
    static const char *const links[] = {STATE_MOVED_NAME, STATE_MOVING_NAME};
    for (size_t left = dirs->count; left--;) {
        for (size_t i = 0; i < COUNT(links); i++) {
            AUTO_FREE char *place = moved_state(dirs->items[left], links[i]);
            if (!place || strings_have(dirs, place))
                continue;
            add_block(survey, dirs, place);
            add_earlier_places(survey, dirs, place);
        }
    }
}

static void look_up_ours(Survey *survey, const Policy *policy)
{
    static const char *const installed[] = {"libexec/agent-sandbox", "share/agent-sandbox",
                                            "share/modulefiles/agent-sandbox", "bin/agent-sandbox",
                                            "bin/agent-sandbox-ctl"};
    Places *places = &survey->places;
    for (size_t i = 0; i < COUNT(installed); i++) {
        AUTO_FREE char *path = path_join(places->prefix, installed[i]);
        add_block(survey, &places->installed, path);
    }
    places->libraries = own_libraries();
    FOR_EACH (library, &places->libraries)
        view_look_up(&survey->paths, *library);
    FOR_EACH (path, &policy->config_paths)
        view_look_up_block(&survey->paths, *path);
    add_user_dir(survey, policy, &places->config_dirs, user_config_dir(), ".config");
    add_user_dir(survey, policy, &places->private_dirs, home_state_dir(), ".local/state");
    add_moved_state(survey, &places->private_dirs);
    add_user_dir(survey, policy, &places->private_dirs, home_cache_dir(), ".cache");
    if (!equal(places->runtime_dir, usual_runtime_dir()) && is_private_dir(usual_runtime_dir()))
        add_block(survey, &places->private_dirs, usual_runtime_dir());
    const bool has_caches = policy_choice(policy, KEY_HOME_ACCESS) != HOME_RESTRICTED;
    AUTO_FREE char *all_caches =
        has_caches && policy_text(policy, KEY_CACHE_DIR) ? path_parent(places->cache_dir) : NULL;
    const char *const hidden[] = {places->runtime_dir, places->run_dir, places->drafts_dir, all_caches};
    for (size_t i = 0; i < COUNT(hidden); i++)
        if (hidden[i])
            view_look_up_block(&survey->paths, hidden[i]);
    if (has_caches)
        view_look_up(&survey->paths, places->cache_dir);
}

/* Goes by the nearest directory that exists. */
static bool can_run_programs_in(const char *dir)
{
    struct statvfs info;
    AUTO_FREE char *parent = path_parent(dir);
    if (statvfs(dir, &info) == 0)
        return !(info.f_flag & (ST_NOEXEC | ST_RDONLY));
    return !equal(parent, dir) && can_run_programs_in(parent);
}

/* Many sites mount /tmp with noexec, and git would pass over the hooks there. */
static const char *copies_dir(const Places *places)
{
    AUTO_FREE char *lasting = run_state_dir(places->run_id);
    const char *dir = can_run_programs_in(places->run_dir) ? places->run_dir
                      : can_run_programs_in(lasting)       ? lasting
                                                           : NULL;
    return dir ? path_join(dir, COPIES_NAME) : NULL;
}

void survey_inside(Survey *survey, const Policy *policy)
{
    static const char *const mount_points[] = {JAIL_RUN_DIR, JAIL_SLURM_DIR, JAIL_TOOLS_DIR};
    Places *places = &survey->places;
    const bool can_remap = survey->backend->can_remap;
    survey->inside.run_dir = can_remap ? JAIL_RUN_DIR : places->shared_dir;
    survey->inside.bin_dir = path_join(survey->inside.run_dir, "bin");
    /* These exist only if we run inside another jail, whose files are not this one's. */
    for (size_t i = 0; i < COUNT(mount_points); i++) {
        path_map_omit(&survey->paths, mount_points[i]);
        view_look_up(&survey->paths, mount_points[i]);
    }
    look_up_ours(survey, policy);
    if (can_remap) {
        places->copies_dir = copies_dir(places);
        return;
    }
    places->tmp_dir = survey->request.tmp_dir ? survey->request.tmp_dir : path_join(places->run_dir, "tmp");
    view_look_up(&survey->paths, places->tmp_dir);
    view_look_up(&survey->paths, places->project_state);
}
