/* Finds the project's repository, and what git's configuration makes it read or run. */
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "formats/settings.h"
#include "guard/git_files.h"
#include "inspect.h"
#include "policy/redact.h"

enum { INCLUDE_DEPTH_MAX = 5 };

static void report_filters_in(Inspection *self, const char *dir, const char *path)
{
    AUTO_FREE char *text = read_unplanted(&self->paths, path);
    AUTO_STRINGS Strings lines = split(text && strstr(text, "filter") ? text : NULL, "\n");
    FOR_EACH (line, &lines) {
        AUTO_STRINGS Strings words = split(*line, " \t");
        if (words.count > 1 && **words.items != '#' && strstr(*line + strlen(*words.items), "filter"))
            report(self, FINDING_GIT_FILTER, dir, *words.items, 0);
    }
}

/* The patterns that set a filter, in the .gitattributes of that directory and of each above it in the work tree. */
static void report_filters(Inspection *self, const char *dir)
{
    static Strings done;
    if (!path_within(dir, self->top) || strings_have(&done, dir))
        return;
    strings_add(&done, dir);
    AUTO_FREE char *path = path_join(dir, ".gitattributes");
    AUTO_FREE char *parent = path_parent(dir);
    report_filters_in(self, dir, path);
    report_filters(self, parent);
}

void report_tracking(Inspection *self, const char *path)
{
    AUTO_FREE char *real = resolve_real(&self->paths, path);
    AUTO_FREE char *dir = real && self->is_second_stage ? path_parent(real) : NULL;
    if (dir)
        report_filters(self, dir);
    const Tracking tracking = real ? repository_tracks(&self->repository, real) : UNTRACKED;
    if (tracking != UNTRACKED)
        report(self, FINDING_TRACKED, real, "", tracking);
}

static void guard(Inspection *self, const char *path, GuardKind kind)
{
    report(self, FINDING_GUARDED, path, "", kind);
    if (kind == GUARDED_FILE)
        report_tracking(self, path);
}

static char *from_setting(const Inspection *self, const char *base, const char *value)
{
    AUTO_FREE char *path =
        starts_with(value, "~/") ? path_join(self->policy->user.home, value + 2) : path_from(base, value);
    return path_tidy(path);
}

/* A key with no value is true. */
static bool is_true(const char *value)
{
    static const char *const words[] = {"false", "no", "off", "0"};
    for (size_t i = 0; i < COUNT(words); i++)
        if (strcasecmp(value, words[i]) == 0)
            return false;
    return true;
}

static void report_signing(Inspection *self, const char *path, const char *text)
{
    AUTO_SETTINGS Settings settings = {0};
    if (text && (strcasestr(text, "sign") || strcasestr(text, "gpg")))
        settings_parse(SYNTAX_GIT, text, &(Strings){0}, &settings);
    FOR_EACH (setting, &settings) {
        if (strings_have(WORDS("commit/gpgsign", "tag/gpgsign", "tag/forcesignannotated"), setting->key) &&
            is_true(setting->value))
            report(self, FINDING_SIGNS_COMMITS, path, "", 0);
        if (self->is_second_stage && strings_have(WORDS("gpg/format", "user/signingkey"), setting->key))
            report(self, FINDING_SIGNING_SETTING, setting->key, setting->value, 0);
    }
}

static void warn_about_config(Inspection *self, const char *path, const char *text, bool is_users)
{
    AUTO_FREE char *clean = !is_users && strchr(text, '@') ? without_secrets(self->policy, text) : NULL;
    if (clean && !equal(clean, text))
        report_warning(self, "%s seems to hold a credential, which the jail can read; move it to a credential helper",
                       path);
}

static void follow_config(Inspection *self, const char *path, int depth);

/* The files that the key names are copied in if the configuration is the user's. Included ones are followed. */
static void follow_key(Inspection *self, const char *path, const char *text, const char *key, int depth)
{
    AUTO_FREE char *dir = path_parent(path);
    AUTO_STRINGS Strings values = git_config_values(text, key);
    FOR_EACH (value, &values) {
        AUTO_FREE char *named = from_setting(self, dir, *value);
        if (!self->is_second_stage)
            read_seed(self, named, 0);
        if (starts_with(key, "core/"))
            report(self, FINDING_GIT_LIST, named, key, !self->is_second_stage);
        if (starts_with(key, "include")) {
            guard(self, named, GUARDED_GIT);
            follow_config(self, named, depth + 1);
        }
    }
}

/* Only the user's own files, which the first stage reads, bring anything into the view. A jail writes the others. */
static void follow_config(Inspection *self, const char *path, int depth)
{
    static const char *const named_files[] = {"core/excludesfile", "core/attributesfile", "commit/template"};
    const bool is_users = !self->is_second_stage;
    if (is_users && path_taint(&self->paths, path) == TAINTED) {
        strings_add_once(&self->put_off_configs, path);
        return;
    }
    AUTO_FREE char *text = depth < INCLUDE_DEPTH_MAX ? read_unplanted(&self->paths, path) : NULL;
    if (!text)
        return;
    follow_key(self, path, text, "include/path", depth);
    follow_key(self, path, text, "includeif/*/path", depth);
    for (size_t i = 0; i < COUNT(named_files); i++)
        follow_key(self, path, text, named_files[i], depth);
    report_signing(self, path, text);
    warn_about_config(self, path, text, is_users);
    AUTO_STRINGS Strings hooks = git_config_values(text, "core/hookspath");
    FOR_EACH (value, &hooks) {
        AUTO_FREE char *named = from_setting(self, self->top, *value);
        if (is_users && !path_within(self->home, named))
            report(self, FINDING_USERS_HOOKS, named, "", 0);
        guard(self, named, GUARDED_DIR);
    }
}

