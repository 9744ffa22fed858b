/* The system's part of the view, the project, and the paths that policy lists. */
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/glob.h"
#include "base/path.h"
#include "paths/map.h"
#include "plan/parts.h"
#include "view/claims.h"

/* A login node's /tmp is too large to list for nothing. */
static bool shows_host_tmp(const Plan *plan)
{
    FOR_EACH (rule, &plan->view.rules) {
        AUTO_RESOLVED Resolved found = rule_grants(rule) && !rule->automatic ? resolve(rule->path) : (Resolved){0};
        if (found.path && path_within(found.path, "/tmp"))
            return true;
    }
    return !policy_bool(plan->policy, KEY_PRIVATE_TMP);
}

void plan_add_entries(Plan *plan, const Entries *entries, KeyId key, RuleKind kind)
{
    FOR_EACH (entry, entries) {
        const bool grants = kind == RULE_READ || kind == RULE_WRITE;
        const bool unasked = entry->origin.layer < LAYER_ADMIN || (keys[key].flags & IN_AGENT);
        if (kind == RULE_SECRET && starts_with(entry->text, "/tmp/") && path_has_glob(entry->text) &&
            !entry_is_admin(entry) && !shows_host_tmp(plan))
            continue;
        AUTO_STRINGS Strings paths = grants ? expand_glob(entry->text) : expand_block(entry->text);
        FOR_EACH (path, &paths)
            view_add(&plan->view, (Rule){.kind = kind,
                                         .path = *path,
                                         .origin = entry->origin,
                                         .why = keys[key].name,
                                         .binding = entry_is_admin(entry) && (kind == RULE_HIDE || kind == RULE_SECRET),
                                         .automatic = grants && (unasked || !equal(*path, entry->text))});
    }
}

Rule plan_rule_for(const Plan *plan, KeyId key, RuleKind kind, const char *path)
{
    return (Rule){.kind = kind,
                  .path = path,
                  .origin = policy_entry(plan->policy, key)->origin,
                  .why = keys[key].name,
                  .binding = plan->policy->admin_set[key]};
}

static void add_project(Plan *plan)
{
    const Policy *policy = plan->policy;
    FOR_EACH (name, &policy->followed)
        refuse_planted(&plan->view, *name);
    const bool writable = policy_choice(policy, KEY_PROJECT_ACCESS) != PROJECT_READ;
    /* The project outranks a path listed in a file, but not one given as an option. */
    view_add(&plan->view, (Rule){.kind = writable ? RULE_WRITE : RULE_READ,
                                 .path = policy->project,
                                 .origin = {LAYER_ENVIRONMENT, writable ? "--project-dir" : "PROJECT_ACCESS", 0},
                                 .why = "the project"});
    if (!writable && policy->admin_set[KEY_PROJECT_ACCESS]) {
        Rule denial = plan_rule_for(plan, KEY_PROJECT_ACCESS, RULE_DENY, policy->project);
        denial.binding = false;
        view_add(&plan->view, denial);
    }
    /* The name that the shell knows it by works too. */
    const char *known_as = plan->request.env_is_ours ? env_get(&plan->request.env, "PWD") : NULL;
    AUTO_FREE char *real = known_as && *known_as == '/' ? realpath(known_as, NULL) : NULL;
    if (real && path_within(real, policy->project) && !equal(real, known_as))
        view_rule(&plan->view, RULE_READ, known_as, "the project");
}

static void use_env_file(Plan *plan)
{
    const char *path = plan->request.env_file;
    if (!path)
        return;
    refuse_planted(&plan->view, path);
    plan_note_use(plan, "--env-file", &(Entry){absolute_path(path), {LAYER_OPTION, "an option", 0}}, ACCESS_READ);
}

/* What is saved beside a project in a private /tmp would vanish unnoticed, so it is refused. */
static void close_surroundings(Plan *plan)
{
    AUTO_FREE char *parent = path_parent(plan->repository.top ? plan->repository.top : plan->policy->project);
    const bool in_scratch = path_beneath(parent, "/tmp") || path_beneath(parent, "/var/tmp");
    if (in_scratch && policy_bool(plan->policy, KEY_PRIVATE_TMP) && !path_within(parent, plan->home))
        view_rule(&plan->view, RULE_EMPTY, parent, "beside the project");
}

static void refuse_whole_host(const Plan *plan)
{
    if (!plan->policy->admin_set[KEY_FILESYSTEM_MODE] ||
        policy_choice(plan->policy, KEY_FILESYSTEM_MODE) == FILESYSTEM_BLACKLIST)
        return;
    FOR_EACH (rule, &plan->view.rules) {
        AUTO_RESOLVED Resolved found =
            rule_grants(rule) && rule->origin.layer != LAYER_ADMIN ? resolve(rule->path) : (Resolved){0};
        if (found.path && equal(found.path, "/"))
            die("%s grants all of /, and the admin's FILESYSTEM_MODE is whitelist; grant the paths that you need",
                rule_text(rule));
    }
}

