/* The hooks, MCP servers and other commands that agents' settings name. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "base/helper.h"
#include "base/path.h"
#include "formats/settings.h"
#include "shell.h"

enum { PORT_MAX = 65535, PORTS_MAX = 20 };

/* Returns the end of the string that starts at that quote. */
static const char *read_string(const char *at, Buf *out)
{
    const char quote = *at++;
    buf_text(out, "");
    for (; *at && *at != quote; at++) {
        const bool is_escape = *at == '\\' && quote == '"' && at[1];
        at += is_escape;
        buf_add(out, !is_escape ? at : *at == 'n' ? "\n" : *at == 't' ? " " : at, 1);
    }
    return at + (*at != '\0');
}

static const char *read_token(const char *at, Buf *out)
{
    size_t length = 0;
    if (*at == '"' || *at == '\'')
        return read_string(at, out);
    while (isalnum((unsigned char)at[length]) || at[length] == '_')
        length++;
    buf_add(out, at, length);
    return at + (length ? length : 1);
}

/* A variable that the settings give to every hook, or with which a server finds its code. */
static bool is_variable(const char *key, const char *member)
{
    return equal(key, "env") || pointers_list_has("libraries", member);
}

/* Other strings may hold secrets and must not be recorded. */
static bool is_recorded(const char *key, const char *member, const char *string)
{
    if (is_variable(key, member))
        return (*string == '/' || starts_with(string, "~/") || starts_with(string, "${HOME}/")) &&
               env_name_valid(member) && !pointers_list_has("not-software", member) && !strstr(string, "://");
    return pointers_list_has("command-member", member) &&
           (!strcasestr(member, "url") || strstr(string, "://localhost:") || strstr(string, "://127."));
}

/* Each is "KEY<tab>MEMBER<tab>STRING". */
static void add_commands(const Setting *setting, Strings *commands)
{
    AUTO_FREE char *member = xstrdup(path_name(setting->key));
    for (const char *at = setting->value; *at;) {
        AUTO_BUF Buf token = {0};
        const bool is_string = *at == '"' || *at == '\'';
        at = read_token(at, &token);
        const char next = at[strspn(at, " \t")];
        if (token.size && (next == ':' || next == '=')) {
            free(member);
            member = buf_take(&token);
        } else if (is_string && token.size && is_recorded(setting->key, member, token.data)) {
            strings_take(commands, format("%s\t%s\t%s", setting->key, member, token.data));
        }
    }
}

bool read_commands(const char *watch, Strings *commands)
{
    const Strings *patterns = pointers_listed("command-key");
    AUTO_FREE char *text = watch_text(watch);
    AUTO_SETTINGS Settings settings = {0};
    if (!text ||
        !settings_parse(watch_kind(watch) == WATCH_TOML ? SYNTAX_TOML : SYNTAX_JSON, text, patterns, &settings))
        return false;
    FOR_EACH (setting, &settings)
        if (key_is_named(setting->key, patterns) && !strchr(setting->key, '\t'))
            add_commands(setting, commands);
    return true;
}

void list_commands(Reader *in)
{
    AUTO_FREE char *watch = get_text(in);
    AUTO_STRINGS Strings commands = {0};
    AUTO_BUF Buf answer = {0};
    put_u32(&answer, read_commands(watch, &commands));
    put_strings(&answer, &commands);
    helper_reply(&answer);
}

/* ~/.claude.json has the servers of every project. Returns the rest of the key, or NULL if it is another project's. */
static const char *key_for_project(const Inspection *self, const char *key)
{
    const char *const dirs[] = {self->policy->project, self->top};
    for (size_t i = 0; i < COUNT(dirs); i++) {
        AUTO_FREE char *dir = replaced(dirs[i], "/", "%");
        AUTO_FREE char *start = format("projects/%s/", dir);
        if (starts_with(key, start))
            return key + strlen(start);
    }
    return starts_with(key, "projects/") ? NULL : key;
}

static char *describe(const char *key, const char *file)
{
    AUTO_STRINGS Strings parts = split(key, "/");
    const bool is_server = starts_with(key, "mcp");
    if (parts.count > 1 && (is_server || starts_with(key, "hooks/")))
        return format("the %s %s in %s needs", is_server ? "MCP server" : "hook", parts.items[1], file);
    return format("the setting %s in %s needs", key, file);
}

