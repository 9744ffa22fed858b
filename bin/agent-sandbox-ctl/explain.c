/* The explain verb. It takes its answers from the same Plan that a launch would run. */
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/path.h"
#include "choose.h"
#include "explain/network.h"
#include "explain/route_advice.h"
#include "live.h"
#include "paths/host.h"
#include "sections.h"
#include "state/live.h"

static void suggest_route(const Plan *plan, const char *subject, Buf *out)
{
    const char *route = route_in_place_of(subject);
    if (route && !entries_have(policy_list(plan->policy, KEY_CREDENTIALS), route))
        buf_format(out, "; to use the login and keep it outside, add CREDENTIALS += %s", route);
}

static bool explain_path(const Plan *plan, const char *subject, Buf *out)
{
    AUTO_FREE char *path = absolute_path(subject);
    const PathMap paths = host_path_map();
    const Verdict verdict = view_lookup(&plan->view, &paths, path);
    AUTO_FREE char *rule = verdict.rule ? rule_text(verdict.rule) : xstrdup("nothing grants it");
    const bool allowed = verdict.access == ACCESS_READ || verdict.access == ACCESS_WRITE;
    buf_format(out, "%s is %s: %s", path, access_text(verdict.access), rule);
    const char *for_git = git_login_advice(plan->policy->user.home, path);
    if (!allowed && for_git)
        buf_format(out, "; %s", for_git);
    else if (!allowed && !(verdict.rule && verdict.rule->binding))
        buf_format(out, "; to show it, add READONLY_MOUNTS += %s", path);
    if (!allowed && !(verdict.rule && verdict.rule->binding))
        suggest_route(plan, path, out);
    return allowed;
}

static bool tell(Decision decision, const char *subject, const char *fix, Buf *out)
{
    buf_format(out, "%s is %s: ", subject, decision.allowed ? "passed" : "not passed");
    AUTO_FREE char *origin = decision.entry ? origin_text(decision.entry->origin) : NULL;
    if (origin)
        buf_format(out, "%s has %s (%s)", keys[decision.key].name, decision.entry->text, origin);
    else
        buf_text(out, "no rule names it");
    if (!decision.allowed && fix && !(decision.entry && entry_is_admin(decision.entry)))
        buf_format(out, "; to pass it, add %s += %s", fix, subject);
    return decision.allowed;
}

static bool explain_env(const Plan *plan, const char *name, Buf *out)
{
    const Decision decision = exported_decision(plan->policy, plan->env.given, name);
    const char *inside = environment_get(&plan->env, name);
    if (inside && strstr(inside, STAND_IN_MARK)) {
        buf_format(out,
                   "%s is passed as a stand-in: the key broker keeps the real key outside, and adds it to requests",
                   name);
        return true;
    }
    if (decision_is_by_value(decision))
        buf_format(out, "%s is %s; to pass it as it is, add ALLOWED_ENV_VARS += %s", name,
                   environment_get(&plan->env, name) ? "passed without the password in its URL"
                                                     : "not passed: its value holds a token or password",
                   name);
    else
        tell(decision, name, "ALLOWED_ENV_VARS", out);
    if (!decision.allowed && !decision_is_admins(decision))
        suggest_route(plan, name, out);
    return decision.allowed;
}

static bool explain_device(const Plan *plan, const char *subject, Buf *out)
{
    AUTO_FREE char *path = absolute_path(subject);
    const Decision decision = device_decision(plan->policy, plan->survey, plan->network.mode, path);
    return tell(decision, path, decision.entry ? NULL : "DEVICES", out);
}

static void print_answer(const Options *options, const Strings *words, bool allowed, const char *answer)
{
    AUTO_BUF Buf out = {0};
    AUTO_FREE char *text = trimmed(answer, strlen(answer));
    if (options->json) {
        json_open(&out, NULL, '{');
        json_text(&out, "kind", words->items[0]);
        json_text(&out, "subject", words->items[1]);
        json_bool(&out, "allowed", allowed);
        json_text(&out, "reason", text);
        buf_text(&out, "}\n");
    }
    AUTO_STRINGS Strings lines = split(options->json ? NULL : text, "\n");
    FOR_EACH (line, &lines) {
        AUTO_FREE char *safe = escaped(*line);
        buf_format(&out, "%s\n", safe);
    }
    print_out(&out);
}