void read_users_git_config(Inspection *self)
{
    static const char *const names[] = {".gitconfig", ".config/git/config"};
    for (size_t i = 0; i < COUNT(names); i++) {
        AUTO_FREE char *path = path_join(self->policy->user.home, names[i]);
        guard(self, path, GUARDED_GIT);
    }
    /* XDG_CONFIG_HOME may have moved the second. */
    AUTO_FREE char *first = path_join(self->policy->user.home, names[0]);
    FOR_EACH (seed, policy_list(self->policy, KEY_HOME_SEEDED_FILES))
        if (equal(seed->text, first) || ends_with(seed->text, "/git/config"))
            follow_config(self, seed->text, 0);
    AUTO_FREE char *system = read_unplanted(&self->paths, SYSTEM_GIT_CONFIG);
    report_signing(self, SYSTEM_GIT_CONFIG, system);
}

void find_top(Inspection *self)
{
    const char *top = work_tree_around(self->policy->project);
    self->top = top && repository_may_be_shown(self->policy, top) ? top : self->policy->project;
}

/* A hook is often a link to a script in the work tree, and then that script is the hook. */
static void guard_linked_hooks(Inspection *self, const char *git_dir)
{
    AUTO_FREE char *hooks = path_join(git_dir, "hooks");
    AUTO_STRINGS Strings paths = git_dir_entries(hooks);
    FOR_EACH (path, &paths)
        if (!ends_with(*path, ".sample") && path_own_type(&self->paths, *path) == S_IFLNK)
            guard(self, *path, GUARDED_DIR);
}

/* A nested repository's hooks get no read-only mount, which would keep it from being moved or removed. */
static void guard_git_dir(Inspection *self, const char *git_dir, bool nested)
{
    const GuardedList files = git_dir_files(git_dir);
    guard(self, git_dir, GUARDED_GIT_DIRECTORY);
    FOR_EACH (file, &files)
        guard(self, file->path, nested && file->kind == GUARDED_FIXED ? GUARDED_DIR : file->kind);
    guard_linked_hooks(self, git_dir);
    AUTO_FREE char *config = path_join(git_dir, "config");
    follow_config(self, config, 0);
}

static void list_other_worktrees(Inspection *self)
{
    AUTO_FREE char *worktrees = path_join(self->repository.common_dir, "worktrees");
    AUTO_STRINGS Strings dirs = git_dir_entries(worktrees);
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *place = worktree_place(*dir);
        if (place && !equal(*dir, self->repository.git_dir))
            report(self, FINDING_OTHER_WORKTREE, *dir, place, 0);
    }
}

static void adopt_repository(Inspection *self, const Repository *found)
{
    self->repository = *found;
    report(self, FINDING_REPOSITORY, found->common_dir, found->git_dir, strlen(found->top));
    if (policy_choice(self->policy, KEY_PROJECT_ACCESS) == PROJECT_WRITE)
        strings_add(&self->paths.tainted, found->common_dir);
    guard_git_dir(self, found->common_dir, false);
    list_other_worktrees(self);
    AUTO_FREE char *attributes = path_join(found->common_dir, "info/attributes");
    report_filters_in(self, found->top, attributes);
    report_filters(self, found->top);
}

void inspect_repository(Inspection *self)
{
    const Policy *policy = self->policy;
    const Repository found = repository_around(policy->project);
    AUTO_FREE char *dot_git = path_join(policy->project, ".git");
    if (found.top && repository_may_be_shown(policy, found.top) && repository_may_be_shown(policy, found.common_dir))
        adopt_repository(self, &found);
    else if (exists(dot_git))
        report_warning(self,
                       "%s leads to a directory that does not point back, so that is not shown; if you trust it, grant "
                       "it with --rw",
                       dot_git);
    if (!self->repository.top)
        self->top = policy->project;
    guard(self, dot_git, exists(dot_git) && !is_dir(dot_git) ? GUARDED_FIXED : GUARDED_GIT_DIRECTORY);
    FOR_EACH (path, &self->put_off_configs)
        follow_config(self, *path, 0);
    FOR_EACH (pattern, &self->input[INPUT_GUARDED_FILES]) {
        AUTO_STRINGS Strings paths = path_matches(&self->paths, *pattern, false);
        FOR_EACH (path, &paths)
            report_tracking(self, *path);
    }
}

static void add_listed_submodules(Inspection *self)
{
    AUTO_FREE char *list = path_join(self->top, ".gitmodules");
    AUTO_FREE char *text = read_unplanted(&self->paths, list);
    AUTO_STRINGS Strings names = git_config_values(text, "submodule/*/path");
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = from_setting(self, self->top, *name);
        strings_add_once(&self->nested, path);
    }
    FOR_EACH (path, &self->input[INPUT_SUBMODULES])
        strings_add_once(&self->nested, *path);
}

void inspect_nested_repositories(Inspection *self)
{
    add_listed_submodules(self);
    FOR_EACH (path, &self->nested) {
        AUTO_FREE char *dot_git = path_join(*path, ".git");
        if (equal(*path, self->top) || equal(*path, self->policy->project) || !exists(dot_git))
            continue;
        if (is_dir(dot_git))
            guard_git_dir(self, dot_git, true);
        else
            guard(self, dot_git, GUARDED_FILE);
    }
}