static void report_port(Inspection *self, const Pointer *pointer, const char *url)
{
    const char *colon = strchr(strstr(url, "://") + 1, ':');
    const long port = colon ? strtol(colon + 1, NULL, 10) : 0;
    static size_t count;
    if (port > 0 && port <= PORT_MAX && count++ < PORTS_MAX)
        report(self, FINDING_NEEDED_PORT, "", pointer->user, (size_t)port);
}

/* A hook's command is for a shell. A server's, like each of its arguments, is one word. */
static void follow_string(Inspection *self, Pointer pointer, const char *member, const char *string, bool is_server)
{
    AUTO_FREE char *word = format("\"%s\"", string);
    const bool is_command = strcasestr(member, "command");
    if (strcasestr(member, "url")) {
        report_port(self, &pointer, string);
    } else if (is_command && (!is_server || *string != '/')) {
        read_shell(self, pointer, string);
    } else {
        AUTO_STRINGS Strings paths = shell_paths(&(Shell){self, pointer, 0}, strchr(string, ' ') ? word : string);
        FOR_EACH (path, &paths) {
            pointer.target = path_type(&self->paths, *path) == S_IFDIR ? TO_PACKAGE : TO_SCRIPT;
            follow(self, pointer, *path);
        }
        if (!paths.count && strchr(string, ' '))
            read_shell(self, pointer, string);
    }
}

static void follow_sighting(Inspection *self, Pointer pointer, const Sighting *command)
{
    AUTO_FREE char *text = xstrdup(command->text);
    char *string = text;
    const char *key = key_for_project(self, strsep(&string, "\t")), *member = strsep(&string, "\t");
    AUTO_FREE char *user = key ? describe(key, pointer.holder) : NULL;
    pointer.user = user;
    AUTO_FREE char *assignment = format("%s=\"%s\"", member, string);
    if (key && is_variable(key, member))
        read_shell(self, pointer, assignment);
    else if (key)
        follow_string(self, pointer, member, string, starts_with(key, "mcp"));
}

/* What git tracks may have been written by anyone. */
static void read_hook_file(Inspection *self, const char *path, Author author, bool is_active)
{
    AUTO_RESOLVED Resolved found = resolve(&self->paths, path);
    AUTO_FREE char *watch = watch_name(ends_with(path, ".toml") ? WATCH_TOML : WATCH_JSON, found.path);
    const bool is_projects = path_beneath(path, self->policy->project);
    const bool is_tainted = within_any(found.path, &self->paths.tainted),
               is_planted = planted_link(&self->paths, &found);
    AUTO_SIGHTINGS Sightings commands = {0};
    if (is_tainted && (is_active || within_any(found.path, &self->input[INPUT_WRITABLE])) &&
        (is_active || !strings_have(&self->record.judged, watch)))
        commands = record_judge(&self->record, watch,
                                is_projects && !found.problem &&
                                    repository_tracks(&self->repository, found.path) != UNTRACKED);
    else if (is_active)
        (void)watch_scan(watch, read_commands, &commands); /* a damaged file is warned of elsewhere */
    /* The variables come first, as the commands may use them. */
    for (size_t i = 0; is_active && i < 2 * commands.count; i++) {
        const Sighting *command = &commands.items[i % commands.count];
        const bool is_own = !is_planted && (!is_tainted || command->is_own);
        const Pointer pointer = {TO_SCRIPT, !is_own ? BY_ANYONE : is_projects ? BY_PROJECT : author, path, NULL, 0};
        if (starts_with(command->text, "env\t") == (i < commands.count))
            follow_sighting(self, pointer, command);
    }
}

void follow_sites_commands(Inspection *self)
{
    const Strings *files = pointers_listed("site-settings");
    FOR_EACH (agent, &self->policy->agents) {
        AUTO_FREE char *start = format("%s=", agent->name);
        FOR_EACH (file, files)
            if (agent->active && starts_with(*file, start) &&
                path_taint(&self->paths, *file + strlen(start)) != TAINTED)
                read_hook_file(self, *file + strlen(start), BY_ROOT, true);
    }
}

void follow_agents_commands(Inspection *self)
{
    FOR_EACH (path, &self->input[INPUT_HOOK_FILES])
        read_hook_file(self, *path, BY_USER, true);
    FOR_EACH (path, &self->input[INPUT_OTHER_HOOK_FILES])
        read_hook_file(self, *path, BY_USER, false);
}
