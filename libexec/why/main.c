/* sandbox-why: tells an agent why it was refused, and what to ask its user for. */
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "explain/inside.h"
#include "explain/network.h"
#include "explain/route_advice.h"
#include "state/live.h"
#include "state/places.h"

static const char usage[] =
    "Usage: sandbox-why PATH|HOST[:PORT]|VARIABLE\n"
    "Says what this jail allows and why, and what to ask the user for. Exits 0 if allowed, 1 if not.\n"
    "Write a relative path as ./NAME.\n";

#define POLICY "This is the sandbox's policy, not a passing fault, so do not retry or work around it.\n"
#define ADMIN_ONLY "The user cannot lift it with an option; only the site's admin can.\n"

/* A job has nobody to ask. */
static void suggest_request(const char *option, const char *subject, Buf *out)
{
    AUTO_FREE char *desk = jail_file(REQUEST_SOCKET_NAME);
    AUTO_FREE char *quoted = shell_words(WORDS(subject));
    if (exists(desk))
        buf_format(out, "To ask the user for it now, run: sandbox-request %s%s 'YOUR REASON'\n", option, quoted);
}

static void suggest_route(const char *subject, Buf *out)
{
    const char *route = route_in_place_of(subject);
    if (route)
        buf_format(out, "Better, the route %s uses the login from outside the jail. Ask for: --set CREDENTIALS+=%s\n",
                   route, route);
}

static bool why_path(const SandboxInfo *info, const char *subject, Buf *out)
{
    AUTO_FREE char *real = path_inside(info, subject);
    const PathInfo rule = path_info(info, real);
    AUTO_FREE char *path = escaped(real);
    buf_format(out, "%s is %s (%s).\n", path, access_text(rule.access), rule.why);
    if (rule.access == ACCESS_WRITE)
        return true;
    buf_text(out, rule.access == ACCESS_PRIVATE
                      ? "The host's files there are not shown, and what you write does not reach them.\n" POLICY
                      : POLICY);
    const char *for_git = rule.access == ACCESS_READ ? NULL : git_login_advice(info->policy->user.home, real);
    if (for_git)
        buf_format(out, "Do not ask for it: %s. A git command that fails for want of them says what to ask for.\n",
                   for_git);
    else if (rule.by_admin)
        buf_text(out, ADMIN_ONLY);
    else if (rule.access == ACCESS_READ)
        buf_format(out, "If you need to write it, ask the user to restart with: --rw %s\n", path);
    else
        buf_format(out, "If you need it, ask the user to restart with: --ro %s (or --rw to write)\n", path);
    if (!rule.by_admin)
        suggest_route(real, out);
    if (!rule.by_admin && !for_git)
        suggest_request(rule.access == ACCESS_READ ? "--rw " : "", path, out);
    return rule.access == ACCESS_READ;
}

static bool why_host(SandboxInfo *info, const char *subject, Buf *out)
{
    char text[TARGET_TEXT_SIZE];
    const Target target = network_target(subject);
    if (network_why(info, subject, out))
        return true;
    if (info->network != NETWORK_ISOLATED && decision_can_be_asked_for(filter_decide(&info->filter, &target), &target))
        suggest_request("", target_text(&target, text), out);
    return false;
}

static bool why_variable(const SandboxInfo *info, const char *name, Buf *out)
{
    const Decision decision = variable_decision(info->policy, (Variable){.name = name});
    if (env_nonempty(name) && strstr(env_nonempty(name), STAND_IN_MARK)) {
        buf_format(out, "%s holds a stand-in. Use it as you would the key, which is added outside the jail.\n", name);
        return true;
    }
    if (decision.allowed) {
        buf_format(out, "%s is passed in if it is set outside.\n", name);
        if (!decision.entry)
            buf_format(out,
                       "A value that holds a token is removed, and a URL loses its password. If you need that, ask the "
                       "user to restart with: --env %s\n",
                       name);
        if (!decision.entry)
            suggest_route(name, out);
        return true;
    }
    buf_format(out, "%s is removed if it is set outside (%s).\n" POLICY, name, keys[decision.key].name);
    if (decision_is_admins(decision))
        buf_text(out, ADMIN_ONLY);
    else
        buf_format(out, "If you need it, ask the user to restart with: --env %s\n", name);
    if (!decision_is_admins(decision))
        suggest_route(name, out);
    return false;
}

static bool answer(SandboxInfo *info, const char *subject, Buf *out)
{
    const char *name = subject + (*subject == '$');
    if (env_name_valid(name) && strpbrk(subject, "$ABCDEFGHIJKLMNOPQRSTUVWXYZ_") && !exists(subject))
        return why_variable(info, name, out);
    if (names_path(subject))
        return why_path(info, subject, out);
    return why_host(info, subject, out);
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    if (argc != 2 || !*argv[1])
        die("give one path, host or variable; see sandbox-why --help");
    AUTO_BUF Buf text = {0};
    SandboxInfo info = sandbox_info_load();
    const bool allowed = answer(&info, argv[1], &text);
    print_out(&text);
    return !allowed;
}
