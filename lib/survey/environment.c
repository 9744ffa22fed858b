/* The caller's variables: env-scrub applies the rules to them, and the paths in some of them are looked up. */
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/path.h"
#include "policy/subset.h"
#include "policy/variable_rules.h"
#include "survey/steps.h"

Helper scrub_start(const Survey *survey, const Policy *policy)
{
    static const KeyId rules[] = {VARIABLE_RULE_KEYS};
    AUTO_BUF Buf request = {0};
    policy_put_subset(&request, policy, rules, COUNT(rules));
    put_strings(&request, &survey->request.env);
    Helper helper = survey->request.scrub;
    helper_ask(&helper, "env-scrub", &request);
    return helper;
}

void scrub_finish(Survey *survey, Helper *helper)
{
    AUTO_BUF Buf answer = {0};
    helper_require(helper, &answer);
    Reader in = reader_of(answer.data, answer.size);
    survey->env.passed = get_strings(&in);
    survey->env.removed = get_strings(&in);
    survey->env.cleaned = get_strings(&in);
    if (!reader_done(&in))
        die("the helper env-scrub gave a damaged answer");
    helper_end(helper);
}

/* A socket may be anywhere, and a read-only view does not stop a connection to it. */
static void find_named_sockets(Survey *survey)
{
    static const struct {
        const char *variable, *before, *ends;
    } sockets[] = {
        {"SSH_AUTH_SOCK", "", ""},       {"TMUX", "", ","},
        {"XAUTHORITY", "", ""},          {"KRB5CCNAME", ":", ""},
        {"KRB5CCNAME", "", ""},          {"DOCKER_HOST", "unix://", ""},
        {"KUBECONFIG", "", ":"},         {"DBUS_SESSION_BUS_ADDRESS", "unix:path=", ",;"},
        {"VSCODE_IPC_HOOK_CLI", "", ""}, {"VSCODE_GIT_IPC_HANDLE", "", ""},
    };
    for (size_t i = 0; i < COUNT(sockets); i++) {
        const char *value = env_get(&survey->request.env, sockets[i].variable);
        const char *start = value ? strstr(value, sockets[i].before) : NULL;
        start = start ? start + strlen(sockets[i].before) : "";
        AUTO_FREE char *path = xstrndup(start, strcspn(start, sockets[i].ends));
        if (*path != '/' || path_within(path, "/dev"))
            continue;
        view_look_up_block(&survey->paths, path);
        PUSH(&survey->system.named_sockets, (Entry){take_pointer(&path), {LAYER_SHIPPED, sockets[i].variable, 0}});
    }
}

bool is_on_path(const char *search_path, const char *name)
{
    AUTO_STRINGS Strings dirs = split(search_path, ":");
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *path = path_join(*dir, name);
        if (access(path, X_OK) == 0)
            return true;
    }
    return false;
}

void survey_path_variables(Survey *survey, const Policy *policy)
{
    static const char *const names[] = {"PWD", "TMPDIR", "TMP", "TEMP", "TMUX_TMPDIR", "XDG_RUNTIME_DIR"};
    const Strings *given = &survey->request.env;
    AUTO_STRINGS Strings configured = sandbox_env_filled_in(policy, given);
    for (size_t i = 0; i < 2 * COUNT(names); i++) {
        const char *value = env_get(i % 2 ? &configured : given, names[i / 2]);
        AUTO_FREE char *real = value && *value == '/' ? resolve_path(&survey->paths, value) : NULL;
    }
    const char *search_path = env_get(&configured, "PATH");
    search_path = search_path ? search_path : env_get(given, "PATH");
    survey->agents.has_tmux = is_on_path(search_path, "tmux");
    survey->agents.has_git = is_on_path(search_path, "git");
    survey->agents.has_git_lfs = is_on_path(search_path, "git-lfs");
    survey->agents.has_ssh = is_on_path(search_path, "ssh");
    if (survey->request.env_is_ours)
        find_named_sockets(survey);
}
