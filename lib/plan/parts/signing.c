/* Whether git in the jail signs, and where. survey/signing.c has read the user's settings. */
#include "base/path.h"
#include "plan/parts.h"

#define NO_SIGNING "[commit]\ngpgSign = false\n[tag]\ngpgSign = false\nforceSignAnnotated = false\n"
#define DEFAULT_KEY "[gpg \"ssh\"]\ndefaultKeyCommand = echo key::" DEFAULT_SSH_KEY "\n"

/* The key may be outside SECRET_PATHS. One that a jail could have written is not used, and is left where it is. */
void hide_signing_key(const Policy *policy, const Survey *survey, Rules *rules)
{
    if (policy_bool(policy, KEY_GIT_SIGN) && !*survey->signing.settings.problem)
        FOR_EACH (place, &survey->signing.places)
            add_path(rules, RULE_SECRET, *place, "the key of GIT_SIGN");
}

static bool is_key_granted(const Policy *policy, const Survey *survey, const Environment *env)
{
    if (survey->signing.settings.format == SIGN_SSH && environment_get(env, "SSH_AUTH_SOCK"))
        return true;
    Notices unused = {0};
    const Rules rules = access_rules(policy, survey, &unused);
    const View view = view_build(&rules, &unused.warnings);
    FOR_EACH (place, &survey->signing.places) {
        const Verdict verdict = view_lookup(&view, &survey->paths, *place);
        if (path_type(&survey->paths, *place) && (verdict.access == ACCESS_READ || verdict.access == ACCESS_WRITE))
            return true;
    }
    return false;
}

static void tell_of_unsigned(const Policy *policy, const Survey *survey, Notices *notices)
{
    AUTO_FREE char *topic = format("unsigned.%s", path_name(survey->places.project_state));
    const bool is_admins = entry_is_admin(policy_entry(policy, KEY_GIT_SIGN));
    if (is_first_time(survey, notices, topic))
        notice(notices,
               "%s has git sign, but your key stays outside, so commits and tags in the jail are unsigned. %s. This is "
               "said only once for each project",
               survey->found[FINDING_SIGNS_COMMITS].items->subject,
               is_admins ? "The admin has turned GIT_SIGN off" : "To have them signed, start with --git-sign");
}

Signing plan_signing(const Policy *policy, const Survey *survey, const Environment *env, Notices *notices)
{
    const bool is_offered = policy_bool(policy, KEY_GIT_SIGN);
    if (is_offered && *survey->signing.settings.problem)
        notice(notices, "GIT_SIGN cannot sign: %s", survey->signing.settings.problem);
    if (is_offered)
        return SIGNING_OUTSIDE;
    if (!survey->found[FINDING_SIGNS_COMMITS].count || is_key_granted(policy, survey, env))
        return SIGNING_INSIDE;
    tell_of_unsigned(policy, survey, notices);
    return SIGNING_OFF;
}

const char *signing_note(Signing signing)
{
    static const char *const lines[] = {
        [SIGNING_INSIDE] = "",
        [SIGNING_OFF] =
            ("\n- Commits and tags are unsigned here, although the user's git settings ask for signatures.\n"
             "  If they must be signed, ask the user to restart with `--git-sign`."),
        [SIGNING_OUTSIDE] = "\n- Git can sign commits and tags as usual. The user's key stays outside the jail."};
    return lines[signing];
}

char *signing_git_settings(const Survey *survey, Signing signing)
{
    Buf text = {0};
    for (SignFormat i = 0; i < SIGN_FORMAT_COUNT; i++)
        buf_format(&text, "[gpg \"%s\"]\nprogram = %s/" SIGN_STUB_START "%s\n", sign_formats[i].name,
                   survey->inside.run_dir, sign_formats[i].name);
    if (signing == SIGNING_OFF)
        buf_text(&text, NO_SIGNING);
    if (signing == SIGNING_OUTSIDE && *survey->signing.settings.key_command)
        buf_text(&text, DEFAULT_KEY);
    return buf_take(&text);
}

/* These lists are public, and are usually beside the keys, so only an admin's block keeps them out. */
static Buf public_content(const Survey *survey, const View *view, const PublicList *list)
{
    AUTO_FREE char *real = list->path ? resolve_path(&survey->paths, list->path) : NULL;
    const Rule *rule = real ? view_forbids(view, real, ACCESS_READ) : NULL;
    return rule && rule->origin.layer == LAYER_ADMIN ? (Buf){0} : list->content;
}

SignerSettings plan_signer(const Survey *survey, const View *view)
{
    SignerSettings settings = survey->signing.settings;
    settings.allowed_signers = public_content(survey, view, &survey->signing.allowed_signers);
    settings.revoked_keys = public_content(survey, view, &survey->signing.revoked_keys);
    return settings;
}
