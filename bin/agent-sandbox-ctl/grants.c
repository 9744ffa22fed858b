/* The verbs allow and deny. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "choose.h"
#include "config/values.h"
#include "live.h"
#include "net/fabric.h"
#include "state/log.h"
#include "state/places.h"
#include "state/refused.h"

#define ALLOW_USAGE                                                                                                    \
    "allow [RULE] [--ro PATH] [--rw PATH] [--publish [HOST_PORT:[NODE:]]PORT] [--host-port PORT] [--git-remote URL] "  \
    "[--git-push PATTERN] [--run RUN] [--for TIME]"

enum { MESSAGES_MAX = 1024 * 1024 };

typedef LIST(Wish) Wishes;

/* Loads the rule as part of a policy, so that a host group is expanded to its members. */
static Entries rules_of(const Options *options, ControlVerb verb, const char *rule)
{
    const KeyId key = verb == CONTROL_DENY ? KEY_NETWORK_BLOCKLIST : KEY_NETWORK_BLOCKLIST_EXCEPT;
    const Origin origin = {LAYER_OPTION, "the rule", 0};
    Options with_rule = *options;
    Entries rules = {0};
    Error error;
    if (!config_add_value(key, rule, origin, &with_rule.input.settings, &error))
        die("%s", error.text);
    const Policy *policy = policy_anywhere(&with_rule);
    FOR_EACH (entry, policy_list(policy, key))
        if (entry->origin.file == origin.file)
            PUSH(&rules, *entry);
    if (!rules.count)
        die_with(1, "the admin's policy does not let you change %s", keys[key].name);
    return rules;
}

bool set_live_rule(const char *id, ControlVerb verb, const char *rule, uint64_t duration, Buf *reason)
{
    AUTO_BUF Buf update = {0};
    if (!ask_gate(id, verb, rule, duration, reason))
        return false;
    const int64_t until = verb == CONTROL_FORGET ? 0 : duration ? now_ms() + (int64_t)duration : NO_DEADLINE;
    /* A rule for once is gone a moment later, and only the gate knows when. */
    sandbox_info_put_rule(&update, rule, verb == CONTROL_ALLOW, verb == CONTROL_ALLOW_ONCE ? 0 : until);
    running_add_info(id, &update);
    return true;
}

static bool would_work_at_launch(Options *options, const char *id, const char *reason)
{
    SandboxInfo info = {0};
    return strstr(reason, "--allow-host") ||
           (running_info(id, &info) && info.network == NETWORK_ISOLATED && !policy_anywhere(options)->admin_isolates);
}

static void change_rule(Options *options, const char *id, ControlVerb verb, const Wish *wish)
{
    const Entries rules = rules_of(options, verb, wish->what.subject);
    FOR_EACH (rule, &rules) {
        AUTO_BUF Buf reason = {0};
        if (!set_live_rule(id, verb, rule->text, wish->duration, &reason))
            die_with(verb != CONTROL_DENY && would_work_at_launch(options, id, reason.data) ? NEEDS_RELAUNCH : 1,
                     "%s is not changed for %s: %s", id, rule->text, reason.data);
    }
    say("%s is %s in %s %s%s", wish->what.subject, verb == CONTROL_DENY ? "refused" : "allowed", id,
        wish->is_once ? "until its first connection closes"
        : wish->time  ? "for "
                      : "until it ends",
        wish->time ? wish->time : "");
    if (verb != CONTROL_DENY && parse_unsigned(wish->what.subject, UINT16_MAX, &(uint64_t){0}))
        say("that is port %s of other hosts. For a server on this host, allow localhost:%s", wish->what.subject,
            wish->what.subject);
}

static char *loopback_rule(uint16_t port)
{
    return port ? format("127.0.0.1:%u", port) : xstrdup("127.0.0.1");
}

