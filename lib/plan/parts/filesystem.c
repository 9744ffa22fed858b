/* The system's part of the view, the project, and the paths that policy lists. */
#include "base/environment.h"
#include "base/path.h"
#include "plan/parts.h"
#include "state/places.h"

void add_entries(const Survey *survey, Rules *rules, const Entries *entries, KeyId key, RuleKind kind)
{
    const bool grants = kind == RULE_READ || kind == RULE_WRITE;
    FOR_EACH (entry, entries) {
        const bool unasked = entry->origin.layer < LAYER_ADMIN || (keys[key].flags & IN_AGENT);
        AUTO_STRINGS Strings paths =
            survey_skips(survey, key, entry) ? (Strings){0} : path_matches(rules->paths, entry->text, !grants);
        FOR_EACH (path, &paths)
            add_rule(rules, (Rule){.kind = kind,
                                   .path = *path,
                                   .origin = entry->origin,
                                   .why = keys[key].name,
                                   .binding = entry_is_admin(entry) && (kind == RULE_HIDE || kind == RULE_SECRET),
                                   .automatic = grants && (unasked || !equal(*path, entry->text)),
                                   .offers_sockets = keys[key].flags & MAIN_KEY});
    }
}

Rule rule_for_key(const Policy *policy, KeyId key, RuleKind kind, const char *path)
{
    return (Rule){.kind = kind,
                  .path = path,
                  .origin = policy_entry(policy, key)->origin,
                  .why = keys[key].name,
                  .binding = policy->admin_set[key]};
}

static void add_project(const Policy *policy, const Request *request, Rules *rules)
{
    const bool writable = policy_choice(policy, KEY_PROJECT_ACCESS) != PROJECT_READ;
    /* At this layer the project outranks a path that is listed in a file, but not one that is given as an option. */
    add_rule(rules, (Rule){.kind = writable ? RULE_WRITE : RULE_READ,
                           .path = policy->project,
                           .origin = {LAYER_ENVIRONMENT, writable ? "--project-dir" : "PROJECT_ACCESS", 0},
                           .why = "the project"});
    if (!writable && policy->admin_set[KEY_PROJECT_ACCESS]) {
        Rule denial = rule_for_key(policy, KEY_PROJECT_ACCESS, RULE_DENY, policy->project);
        denial.binding = false;
        add_rule(rules, denial);
    }
    /* If the shell reached the project through a symlink, that name works inside too. */
    const char *known_as = request->env_is_ours ? env_get(&request->env, "PWD") : NULL;
    AUTO_FREE char *real = known_as && *known_as == '/' ? resolve_real(rules->paths, known_as) : NULL;
    if (real && path_within(real, policy->project) && !equal(real, known_as))
        add_path(rules, RULE_READ, known_as, "the project");
}

/* A file saved beside a project in a private /tmp would vanish unnoticed, so such writes are refused. */
static void close_surroundings(const Policy *policy, const Survey *survey, Rules *rules)
{
    AUTO_FREE char *parent = path_parent(survey->repository.top ? survey->repository.top : policy->project);
    const bool in_scratch = path_beneath(parent, "/tmp") || path_beneath(parent, "/var/tmp");
    if (in_scratch && policy_bool(policy, KEY_PRIVATE_TMP) && !path_within(parent, survey->places.home))
        add_path(rules, RULE_EMPTY, parent, "beside the project");
}

/* A grant of / would be blacklist mode under another name. */
static void refuse_whole_host(const Policy *policy, const Rules *rules)
{
    if (!policy->admin_set[KEY_FILESYSTEM_MODE] || policy_choice(policy, KEY_FILESYSTEM_MODE) == FILESYSTEM_BLACKLIST)
        return;
    FOR_EACH (rule, &rules->list) {
        AUTO_FREE char *real =
            rule_grants(rule) && rule->origin.layer != LAYER_ADMIN ? resolve_path(rules->paths, rule->path) : NULL;
        if (real && equal(real, "/"))
            die("%s grants all of /, and the admin's FILESYSTEM_MODE is whitelist; grant the paths that you need",
                rule_text(rule));
    }
}

