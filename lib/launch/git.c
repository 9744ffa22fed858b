/* Writes the settings for git inside the jail. They hold for any git there, with or without the stub. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "jail/git_settings.h"
#include "launch/steps.h"

#define ATTRIBUTES_NAME "git-attributes"
#define IGNORE_NAME "git-ignore"
#define PROJECT_NAME "git-project.conf"

/* gc would take an unseen worktree for deleted, and could not lock the reflog of a read-only one. */
#define GC_SETTINGS "[gc]\nworktreePruneExpire = never\nreflogExpire = never\nreflogExpireUnreachable = never\n"

static Buf attributes, ignored;

static void write_setting(const LaunchSpec *spec, const char *name, const char *text)
{
    AUTO_FREE char *path = path_join(spec->shape.shared_dir, name);
    if (!replace_file(AT_FDCWD, path, text, strlen(text), S_IRUSR | S_IWUSR))
        die_errno("cannot write %s for the jail; check that /tmp has room", path);
}

static void write_main_settings(const LaunchSpec *spec, const char *for_masks)
{
    AUTO_FREE char *text = format(GC_SETTINGS "%s%s", spec->git.signing_settings, for_masks);
    write_setting(spec, GIT_SETTINGS_NAME, text);
}

/* Our lines come first, so that a filter of the user's own is never switched off. */
static void write_attributes(const LaunchSpec *spec)
{
    const GitPlan *git = &spec->git;
    AUTO_FREE char *lines = format("%s%s", attributes.data, git->users_attributes);
    AUTO_FREE char *settings = format("[core]\nattributesFile = %s/" ATTRIBUTES_NAME "\n"
                                      "[filter \"agent-sandbox\"]\nrequired = true\nsmudge = cat\n"
                                      "clean = exec %s/git-stub " GIT_FILTER_OPTION " %%f\n",
                                      git->run_dir, git->run_dir);
    /* The PATH farm has the stub only if git was installed at the launch, and a module may bring one later. */
    AUTO_FREE char *stub = helper_path("git-stub");
    AUTO_FREE char *link = path_join(spec->shape.shared_dir, "git-stub");
    if (symlink(stub, link) < 0 && errno != EEXIST)
        die_errno("cannot make the link %s for the jail", link);
    write_setting(spec, ATTRIBUTES_NAME, lines);
    write_main_settings(spec, settings);
}

/* The patterns are paths from the top of the project's work tree, so no other repository gets them. */
static void write_ignored(const LaunchSpec *spec)
{
    const GitPlan *git = &spec->git;
    AUTO_FREE char *lines = format("%s\n%s", git->users_ignore, ignored.data);
    AUTO_FREE char *project = format("[core]\nexcludesFile = %s/" IGNORE_NAME "\n", git->run_dir);
    AUTO_FREE char *pattern = git_pattern(git->git_dir);
    AUTO_FREE char *doubled = replaced(pattern, "\\", "\\\\");
    AUTO_FREE char *quoted = replaced(doubled, "\"", "\\\"");
    AUTO_FREE char *condition = format("[includeIf \"gitdir:%s\"]\npath = " PROJECT_NAME "\n", quoted);
    write_setting(spec, IGNORE_NAME, lines);
    write_setting(spec, PROJECT_NAME, project);
    write_setting(spec, GIT_IGNORING_NAME, condition);
}

/* The filter goes by the name alone, which stays right when a directory is renamed. */
static void note_mask(const LaunchSpec *spec, const char *path, bool is_dir)
{
    const GitPlan *git = &spec->git;
    const bool is_in_tree = git->top && path_beneath(path, git->top);
    if (!is_in_tree && verdict_above(&spec->view, path).access != ACCESS_WRITE)
        return;
    AUTO_FREE char *name = git_pattern(path_name(path));
    AUTO_FREE char *whole = is_in_tree ? git_pattern(path_relative(path, git->top)) : NULL;
    if (git->users_attributes && !is_dir)
        buf_format(&attributes, "%s filter=agent-sandbox\n", name);
    if (git->users_ignore && whole)
        buf_format(&ignored, "/%s\n", whole);
}

static void write_all_settings(const LaunchSpec *spec)
{
    if (attributes.size)
        write_attributes(spec);
    else
        write_main_settings(spec, "");
    if (ignored.size)
        write_ignored(spec);
}

void git_write_settings(const LaunchSpec *spec)
{
    FOR_EACH (op, &spec->view.ops)
        if (spec->backend->can_mask && (op->kind == OP_MASK_FILE || op->kind == OP_MASK_DIR))
            note_mask(spec, op->path, op->is_dir);
    write_all_settings(spec);
}

void git_add_mask(const LaunchSpec *spec, const char *path, bool is_dir)
{
    static Strings added;
    if (strings_have(&added, path))
        return;
    strings_add(&added, path);
    note_mask(spec, path, is_dir);
    write_all_settings(spec);
}

/* The stub cannot see the real files, but must know which of them have edits that git has not seen. */
void git_write_times(const Launch *launch)
{
    static uint64_t written;
    AUTO_BUF Buf times = {0};
    struct stat info;
    FOR_EACH (item, &launch->secrets.followed) {
        if (item->is_under_draft || item->file < 0 || fstat(item->file, &info) < 0)
            continue;
        AUTO_FREE char *time = format("%lld:%ld", (long long)info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
        buf_add_string(&times, item->secret.real);
        buf_add_string(&times, time);
    }
    const uint64_t hash = times.size ? hash_bytes(HASH_START, times.data, times.size) : 0;
    AUTO_FREE char *path = path_join(launch->spec->shape.shared_dir, GIT_MASK_TIMES_NAME);
    if (hash != written && replace_file(AT_FDCWD, path, times.data, times.size, S_IRUSR | S_IWUSR))
        written = hash; /* otherwise the next round tries again */
}