/* A host port that `deny` has withdrawn is still mapped, so the denial must go too. */
static void announce_port(const char *id, const Wish *wish)
{
    PortPair pair;
    JobServer server;
    AUTO_BUF Buf reason = {0};
    if (job_server_parse(wish->what.subject, &server, &(Error){0}))
        say("port %u of %s's jobs on %s is at localhost:%u on this host until the jail ends", server.job, id,
            server.node, server.host);
    if (!net_port_spec_parse(wish->what.subject, &pair, &(Error){0}))
        return;
    AUTO_FREE char *denial = loopback_rule(pair.host);
    if (wish->what.kind->key == KEY_PUBLISH_PORTS)
        say("port %u of %s is at localhost:%u on this host until the jail ends", pair.jail, id, pair.host);
    else if (set_live_rule(id, CONTROL_FORGET, denial, 0, &reason))
        say("this host's port %u is at localhost:%u in %s until it ends", pair.host, pair.jail, id);
    else
        die_with(1, "%s: %s", id, reason.data);
}

static void try_to_grant(Options *options, const char *id, const Wish *wish)
{
    const KeyId key = wish->what.kind->key;
    if (key == KEY_NETWORK_BLOCKLIST_EXCEPT) {
        change_rule(options, id, wish->is_once ? CONTROL_ALLOW_ONCE : CONTROL_ALLOW, wish);
        return;
    }
    replan_and_grant(id, wish);
    if (!wish->is_trial && key_is_path(key))
        say("%s is %s in %s until it ends", wish->what.subject,
            access_text(key == KEY_READONLY_MOUNTS ? ACCESS_READ : ACCESS_WRITE), id);
    else if (!wish->is_trial && is_for_git(&wish->what))
        say("%s has %s %s until it ends", id, wish->what.kind->option, wish->what.subject);
    else if (!wish->is_trial)
        announce_port(id, wish);
}

Buf grant_refusal(const Wish *wish, const char *message)
{
    AUTO_FREE char *option = request_option(&wish->what);
    Buf line = log_begin("grant");
    json_text(&line, "decision", "denied");
    json_text(&line, "rule", option);
    refused_put_rule(&line, message);
    json_text(&line, "reason", message);
    return line;
}

/* The launcher copies the log to syslog, whoever wrote it. A run with AUDIT off has none. */
static void record_refusal(const char *id, const Wish *wish, const char *message)
{
    AUTO_FREE char *path = run_log_path(id);
    AUTO_CLOSE const int log = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    Buf line = grant_refusal(wish, message);
    log_end(log, &line);
}

/* Says each message again, and returns the last. The caller frees. */
static char *pass_on(int messages)
{
    AUTO_BUF Buf said = {0};
    AUTO_STRINGS Strings lines = split(read_back(messages, MESSAGES_MAX, &said) ? said.data : NULL, "\n");
    const char *text = "the process that plans it was killed";
    FOR_EACH (line, &lines) {
        text = strchr(*line, ' ') ? strchr(*line, ' ') + 1 : *line;
        say("%s", text);
    }
    return xstrdup(text);
}

/* Planning dies on a refusal and frees nothing, so a child does it. */
int grant(Options *options, const char *id, const Wish *wish)
{
    AUTO_CLOSE const int messages = memory_file("", 0);
    const pid_t pid = fork();
    if (pid < 0)
        die_errno("cannot start a process");
    if (pid == 0) {
        messages_to(messages);
        try_to_grant(options, id, wish);
        _exit(0);
    }
    const int status = shell_status(wait_for(pid));
    AUTO_FREE char *last = pass_on(messages);
    if (status && !wish->is_trial)
        record_refusal(id, wish, last);
    if (status == NEEDS_RELAUNCH && !wish->is_trial)
        print_relaunch(id, &wish->what);
    return status;
}

static bool names_this_host(const char *rule, uint16_t *port)
{
    AUTO_FREE char *name = host_port_split(rule, port);
    return (name && strcasecmp(name, host_name()) == 0) || names_loopback(rule, port);
}

