/* What the user's own set-up brings in: toolchains, and copies of shell, git and conda settings without secrets. */
#include "plan/parts.h"
#include "policy/redact.h"

void add_toolchains(const Survey *survey, Rules *rules)
{
    FOR_EACH (found, &survey->found[FINDING_TOOLCHAIN])
        if (!covers_kept(survey, found->subject))
            add_path(rules, RULE_READ, found->subject, "FOLLOW_TOOLCHAINS");
}

/* If a settings file is a link into the project, a jail could move a project secret there to get a copy of it. */
static bool is_moved_secret(const Survey *survey, const char *path)
{
    AUTO_FREE char *real = resolve_path(&survey->paths, path);
    FOR_EACH (secret, &survey->secrets.report.found)
        if (equal(secret->file.path, real) && !equal(secret->file.path, secret->file.origin))
            return true;
    return false;
}

/* A tool's settings may be in SECRET_PATHS too. Only the real file is then hidden, and the copy takes its place. */
static bool lifts_secret(const Policy *policy, const char *path)
{
    return entries_have(policy_list(policy, KEY_TOOL_SETTINGS), path) &&
           entries_have(policy_list(policy, KEY_SECRET_PATHS), path);
}

/* A person who calls a tool's settings secret, under any name, wants no copy either. */
static bool is_persons_secret(const Rules *rules, const char *path)
{
    AUTO_FREE char *real = resolve_path(rules->paths, path);
    FOR_EACH (rule, &rules->list) {
        AUTO_FREE char *secret = rule->kind == RULE_SECRET && rule->origin.layer > LAYER_ADMIN
                                     ? resolve_path(rules->paths, rule->path)
                                     : NULL;
        if (secret && equal(secret, real))
            return true;
    }
    return false;
}

/* If no secret was removed from the copy, the rule is automatic, so the real file wins wherever it is visible. */
static void add_copies(const Policy *policy, const Survey *survey, const Findings *seeds, bool is_plain, Rules *rules)
{
    const Entries *entries = policy_list(policy, KEY_HOME_SEEDED_FILES);
    FOR_EACH (seed, seeds) {
        const bool is_secret = lifts_secret(policy, seed->subject);
        const char *content = is_secret ? only_settings(seed->text) : seed->text;
        const Entry *entry = seed->number ? &entries->items[seed->number - 1] : NULL;
        const bool is_tools = entry && entries_have(policy_list(policy, KEY_TOOL_SETTINGS), entry->text);
        if (!is_moved_secret(survey, seed->subject) && (*content || !is_secret) &&
            !(is_tools && is_persons_secret(rules, seed->subject)))
            add_rule(rules, (Rule){.kind = RULE_FILE,
                                   .path = seed->subject,
                                   .content = content,
                                   .origin = entry ? entry->origin : (Origin)BUILT_IN,
                                   .why = "HOME_SEEDED_FILES",
                                   .automatic = is_plain && !is_secret});
    }
}

void add_seeds(const Policy *policy, const Survey *survey, Rules *rules)
{
    add_copies(policy, survey, &survey->found[FINDING_PLAIN_SEED], true, rules);
    add_copies(policy, survey, &survey->found[FINDING_CLEANED_SEED], false, rules);
    FOR_EACH (file, &survey->tools.covers)
        add_rule(rules, (Rule){.kind = RULE_COVER,
                               .path = file->path,
                               .content = file->content.text,
                               .origin = file->content.origin,
                               .why = keys[file->key].name});
}

/* A settings file that is granted by name, and is not among the seeded ones, shows as it is. */
void warn_of_unfiltered(const Survey *survey, const View *view, Notices *notices)
{
    FOR_EACH (file, &survey->found[FINDING_HOLDS_SECRET]) {
        const Verdict verdict = view_lookup(view, &survey->paths, file->subject);
        const Rule *rule = verdict.rule;
        if (!rule || !rule_grants(rule) || rule->automatic || !verdict_is_shown(&verdict) ||
            !equal(rule->path, file->subject))
            continue;
        AUTO_FREE char *by = rule_text(rule);
        notice(notices,
               "%s seems to hold a secret, and %s shows it to the jail; for a copy without secrets, name it in "
               "HOME_SEEDED_FILES instead",
               rule->path, by);
    }
}
