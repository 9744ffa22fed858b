/* Which tools the user has, which of their installations exist, and which directories the project keeps for them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "pointers/width.h"
#include "state/kept.h"
#include "state/places.h"
#include "survey/steps.h"

/* Each installation in a kept directory is a mount, and slows the launch down. */
enum { SIDE_BY_SIDE_MAX = 400 };

static bool is_writable(const Survey *survey, const char *real)
{
    return within_any(real, &survey->writable) || within_any(real, &survey->paths.tainted_for_now);
}

static void note_present(Survey *survey, const Entry *entry)
{
    AUTO_FREE char *tool = tool_of_entry(entry);
    strings_add_once(&survey->tools.present, tool);
}

static bool is_present(const Survey *survey, const Entry *entry)
{
    AUTO_FREE char *tool = tool_of_entry(entry);
    return strings_have(&survey->tools.present, tool);
}

static Strings names_in(const char *cache_dir, const char *name)
{
    AUTO_FREE char *dir = path_join(cache_dir, name);
    Strings names = {0};
    (void)list_dir(AT_FDCWD, dir, &names); /* there is none before the first launch */
    return names;
}

/* A name such as ./gradlew is a script in the project. */
static bool can_run(const Survey *survey, const Policy *policy, const char *command)
{
    const Strings *env = &survey->request.env;
    AUTO_FREE char *script = starts_with(command, "./") ? path_join(policy->project, command + 2) : NULL;
    return script ? path_own_type(&survey->paths, script) != 0
                  : env_get(env, "MODULEPATH") || is_on_path(env_get(env, "PATH"), command);
}

/* A tool counts if the user or the project has used it, or if it can be run. With modules, any tool can. */
static void find_tools(Survey *survey, const Policy *policy)
{
    const char *cache_dir = survey->places.cache_dir;
    AUTO_STRINGS Strings stored = names_in(cache_dir, KEPT_DIRS);
    survey->tools.present = names_in(cache_dir, KEPT_TOOLS);
    FOR_EACH (dir, policy_list(policy, KEY_TOOL_KEPT)) {
        AUTO_FREE char *source = kept_dir(cache_dir, policy->user.home, dir->text);
        if (strings_have(&stored, path_name(source)) || path_type(&survey->paths, dir->text))
            note_present(survey, dir);
    }
    FOR_EACH (command, policy_list(policy, KEY_TOOL_COMMANDS))
        if (!is_present(survey, command) && can_run(survey, policy, command->text))
            note_present(survey, command);
}

/* The project's lasting directory that this path without symlinks is in, or one with no source. */
static KeptDir lasting_dir_of(const Survey *survey, const KeptDirs *caches, const char *real)
{
    const KeptDirs *const lists[] = {caches, &survey->tools.kept};
    for (size_t i = 0; i < COUNT(lists); i++)
        FOR_EACH (dir, lists[i])
            if (path_within(real, dir->real))
                return *dir;
    return (KeptDir){0};
}

static KeptDirs private_caches(const Survey *survey, const Policy *policy)
{
    KeptDirs caches = {0};
    FOR_EACH (entry, policy_list(policy, KEY_PRIVATE_CACHES))
        PUSH(&caches, (KeptDir){*entry, resolve_path(&survey->paths, entry->text),
                                private_cache_dir(survey->places.cache_dir, policy->user.home, entry->text)});
    return caches;
}

static bool names_all_in(const Entries *entries, const char *dir)
{
    FOR_EACH (entry, entries)
        if (path_beneath(entry->text, dir) && strings_have(WORDS("*", "[!.]*"), path_relative(entry->text, dir)))
            return true;
    return false;
}

/* It would hide what a person has granted, unless all the user's entries show in it. */
static bool hides_grant(const Survey *survey, const Policy *policy, const KeptDir *dir)
{
    const char *path = dir->entry.text;
    const bool is_granted = policy_grants_by_name(policy, path) ||
                            (path_within(dir->real, survey->places.home)
                                 ? !survey->places.home_dir
                                 : policy_choice(policy, KEY_FILESYSTEM_MODE) == FILESYSTEM_BLACKLIST);
    return is_granted && !names_all_in(policy_list(policy, KEY_TOOL_READONLY), path) &&
           !names_all_in(policy_list(policy, KEY_SHARED_CACHES), path);
}

/* A variable can name anything, as in GOPATH=/dev/null. */
static bool could_be_dir(const Survey *survey, const char *real)
{
    AUTO_RESOLVED Resolved found = resolve(&survey->paths, real);
    return (found.problem ? found.problem == ENOENT : S_ISDIR(found.info.st_mode)) &&
           !within_any(real, WORDS("/dev", "/proc", "/sys"));
}

static bool can_be_kept(const Survey *survey, const Policy *policy, const KeptDir *dir)
{
    return could_be_dir(survey, dir->real) && !path_within(survey->places.home, dir->real) &&
           !is_writable(survey, dir->real) && !hides_grant(survey, policy, dir) &&
           !strings_have(&survey->tools.crowded, dir->real);
}

static int outer_first(const void *a, const void *b)
{
    return path_compare(((const KeptDir *)a)->real, ((const KeptDir *)b)->real);
}

