/* The files that a profile gives its agent. They exist only inside the jail. */
#include <string.h>

#include "base/path.h"
#include "plan/parts.h"
#include "state/places.h"

typedef struct {
    const Policy *policy;
    const Survey *survey;
    const char *note;
    Rules *rules;
    Notices *notices;
} Writer;

static char *file_text(const Writer *writer, const Entries *lines, const char *name)
{
    AUTO_FREE char *start = format("%s=", name);
    AUTO_BUF Buf text = {0};
    FOR_EACH (line, lines)
        if (starts_with(line->text, start))
            buf_format(&text, "%s\n", line->text + strlen(start));
    AUTO_FREE char *placed = with_run_dir(text.data, writer->survey->inside.run_dir);
    return replaced(placed, "{note}", writer->note);
}

static void add_files(const Writer *writer, const Entries *lines, const char *dir)
{
    AUTO_STRINGS Strings done = {0};
    FOR_EACH (line, lines) {
        AUTO_FREE char *name = agent_file_name(line);
        if (strings_have(&done, name))
            continue;
        strings_add(&done, name);
        AUTO_FREE char *path = path_join(dir, name);
        AUTO_FREE char *text = file_text(writer, lines, name);
        add_file(writer->rules, path, text, "an agent's profile");
    }
}

static bool has_line_for(const Entries *lines, const char *entry)
{
    FOR_EACH (line, lines)
        if (starts_with(line->text, entry) && strchr("/=", line->text[strlen(entry)]))
            return true;
    return false;
}

/* The grant is automatic, so the rule engine drops it beneath any block, and behind a link that a jail made. */
void show_replaced_entry(const Policy *policy, const Survey *survey, const char *path, RuleKind kind, const char *why,
                         Rules *rules)
{
    AUTO_FREE char *real = resolve_path(rules->paths, path);
    if (within_any(real, &survey->writable))
        add_path(rules, path_own_type(rules->paths, path) == S_IFLNK ? RULE_READ : kind, path, why);
    else if (policy_uses_own_setup(policy) && !path_within(survey->places.home, real) &&
             !path_within(survey->places.account_home, real))
        add_path(rules, RULE_READ, path, why);
}

static void show_users_entries(const Writer *writer, const Agent *agent, const char *dir)
{
    const PathMap *paths = writer->rules->paths;
    FOR_EACH (name, &path_ask(paths, PATH_NAMES, dir)->found) {
        AUTO_FREE char *path = path_join(dir, *name);
        if (!has_line_for(&agent->values[KEY_AGENT_DROP_IN_FILES], *name))
            show_replaced_entry(writer->policy, writer->survey, path, RULE_READ, "AGENT_DROP_IN", writer->rules);
    }
}

/* Our directory outranks a block of that very path, so the block must keep the user's entries out in this way. */
static bool is_hidden(const Rules *rules, const char *path)
{
    FOR_EACH (rule, &rules->list)
        if (rule_hides(rule) && equal(rule->path, path))
            return true;
    return false;
}

/* A directory of ours takes its place and holds the user's entries, so our files need no mount point on the host. */
static bool replace_drop_in(const Writer *writer, const Agent *agent, const Entry *dir)
{
    Rules *rules = writer->rules;
    /* Ours could only hide the user's there. */
    if (!writer->survey->backend->can_remap)
        return false;
    AUTO_RESOLVED Resolved found = resolve(rules->paths, dir->text);
    if (planted_link(rules->paths, &found) || (!found.problem && !S_ISDIR(found.info.st_mode))) {
        notice(writer->notices, "%s gets no note about the jail, as %s is a link or a file; make it a directory",
               agent->name, dir->text);
        return false;
    }
    want_dir(rules, dir->text);
    add_rule(rules, (Rule){.kind = RULE_OWN,
                           .path = dir->text,
                           .source = format("%s/drop-in-%zu", writer->survey->places.run_dir, rules->list.count),
                           .origin = dir->origin,
                           .why = "AGENT_DROP_IN",
                           .binding = true});
    if (!is_hidden(rules, dir->text))
        show_users_entries(writer, agent, dir->text);
    return true;
}

static void add_profile_files(const Writer *writer, const Agent *agent)
{
    const Policy *policy = writer->policy;
    AUTO_FREE char *own = format(JAIL_RUN_DIR "/agents/%s", agent->name);
    add_files(writer, &agent->values[KEY_AGENT_FILES], own);
    const bool fresh = !policy_bool(policy, KEY_SHARE_AGENT_LOGINS);
    FOR_EACH (dir, &agent->values[KEY_AGENT_DROP_IN])
        if (fresh || (agent_shares(policy, agent, dir->text) && replace_drop_in(writer, agent, dir)))
            add_files(writer, &agent->values[KEY_AGENT_DROP_IN_FILES], dir->text);
}

void add_agent_files(const Policy *policy, const Survey *survey, const char *note, Rules *rules, Notices *notices)
{
    add_file(rules, JAIL_TMUX_CONF, survey->agents.tmux_conf, "the settings of a nested tmux");
    add_owner_checked_files(survey, rules);
    const size_t first = rules->list.count;
    FOR_EACH (agent, &policy->agents) {
        if (!agent->active)
            continue;
        add_profile_files(&(Writer){policy, survey, note, rules, notices}, agent);
        add_instructions(policy, survey, agent, note, rules, notices);
    }
    mark_promise(rules, first, PROMISE_AGENT_STATE);
}
