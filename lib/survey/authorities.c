/* The certificate authorities that the user's programs trust. The key broker verifies upstreams with them. */
#include "base/environment.h"
#include "base/files.h"
#include "credential/settings.h"
#include "survey/steps.h"

typedef enum {
    REPLACES, /* the system's, for the broker too; the first that is set counts */
    ADDS,
    OVERRIDES, /* it adds too, and outranks a file that is named in its program's settings */
} Effect;

static const struct {
    const char *name;
    Effect effect;
} variables[] = {
    {"SSL_CERT_FILE", REPLACES},     {"CURL_CA_BUNDLE", REPLACES},
    {"NODE_EXTRA_CA_CERTS", ADDS},   {"REQUESTS_CA_BUNDLE", ADDS},
    {"GIT_SSL_CAINFO", OVERRIDES},   {"AWS_CA_BUNDLE", ADDS},
    {"PIP_CERT", OVERRIDES},         {"npm_config_cafile", OVERRIDES},
    {"NPM_CONFIG_CAFILE", ADDS},     {"CONDA_SSL_VERIFY", OVERRIDES},
    {"MAMBA_SSL_VERIFY", OVERRIDES}, {"CARGO_HTTP_CAINFO", OVERRIDES},
    {"NIX_SSL_CERT_FILE", ADDS},     {"DENO_CERT", ADDS},
    {"CODEX_CA_CERTIFICATE", ADDS},
};

void survey_add_authority(Survey *survey, const char *path)
{
    KeySurvey *found = &survey->keys;
    if (path_taint(&survey->paths, path) == TAINTED)
        strings_add_once(&found->tainted_authorities, path);
    else if (!found->usual_authorities || !equal(found->usual_authorities, path))
        strings_add_once(&found->extra_authorities, path);
}

void survey_authorities(Survey *survey)
{
    static const char *const system[] = {SYSTEM_AUTHORITIES};
    KeySurvey *found = &survey->keys;
    for (size_t i = 0; i < COUNT(variables); i++) {
        const char *path = env_get(request_own_env(&survey->request), variables[i].name);
        if (!path || *path != '/' || is_dir(path))
            continue;
        strings_add(&found->authority_variables, variables[i].name);
        if (variables[i].effect == REPLACES && !found->usual_authorities && path_taint(&survey->paths, path) != TAINTED)
            found->usual_authorities = path;
        survey_add_authority(survey, path);
        /* Node reads only the extra ones, so this file must be among them even if it is the usual one too. */
        if (equal(variables[i].name, "NODE_EXTRA_CA_CERTS") && !strings_have(&found->tainted_authorities, path))
            strings_add_once(&found->extra_authorities, path);
    }
    for (size_t i = 0; i < COUNT(system); i++) {
        AUTO_FREE char *real = exists(system[i]) ? resolve_path(&survey->paths, system[i]) : NULL;
        if (real)
            strings_add_once(&found->system_authorities, real);
    }
}

/* A program whose settings name such a file trusts nothing else, so the jail's file must take that one's place. */
void survey_settings_authorities(Survey *survey)
{
    bool has_any = false;
    FOR_EACH (file, &survey->found[FINDING_AUTHORITY]) {
        if (!exists(file->subject) || is_dir(file->subject))
            continue;
        survey_add_authority(survey, file->subject);
        has_any = true;
    }
    for (size_t i = 0; has_any && i < COUNT(variables); i++)
        if (variables[i].effect == OVERRIDES)
            strings_add_once(&survey->keys.authority_variables, variables[i].name);
}
