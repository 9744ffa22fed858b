/* Stand-ins for programs that read their login from a settings file, or from a URL. */
#include "base/environment.h"
#include "base/path.h"
#include "plan/parts.h"
#include "state/places.h"

#define HINT "# agent-sandbox took the logins out of this copy. To use them from outside, add: --set CREDENTIALS+="
/* What ends a URL in a settings file or a list. */
#define URL_ENDS " \t\r\n\"',"

/* `login_url` is https://USER:{key}@REST. Each https://REST in the text becomes that. */
static char *with_login(const char *text, const char *login_url, const char *stand_in)
{
    AUTO_FREE char *plain = format("https://%s", strchr(login_url, '@') + 1);
    AUTO_FREE char *full = replaced(login_url, "{key}", stand_in);
    Buf out = {0};
    for (const char *hit; (hit = strstr(text, plain)); text = hit + strlen(plain)) {
        buf_add(&out, text, (size_t)(hit - text));
        buf_text(&out, strchr(URL_ENDS, hit[strlen(plain)]) ? full : plain);
    }
    buf_text(&out, text);
    return buf_take(&out);
}

static char *with_logins(const Survey *survey, const char *given)
{
    char *text = xstrdup(given);
    FOR_EACH (source, &survey->keys.sources) {
        FOR_EACH (url, &source->credential->values[KEY_INSIDE_URLS]) {
            AUTO_FREE char *before = text;
            text = source->stand_in ? with_login(before, url->text, source->stand_in) : xstrdup(before);
        }
    }
    return text;
}

void set_url_logins(const Assigner *to)
{
    FOR_EACH (cleaned, &to->survey->env.cleaned) {
        AUTO_FREE char *name = env_name(*cleaned);
        const char *value = environment_get(to->env, name);
        AUTO_FREE char *changed = value && to->survey->keys.sources.count ? with_logins(to->survey, value) : NULL;
        if (changed)
            environment_set(to->env, name, changed);
    }
}

/* Two tools may list one file, and then the later rule wins. */
static Rule *copy_of(const Rules *rules, const char *path)
{
    Rule *copy = NULL;
    FOR_EACH (rule, &rules->list)
        if (rule->kind == RULE_FILE && !rule->is_link && equal(rule->path, path))
            copy = rule;
    return copy;
}

static void append_line(Rule *copy, const char *line)
{
    copy->content =
        format("%s%s%s\n", copy->content, !*copy->content || ends_with(copy->content, "\n") ? "" : "\n", line);
}

/* A person who grants the real file wants what is in it. */
static void add_line(const Policy *policy, const Survey *survey, const Entry *entry, const char *stand_in, Rules *rules)
{
    AUTO_FREE char *path = env_name(entry->text);
    AUTO_FREE char *placed = with_run_dir(entry->text + strlen(path) + 1, survey->inside.run_dir);
    AUTO_FREE char *line = replaced(placed, "{key}", stand_in);
    if (!copy_of(rules, path) && (path_beneath(path, JAIL_RUN_DIR) || !policy_grants_by_name(policy, path)))
        add_rule(
            rules,
            (Rule){.kind = RULE_FILE, .path = path, .content = "", .origin = entry->origin, .why = "INSIDE_LINES"});
    if (copy_of(rules, path))
        append_line(copy_of(rules, path), line);
}

/* Whoever looks into the copy after a 401 finds the line to add. */
static void add_hint(const Policy *policy, Rule *copy)
{
    static const struct {
        const char *route, *file, *sign;
    } hints[] = {{"npm", "npmrc", ":_auth"},
                 {"npm", "npmrc", "registry"},
                 {"pip", "/pip.conf", "https://"},
                 {"pip", "/uv.toml", "https://"}};
    for (size_t i = 0; i < COUNT(hints); i++) {
        if (!ends_with(copy->path, hints[i].file) || !strstr(copy->content, hints[i].sign) ||
            strstr(copy->content, HINT) || entries_have(policy_list(policy, KEY_CREDENTIALS), hints[i].route))
            continue;
        AUTO_FREE char *line = format(HINT "%s", hints[i].route);
        append_line(copy, line);
        return;
    }
}

void add_route_files(const Policy *policy, const Survey *survey, Rules *rules)
{
    FOR_EACH (seed, &survey->found[FINDING_CLEANED_SEED]) {
        Rule *copy = copy_of(rules, seed->subject);
        if (copy && survey->keys.sources.count)
            copy->content = with_logins(survey, copy->content);
        if (copy)
            add_hint(policy, copy);
    }
    FOR_EACH (source, &survey->keys.sources)
        FOR_EACH (entry, &source->credential->values[KEY_INSIDE_LINES])
            if (source->stand_in)
                add_line(policy, survey, entry, source->stand_in, rules);
}
