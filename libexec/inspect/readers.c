/* The order in which pointers are looked for, and the readers for variables, settings and links in home. */
#include <ctype.h>
#include <string.h>

#include "base/environment.h"
#include "base/path.h"
#include "shell.h"

/* As in NODE_OPTIONS="--require FILE". */
static void follow_options(Inspection *self, Pointer pointer, const char *options)
{
    AUTO_STRINGS Strings words = split(options, " =\"");
    for (size_t i = 1; i < words.count; i++)
        if (pointers_list_has("loads-script", words.items[i - 1]))
            follow(self, pointer, words.items[i]);
}

static void follow_variables(Inspection *self)
{
    FOR_EACH (variable, &self->input[INPUT_PATH_VARIABLES]) {
        AUTO_FREE char *name = env_name(*variable);
        AUTO_FREE char *holder = format("$%s", name);
        AUTO_FREE char *user = format("%s names", holder);
        Pointer pointer = {.holder = holder};
        if (pointers_list_has("options", name))
            follow_options(self, (Pointer){TO_SCRIPT, BY_USER, holder, user, 0}, *variable + strlen(name) + 1);
        if (!listed_target(name, "", &pointer.target))
            continue;
        pointer.user = pointer.target == TO_CERTIFICATES ? user : NULL;
        follow_each(self, pointer, *variable + strlen(name) + 1);
    }
}

static void follow_values(Inspection *self, Pointer pointer, const char *values)
{
    AUTO_STRINGS Strings words = split(strchr(values, '/') ? values : NULL, "\"',[] \t\r");
    FOR_EACH (word, &words) {
        AUTO_STRINGS Strings paths =
            shell_expand(&(Shell){self, pointer, 0}, *word + (starts_with(*word, "file://") ? strlen("file://") : 0));
        FOR_EACH (path, &paths) {
            if (self->is_second_stage)
                follow_each(self, pointer, *path);
            else if (pointer.target == TO_CERTIFICATES && **path == '/')
                report(self, FINDING_AUTHORITY, *path, "", 0);
        }
    }
}

/* Most settings files have lines of KEY = VALUE, KEY: VALUE or KEY VALUE. A list goes on in the indented lines below.
 */
static void read_keys(Inspection *self, Pointer pointer, const char *text)
{
    AUTO_STRINGS Strings lines = split(text, "\n");
    AUTO_FREE char *user = format("a setting in %s names", pointer.holder);
    bool is_listed = false;
    FOR_EACH (line, &lines) {
        const char *start = *line + strspn(*line, " \t\"-");
        AUTO_FREE char *key = isalpha((unsigned char)*start) ? xstrndup(start, strcspn(start, " \t=:\"")) : NULL;
        if (key && !starts_with(start, "file:"))
            is_listed = listed_target(strrchr(key, '.') ? strrchr(key, '.') + 1 : key, "-key", &pointer.target);
        pointer.user = pointer.target == TO_CERTIFICATES ? user : NULL;
        const char *values = key ? start + strlen(key) + strspn(start + strlen(key), " \t=:\"") : start;
        if (is_listed && !strchr("#;", *start))
            follow_values(self, pointer, values);
    }
    if (self->is_second_stage && strstr(pointer.holder, "git"))
        read_git_programs(self, pointer, text);
}

static void follow_seeds(Inspection *self)
{
    FOR_EACH (path, &self->seeds) {
        const bool is_shell = pointers_list_has("shell-name", path_name(*path));
        read_by_author(self, (Pointer){TO_SHELL_FILE, BY_USER, *path, NULL, 0}, WATCH_LINES,
                       is_shell ? read_shell : read_keys);
    }
}

/* This is done in the first stage, because the key broker will trust these files. */
void find_authorities(Inspection *self)
{
    FOR_EACH (path, &self->seeds)
        if (self->input[INPUT_INTERCEPTS].count && !pointers_list_has("shell-name", path_name(*path)))
            read_by_author(self, (Pointer){TO_SHELL_FILE, BY_USER, *path, NULL, 0}, WATCH_LINES, read_keys);
}

/* Only dot directories are set-ups. Any other that the user shows holds data, whose links are not ours to follow. */
static void follow_set_ups(Inspection *self)
{
    const char *home = self->policy->user.home;
    FOR_EACH (entry, policy_list(self->policy, KEY_HOME_READONLY)) {
        AUTO_RESOLVED Resolved found = resolve(&self->paths, entry->text);
        if (!found.problem && S_ISDIR(found.info.st_mode) && !planted_link(&self->paths, &found) &&
            path_beneath(entry->text, home) && *path_relative(entry->text, home) == '.' &&
            !is_too_wide(self, found.path))
            read_tree(self, (Pointer){.target = TO_DOTFILE, .holder = entry->text}, found.path);
    }
}

static void follow_state_links(Inspection *self)
{
    FOR_EACH (link, &self->input[INPUT_STATE_LINKS]) {
        AUTO_FREE char *user = format("the link %s leads to", *link);
        follow(self, (Pointer){TO_STATE, BY_USER, *link, user, 0}, *link);
    }
}

/* Each watch that this jail can write is judged now, or the run's review would take the user's changes for planted. */
static void report_record(Inspection *self)
{
    AUTO_STRINGS Strings watches = record_watches(&self->record, &self->input[INPUT_WRITABLE]);
    FOR_EACH (watch, &watches)
        if (!watch_is_of_state(*watch) && !strings_have(&self->record.judged, *watch)) {
            Sightings unused = record_judge(&self->record, *watch, false);
            sightings_free(&unused);
        }
    FOR_EACH (change, &self->record.changes)
        report(self, FINDING_RECORD_CHANGE, "", *change, 0);
}

void follow_pointers(Inspection *self)
{
    if (!self->input[INPUT_STATE_DIR].count)
        die("inspect: the request is damaged");
    self->record = record_open(self->input[INPUT_STATE_DIR].items[0], &self->input[INPUT_WAS_WRITABLE], read_commands);
    self->record.top = self->top;
    /* A project that is first opened as untrusted code has no pointers of the user's. */
    self->record.unwanted = policy_uses_own_setup(self->policy) ? NULL : self->policy->project;
    follow_agents_commands(self);
    follow_state_links(self);
    follow_repository(self);
    follow_variables(self);
    follow_seeds(self);
    if (policy_uses_own_setup(self->policy))
        follow_set_ups(self);
    report_record(self);
}