static bool explain_running_path(SandboxInfo *info, const char *subject, bool *is_live, Buf *out)
{
    const PathMap paths = host_path_map();
    AUTO_FREE char *path = absolute_path(subject);
    AUTO_FREE char *real = resolve_path(&paths, path);
    const PathInfo rule = path_info(info, real);
    buf_format(out, "%s is %s: %s", path, access_text(rule.access), rule.why);
    *is_live = rule.is_live;
    return rule.access == ACCESS_READ || rule.access == ACCESS_WRITE;
}

static bool explain_running_host(SandboxInfo *info, const char *subject, bool *is_live, Buf *out)
{
    const bool allowed = network_why(info, subject, out);
    const Target target = network_target(subject);
    const NetRule *rule = filter_decide(&info->filter, &target).rule;
    *is_live = rule ? rule->live
                    : info->has_live_ports && allowed && target.has_address && address_is_loopback(target.address);
    return allowed;
}

/* Goes by what the jail itself is told. `is_live` is set if a change during the run has decided. */
static bool explain_running(const char *id, const Strings *words, bool *is_live, Buf *out)
{
    SandboxInfo info = {0};
    const bool is_path = equal(words->items[0], "path");
    return (is_path || equal(words->items[0], "host")) && running_info(id, &info) &&
           (is_path ? explain_running_path : explain_running_host)(&info, words->items[1], is_live, out);
}

static void add_live_grants(const char *project, const Strings *words, Buf *out)
{
    AUTO_STRINGS Strings ids = live_runs();
    FOR_EACH (id, &ids) {
        AUTO_FREE char *its_project = NULL;
        AUTO_BUF Buf answer = {0};
        bool is_live = false;
        if (run_launcher(*id, &its_project) && equal(its_project, project))
            explain_running(*id, words, &is_live, &answer);
        if (is_live)
            buf_format(out, "\nIn the running jail %s, %.*s", *id, (int)strcspn(answer.data, "\n"), answer.data);
    }
}

static void add_sections(const Policy *policy, Buf *out)
{
    const Entries sections = applied_sections(policy);
    if (sections.count)
        buf_text(out, "\nThese sections apply, in this order:");
    FOR_EACH (section, &sections) {
        AUTO_FREE char *origin = origin_text(section->origin);
        buf_format(out, "\n  %s: %s", origin, section->text);
    }
}

static int explain_one_run(Options *options, const char *run, const Strings *words)
{
    AUTO_FREE char *id = chosen_live_run(options, run);
    AUTO_BUF Buf answer = {0};
    const bool allowed = explain_running(id, words, &(bool){0}, &answer);
    if (!answer.size)
        die("--run works only for a path or host, and for a jail that this version started");
    print_answer(options, words, allowed, answer.data);
    return !allowed;
}

int verb_explain(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*explain)(const Plan *, const char *, Buf *);
    } kinds[] = {{"path", explain_path}, {"host", network_explain}, {"env", explain_env}, {"device", explain_device}};
    Strings words;
    const char *run = take_value(&argc, argv, "--run");
    Options options = preview_options(argc, argv, 2, &words, "explain path|host|env|device X [--run RUN]");
    if (run)
        return explain_one_run(&options, run, &words);
    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (!equal(kinds[i].name, words.items[0]))
            continue;
        AUTO_BUF Buf answer = {0};
        const char *device = kinds[i].explain == explain_device ? absolute_path(words.items[1]) : NULL;
        const Plan *plan = plan_to_judge(&options, device);
        const bool allowed = kinds[i].explain(plan, words.items[1], &answer);
        add_sections(plan->policy, &answer);
        if (!options.input.as_user)
            add_live_grants(plan->policy->project, &words, &answer);
        print_answer(&options, &words, allowed, answer.data);
        return !allowed;
    }
    die("cannot explain '%s'; choose path, host, env or device", words.items[0]);
}
