#include "explain/route_advice.h"

#include "base/text.h"

const char *route_in_place_of(const char *subject)
{
    static const struct {
        const char *route, *patterns;
    } routes[] = {
        {"gh", "GH_TOKEN GITHUB_TOKEN *_ENTERPRISE_TOKEN */.config/gh */.config/gh/*"},
        {"npm", "NPM_TOKEN NODE_AUTH_TOKEN */.npmrc"},
        {"pip", "PIP_*INDEX_URL UV_*INDEX* */pip.conf */uv/uv.toml"},
        {"huggingface", "HF_TOKEN */huggingface/token"},
        {"bedrock", "AWS_BEARER_TOKEN_BEDROCK AWS_*ACCESS_KEY* AWS_SESSION_TOKEN AWS_PROFILE */.aws */.aws/*"},
        {"vertex", "GOOGLE_APPLICATION_CREDENTIALS */.config/gcloud */.config/gcloud/*"},
    };
    for (size_t i = 0; i < COUNT(routes); i++) {
        AUTO_STRINGS Strings patterns = split(routes[i].patterns, " ");
        FOR_EACH (pattern, &patterns)
            if (name_matches(*pattern, subject))
                return routes[i].route;
    }
    return NULL;
}
