/* Our own programs, configuration, state and caches, which no jail may write. */
#include "base/path.h"
#include "plan/parts.h"
#include "state/places.h"

#define PROGRAMS "agent-sandbox's programs"
#define CONFIGURATION "agent-sandbox's configuration"

static void hide_ours(Rules *rules, const char *path)
{
    add_rule(rules, (Rule){.kind = RULE_HIDE, .path = path, .why = "agent-sandbox's own files", .binding = true});
}

static bool may_be_writable(const Rules *rules, const char *path)
{
    AUTO_FREE char *real = resolve_path(rules->paths, path);
    FOR_EACH (rule, &rules->list) {
        AUTO_FREE char *granted = rule->kind == RULE_WRITE ? resolve_real(rules->paths, rule->path) : NULL;
        if (granted && path_within(real, granted))
            return true;
    }
    return false;
}

/* A mount cannot protect a symlink, so the jail could replace one. In a writable home they are too common to refuse. */
static void refuse_replaceable(const Survey *survey, const Rules *rules, const char *path, Notices *notices)
{
    AUTO_RESOLVED Resolved found = resolve(rules->paths, path);
    const char *link = link_beneath(&found, &survey->writable);
    if (link)
        die("the jail could replace the link %s, and with it our own files; grant less, or put the real thing there",
            link);
    FOR_EACH (other, &found.links) {
        AUTO_FREE char *dir = path_parent(*other);
        if (path_within(dir, survey->places.home) && may_be_writable(rules, dir))
            notice(notices, "the jail can replace the link %s, and with it our own files for later runs", *other);
    }
}

/* An absent directory cannot be mounted on. If the jail could create it, the launch does so first. */
static void secure_user_dir(const Survey *survey, Rules *rules, const char *dir, Notices *notices)
{
    refuse_replaceable(survey, rules, dir, notices);
    if (!path_own_type(rules->paths, dir) && may_be_writable(rules, dir))
        want_dir(rules, dir);
}

static void protect_configuration(const Policy *policy, const Survey *survey, Rules *rules, Notices *notices)
{
    FOR_EACH (path, &policy->config_paths) {
        if (!path_own_type(rules->paths, *path) || path_within(*path, survey->places.prefix))
            continue;
        refuse_replaceable(survey, rules, *path, notices);
        add_path(rules, RULE_DENY, *path, CONFIGURATION);
    }
    FOR_EACH (dir, &survey->places.config_dirs) {
        secure_user_dir(survey, rules, *dir, notices);
        add_path(rules, RULE_DENY, *dir, CONFIGURATION);
    }
}

static void make_and_hide(Rules *rules, const char *dir)
{
    want_dir(rules, dir);
    hide_ours(rules, dir);
}

void protect_our_files(const Policy *policy, const Survey *survey, Rules *rules, Notices *notices)
{
    const Places *places = &survey->places;
    add_path(rules, RULE_READ, places->installed.items[0], PROGRAMS);
    FOR_EACH (path, &places->installed)
        add_path(rules, RULE_DENY, *path, PROGRAMS);
    protect_configuration(policy, survey, rules, notices);
    FOR_EACH (dir, &places->private_dirs) {
        secure_user_dir(survey, rules, *dir, notices);
        hide_ours(rules, *dir);
    }
    AUTO_FREE char *all_caches = path_parent(places->cache_dir);
    if (policy_text(policy, KEY_CACHE_DIR) && has_private_caches(policy))
        make_and_hide(rules, all_caches);
    if (places->drafts_dir)
        make_and_hide(rules, places->drafts_dir);
    hide_ours(rules, places->runtime_dir);
    hide_ours(rules, places->run_dir);
    add_own_dir(rules, JAIL_RUN_DIR, places->shared_dir, "this run's files");
}
