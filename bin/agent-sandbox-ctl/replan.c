/*
 * A live grant of a path, port, git remote or branch. The run's Policy gets one more option and is planned again, so
 * every rule of a launch applies. The launcher then takes over the part of the new Plan that the option is about.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "frontend/frontend.h"
#include "launch/live_protocol.h"
#include "live.h"
#include "paths/host.h"
#include "plan/parts.h"
#include "pointers/writer.h"
#include "state/places.h"
#include "state/syslog.h"

typedef struct {
    const Running *run;
    const Wish *wish;
    const Policy *policy; /* with the new option */
    const Plan *plan;
    LiveGrant grant;
    Buf info; /* for sandbox-why */
} Change;

/* Our own files must be looked for where the launch had them, and a draft must be seen as the jail sees it. */
static void stand_where_launched(const Running *run)
{
    FOR_EACH (variable, &run->basis.env)
        if (putenv(*variable))
            die_errno("cannot set %s", *variable);
    if (run->namespaces.fd_count == 2)
        draft_join(run->namespaces.fds[0], run->namespaces.fds[1], "/");
}

/* A launch would stop at such an option, but the jail has been started already. */
static bool has_vanished(const Entry *entry)
{
    return entry->origin.layer == LAYER_OPTION && !path_has_glob(entry->text) && !exists(entry->text);
}

static bool is_for_once(const Entry *entry)
{
    return equal(entry->origin.file, ORIGIN_ONCE);
}

static const Policy *without_grants(const Policy *policy, bool (*is_unwanted)(const Entry *), bool paths_only)
{
    for (const AccessKind *kind = access_kinds; kind->option; kind++)
        if (!paths_only || key_is_path(kind->key))
            policy = policy_without(policy, kind->key, is_unwanted);
    return policy;
}

/* Of two options for one path the read-only one wins, so an earlier --ro steps back a layer for a later --rw. */
static void outrank_read_only(const Policy *policy, const char *path)
{
    const PathMap paths = host_path_map();
    AUTO_FREE char *real = resolve_path(&paths, path);
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        FOR_EACH (entry, policy_list(policy, key)) {
            const bool is_rival =
                keys[key].grant == GRANT_READ && key_is_path(key) && entry->origin.layer == LAYER_OPTION;
            AUTO_FREE char *other = is_rival ? resolve_path(&paths, entry->text) : NULL;
            if (other && equal(other, real))
                entry->origin.layer = LAYER_ENVIRONMENT;
        }
    }
}

static const Policy *amended_policy(const Running *run, const Wish *wish)
{
    const AccessRequest *what = &wish->what;
    const Policy *before =
        without_grants(policy_thaw(run->basis.policy.data, run->basis.policy.size), has_vanished, true);
    const Entry entry = {what->subject, {LAYER_OPTION, wish->is_once ? ORIGIN_ONCE : ORIGIN_LIVE, 0}};
    if (what->kind->key == KEY_EXTRA_WRITABLE_PATHS)
        outrank_read_only(before, what->subject);
    const Policy *policy = policy_with(before, what->kind->key, entry);
    if (policy->overruled_option)
        die_with(1, "%s", policy->overruled_option);
    return policy;
}

/* As for a job, the variables are data, and nothing is loaded or run for them. */
static const Plan *plan_again(const Running *run, const Policy *policy, bool only_looking)
{
    const RunBasis *basis = &run->basis;
    Request request = {.dir = policy->project,
                       .env = run->env,
                       .toolchain_env = run->env,
                       .env_file = *basis->env_file ? basis->env_file : NULL,
                       .run_id = run->id,
                       .draft_tree = *basis->draft_tree ? basis->draft_tree : NULL,
                       .status_fd = basis->keeps_blocks,
                       .only_looking = only_looking};
    strings_add(&request.command, policy->user.shell);
    return plan_make(policy, survey_take(policy, &request));
}

/* If only the stricter jail would copy its log to syslog, this run's launcher does not send the record. */
static _Noreturn void refuse_for_data(const Change *change, const Policy *stricter, const Restriction *data)
{
    const char *message =
        format("%s needs a stricter jail than this one, and with this grant %s", restriction_text(data), data->reason);
    if (!change->wish->is_trial && policy_bool(stricter, KEY_AUDIT_SYSLOG) &&
        !policy_bool(change->policy, KEY_AUDIT_SYSLOG)) {
        AUTO_BUF Buf record = grant_refusal(change->wish, message);
        buf_text(&record, "}\n");
        AUTO_FREE char *label = syslog_label(stricter->user.name, change->run->id, NULL);
        syslog_send_once(label, &record);
    }
    die_with(NEEDS_RELAUNCH, "%s", message);
}

/* A running jail cannot be made stricter. If it is strict enough, it keeps the section for later grants and its jobs.
 */
static void plan_change(Change *change, bool only_looking)
{
    change->plan = plan_again(change->run, change->policy, only_looking);
    const Policy *stricter = policy_for_plan(change->policy, change->plan);
    const Restriction *data = stricter ? policy_became_stricter(change->policy, stricter) : NULL;
    if (data)
        refuse_for_data(change, stricter, data);
    if (stricter) {
        change->policy = stricter;
        plan_change(change, only_looking);
    }
}

