/* The stubs on PATH, and our own programs inside the jail. */
#include <inttypes.h>
#include <string.h>

#include "base/path.h"
#include "plan/parts.h"
#include "state/places.h"

#define LIBRARIES "agent-sandbox's libraries"
/* Copies of the real xdg-open, which programs bring along, skip a $BROWSER that is named xdg-open. */
#define OPENER "sandbox-open"

static void add_stub(Stubs *stubs, const char *name, const char *helper)
{
    FOR_EACH (stub, stubs)
        if (equal(stub->name, name))
            return;
    PUSH(stubs, (Stub){xstrdup(name), helper});
}

void add_stubs(Stubs *stubs, const Strings *names, const char *helper)
{
    FOR_EACH (name, names)
        add_stub(stubs, *name, helper);
}

/* Jails with the same stubs share one directory. */
static char *farm_dir(const Survey *survey, const Stubs *stubs)
{
    uint64_t key = HASH_START;
    FOR_EACH (stub, stubs)
        key = hash_text(hash_text(key, stub->name), stub->helper);
    return format("%s-%016" PRIx64, survey->places.farm_start, key);
}

Extras plan_extras(const Policy *policy, const Survey *survey, const NetworkPlan *network, Signing signing,
                   Notices *notices)
{
    Extras extras = {.blocks_mail = blocks_mail(policy, network),
                     .offers_slurm = offers_slurm(policy, survey, notices),
                     .note = note_text(policy, survey, signing)};
    add_agent_stubs(policy, survey, &extras.stubs);
    if (extras.blocks_mail)
        add_stubs(&extras.stubs, &survey->system.mailer_names, "mail-stub");
    /* Where Slurm is not offered, the stubs say why. */
    add_stubs(&extras.stubs, &survey->slurm.stub_names, "slurm-stub");
    add_stubs(&extras.stubs, &survey->schedulers.names, "scheduler-stub");
    if (survey->agents.has_git)
        add_stub(&extras.stubs, "git", "git-stub");
    if (survey->agents.has_git && (survey->agents.has_ssh || policy_list(policy, KEY_GIT_REMOTES)->count))
        add_stub(&extras.stubs, "ssh", "git-transport");
    if (survey->agents.has_git_lfs)
        add_stub(&extras.stubs, "git-lfs", "git-transport");
    add_stub(&extras.stubs, "sandbox-why", "why");
    add_stub(&extras.stubs, "sandbox-request", "request");
    add_stub(&extras.stubs, "sandbox-notify", "notify");
    add_stubs(&extras.stubs, WORDS(OPENER, "xdg-open", "sensible-browser", "x-www-browser"), "open");
    extras.farm_dir = farm_dir(survey, &extras.stubs);
    return extras;
}

/* Whether the value works in a terminal, or asks for no browser at all. */
static bool needs_no_desktop(const char *browser)
{
    AUTO_FREE char *program = xstrndup(browser, strcspn(browser, " :"));
    return strings_have(WORDS("echo", "elinks", "false", "links", "lynx", "none", "true", "w3m", "www-browser"),
                        path_name(program));
}

/* It comes before the variables that the user sets for the jail, so those win. */
void set_browser_variables(const Policy *policy, Environment *env)
{
    static const char *const names[] = {"BROWSER", "GH_BROWSER", "R_BROWSER"};
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *value = environment_get(env, names[i]);
        if (value ? !needs_no_desktop(value) : i == 0 && !policy_bool(policy, KEY_CLEAR_ENV))
            environment_set(env, names[i], OPENER);
    }
}

/*
 * A back end that cannot remap paths can show a link only with its whole directory. That is done for a package
 * manager's directories, such as Homebrew's lib and opt, as any other might hold data.
 */
static void show_links(Rules *rules, const char *library)
{
    AUTO_RESOLVED Resolved found = resolve(rules->paths, library);
    FOR_EACH (link, &found.links) {
        AUTO_FREE char *dir = path_parent(*link);
        if (equal(path_name(dir), "lib") || (equal(path_name(dir), "opt") && !equal(dir, "/opt")))
            add_path(rules, RULE_READ, dir, LIBRARIES);
    }
}

/* Agents run their commands in login shells, and Debian's start by setting PATH afresh. */
static void keep_stubs_in_login_shells(const Survey *survey, Rules *rules)
{
    AUTO_FREE char *text = survey->system.profile ? format("%s\ncase $PATH in %s:*) ;; *) PATH=%s:$PATH ;; esac\n",
                                                           survey->system.profile, JAIL_BIN_DIR, JAIL_BIN_DIR)
                                                  : NULL;
    if (text)
        add_file(rules, LOGIN_PROFILE, text, "the stubs on PATH");
}

void add_our_programs(const Survey *survey, const Extras *extras, Rules *rules)
{
    FOR_EACH (library, &survey->places.libraries) {
        add_path(rules, RULE_READ, *library, LIBRARIES);
        if (!survey->backend->can_remap)
            show_links(rules, *library);
    }
    keep_stubs_in_login_shells(survey, rules);
    add_own_dir(rules, JAIL_BIN_DIR, extras->farm_dir, "the stubs on PATH");
}
