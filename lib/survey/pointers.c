/* The front end's share in following pointers. It judges the links in agents' state, which needs no parser. */
#include <stdlib.h>
#include <string.h>

#include "base/cache.h"
#include "base/environment.h"
#include "base/path.h"
#include "pointers/list.h"
#include "pointers/record.h"
#include "policy/variable_rules.h"
#include "survey/steps.h"

/* Logins, transcripts and sockets keep their own rules, wherever they lead. */
static bool has_own_rules(const Agent *agent, const char *name)
{
    FOR_EACH (entry, &agent->values[KEY_AGENT_PER_PROJECT])
        if (path_within(entry->text, name))
            return true;
    return entries_have(&agent->values[KEY_AGENT_PRIVATE], name) ||
           entries_have(&agent->values[KEY_AGENT_LOGIN_FILES], name);
}

/* `dir` is as the profile names it. */
static void judge_links(Survey *survey, const Policy *policy, const Agent *agent, Record *record, WatchKind kind,
                        const char *dir, const char *real)
{
    AUTO_FREE char *watch = watch_name(kind, real);
    AUTO_SIGHTINGS Sightings links = record_judge(record, watch, false);
    FOR_EACH (link, &links) {
        AUTO_FREE char *path = sighted_link(link);
        AUTO_FREE char *name = path_join(dir, path_relative(path, real));
        if (has_own_rules(agent, name) || !policy_bool(policy, KEY_SHARE_AGENT_LOGINS))
            continue;
        strings_add(&survey->pointers.state_links, path);
        if (link->is_own && policy_uses_own_setup(policy))
            strings_add(&survey->paths.own_links, link->text);
    }
}

static void judge_state(Survey *survey, const Policy *policy, const Agent *agent, Record *record, const char *state)
{
    AUTO_RESOLVED Resolved found = resolve(&survey->paths, state);
    if (link_beneath(&found, &survey->paths.tainted))
        return;
    judge_links(survey, policy, agent, record, WATCH_STATE, state, found.path);
    const Strings *names = pointers_listed("state-directory");
    FOR_EACH (name, names) {
        AUTO_FREE char *dir = path_join(state, *name);
        AUTO_FREE char *real = path_join(found.path, *name);
        judge_links(survey, policy, agent, record, WATCH_STATE_TREE, dir, real);
    }
}

/* Each watch that this jail can write is judged now, or the run's review would take the user's new links for planted.
 */
static void judge_the_rest(const Survey *survey, Record *record)
{
    AUTO_STRINGS Strings watches = record_watches(record, &survey->writable);
    FOR_EACH (watch, &watches)
        if (watch_is_of_state(*watch) && !strings_have(&record->judged, *watch)) {
            Sightings unused = record_judge(record, *watch, false);
            sightings_free(&unused);
        }
}

static void find_usual_links(Survey *survey)
{
    const Strings *links = pointers_listed("usual-link");
    FOR_EACH (link, links) {
        AUTO_FREE char *dir = path_parent(*link);
        if (path_own_type(&survey->paths, dir) == S_IFDIR &&
            S_ISLNK(path_ask(&survey->paths, PATH_INFO, *link)->info.st_mode))
            strings_add(&survey->pointers.usual_links, *link);
    }
}

void survey_links(Survey *survey, const Policy *policy)
{
    AUTO_FREE char *state = user_state_dir();
    Record record = record_open(state, &survey->pointers.was_writable, NULL);
    FOR_EACH (agent, &policy->agents)
        FOR_EACH (dir, &agent->values[KEY_AGENT_STATE])
            if (agent->active)
                judge_state(survey, policy, agent, &record, dir->text);
    if (survey->paths.own_links.count)
        note_linked_grants(survey, policy);
    judge_the_rest(survey, &record);
    survey->pointers.changes = record.changes;
    if (path_beneath(survey->places.run_dir, survey->places.runtime_dir))
        survey->pointers.cache = cache_path(survey->places.runtime_dir, "pointers", HASH_START);
    find_usual_links(survey);
    strings_free(&record.entries);
    free(record.periods.items);
}

static bool may_name_paths(const char *value)
{
    const bool is_option = *value == '-' && strchr(value, '/');
    return (strchr("/~", *value) || is_option || strstr(value, ":/") || strstr(value, ";/")) && !strstr(value, "://");
}

/* A variable that the jail does not get points at nothing. */
static void add_path_variables(Strings *input, const Survey *survey, const Policy *policy)
{
    AUTO_STRINGS Strings env = sandbox_env_filled_in(policy, request_trusted_env(&survey->request));
    FOR_EACH (assignment, request_trusted_env(&survey->request)) {
        const char *value = strchr(*assignment, '=');
        if (!value || !may_name_paths(value + 1))
            continue;
        AUTO_FREE char *admitted = variable_admitted(policy, *assignment, VARIABLE_EXPORTED);
        if (admitted)
            strings_add(input, admitted);
    }
    FOR_EACH (assignment, &env)
        if (strstr(*assignment, "=/"))
            env_put(input, *assignment);
}

static void add_hook_files(Strings *input, const Policy *policy, const Agent *agent)
{
    FOR_EACH (entry, &agent->values[KEY_AGENT_AUTORUN]) {
        Guarded file;
        const bool is_settings =
            guarded_parse(entry->text, &file) && !path_has_glob(path_name(file.path)) &&
            (file.kind == GUARDED_JSON || file.kind == GUARDED_TOML || ends_with(file.path, "/hooks.json"));
        AUTO_FREE char *expanded = is_settings ? policy_expand(policy, file.path) : NULL;
        AUTO_FREE char *path = expanded ? path_from(policy->project, expanded) : NULL;
        const bool is_used = path && agent->active && (*expanded != '/' || policy_bool(policy, KEY_SHARE_AGENT_LOGINS));
        if (path)
            strings_add_once(&input[is_used ? INPUT_HOOK_FILES : INPUT_OTHER_HOOK_FILES], path);
    }
}

void add_pointer_inputs(Strings *input, const Survey *survey, const Policy *policy)
{
    input[INPUT_WRITABLE] = survey->writable;
    input[INPUT_OWN_LINKS] = survey->paths.own_links;
    input[INPUT_STATE_LINKS] = survey->pointers.state_links;
    strings_take(&input[INPUT_STATE_DIR], user_state_dir());
    if (survey->pointers.cache)
        strings_add(&input[INPUT_CACHE], survey->pointers.cache);
    add_path_variables(&input[INPUT_PATH_VARIABLES], survey, policy);
    FOR_EACH (agent, &policy->agents)
        add_hook_files(input, policy, agent);
}

void keep_pointer_findings(Survey *survey)
{
    FOR_EACH (change, &survey->found[FINDING_RECORD_CHANGE])
        strings_add(&survey->pointers.changes, change->text);
    FOR_EACH (pointed, &survey->found[FINDING_POINTED])
        if (pointed->number == SHOW_NOTHING)
            view_look_up_block(&survey->paths, pointed->subject);
    FOR_EACH (cache, &survey->found[FINDING_CACHE]) {
        AUTO_FREE char *path = survey->pointers.cache ? format("%s-%s", survey->pointers.cache, cache->subject) : NULL;
        if (path && !survey->request.only_looking)
            cache_write(path, 0, &(Buf){(char *)cache->text, strlen(cache->text), 0});
    }
}
