/* Turns a request into options for the launcher. It can only narrow what the service's own options give. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "config/values.h"
#include "serve.h"

#define INVALID(...) REFUSE(refusal, 400, "VALIDATION_ERROR", __VA_ARGS__)
#define BLOCKED(...) REFUSE(refusal, 403, "SECURITY_BLOCKED", __VA_ARGS__)

enum { MIB = 1024 * 1024, SHARES_PER_CPU = 1024, LIST_MAX = 256, VARIABLE_MAX = 32 * 1024 };
enum { USUAL_MS = 10000, LONGEST_MS = 60000, AGENT_MS = 30 * 60000 };

static const struct {
    const char *name, *option;
    KeyId key;
    json_int_t least, usual, most;
} limits[] = {
    {"cpu_shares", "--cpus", KEY_CPU_LIMIT, 2, 512, 8192},
    {"memory_mb", "--memory", KEY_MEMORY_LIMIT, 16, 256, 16384},
    {"pids_limit", "--pids", KEY_SANDBOX_NPROC_LIMIT, 5, 50, 2000},
    {"disk_mb", "--disk", KEY_DISK_LIMIT, 1, 100, 10240},
};

/* Each field's type; null stands for absent. */
static const struct {
    const char *path;
    json_type type;
} fields[] = {
    {"code", JSON_STRING},
    {"language", JSON_STRING},
    {"timeout", JSON_STRING},
    {"work_dir", JSON_STRING},
    {"limits", JSON_OBJECT},
    {"limits.cpu_shares", JSON_INTEGER},
    {"limits.memory_mb", JSON_INTEGER},
    {"limits.pids_limit", JSON_INTEGER},
    {"limits.disk_mb", JSON_INTEGER},
    {"permissions", JSON_OBJECT},
    {"permissions.network", JSON_OBJECT},
    {"permissions.network.enabled", JSON_TRUE},
    {"permissions.filesystem", JSON_OBJECT},
    {"permissions.filesystem.read_only", JSON_TRUE},
    {"permissions.filesystem.writable_dirs", JSON_ARRAY},
    {"permissions.environment", JSON_ARRAY},
};

static const json_t *value_at(const json_t *value, const char *path)
{
    AUTO_STRINGS Strings names = split(path, ".");
    FOR_EACH (name, &names)
        value = json_object_get(value, *name);
    return json_is_null(value) ? NULL : value;
}

static bool check_types(const json_t *body, Refusal *refusal)
{
    for (size_t i = 0; i < COUNT(fields); i++) {
        const json_t *value = value_at(body, fields[i].path);
        AUTO_STRINGS Strings texts = {0};
        strings_add_json(&texts, value);
        if (value && ((json_is_boolean(value) ? JSON_TRUE : json_typeof(value)) != fields[i].type ||
                      texts.count != json_array_size(value) || texts.count > LIST_MAX))
            return REFUSE(refusal, 400, "INVALID_REQUEST", "%s has the wrong type, or too many entries",
                          fields[i].path);
    }
    return true;
}

/* The policy's own limit, in the request's unit. */
static json_int_t policy_cap(KeyId key)
{
    const uint64_t value = policy_number(settings.plan->policy, key);
    const uint64_t cap = key == KEY_CPU_LIMIT             ? value * SHARES_PER_CPU / 1000
                         : key == KEY_SANDBOX_NPROC_LIMIT ? value
                                                          : value / MIB;
    return value ? (json_int_t)MIN(MAX(cap, 1), INT_MAX) : INT_MAX;
}