static void add_temporary(Plan *plan)
{
    View *view = &plan->view;
    const bool private_tmp = policy_bool(plan->policy, KEY_PRIVATE_TMP);
    Rule tmp = plan_rule_for(plan, KEY_PRIVATE_TMP, private_tmp ? RULE_SCRATCH : RULE_WRITE, "/tmp");
    tmp.binding &= private_tmp;
    Rule var_tmp = tmp;
    var_tmp.path = "/var/tmp";
    var_tmp.automatic = !private_tmp;
    if (private_tmp && plan->request.tmp_dir)
        tmp = (Rule){.kind = RULE_OWN,
                     .path = "/tmp",
                     .source = plan->request.tmp_dir,
                     .writable = true,
                     .binding = tmp.binding,
                     .why = tmp.why};
    view_add(view, tmp);
    view_add(view, var_tmp);
    if (!policy_bool(plan->policy, KEY_PRIVATE_IPC))
        view_rule(view, RULE_WRITE, "/dev/shm", "PRIVATE_IPC");
    else if (plan->policy->admin_set[KEY_PRIVATE_IPC])
        view_add(view, plan_rule_for(plan, KEY_PRIVATE_IPC, RULE_SCRATCH, "/dev/shm"));
    AUTO_FREE char *session = format("/run/user/%u", plan->policy->user.uid);
    view_add(view, (Rule){.kind = RULE_SCRATCH, .path = session, .why = "a private XDG_RUNTIME_DIR", .binding = true});
}

/* A socket may be anywhere, and a read-only view does not stop a connection to it. */
static void hide_named_sockets(Plan *plan)
{
    static const struct {
        const char *variable, *before, *ends;
    } sockets[] = {
        {"SSH_AUTH_SOCK", "", ""},       {"TMUX", "", ","},
        {"XAUTHORITY", "", ""},          {"KRB5CCNAME", ":", ""},
        {"KRB5CCNAME", "", ""},          {"DOCKER_HOST", "unix://", ""},
        {"KUBECONFIG", "", ":"},         {"DBUS_SESSION_BUS_ADDRESS", "unix:path=", ",;"},
        {"VSCODE_IPC_HOOK_CLI", "", ""}, {"VSCODE_GIT_IPC_HANDLE", "", ""},
    };
    for (size_t i = 0; i < COUNT(sockets) && plan->request.env_is_ours; i++) {
        const char *value = env_get(&plan->request.env, sockets[i].variable);
        const char *start = value ? strstr(value, sockets[i].before) : NULL;
        start = start ? start + strlen(sockets[i].before) : "";
        AUTO_FREE char *path = xstrndup(start, strcspn(start, sockets[i].ends));
        if (*path == '/' && !path_within(path, "/dev"))
            view_rule(&plan->view, RULE_SECRET, path, sockets[i].variable);
    }
}

static void add_host(Plan *plan)
{
    static const char *const for_debugging[] = {"/run/log/journal", "/run/systemd/system", "/run/udev/data",
                                                "/run/utmp", "/run/media"};
    Rule host = plan_rule_for(plan, KEY_FILESYSTEM_MODE, RULE_READ, "/");
    host.binding = false;
    host.automatic = true;
    view_add(&plan->view, host);
    for (size_t i = 0; i < COUNT(for_debugging); i++) {
        host.path = for_debugging[i];
        view_add(&plan->view, host);
    }
}

void plan_filesystem(Plan *plan)
{
    static const struct {
        KeyId key;
        RuleKind kind;
    } lists[] = {
        {KEY_READONLY_MOUNTS, RULE_READ},       {KEY_HOME_READONLY, RULE_READ},         {KEY_HOME_WRITABLE, RULE_WRITE},
        {KEY_EXTRA_WRITABLE_PATHS, RULE_WRITE}, {KEY_EXTRA_BLOCKED_PATHS, RULE_HIDE},   {KEY_BLOCKED_FILES, RULE_HIDE},
        {KEY_SECRET_PATHS, RULE_SECRET},        {KEY_DENIED_WRITABLE_PATHS, RULE_DENY},
    };
    view_add(&plan->view, (Rule){.kind = RULE_PROC, .path = "/proc", .why = "a private /proc", .binding = true});
    view_add(&plan->view, (Rule){.kind = RULE_DEV, .path = "/dev", .why = "a private /dev", .binding = true});
    if (policy_choice(plan->policy, KEY_FILESYSTEM_MODE) == FILESYSTEM_BLACKLIST)
        add_host(plan);
    for (size_t i = 0; i < COUNT(lists); i++)
        plan_add_entries(plan, policy_list(plan->policy, lists[i].key), lists[i].key, lists[i].kind);
    add_project(plan);
    use_env_file(plan);
    refuse_whole_host(plan);
    add_temporary(plan);
    close_surroundings(plan);
    hide_named_sockets(plan);
    plan_our_files(plan);
}