static KeptDir kept_at(const Survey *survey, const Policy *policy, Entry entry)
{
    return (KeptDir){entry, resolve_path(&survey->paths, entry.text),
                     kept_dir(survey->places.cache_dir, policy->user.home, entry.text)};
}

/* A directory of installations needs to be kept by itself if it is a link, as ~/.conda/envs often is, or granted. */
static void add_inner_dirs(const Survey *survey, const Policy *policy, KeyId key, KeptDirs *all)
{
    const size_t listed = all->count;
    FOR_EACH (entry, policy_list(policy, key)) {
        AUTO_FREE char *dir = path_has_glob(entry->text) ? path_before_glob(entry->text) : NULL;
        for (size_t i = 0; dir && i < listed; i++)
            if (path_beneath(dir, all->items[i].entry.text) && path_type(&survey->paths, dir) == S_IFDIR)
                PUSH(all, kept_at(survey, policy, (Entry){take_pointer(&dir), all->items[i].entry.origin}));
    }
}

static void find_kept(Survey *survey, const Policy *policy, const KeptDirs *caches)
{
    KeptDirs all = {0};
    FOR_EACH (entry, policy_list(policy, KEY_TOOL_KEPT))
        PUSH(&all, kept_at(survey, policy, *entry));
    add_inner_dirs(survey, policy, KEY_TOOL_READONLY, &all);
    add_inner_dirs(survey, policy, KEY_SHARED_CACHES, &all);
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, outer_first);
    FOR_EACH (dir, &all) {
        if (!can_be_kept(survey, policy, dir) || lasting_dir_of(survey, caches, dir->real).source)
            continue;
        view_look_up(&survey->paths, dir->entry.text);
        if (is_present(survey, &dir->entry))
            PUSH(&survey->tools.kept, *dir);
        else if (survey->places.home_dir && path_beneath(dir->real, survey->places.home))
            PUSH(&survey->tools.idle, *dir);
    }
    free(all.items);
}