/* The launch has given the Plan's other warnings. */
static void warn_of_paths(const Change *change)
{
    FOR_EACH (warning, &change->plan->notices.warnings) {
        bool is_relevant = strstr(*warning, change->wish->what.subject);
        FOR_EACH (path, &change->grant.paths)
            is_relevant = is_relevant || strstr(*warning, *path);
        if (is_relevant)
            warn("%s", *warning);
    }
}

static bool suffices(Access access, const Wish *wish)
{
    return access == ACCESS_WRITE || (access == ACCESS_READ && wish->what.kind->key == KEY_READONLY_MOUNTS);
}

/* A pattern passes over what is blocked, as at launch. */
static void add_path_to(Change *change, const char *path)
{
    const View *view = &change->plan->view;
    AUTO_RESOLVED Resolved found = resolve(&change->plan->survey->paths, path);
    const Verdict verdict = view_verdict(view, found.path);
    const bool is_named = equal(path, change->wish->what.subject);
    if (is_named && path_within(JAIL_RUN_DIR, found.path))
        die_with(NEEDS_RELAUNCH, "%s holds the jail's own files, so it can be granted only at launch", found.path);
    if (is_named && !suffices(verdict.access, change->wish))
        die_with(1, "%s stays %s, because of %s", found.path, access_text(verdict.access),
                 verdict.rule ? rule_text(verdict.rule) : "the policy");
    if (!suffices(verdict.access, change->wish))
        return;
    if (change->wish->is_trial && found.links.count)
        say("%s leads to %s", path, found.path);
    strings_add(&change->grant.paths, found.path);
    sandbox_info_put_paths(&change->info, view, found.path, ORIGIN_LIVE);
    FOR_EACH (op, &view->ops)
        if (op->kind == OP_SYMLINK && strings_have(&found.links, op->path))
            strings_add(&change->grant.paths, op->path);
}

/* A launch with this grant would not have chosen them, but the run's helpers have been told already. */
static void check_used_outside(const Change *change)
{
    PathMap paths = host_path_map();
    FOR_EACH (path, &change->grant.paths)
        strings_add(&paths.tainted, *path);
    FOR_EACH (used, &change->run->basis.used_outside)
        if (path_taint(&paths, *used))
            die_with(NEEDS_RELAUNCH,
                     "this run uses %s outside the jail, for Slurm or a credential, so it cannot become writable now",
                     *used);
}

/* The jail's seccomp filter, and what its agent was told at the start, cannot be changed. */
static void check_what_is_fixed(const Change *change)
{
    const Plan *plan = change->plan;
    const bool writes = change->wish->what.kind->key == KEY_EXTRA_WRITABLE_PATHS;
    if (writes && change->run->basis.inner_limits & ~limits_given(plan->policy, plan->survey) & NO_OTHER_WRITES)
        die_with(1, "the jail enforces the agent's own sandbox mode, which forbids writing there. Grant it with --ro, "
                    "or start the agent with its own sandbox off");
    if (*change->run->basis.mount_obstacle)
        die_with(NEEDS_RELAUNCH, "%s", change->run->basis.mount_obstacle);
    if (writes)
        check_used_outside(change);
    const bool loses_nesting =
        policy_bool(change->policy, KEY_NESTED_SANDBOXES) && !policy_bool(plan->policy, KEY_NESTED_SANDBOXES);
    FOR_EACH (path, &change->grant.paths)
        if (loses_nesting && (writes || is_in_writable_tree(&plan->view, *path)))
            die_with(NEEDS_RELAUNCH,
                     "this jail may make nested sandboxes, and with this grant NESTED_SANDBOXES must be off %s",
                     policy_entry(plan->policy, KEY_NESTED_SANDBOXES)->origin.file);
}

static void plan_paths(Change *change)
{
    const char *pattern = change->wish->what.subject;
    AUTO_STRINGS Strings paths = path_matches(&change->plan->survey->paths, pattern, false);
    FOR_EACH (path, &paths)
        add_path_to(change, *path);
    if (!change->grant.paths.count)
        die_with(1, "%s matches nothing that can be granted", pattern);
    check_what_is_fixed(change);
    warn_of_paths(change);
}

/* The launcher takes the server from the new Plan. */
static void plan_job_server(Change *change)
{
    const NetworkPlan *network = &change->plan->network;
    const char *obstacle = job_server_obstacle(change->plan->policy, network);
    if (network->mode == NETWORK_ISOLATED)
        die_with(change->policy->admin_isolates ? 1 : NEEDS_RELAUNCH, "this jail's network is isolated");
    if (obstacle)
        die_with(1, "%s cannot be published: %s", change->wish->what.subject, obstacle);
}