static bool add_limit(ExecutionSpec *spec, size_t index, Refusal *refusal)
{
    AUTO_FREE char *path = format("limits.%s", limits[index].name);
    const KeyId key = limits[index].key;
    const json_int_t most = MIN(limits[index].most, policy_cap(key));
    const json_int_t asked = json_integer_value(value_at(spec->body, path));
    const json_int_t usual = json_integer_value(value_at(spec->language, path));
    if (asked && (asked < limits[index].least || asked > most))
        return INVALID("%s must be from %lld to %lld", path, limits[index].least, most);
    const json_int_t value = asked ? asked : MIN(usual > 0 ? usual : limits[index].usual, most);
    const json_int_t thousandths = MAX(value * 1000 / SHARES_PER_CPU, 1);
    strings_add(&spec->options, limits[index].option);
    strings_take(&spec->options, key == KEY_CPU_LIMIT
                                     ? format("%lld.%03lld", thousandths / 1000, thousandths % 1000)
                                     : format("%lld%s", value, key == KEY_SANDBOX_NPROC_LIMIT ? "" : "M"));
    return true;
}

static bool add_timeout(ExecutionSpec *spec, Refusal *refusal)
{
    const char *asked = text_at(spec->body, "timeout");
    const uint64_t cap = policy_number(settings.plan->policy, KEY_TIME_LIMIT);
    const uint64_t most = MIN(spec->is_agent ? AGENT_MS : LONGEST_MS, cap ? cap : UINT64_MAX);
    spec->timeout_ms = MIN(spec->is_agent ? AGENT_MS : USUAL_MS, most);
    if (*asked && (!value_number(TYPE_TIME, asked, &spec->timeout_ms) || spec->timeout_ms > most))
        return INVALID("timeout must be a time such as 10s or 1m30s, of at most %" PRIu64 "s", most / 1000);
    strings_add(&spec->options, "--timeout");
    strings_take(&spec->options,
                 format("%" PRIu64 ".%03" PRIu64 "s", spec->timeout_ms / 1000, spec->timeout_ms % 1000));
    return true;
}

/*
 * Whether the operator hides this path or, for a write, made it read-only. A read-only grant above the root does not
 * count, because --root offers what is inside it.
 */
static bool is_withheld(const char *path, const char *root, bool writes)
{
    FOR_EACH (verdict, &settings.plan->view.verdicts) {
        const Rule *rule = verdict->rule;
        if (rule && path_within(path, verdict->path) &&
            (rule_hides(rule) ||
             (writes && rule->kind == RULE_READ && !rule->automatic && path_beneath(verdict->path, root))))
            return true;
    }
    return false;
}

/* A jail also sees the git repository that contains its project, so that must be under a --root too. */
static bool brings_more(const char *project)
{
    Repository repository;
    if (!locate_repository(project, &repository, &(Error){0}))
        return true;
    const bool more =
        repository.top && project_is_possible(settings.plan->policy, repository.top) &&
        !(within_any(repository.top, &settings.roots) && within_any(repository.common_dir, &settings.roots));
    free((void *)repository.top);
    free((void *)repository.common_dir);
    return more;
}

/*
 * Granting a path by name lifts its mask and the guard, so dot directories and hidden paths are refused. So are names
 * that the launcher would expand. The error is the same whether or not a path outside the roots exists.
 */
static bool add_directory(ExecutionSpec *spec, const char *option, const char *path, bool writes, Refusal *refusal)
{
    AUTO_FREE char *real = *path == '/' ? realpath(path, NULL) : NULL;
    FOR_EACH (root, &settings.roots) {
        if (!real || !is_dir(real) || !path_within(real, *root) || strstr(real + strlen(*root), "/.") ||
            strpbrk(real, "$*?[\\") || is_withheld(real, *root, writes))
            continue;
        if (equal(option, "--project-dir") && brings_more(real))
            return BLOCKED("%.200s is part of a git repository that is not under a --root of this service", path);
        STRINGS_ADD(&spec->options, option, real);
        return true;
    }
    return BLOCKED("%.200s is not a directory that this service offers; its operator names those with --root", path);
}

