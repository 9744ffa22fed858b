/* Which guarded files the jail gets a private copy of: git's hooks, and the settings that agents' profiles name. */
#include "base/path.h"
#include "plan/parts.h"
#include "state/places.h"

#define WHY "AUTORUN_GUARD's private copy"

static void add_copy(const Survey *survey, Rules *rules, RuleKind kind, const char *path, Origin origin, bool as_link)
{
    AUTO_FREE char *real = resolve_path(rules->paths, path);
    add_rule(rules, (Rule){.kind = kind,
                           .path = path,
                           .copy = (as_link ? copy_link : copy_place)(survey->places.copies_dir, real),
                           .origin = origin,
                           .why = WHY,
                           .automatic = kind == RULE_WRITE,
                           .promise = PROMISE_HOOKS});
}

static void copy_hooks(const Survey *survey, const AutorunFile *found, Rules *rules)
{
    AUTO_FREE char *hooks = survey->repository.top ? path_join(survey->repository.common_dir, "hooks") : NULL;
    if (hooks && found->file.kind == GUARDED_FIXED && equal(found->file.path, hooks) &&
        path_own_type(rules->paths, hooks) == S_IFDIR)
        add_copy(survey, rules, RULE_PROTECT, hooks, found->origin, false);
}

/* A copy needs a mount point, so an absent file is made, with no settings in it. */
static void copy_settings(const Survey *survey, const Agent *agent, const Entry *entry, Guarded file, bool as_link,
                          Rules *rules)
{
    const bool is_state_file = entries_have(&agent->values[KEY_AGENT_STATE_FILES], file.path);
    const mode_t type = path_type(rules->paths, file.path);
    AUTO_RESOLVED Resolved place = resolve(rules->paths, file.path);
    if ((!is_state_file && !agent_state_holds(agent, file.path)) || planted_link(rules->paths, &place) ||
        (type ? type != S_IFREG : path_has_glob(entry->text)))
        return;
    want_file(rules, file.path, file.kind == GUARDED_JSON ? "{}\n" : "");
    add_copy(survey, rules, RULE_PROTECT, file.path, entry->origin, as_link);
    /* Where the directory around it is not shown, the file has a grant of its own. */
    if (is_state_file || path_own_type(rules->paths, file.path) == S_IFLNK)
        add_copy(survey, rules, RULE_WRITE, file.path, entry->origin, as_link);
}

static void copy_if_listed(const Survey *survey, const Agent *agent, KeyId key, Guarded file, Rules *rules)
{
    FOR_EACH (entry, &agent->values[key])
        if (equal(entry->text, file.path) || name_matches(entry->text, file.path))
            copy_settings(survey, agent, entry, file, key == KEY_AGENT_LINKED_SETTINGS, rules);
}

/* Only the mount calls of Linux 5.12 can mount a symlink. */
static void copy_agents_settings(const Policy *policy, const Survey *survey, Guarded file, Rules *rules)
{
    FOR_EACH (agent, &policy->agents) {
        if (!agent->active || !policy_bool(policy, KEY_SHARE_AGENT_LOGINS))
            continue;
        copy_if_listed(survey, agent, KEY_AGENT_COPIED_SETTINGS, file, rules);
        if (survey->host.facts[FACT_OWN_MOUNTS].works)
            copy_if_listed(survey, agent, KEY_AGENT_LINKED_SETTINGS, file, rules);
    }
}

/* These rules come after the protections and grants that they are to replace. */
void add_private_copies(const Policy *policy, const Survey *survey, Rules *rules)
{
    const size_t first = rules->list.count;
    if (policy_choice(policy, KEY_AUTORUN_GUARD) != GUARD_WATCH || !survey->places.copies_dir)
        return;
    FOR_EACH (found, &survey->autorun) {
        copy_hooks(survey, found, rules);
        if (found->file.kind == GUARDED_JSON || found->file.kind == GUARDED_TOML)
            copy_agents_settings(policy, survey, found->file, rules);
    }
    if (rules->list.count > first)
        add_rule(rules, (Rule){.kind = RULE_OWN,
                               .path = JAIL_COPIES_DIR,
                               .source = survey->places.copies_dir,
                               .why = WHY,
                               .writable = true,
                               .binding = true});
}

/* Two entries may name one file with different keys, and then all of those count. */
static Guarded guarded_at(const Survey *survey, const Op *op)
{
    Guarded what = {.path = op->path, .kind = GUARDED_DIR};
    FOR_EACH (found, &survey->autorun) {
        AUTO_FREE char *real = found->file.keys && !op->is_dir ? resolve_path(&survey->paths, found->file.path) : NULL;
        if (real && equal(real, op->path))
            what = (Guarded){op->path, found->file.kind,
                             what.keys ? format("%s|%s", what.keys, found->file.keys) : found->file.keys};
    }
    return what;
}

/* A jail that cannot write the real project must not leave programs for later jails that can. */
Copies plan_copies(const Policy *policy, const Survey *survey, const View *view)
{
    Copies copies = {.run_id = survey->places.run_id,
                     .project = policy->project,
                     .owner = survey->repository.top ? survey->repository.common_dir : policy->project,
                     .dir = survey->places.copies_dir ? survey->places.copies_dir : "",
                     .keeps_inside = policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_WRITE};
    FOR_EACH (op, &view->ops)
        if (op->is_copy)
            PUSH(&copies.bases,
                 (Sample){.what = guarded_at(survey, op), .found = op->is_dir ? FOUND_DIRECTORY : FOUND_FILE});
    return copies;
}
