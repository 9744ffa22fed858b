/* What tool profiles give the jail: the user's installations, the project's own beside them, and variables. */
#include <inttypes.h>
#include <string.h>

#include "base/environment.h"
#include "base/path.h"
#include "plan/parts.h"
#include "state/kept.h"
#include "state/places.h"

static char *own_dir_of(const Survey *survey, const char *tool)
{
    return format("%s/" KEPT_TOOLS "/%s", survey->places.cache_dir, tool);
}

static void add_kept(const Policy *policy, const Survey *survey, Rules *rules)
{
    const bool shows_installations =
        policy_bool(policy, KEY_FOLLOW_TOOLCHAINS) && !policy_is_closed(policy, KEY_TOOL_READONLY);
    FOR_EACH (dir, &survey->tools.kept)
        add_rule(rules, (Rule){.kind = RULE_OWN,
                               .path = dir->entry.text,
                               .source = dir->source,
                               .writable = true,
                               .automatic = !shows_installations,
                               .origin = dir->entry.origin,
                               .why = "TOOL_KEPT"});
    FOR_EACH (tool, &survey->tools.keeping) {
        AUTO_FREE char *inside = path_join(JAIL_TOOLS_DIR, *tool);
        add_rule(rules, (Rule){.kind = RULE_OWN,
                               .path = inside,
                               .source = own_dir_of(survey, *tool),
                               .writable = true,
                               .why = "a tool's {kept} directory"});
    }
}

bool covers_kept(const Survey *survey, const char *path)
{
    AUTO_FREE char *real = resolve_path(path_map_lenient(&survey->paths), path);
    FOR_EACH (dir, &survey->tools.kept)
        FOR_EACH (mixed, &survey->tools.mixed)
            if (path_within(*mixed, real) && path_beneath(real, dir->real))
                return true;
    return false;
}

/* Whether the jail has an installation there, a kept directory, or the real one to write in. */
static bool is_available(const Survey *survey, const char *path)
{
    FOR_EACH (shown, &survey->tools.shown)
        if (path_within(shown->entry.text, path))
            return true;
    FOR_EACH (dir, &survey->tools.kept)
        if (equal(dir->entry.text, path))
            return true;
    return within_any(path, &survey->writable);
}

static bool applies(const Survey *survey, const Entry *entry)
{
    AUTO_FREE char *tool = tool_of_entry(entry);
    return strings_have(strstr(entry->text, KEPT_MARK) ? &survey->tools.keeping : &survey->tools.present, tool);
}

/*
 * NULL if the entry does not apply, which a value that starts with "?" does only if its path is available. Variables
 * are read from `env` as the jail has them, so no removed value comes back.
 */
static char *expanded(const Policy *policy, const Survey *survey, const Strings *env, const Entry *entry,
                      const char *text)
{
    const bool can_remap = survey->backend->can_remap;
    const char *home = can_remap || !survey->places.home_dir ? policy->user.home : survey->places.home_dir;
    if (!applies(survey, entry))
        return NULL;
    AUTO_FREE char *tool = tool_of_entry(entry);
    AUTO_FREE char *kept = can_remap ? path_join(JAIL_TOOLS_DIR, tool) : own_dir_of(survey, tool);
    AUTO_FREE char *with_kept = replaced(text + (*text == '?'), KEPT_MARK, kept);
    AUTO_FREE char *with_home = replaced(with_kept, "{home}", home);
    AUTO_STRINGS Strings names =
        strstr(text, SETTING_START) ? with_settings_for(&survey->tools, entry, env) : (Strings){0};
    AUTO_FREE char *value = policy_expand_with(policy, names.count ? &names : env, with_home);
    return value && (*text != '?' || is_available(survey, value)) ? take_pointer(&value) : NULL;
}

/* A link or a line outlasts the run, so it names a kept directory by a path that does too. */
static char *lasting_value(const Policy *policy, const Survey *survey, const Entry *entry, const char *text)
{
    const Request *request = &survey->request;
    AUTO_FREE char *value =
        expanded(policy, survey, request->env_is_ours ? &survey->env.passed : &request->toolchain_env, entry, text);
    FOR_EACH (dir, &survey->tools.kept)
        if (value && !survey->backend->can_remap && path_within(value, dir->entry.text))
            return format("%s%s", dir->source, value + strlen(dir->entry.text));
    return take_pointer(&value);
}