/* The jail has a loopback of its own, which no network rule can lead out of. The user means a host port. */
static Wish wish_for(const AccessKind *kind, const char *value)
{
    uint16_t port;
    Error error;
    if (kind->key == KEY_NETWORK_BLOCKLIST_EXCEPT && names_this_host(value, &port)) {
        if (!port)
            die("%s is this host; name the port of the service, as in: agent-sandbox-ctl allow --host-port 5432",
                value);
        return wish_for(access_kind(KEY_HOST_PORTS), format("%u", port));
    }
    AUTO_FREE char *checked = *value ? value_check(kind->key, value, &error) : NULL;
    if (!checked)
        die("%s: %s", kind->option, *value ? error.text : "it needs a value");
    AUTO_FREE char *expanded = *value == '~' ? policy_expand(&(Policy){.user = *current_user()}, value) : NULL;
    char *subject = key_is_path(kind->key) ? absolute_path(expanded ? expanded : value) : xstrdup(value);
    return (Wish){.what = {kind, subject, xstrdup("")}};
}

static void set_time(Wish *wish, const char *time)
{
    wish->time = time;
    if (time && (!value_number(TYPE_TIME, time, &wish->duration) || !wish->duration))
        die("--for takes a time such as 90s, 10m or 1:30:00, not '%s'", time);
    if (time && wish->what.kind->key != KEY_NETWORK_BLOCKLIST_EXCEPT)
        die("--for works only for other hosts; a path, port or git grant stays until the jail ends, so leave it out");
}

int verb_allow(int argc, char **argv)
{
    const char *run = take_value(&argc, argv, "--run"), *time = take_value(&argc, argv, "--for");
    Wishes wishes = {0};
    for (const AccessKind *kind = access_kinds; kind->option; kind++)
        for (const char *value; (value = take_value(&argc, argv, kind->option));)
            PUSH(&wishes, wish_for(kind, value));
    Strings rules;
    Options options = verb_options(argc, argv, SIZE_MAX, &rules, ALLOW_USAGE);
    if (rules.count > 1 || rules.count + wishes.count == 0)
        die("usage: agent-sandbox-ctl " ALLOW_USAGE);
    if (rules.count && strchr("/~", *rules.items[0]))
        die("to show a path, write: agent-sandbox-ctl allow --ro %s (or --rw to let the jail write it)",
            rules.items[0]);
    FOR_EACH (rule, &rules)
        PUSH(&wishes, wish_for(access_kind(KEY_NETWORK_BLOCKLIST_EXCEPT), *rule));
    FOR_EACH (wish, &wishes)
        set_time(wish, time);
    AUTO_FREE char *id = chosen_live_run(&options, run);
    int worst = 0;
    FOR_EACH (wish, &wishes) {
        const int status = grant(&options, id, wish);
        if (!status)
            desk_answer(id, &wish->what, REQUEST_GRANTED);
        worst = MAX(worst, status == NEEDS_RELAUNCH ? 1 : status);
    }
    return worst;
}

int verb_deny(int argc, char **argv)
{
    const char *run = take_value(&argc, argv, "--run"), *time = take_value(&argc, argv, "--for");
    if (take_value(&argc, argv, "--ro") || take_value(&argc, argv, "--rw"))
        die("a path cannot be taken back from a running jail; end the jail, and start it with --hide PATH");
    Strings rules;
    Options options = verb_options(argc, argv, 1, &rules, "deny RULE [--run RUN] [--for TIME]");
    uint16_t port;
    AUTO_FREE char *rule = names_loopback(rules.items[0], &port) ? loopback_rule(port) : xstrdup(rules.items[0]);
    Wish wish = {.what = {access_kind(KEY_NETWORK_BLOCKLIST_EXCEPT), rule, NULL}};
    set_time(&wish, time);
    AUTO_FREE char *id = chosen_live_run(&options, run);
    change_rule(&options, id, CONTROL_DENY, &wish);
    return 0;
}