static void plan_port(Change *change)
{
    const NetworkPlan *network = &change->plan->network;
    const bool publishes = change->wish->what.kind->key == KEY_PUBLISH_PORTS;
    PortPair pair;
    Error error;
    if (!net_port_spec_parse(change->wish->what.subject, &pair, &error))
        die("%s", error.text);
    const bool shares_port =
        network->mode == NETWORK_OPEN || (publishes && network->has_gate && network->means == NETWORK_BY_FILTER);
    if (shares_port && pair.host != pair.jail)
        die_with(
            1,
            "this jail shares the host's loopback, where a port cannot get another number; use the same on both sides");
    if (shares_port)
        die_with(0, "this jail shares the host's loopback, so port %u needs no grant", pair.host);
    if (network->mode == NETWORK_ISOLATED)
        die_with(change->policy->admin_isolates ? 1 : NEEDS_RELAUNCH, "this jail's network is isolated");
    if (network->means != NETWORK_BY_LAUNCHER)
        die_with(publishes ? 1 : NEEDS_RELAUNCH, "%s gives this jail no network namespace of ours, which %s needs",
                 change->plan->survey->backend->name, publishes ? "publishing a port" : "adding a port during the run");
    PUSH(&change->grant.listeners, publishes ? (Listener){ROLE_PUBLISHED, false, pair.host, pair.jail}
                                             : (Listener){ROLE_HOST_PORT, false, pair.jail, pair.host});
    if (!publishes)
        sandbox_info_put_host_port(&change->info, pair);
}

/* The launcher gives the git relay its settings from the new Plan. */
static void plan_git_grant(Change *change)
{
    const AccessRequest *what = &change->wish->what;
    const char *objection = git_relay_objection(change->plan->policy);
    if (objection)
        die_with(1, "%s", objection);
    sandbox_info_put_entry(&change->info, what->kind->key, what->subject);
}

static void complete_grant(Change *change)
{
    LiveGrant *grant = &change->grant;
    RunBasis basis = change->run->basis;
    AUTO_BUF Buf for_jobs = {0};
    AUTO_STRINGS Strings writable = writable_places(&change->plan->view);
    basis.policy = (Buf){0};
    policy_freeze(change->policy, &basis.policy);
    policy_freeze(without_grants(change->policy, is_for_once, false), &for_jobs);
    site_put_update(&grant->for_jobs, &for_jobs, &writable);
    grant->text = request_option(&change->wish->what);
    grant->is_once = change->wish->is_once;
    grant->planned = launch_spec_of(change->plan);
    grant->planned.basis = basis_encode(&basis);
}

/* Later launches must know that a jail could write the path, even if this one is killed a moment after the mount. */
static void remember_first(const Change *change)
{
    const Strings *writable = &change->plan->survey->writable;
    /* Notices that are given only once have not been given here. */
    Plan plan = *change->plan;
    plan.notices.topics = (Strings){0};
    plan_remember(&plan);
    bool is_recorded = writable_remember(writable);
    FOR_EACH (dir, writable)
        is_recorded = is_recorded && (!within_any(*dir, &change->grant.paths) || writer_add_dir(change->run->id, *dir));
    if (!is_recorded)
        die_errno("later launches could not tell that this jail can write there; make room in %s", user_state_dir());
}

static void send_grant(Change *change)
{
    AUTO_BUF Buf bytes = {0};
    remember_first(change);
    complete_grant(change);
    live_grant_put(&bytes, &change->grant);
    AUTO_FRAME Frame answer = ask_launcher(change->run->id, LIVE_GRANT, &bytes);
    Reader in = reader_of(answer.body.data, answer.body.size);
    const bool needs_relaunch = get_u32(&in);
    AUTO_FREE char *failure = get_text(&in);
    if (*failure || !reader_done(&in))
        die_with(needs_relaunch ? NEEDS_RELAUNCH : 1, "%s", failure);
    running_add_info(change->run->id, &change->info);
}

/* A live grant never narrows: a process that is in a writable directory would stay able to write it. */
static void leave_if_granted(const Running *run, const Wish *wish)
{
    SandboxInfo info = {0};
    AUTO_FREE char *real = realpath(wish->what.subject, NULL);
    if (!real || !running_info(run->id, &info))
        return;
    const Access access = path_info(&info, real).access;
    const bool would_narrow = access == ACCESS_WRITE && wish->what.kind->key == KEY_READONLY_MOUNTS;
    if (would_narrow || (suffices(access, wish) && *run->basis.mount_obstacle))
        die_with(0, "%s is %s in %s already", real, access_text(access), run->id);
}

void replan_and_grant(const char *id, const Wish *wish)
{
    const Running run = running_open(id);
    const bool is_path = key_is_path(wish->what.kind->key);
    stand_where_launched(&run);
    if (is_path)
        leave_if_granted(&run, wish);
    Change change = {.run = &run, .wish = wish, .policy = amended_policy(&run, wish)};
    plan_change(&change, wish->is_trial || *run.basis.mount_obstacle);
    (is_path                                ? plan_paths
     : is_for_git(&wish->what)              ? plan_git_grant
     : names_job_server(wish->what.subject) ? plan_job_server
                                            : plan_port)(&change);
    if (!wish->is_trial)
        send_grant(&change);
}
