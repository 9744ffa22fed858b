/* The agents' login files: those that a route keeps outside, and those that must stay free of stand-ins. */
#include <inttypes.h>

#include "base/path.h"
#include "plan/parts.h"
#include "view/split.h"

enum { KEY_TAIL = 20 };

/* A jail that cannot write the real project must not leave hooks for later jails that can, so it has another one. */
static char *own_dir_of(const Policy *policy, const Survey *survey, const KeptLogin *login)
{
    const bool writes = policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_WRITE;
    return format("%s/agents/%s/login-v1-%08" PRIx32, survey->places.project_state, login->agent->name,
                  (uint32_t)hash_text(hash_text(HASH_START, login->dir), writes ? "write" : "read"));
}

/* The block also holds where the host has mounted the same directory under another name. */
void hide_kept_logins(const Survey *survey, Rules *rules)
{
    FOR_EACH (login, &survey->agents.kept_logins) {
        if (!survey->backend->can_remap)
            die("%s needs the bwrap back end, as %s cannot show a stand-in in place of %s; take it out of CREDENTIALS",
                login->route, survey->backend->name, login->path);
        add_path(rules, RULE_SECRET, login->path, login->route);
        FOR_EACH (dir, &login->to_make)
            want_dir(rules, *dir);
    }
}

static void split_around(const Policy *policy, const Survey *survey, const KeptLogin *login, View *view)
{
    const Verdict verdict = view_verdict(view, login->path);
    if (verdict_is_shown(&verdict))
        die("%s keeps %s outside the jail, and %s would show it; leave out one of the two", login->route, login->path,
            rule_text(verdict.rule));
    Rule *own = xmalloc(sizeof *own);
    *own = (Rule){.kind = RULE_OWN,
                  .path = login->dir,
                  .source = own_dir_of(policy, survey, login),
                  .origin = login->agent->values[KEY_AGENT_LOGIN_ROUTE].items->origin,
                  .why = login->route,
                  .writable = true};
    Strings shared = {0};
    strings_add_all(&shared, login->shared.items);
    strings_add_all(&shared, login->to_make.items);
    view_split(view, &(Split){own, login->path, &shared, login->copies.items, login->copies.count});
}

void split_login_dirs(const Policy *policy, const Survey *survey, View *view)
{
    FOR_EACH (login, &survey->agents.kept_logins)
        split_around(policy, survey, login, view);
}

static void add_kept(const Policy *policy, const Survey *survey, const View *view, const KeptLogin *login,
                     Logins *logins)
{
    const char *own_dir = own_dir_of(policy, survey, login);
    FOR_EACH (op, &view->ops)
        if (op->source && equal(op->source, own_dir))
            PUSH(&logins->files, (LoginFile){.agent = login->agent->name,
                                             .path = login->path,
                                             .route = login->route,
                                             .stand_in = login->stand_in,
                                             .own_dir = own_dir,
                                             .is_read_only = view_verdict(view, login->dir).access != ACCESS_WRITE,
                                             .own_names = agent_layout(login->agent, "own")});
}

static void add_watched(const Survey *survey, const View *view, const Agent *agent, const Entry *file, Logins *logins)
{
    AUTO_RESOLVED Resolved place = resolve(&survey->paths, file->text);
    if (!planted_link(&survey->paths, &place) && view_verdict(view, place.path).access == ACCESS_WRITE)
        PUSH(&logins->files, (LoginFile){.agent = agent->name,
                                         .path = xstrdup(place.path),
                                         .needs_saved_key = agent->values[KEY_AGENT_BATCH_KEYS].count});
}

static char *quoted_tail(const char *key)
{
    return format("\"%s\"", key + (strlen(key) > KEY_TAIL ? strlen(key) - KEY_TAIL : 0));
}

/* claude knows the keys that the user has approved or rejected by their last characters. */
static void add_swap(const KeySource *source, Logins *logins)
{
    if (!source->agent || !source->stand_in || !*source->key)
        return;
    strings_take(&logins->swaps, quoted_tail(source->key));
    strings_take(&logins->swaps, quoted_tail(source->stand_in));
}

Logins plan_login_files(const Policy *policy, const Survey *survey, const View *view)
{
    Logins logins = {0};
    FOR_EACH (login, &survey->agents.kept_logins)
        add_kept(policy, survey, view, login, &logins);
    FOR_EACH (agent, &policy->agents)
        if (agent->active)
            FOR_EACH (file, &agent->values[KEY_AGENT_LOGIN_FILES])
                add_watched(survey, view, agent, file, &logins);
    FOR_EACH (source, &survey->keys.sources)
        add_swap(source, &logins);
    return logins;
}
