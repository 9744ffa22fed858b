/* What git is pointed at: other stores of objects, hooks, and the programs that the user's configuration names. */
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "formats/settings.h"
#include "pointers.h"

static void read_alternates(Inspection *self, Pointer pointer, const char *text)
{
    AUTO_FREE char *info = path_parent(pointer.holder);
    AUTO_FREE char *objects = path_parent(info);
    AUTO_STRINGS Strings lines = split(text, "\n");
    FOR_EACH (line, &lines) {
        AUTO_FREE char *path = path_from(objects, *line);
        if (**line != '#')
            follow(self, pointer, path);
    }
}

void follow_alternates(Inspection *self, Pointer outer, const char *objects)
{
    AUTO_FREE char *file = path_join(objects, "info/alternates");
    AUTO_FREE char *user = format("%s names", file);
    Pointer pointer = pointer_within(outer, file, TO_STORE);
    pointer.user = user;
    read_by_author(self, pointer, WATCH_LINES, read_alternates);
}

static char *named_path(const Inspection *self, const char *base, const char *value, const char *inner)
{
    AUTO_FREE char *dir =
        starts_with(value, "~/") ? path_join(self->policy->user.home, value + 2) : path_from(base, value);
    return path_join(dir, inner);
}

static void follow_key(Inspection *self, Pointer pointer, const char *text, const char *key, Target target)
{
    const bool is_store = target == TO_LARGE_FILES;
    const char *git_dir = self->repository.top ? self->repository.common_dir : self->top;
    AUTO_STRINGS Strings values = git_config_values(text, key);
    AUTO_FREE char *user = format("%s in %s names", is_store ? "lfs.storage" : "core.hooksPath", pointer.holder);
    pointer.target = target;
    pointer.user = user;
    FOR_EACH (value, &values) {
        AUTO_FREE char *path = named_path(self, is_store ? git_dir : self->top, *value, is_store ? "objects" : ".");
        follow(self, pointer, path);
    }
}

/* Only the lines with these two keys are recorded, without their sections. */
static void read_repositorys_config(Inspection *self, Pointer pointer, const char *lines)
{
    AUTO_FREE char *text =
        within_any(pointer.holder, &self->paths.tainted) ? format("[any]\n%s", lines) : xstrdup(lines);
    follow_key(self, pointer, text, "*/storage", TO_LARGE_FILES);
    follow_key(self, pointer, text, "*/hookspath", TO_HOOKS);
}

/* Credential helpers, ssh commands and signing programs are left out, as their keys are hidden. */
void read_git_programs(Inspection *self, Pointer pointer, const char *text)
{
    const Strings *patterns = pointers_listed("git-program");
    AUTO_SETTINGS Settings settings = {0};
    if (!strchr(text, '/') || !settings_parse(SYNTAX_GIT, text, patterns, &settings))
        return;
    follow_key(self, pointer, text, "lfs/storage", TO_LARGE_FILES);
    follow_key(self, pointer, text, "core/hookspath", TO_HOOKS);
    pointer = (Pointer){TO_SCRIPT, pointer.author, pointer.holder, NULL, 0};
    FOR_EACH (setting, &settings)
        if (strchr(setting->value, '/') && setting_matches(setting, patterns))
            read_shell(self, pointer, setting->value + (*setting->value == '!'));
}

/* A project with no repository is watched too, as the user may make one later. */
void follow_repository(Inspection *self)
{
    AUTO_FREE char *git_dir =
        self->repository.top ? xstrdup(self->repository.common_dir) : path_join(self->policy->project, ".git");
    AUTO_FREE char *objects = path_join(git_dir, "objects");
    AUTO_FREE char *config = path_join(git_dir, "config");
    AUTO_FREE char *hooks = path_join(git_dir, "hooks");
    const Pointer pointer = {TO_SCRIPT, BY_USER, config, "a hook", 0};
    follow_alternates(self, pointer, objects);
    read_by_author(self, pointer, WATCH_GIT, read_repositorys_config);
    follow_links_in(self, pointer, hooks);
}