static bool add_files(ExecutionSpec *spec, Refusal *refusal)
{
    const char *work_dir = text_at(spec->body, "work_dir");
    const bool is_read_only = json_is_true(value_at(spec->body, "permissions.filesystem.read_only"));
    const bool may_write = policy_choice(settings.plan->policy, KEY_PROJECT_ACCESS) != PROJECT_READ;
    AUTO_STRINGS Strings writable = {0};
    if (*work_dir && !add_directory(spec, "--project-dir", work_dir, !is_read_only, refusal))
        return false;
    if (!*work_dir || is_read_only)
        strings_add(&spec->options, "--read-only");
    if (!*work_dir && settings.plan->survey->backend->can_remap)
        STRINGS_ADD(&spec->options, "--chdir", "/tmp");
    strings_add_json(&writable, value_at(spec->body, "permissions.filesystem.writable_dirs"));
    FOR_EACH (dir, &writable) {
        if (equal(*dir, "/tmp"))
            continue;
        if (!may_write || policy_choice(settings.plan->policy, KEY_PROJECT_ACCESS) == PROJECT_DRAFT)
            return BLOCKED("this service lets no request write real files");
        if (!add_directory(spec, "--rw", *dir, true, refusal))
            return false;
    }
    return true;
}

static bool add_network(ExecutionSpec *spec, Refusal *refusal)
{
    if (!json_is_true(value_at(spec->body, "permissions.network.enabled")))
        strings_add(&spec->options, "--unshare-net");
    else if (!settings.allows_network)
        return BLOCKED("this service offers no network; its operator can start it with --allow-network");
    return true;
}

static bool add_environment(ExecutionSpec *spec, Refusal *refusal)
{
    if (json_array_size(value_at(spec->body, "permissions.environment")) &&
        policy_is_closed(settings.plan->policy, KEY_SANDBOX_ENV))
        return BLOCKED("permissions.environment cannot be used, because the admin has locked SANDBOX_ENV");
    if (settings.plan->survey->backend->can_remap)
        strings_add(&spec->environment, "HOME=/tmp");
    strings_add_json(&spec->environment, json_object_get(spec->language, "environment"));
    strings_add_json(&spec->environment, value_at(spec->body, "permissions.environment"));
    FOR_EACH (text, &spec->environment)
        if (!is_assignment(*text) || strpbrk(*text, "\r\n") || strlen(*text) > VARIABLE_MAX)
            return INVALID("each entry of permissions.environment must be NAME=VALUE, on one line of up to 32 KiB");
    return true;
}

static void add_language(ExecutionSpec *spec)
{
    const char *level = text_at(spec->language, "seccomp");
    strings_add_json(&spec->options, json_object_get(spec->language, "options"));
    if (key_rank(KEY_SECCOMP, level) > policy_choice(settings.plan->policy, KEY_SECCOMP))
        strings_take(&spec->options, format("--seccomp=%s", level));
}

bool execution_spec_read(const Buf *body, ExecutionSpec *spec, Refusal *refusal)
{
    json_error_t error;
    spec->body = json_loadb(body->size ? body->data : "", body->size, JSON_REJECT_DUPLICATES, &error);
    if (!json_is_object(spec->body))
        return REFUSE(refusal, 400, "INVALID_REQUEST", "the body is not a JSON object: %s",
                      spec->body ? "it is an array" : error.text);
    if (!check_types(spec->body, refusal))
        return false;
    spec->code = text_at(spec->body, "code");
    spec->language_name = text_at(spec->body, "language");
    if (!*spec->code || !*spec->language_name)
        return REFUSE(refusal, 400, "INVALID_REQUEST", "code and language are required");
    spec->language = json_object_get(settings.languages, spec->language_name);
    if (!spec->language)
        return INVALID("this service has no language '%.50s'", spec->language_name);
    spec->is_agent = json_is_true(json_object_get(spec->language, "agent"));
    add_language(spec);
    for (size_t i = 0; i < COUNT(limits); i++)
        if (!add_limit(spec, i, refusal))
            return false;
    return add_timeout(spec, refusal) && add_environment(spec, refusal) && add_network(spec, refusal) &&
           add_files(spec, refusal);
}

void execution_spec_free(ExecutionSpec *spec)
{
    json_decref(spec->body);
    strings_free(&spec->options);
    strings_free(&spec->environment);
}
