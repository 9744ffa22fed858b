/* The site's proxy, which only the gate learns of, and the gate's own proxy, which the jail is told of. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "net/namespace.h"
#include "net/site_proxy.h"
#include "plan/parts.h"

#define NO_PROXY_WORD "no_proxy="

static char *upper_case(const char *name)
{
    char *upper = xstrdup(name);
    for (char *c = upper; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return upper;
}

/* A job's environment comes from a jail, which must not choose where the gate connects. */
static const char *trusted_variable(const Survey *survey, const char *name)
{
    const Strings *env = request_trusted_env(&survey->request);
    AUTO_FREE char *upper = upper_case(name);
    const char *value = env_get(env, name);
    if (!value || !*value)
        value = env_get(env, upper);
    return value && *value ? value : NULL;
}

static bool is_usable(const char *url, Error *error)
{
    SiteProxy proxy;
    const bool usable = site_proxy_parse(url, &proxy, error);
    free(proxy.credentials);
    return usable;
}

static const char *proxy_from_variable(const Survey *survey, const char *name, Notices *notices)
{
    const char *url = trusted_variable(survey, name);
    Error error;
    if (!url || is_usable(url, &error))
        return url;
    notice(notices, "the proxy in $%s is not used: %s. Set NETWORK_UPSTREAM_PROXY to another, or to none", name,
           error.text);
    return NULL;
}

/* As in curl, all_proxy serves a scheme that has no variable of its own. */
static void use_environment(const Survey *survey, GateSettings *gate, Notices *notices)
{
    const char *https = proxy_from_variable(survey, "https_proxy", notices),
               *http = proxy_from_variable(survey, "http_proxy", notices);
    const char *all = https && http ? NULL : proxy_from_variable(survey, "all_proxy", notices);
    gate->https_proxy = https ? https : all ? all : http ? http : "";
    gate->http_proxy = http ? http : all ? all : gate->https_proxy;
}

/* URL [no_proxy=LIST] */
static void use_setting(const Entry *entry, GateSettings *gate)
{
    AUTO_STRINGS Strings words = split(entry->text, " \t");
    AUTO_FREE char *origin = origin_text(entry->origin);
    const bool has_list = words.count == 2 && starts_with(words.items[1], NO_PROXY_WORD);
    Error error;
    if (words.count != 1 && !has_list)
        die("%s: NETWORK_UPSTREAM_PROXY takes a URL, and after it perhaps " NO_PROXY_WORD "HOST,HOST", origin);
    if (!equal(words.items[0], "none") && !is_usable(words.items[0], &error))
        die("%s: NETWORK_UPSTREAM_PROXY: %s", origin, error.text);
    gate->https_proxy = gate->http_proxy = equal(words.items[0], "none") ? "" : xstrdup(words.items[0]);
    if (has_list || entry_is_admin(entry)) {
        strings_free(&gate->no_proxy);
        gate->no_proxy = split(has_list ? words.items[1] + strlen(NO_PROXY_WORD) : NULL, ",");
    }
}

void plan_site_proxy(const Policy *policy, const Survey *survey, GateSettings *gate, Notices *notices)
{
    const Entry *entry = policy_entry(policy, KEY_NETWORK_UPSTREAM_PROXY);
    gate->no_proxy = split(trusted_variable(survey, "no_proxy"), ", ");
    if (entry && *entry->text)
        use_setting(entry, gate);
    else
        use_environment(survey, gate, notices);
}

void set_both_cases(Environment *env, const char *name, const char *value)
{
    AUTO_FREE char *upper = upper_case(name);
    environment_set(env, name, value);
    environment_set(env, upper, value);
}

/* The JVM reads no proxy variable. */
static void set_java_options(Environment *env)
{
    const char *earlier = environment_get(env, "JAVA_TOOL_OPTIONS");
    AUTO_FREE char *options = format("%s%s-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d -Dhttps.proxyHost=127.0.0.1 "
                                     "-Dhttps.proxyPort=%d",
                                     earlier ? earlier : "", earlier ? " " : "", PROXY_PORT, PROXY_PORT);
    environment_set(env, "JAVA_TOOL_OPTIONS", options);
}

static void point_at_gate(Environment *env)
{
    AUTO_FREE char *http = format("http://127.0.0.1:%d", PROXY_PORT);
    AUTO_FREE char *socks = format("socks5h://127.0.0.1:%d", PROXY_PORT);
    set_both_cases(env, "http_proxy", http);
    set_both_cases(env, "https_proxy", http);
    set_both_cases(env, "all_proxy", socks);
    set_both_cases(env, "no_proxy", "localhost,127.0.0.1,::1");
    environment_set(env, "NODE_USE_ENV_PROXY", "1");
    set_java_options(env);
}

/* https_proxy and its like in any case, also as npm_config_proxy, PIP_PROXY or CARGO_HTTP_PROXY. */
static bool names_a_proxy(const char *name, const char *value)
{
    static const char *const usual[] = {"http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy"};
    for (size_t i = 0; i < COUNT(usual); i++)
        if (strcasecmp(name, usual[i]) == 0)
            return true;
    return env_pattern_matches("*_proxy/i", name) && strchr(value, '@');
}

/* With no gate to log in for them, programs inside would be turned away by the site's proxy. */
static void warn_of_proxy_password(const Policy *policy, const Environment *env, Notices *notices)
{
    FOR_EACH (name, &env->removed)
        if (env_pattern_matches("*_proxy/i", *name) &&
            decision_is_by_value(exported_decision(policy, env->given, *name)))
            notice(notices,
                   "%s is passed without its password. Use --network filtered, which logs in to the proxy from "
                   "outside the jail, or pass the password with --env %s",
                   *name, *name);
}

void set_proxy_variables(const Policy *policy, const NetworkPlan *network, Environment *env, Notices *notices)
{
    if (network->mode == NETWORK_OPEN) {
        warn_of_proxy_password(policy, env, notices);
        return;
    }
    FOR_EACH (assignment, env->given) {
        AUTO_FREE char *name = env_name(*assignment);
        if (names_a_proxy(name, *assignment + strlen(name)))
            environment_remove(env, name);
    }
    if (network->has_gate && !network->redirects)
        point_at_gate(env);
}