/* The rule is automatic, so it never covers a real file, such as an admin's settings. */
static void add_tool_file(const ToolFile *file, const char *content, Rules *rules)
{
    if (content && *content)
        add_rule(rules, (Rule){.kind = RULE_FILE,
                               .path = file->path,
                               .content = content,
                               .is_link = file->key == KEY_TOOL_LINKS,
                               .automatic = true,
                               .origin = file->content.origin,
                               .why = keys[file->key].name});
}

static void add_line(const Policy *policy, const Survey *survey, const ToolFile *line, Rules *rules)
{
    AUTO_FREE char *name = env_name(line->content.text);
    AUTO_FREE char *value = lasting_value(policy, survey, &line->content, line->content.text + strlen(name) + 1);
    if (!value)
        return;
    FOR_EACH (rule, &rules->list) {
        if (rule->kind == RULE_FILE && equal(rule->path, line->path)) {
            rule->content =
                format("%s%s%s=%s\n", rule->content, ends_with(rule->content, "\n") ? "" : "\n", name, value);
            return;
        }
    }
    add_tool_file(line, format("%s=%s\n", name, value), rules);
}

void add_tool_lines(const Policy *policy, const Survey *survey, Rules *rules)
{
    FOR_EACH (file, &survey->tools.files)
        if (file->key == KEY_TOOL_LINES)
            add_line(policy, survey, file, rules);
}

void add_tools(const Policy *policy, const Survey *survey, Rules *rules)
{
    add_kept(policy, survey, rules);
    FOR_EACH (shown, &survey->tools.shown)
        add_rule(rules, (Rule){.kind = RULE_READ,
                               .path = shown->entry.text,
                               .origin = shown->entry.origin,
                               .why = keys[shown->key].name,
                               .automatic = shown->is_unasked});
    FOR_EACH (file, &survey->tools.files) {
        const Entry *content = &file->content;
        if (file->key == KEY_TOOL_LINKS)
            add_tool_file(file, lasting_value(policy, survey, content, content->text), rules);
        else if (file->key != KEY_TOOL_LINES)
            add_tool_file(file, content->text, rules);
    }
}

static char *filled_in(const Assigner *to, const Entry *entry, const char *text)
{
    AUTO_STRINGS Strings env =
        strchr(text, '$') && applies(to->survey, entry) ? environment_list(to->env) : (Strings){0};
    return expanded(to->policy, to->survey, &env, entry, text);
}

/* A job has the values of the jail that submitted it, unless it was submitted with none. */
static void set_variable(const Assigner *to, const Entry *entry)
{
    AUTO_FREE char *name = env_name(entry->text);
    const bool is_inherited = to->survey->request.job && environment_get(to->env, name);
    AUTO_FREE char *value = is_inherited ? NULL : filled_in(to, entry, strchr(entry->text, '=') + 1);
    AUTO_FREE char *assignment = value ? format("%s=%s", name, value) : NULL;
    if (assignment)
        assign(to, KEY_TOOL_ENV, entry, assignment);
}

/* The project's programs go just before the user's own of that tool, so that an active environment stays first. */
static void add_to_path(const Assigner *to, const Entry *entry)
{
    const char *path = environment_get(to->env, "PATH"), *colon = strchrnul(entry->text, ':');
    AUTO_FREE char *first = xstrndup(entry->text, (size_t)(colon - entry->text));
    AUTO_FREE char *dir = path ? filled_in(to, entry, first) : NULL;
    AUTO_FREE char *other = dir && *colon ? filled_in(to, entry, colon + 1) : NULL;
    AUTO_FREE char *ended = format(":%s:", path ? path : "");
    AUTO_FREE char *own = format(":%s:", dir ? dir : "");
    AUTO_FREE char *next = format(":%s:", other ? other : "");
    if (!dir || strstr(ended, own))
        return;
    const char *at = other ? strstr(ended, next) : NULL;
    const int before = (int)(at - ended);
    AUTO_FREE char *assignment =
        at ? format("PATH=%.*s%s:%s", before, path, dir, path + before) : format("PATH=%s:%s", path, dir);
    assign(to, KEY_TOOL_PATH, entry, assignment);
}