/* Whether the project has installed something of that name itself. Our own mount points there are empty. */
static bool project_has(const KeptDir *dir, const char *real)
{
    AUTO_FREE char *path = path_join(path_name(dir->source), path_relative(real, dir->real));
    AUTO_FREE char *parent = path_parent(dir->source);
    AUTO_CLOSE const int store = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int fd = store < 0 ? -1 : open_no_links(store, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return false;
    AUTO_CLOSEDIR DIR *stream = S_ISDIR(info.st_mode) ? open_dir_stream(take_fd(&fd)) : NULL;
    return stream ? next_entry(stream) != NULL : info.st_size > 0;
}

/* Where the name itself is, which may be a link. */
static char *place_of(const Survey *survey, const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FREE char *real = resolve_path(&survey->paths, parent);
    return path_join(real, path_name(path));
}

static void show(Survey *survey, const KeptDirs *caches, KeyId key, Entry entry, bool is_match)
{
    AUTO_RESOLVED Resolved found = resolve(&survey->paths, entry.text);
    const bool is_unasked = is_match || entry.origin.layer < LAYER_ADMIN || keys[key].flags & IN_TOOL;
    const Homes homes = {survey->places.home, survey->places.account_home};
    if (is_unasked && (found.problem || holds_too_much(homes, request_trusted_env(&survey->request), found.path)))
        return;
    AUTO_FREE char *place = place_of(survey, entry.text);
    const KeptDir dir = lasting_dir_of(survey, caches, place);
    if (dir.source && path_beneath(place, dir.real) && project_has(&dir, place)) {
        strings_add(&survey->tools.shadowed, place);
        return;
    }
    view_look_up(&survey->paths, entry.text);
    PUSH(&survey->tools.shown, (Installation){entry, key, is_unasked});
}

/* An absolute link to a directory beside it, as uv has for each minor version of Python. */
static bool is_alias(const Survey *survey, const char *path)
{
    AUTO_FREE char *place = place_of(survey, path);
    const Strings *target = &path_ask(&survey->paths, PATH_INFO, place)->found;
    AUTO_FREE char *dir = path_parent(path);
    return target->count && path_beneath(target->items[0], dir) && path_type(&survey->paths, path) == S_IFDIR;
}

/* Other installations refer to an alias by its usual path, where only a back end that remaps can put it by itself. */
static bool is_crowded(const Survey *survey, const Entry *entry)
{
    AUTO_FREE char *dir = path_has_glob(entry->text) ? path_before_glob(entry->text) : NULL;
    if (!dir || !path_type(&survey->paths, dir))
        return false;
    const Strings *paths = &path_ask(&survey->paths, PATH_MATCHES, entry->text)->found;
    FOR_EACH (path, paths)
        if (paths->count > SIDE_BY_SIDE_MAX || (!survey->backend->can_remap && is_alias(survey, *path)))
            return true;
    return false;
}

/* Where nothing of the project's goes beside a directory's entries, one mount shows them all. */
static bool is_shown_whole(const Survey *survey, const KeptDirs *caches, const Entry *entry, const char *dir)
{
    AUTO_FREE char *real = resolve_path(&survey->paths, dir);
    const char *rest = path_relative(entry->text, dir);
    const bool names_all = entry->origin.layer == LAYER_SHIPPED && (equal(rest, "*") || equal(rest, "[!.]*"));
    return (names_all && !lasting_dir_of(survey, caches, real).source) ||
           (strings_have(&survey->tools.crowded, real) && is_crowded(survey, entry));
}

static void note_mixed(Survey *survey, const KeptDirs *caches, const char *dir)
{
    AUTO_FREE char *real = resolve_path(&survey->paths, dir);
    if (lasting_dir_of(survey, caches, real).source)
        strings_add_once(&survey->tools.mixed, real);
}

static void show_matches(Survey *survey, const Policy *policy, const KeptDirs *caches, KeyId key, const Entry *entry)
{
    AUTO_FREE char *dir = path_before_glob(entry->text);
    if (entry->origin.layer == LAYER_SHIPPED && !path_type(&survey->paths, dir))
        return;
    if (is_shown_whole(survey, caches, entry, dir)) {
        show(survey, caches, key, (Entry){take_pointer(&dir), entry->origin}, true);
        return;
    }
    const Strings paths = path_matches(&survey->paths, entry->text, false);
    if (path_has_glob(entry->text))
        note_mixed(survey, caches, dir);
    FOR_EACH (path, &paths) {
        const bool is_match = !equal(*path, entry->text);
        if (!is_match || !entries_have(policy_list(policy, KEY_TOOL_KEPT), *path))
            show(survey, caches, key, (Entry){*path, entry->origin}, is_match);
    }
}

static void show_all(Survey *survey, const Policy *policy, const KeptDirs *caches, KeyId key)
{
    FOR_EACH (entry, policy_list(policy, key))
        show_matches(survey, policy, caches, key, entry);
}

static void find_crowded(Survey *survey, const Entries *entries)
{
    FOR_EACH (entry, entries) {
        AUTO_FREE char *dir =
            entry->origin.layer == LAYER_SHIPPED && is_crowded(survey, entry) ? path_before_glob(entry->text) : NULL;
        if (dir)
            strings_take(&survey->tools.crowded, resolve_path(&survey->paths, dir));
    }
}

/* If a person has made the user's own installations writable, the tool is left to install there. */
static bool installs_in_place(const Survey *survey, const Policy *policy, const char *tool)
{
    static const KeyId lists[] = {KEY_TOOL_READONLY, KEY_TOOL_PATH_FILES};
    for (size_t i = 0; i < COUNT(lists); i++) {
        FOR_EACH (entry, policy_list(policy, lists[i])) {
            AUTO_FREE char *owner = tool_of_entry(entry);
            AUTO_FREE char *dir = equal(owner, tool) ? path_before_glob(entry->text) : NULL;
            AUTO_FREE char *real = dir ? resolve_path(&survey->paths, dir) : NULL;
            if (real && is_writable(survey, real))
                return true;
        }
    }
    return false;
}

static void find_keeping(Survey *survey, const Policy *policy, KeyId key)
{
    FOR_EACH (entry, policy_list(policy, key)) {
        AUTO_FREE char *tool = tool_of_entry(entry);
        if (!strstr(entry->text, KEPT_MARK) || !is_present(survey, entry) || installs_in_place(survey, policy, tool))
            continue;
        AUTO_FREE char *inside = path_join(JAIL_TOOLS_DIR, tool);
        view_look_up(&survey->paths, inside);
        strings_add_once(&survey->tools.keeping, tool);
    }
}

static void find_lasting(Survey *survey, const Policy *policy, KeptDirs *caches)
{
    if (!policy_list(policy, KEY_PRIVATE_CACHES)->count)
        return;
    find_keeping(survey, policy, KEY_TOOL_ENV);
    find_keeping(survey, policy, KEY_TOOL_PATH);
    find_keeping(survey, policy, KEY_TOOL_LINES);
    find_keeping(survey, policy, KEY_TOOL_FILES);
    if (!survey->backend->can_remap && !survey->places.home_dir)
        return;
    *caches = private_caches(survey, policy);
    find_crowded(survey, policy_list(policy, KEY_TOOL_READONLY));
    find_crowded(survey, policy_list(policy, KEY_SHARED_CACHES));
    find_kept(survey, policy, caches);
}

void survey_tools(Survey *survey, const Policy *given)
{
    const Policy *policy = with_tool_settings(survey, given);
    KeptDirs caches = {0};
    find_tools(survey, policy);
    if (has_private_caches(policy)) {
        find_lasting(survey, policy, &caches);
        show_all(survey, policy, &caches, KEY_SHARED_CACHES);
    }
    find_tool_files(survey, policy);
    find_hard_links(survey, policy);
    FOR_EACH (file, &policy->withheld_settings)
        view_look_up(&survey->paths, file->text);
    if (policy_bool(policy, KEY_FOLLOW_TOOLCHAINS)) {
        show_all(survey, policy, &caches, KEY_TOOL_READONLY);
        show_all(survey, policy, &caches, KEY_TOOL_PATH_FILES);
    }
    find_shadows(survey, policy);
}