static void add_temporary(const Policy *policy, const Request *request, Rules *rules)
{
    const bool private_tmp = policy_bool(policy, KEY_PRIVATE_TMP);
    Rule tmp = rule_for_key(policy, KEY_PRIVATE_TMP, private_tmp ? RULE_SCRATCH : RULE_WRITE, "/tmp");
    tmp.binding &= private_tmp;
    Rule var_tmp = tmp;
    var_tmp.path = "/var/tmp";
    var_tmp.automatic = !private_tmp;
    if (private_tmp && request->tmp_dir)
        tmp = (Rule){.kind = RULE_OWN,
                     .path = "/tmp",
                     .source = request->tmp_dir,
                     .writable = true,
                     .binding = tmp.binding,
                     .why = tmp.why};
    add_rule(rules, tmp);
    add_rule(rules, var_tmp);
    if (!policy_bool(policy, KEY_PRIVATE_IPC))
        add_path(rules, RULE_WRITE, "/dev/shm", "PRIVATE_IPC");
    else if (policy->admin_set[KEY_PRIVATE_IPC])
        add_rule(rules, rule_for_key(policy, KEY_PRIVATE_IPC, RULE_SCRATCH, "/dev/shm"));
    AUTO_FREE char *session = session_dir(policy->user.uid);
    add_rule(rules, (Rule){.kind = RULE_SCRATCH, .path = session, .why = "a private XDG_RUNTIME_DIR", .binding = true});
}

/* In blacklist mode systemctl's queries work, through a proxy that lets nothing else of the system bus through. */
static void add_whole_host(const Policy *policy, const Survey *survey, Rules *rules, Notices *notices)
{
    Rule host = rule_for_key(policy, KEY_FILESYSTEM_MODE, RULE_READ, "/");
    host.binding = false;
    host.automatic = host.is_wide = true;
    add_rule(rules, host);
    FOR_EACH (path, &survey->system.host_extras) {
        host.path = *path;
        add_rule(rules, host);
    }
    if (survey->system.bus_proxy)
        add_own_dir(rules, "/run/dbus", path_join(survey->places.run_dir, "bus"), "systemctl's queries");
    else if (survey->system.has_system_bus)
        notice(notices, "systemctl cannot query the system from inside; install xdg-dbus-proxy if you need that");
}

void add_filesystem(const Policy *policy, const Survey *survey, Rules *rules, Notices *notices)
{
    static const struct {
        KeyId key;
        RuleKind kind;
    } lists[] = {
        {KEY_READONLY_MOUNTS, RULE_READ},       {KEY_HOME_READONLY, RULE_READ},         {KEY_HOME_WRITABLE, RULE_WRITE},
        {KEY_EXTRA_WRITABLE_PATHS, RULE_WRITE}, {KEY_EXTRA_BLOCKED_PATHS, RULE_HIDE},   {KEY_BLOCKED_FILES, RULE_HIDE},
        {KEY_SECRET_PATHS, RULE_SECRET},        {KEY_DENIED_WRITABLE_PATHS, RULE_DENY},
    };
    add_rule(rules, (Rule){.kind = RULE_PROC, .path = "/proc", .why = "a private /proc", .binding = true});
    add_rule(rules, (Rule){.kind = RULE_DEV, .path = "/dev", .why = "a private /dev", .binding = true});
    if (policy_choice(policy, KEY_FILESYSTEM_MODE) == FILESYSTEM_BLACKLIST)
        add_whole_host(policy, survey, rules, notices);
    for (size_t i = 0; i < COUNT(lists); i++)
        add_entries(survey, rules, policy_list(policy, lists[i].key), lists[i].key, lists[i].kind);
    add_project(policy, &survey->request, rules);
    refuse_whole_host(policy, rules);
    add_temporary(policy, &survey->request, rules);
    close_surroundings(policy, survey, rules);
    FOR_EACH (socket, &survey->system.named_sockets)
        add_path(rules, RULE_SECRET, socket->text, socket->origin.file);
}

void check_project(const Policy *policy, const Survey *survey, const View *view)
{
    const char *project = policy->project, *home = survey->places.home;
    const Verdict verdict = view_verdict(view, project);
    if (verdict.access != ACCESS_READ && verdict.access != ACCESS_WRITE)
        die("the project %s is hidden by %s; work in another directory", project,
            verdict.rule ? rule_text(verdict.rule) : "policy");
    /* Starting in a credentials directory does not count as granting it. */
    FOR_EACH (rule, &view->rules.list) {
        const bool may_hold_project =
            rule->kind == RULE_SECRET && path_within(project, home) && path_within(rule->path, policy->user.home);
        AUTO_FREE char *secret =
            may_hold_project ? path_join(home, path_relative(rule->path, policy->user.home)) : NULL;
        if (secret && path_within(project, secret))
            die("%s cannot be the project, as it holds credentials; work elsewhere and grant it with --rw", project);
    }
}