void set_tool_variables(const Assigner *to)
{
    FOR_EACH (entry, policy_list(to->policy, KEY_TOOL_ENV))
        set_variable(to, entry);
    FOR_EACH (entry, policy_list(to->policy, KEY_TOOL_PATH))
        add_to_path(to, entry);
}

static bool is_new_topic(const Survey *survey, Notices *notices, const char *kind, const char *path)
{
    AUTO_FREE char *topic = format("%s.%016" PRIx64, kind, hash_text(HASH_START, path));
    return is_first_time(survey, notices, topic);
}

/* A person who hides a file knows that it is missing, and a file with no setting in it needs no copy. */
static bool is_missed(const Verdict *verdict, bool is_withheld)
{
    const Rule *rule = verdict->rule;
    if (rule && rule_hides(rule))
        return rule->origin.layer == LAYER_ADMIN || (is_withheld && rule->origin.layer < LAYER_ADMIN);
    return verdict->access != ACCESS_READ && verdict->access != ACCESS_WRITE && !(rule && rule->kind == RULE_FILE);
}

static void find_missing(const Survey *survey, const View *view, const Entries *files, bool are_withheld,
                         Notices *notices, Strings *missing)
{
    FOR_EACH (file, files) {
        if (path_type(&survey->paths, file->text) != S_IFREG)
            continue;
        const Verdict verdict = view_lookup(view, &survey->paths, file->text);
        if (is_missed(&verdict, are_withheld) && is_new_topic(survey, notices, "settings", file->text))
            strings_add_once(missing, file->text);
    }
}

/* Settings such as ignore-scripts and a private registry protect the user, so their absence is worth a word. */
static void tell_of_missing(const Policy *policy, const Survey *survey, const View *view, Notices *notices)
{
    AUTO_STRINGS Strings missing = {0};
    find_missing(survey, view, &policy->withheld_settings, true, notices, &missing);
    find_missing(survey, view, policy_list(policy, KEY_TOOL_SETTINGS), false, notices, &missing);
    AUTO_FREE char *list = strings_join(&missing, ", ");
    if (missing.count)
        notice(notices,
               "%s %s not copied into the jail, because of an admin's rule or your HOME_SEEDED_FILES. Tools there run "
               "without those settings, such as a private registry. This is said only once.",
               list, missing.count == 1 ? "is" : "are");
}

static const char *found_before(const Survey *survey, const Strings *search_path, const char *program)
{
    FOR_EACH (dir, search_path) {
        AUTO_FREE char *path = path_join(*dir, path_name(program));
        if (equal(path, program))
            return NULL;
        FOR_EACH (own, &survey->tools.own_programs)
            if (equal(*own, path))
                return *own;
    }
    return NULL;
}

void check_agent_programs(const Survey *survey, const Environment *env)
{
    AUTO_STRINGS Strings search_path = split(environment_get(env, "PATH"), ":");
    FOR_EACH (program, &survey->tools.agent_programs) {
        const char *own =
            program->replaced_by ? program->replaced_by : found_before(survey, &search_path, program->path);
        if (own)
            die("a jail has installed %s for this project. It would run in place of your %s, with the agent's login. "
                "To remove it, run: agent-sandbox-ctl kept remove %s",
                own, program->path, own);
    }
}

void tell_of_tools(const Policy *policy, const Survey *survey, const View *view, Notices *notices)
{
    tell_of_missing(policy, survey, view, notices);
    FOR_EACH (dir, &survey->tools.hard_linked)
        if (is_new_topic(survey, notices, "hard-links", dir->text))
            notice(notices,
                   "the files in %s are hard links, probably to your package cache, so the jail can change that cache "
                   "too. To prevent that, remove the directory and install again in the jail. This is said only once.",
                   dir->text);
    FOR_EACH (dir, &survey->tools.crowded)
        if (is_new_topic(survey, notices, "crowded", *dir))
            notice(notices,
                   "%s has too many entries to show beside the project's own%s, so it is read-only in the jail. "
                   "Install there from outside. This is said only once.",
                   *dir, survey->backend->can_remap ? "" : ", or links that only the bwrap back end can show there");
}
