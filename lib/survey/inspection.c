/*
 * Checks what the `inspect` helper found. By its second answer it has parsed files that a jail could write, so that
 * answer may be an attacker's. It can hide and guard paths. It can show a repository that passes the same tests as a
 * project, and the targets of pointers, which are read-only and yield to every block. Paths are resolved again here, so
 * the helper cannot lie about where one leads.
 */
#include <string.h>

#include "base/path.h"
#include "base/system.h"
#include "pointers/record.h"
#include "survey/steps.h"

typedef enum { NOT_A_PATH, ONLY_A_NAME, TO_SHOW, TO_BLOCK } Use;
typedef bool Check(const Survey *survey, const Policy *policy, const Finding *finding, bool is_first_stage);

static bool is_from_first_stage(const Survey *survey, const Policy *policy, const Finding *finding, bool is_first_stage)
{
    (void)survey, (void)policy, (void)finding;
    return is_first_stage;
}

/* `inspect` may be compromised by its second answer, so a copy from that is accepted only for a tainted file. */
static bool is_seed(const Survey *survey, const Policy *policy, const Finding *finding, bool is_first_stage)
{
    return finding->number <= policy_list(policy, KEY_HOME_SEEDED_FILES)->count &&
           (is_first_stage || path_taint(&survey->paths, finding->subject) == TAINTED);
}

static bool holds(const Survey *survey, const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    return path_own_type(&survey->paths, path) != 0;
}

static bool is_repository(const Survey *survey, const Policy *policy, const Finding *finding, bool is_first_stage)
{
    AUTO_FREE char *top = xstrndup(policy->project, finding->number);
    AUTO_FREE char *real = resolve_real(&survey->paths, finding->subject);
    return !is_first_stage && !survey->found[FINDING_REPOSITORY].count && *top && path_within(policy->project, top) &&
           real && equal(real, finding->subject) && path_within(finding->text, real) && holds(survey, top, ".git") &&
           repository_may_be_shown(policy, top) && repository_may_be_shown(policy, real) &&
           (path_within(real, top) || (holds(survey, real, "HEAD") && holds(survey, real, "objects")));
}

static bool is_guarded(const Survey *survey, const Policy *policy, const Finding *finding, bool is_first_stage)
{
    (void)survey, (void)policy, (void)is_first_stage;
    return finding->number <= GUARDED_USUAL && !guard_kind_has_keys((GuardKind)finding->number);
}

static bool is_secret(const Survey *survey, const Policy *policy, const Finding *finding, bool is_first_stage)
{
    (void)survey, (void)is_first_stage;
    return finding->number < policy_list(policy, KEY_PROJECT_SECRETS)->count;
}

static bool is_pointed(const Survey *survey, const Policy *policy, const Finding *finding, bool is_first_stage)
{
    AUTO_FREE char *real = resolve_path(&survey->paths, finding->subject);
    return finding->number < SHOWING_COUNT && (is_first_stage || policy_uses_own_setup(policy)) &&
           !path_within(survey->places.home, real);
}

static bool is_change(const Survey *survey, const Policy *policy, const Finding *finding, bool is_first_stage)
{
    (void)survey, (void)policy, (void)is_first_stage;
    return change_is_inspects(finding->text);
}

/* The kinds that are not listed hold no path and need no check. */
static const struct {
    Use use;
    Check *check;
} kinds[FINDING_KIND_COUNT] = {
    [FINDING_TOOLCHAIN] = {TO_SHOW, is_from_first_stage},
    [FINDING_USERS_HOOKS] = {TO_SHOW, is_from_first_stage},
    [FINDING_PLAIN_SEED] = {TO_SHOW, is_seed},
    [FINDING_CLEANED_SEED] = {TO_SHOW, is_seed},
    [FINDING_AUTHORITY] = {ONLY_A_NAME, is_from_first_stage},
    [FINDING_REPOSITORY] = {TO_BLOCK, is_repository},
    [FINDING_OTHER_WORKTREE] = {TO_BLOCK, NULL},
    [FINDING_GUARDED] = {ONLY_A_NAME, is_guarded},
    [FINDING_SECRET] = {TO_BLOCK, is_secret},
    [FINDING_SUBMODULE] = {ONLY_A_NAME, NULL},
    [FINDING_SCANNED_DIR] = {ONLY_A_NAME, NULL},
    [FINDING_SIGNING_SETTING] = {NOT_A_PATH, NULL},
    [FINDING_HOLDS_SECRET] = {TO_SHOW, NULL},
    [FINDING_POINTED] = {TO_SHOW, is_pointed},
    [FINDING_NEEDED] = {TO_SHOW, NULL},
    [FINDING_RECORD_CHANGE] = {NOT_A_PATH, is_change},
    [FINDING_CACHE] = {NOT_A_PATH, is_from_first_stage},
};

static void adopt_repository(Survey *survey, const Policy *policy, const Finding *finding)
{
    survey->repository = (Repository){
        .top = xstrndup(policy->project, finding->number), .git_dir = finding->text, .common_dir = finding->subject};
    if (policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_WRITE && !path_within(finding->subject, policy->project))
        note_writable(survey, finding->subject);
}

bool findings_accept(Survey *survey, const Policy *policy, Reader in, bool is_first_stage)
{
    while (in.left) {
        const uint32_t kind = get_u32(&in);
        Finding finding = {.subject = get_text(&in)};
        finding.text = get_text(&in);
        finding.number = get_u32(&in);
        if (in.failed || kind >= FINDING_KIND_COUNT || (kinds[kind].use != NOT_A_PATH && *finding.subject != '/') ||
            (kinds[kind].check && !kinds[kind].check(survey, policy, &finding, is_first_stage)))
            return false;
        if (kinds[kind].use == TO_SHOW || kinds[kind].use == TO_BLOCK)
            (kinds[kind].use == TO_SHOW ? view_look_up : view_look_up_block)(&survey->paths, finding.subject);
        if (kind == FINDING_REPOSITORY)
            adopt_repository(survey, policy, &finding);
        PUSH(&survey->found[kind], finding);
    }
    return true;
}

/* If a jail could write the index, as in a new worktree, what was learnt at the repository's first launch is used. */
static void learn_tracked(Survey *survey)
{
    ProjectMemory *memory = &survey->memory;
    AUTO_STRINGS Strings earlier = writable_recall();
    AUTO_FREE char *main_top = path_parent(survey->repository.common_dir);
    if (within_any(survey->repository.git_dir, &earlier)) {
        memory->tracked = project_recall(main_top).tracked;
        return;
    }
    FOR_EACH (name, &survey->found[FINDING_FIRST_TRACKED])
        strings_add(&memory->tracked, name->subject);
    FOR_EACH (submodule, &survey->found[FINDING_SUBMODULE])
        strings_add(&memory->repositories, submodule->subject);
}

/* A shell's settings that lead into the project are the jail's to change, and the user's next shell would run them. */
static void guard_found_files(Survey *survey, const Policy *policy)
{
    FOR_EACH (file, &survey->found[FINDING_GUARDED])
        add_autorun(survey, (Guarded){.path = file->subject, .kind = (GuardKind)file->number}, (Origin)BUILT_IN);
    FOR_EACH (seed, &survey->found[FINDING_PLAIN_SEED]) {
        AUTO_FREE char *real = resolve_path(&survey->paths, seed->subject);
        if (path_within(real, policy->project))
            add_autorun(survey, (Guarded){.path = real, .kind = GUARDED_REPORT}, (Origin)BUILT_IN);
    }
}

static InnerSandbox found_sandbox(const Survey *survey)
{
    InnerSandbox sandbox = {0};
    FOR_EACH (mode, &survey->found[FINDING_SANDBOX_MODE])
        sandbox = (InnerSandbox){.limits = mode->number & ALL_LIMITS, .mode = mode->subject, .source = mode->text};
    FOR_EACH (rule, &survey->found[FINDING_SANDBOX_UNSUPPORTED])
        sandbox.unsupported = rule->text;
    FOR_EACH (fault, &survey->found[FINDING_SANDBOX_FAULT])
        sandbox.fault = fault->text;
    return sandbox;
}

void inspection_finish(Survey *survey, const Policy *policy, Helper *helper)
{
    AUTO_BUF Buf answer = {0};
    for (int stage = 1; stage <= 2; stage++) {
        if (stage == 2)
            receive_scan(survey, policy, helper);
        helper_require(helper, &answer);
        if (!findings_accept(survey, policy, reader_of(answer.data, answer.size), stage == 1))
            die("the helper inspect gave an answer that cannot be right. Try again, as the project may have changed "
                "meanwhile. If this repeats, a file in the project may be attacking agent-sandbox; please report it");
    }
    if (!survey->memory.known && survey->repository.top)
        learn_tracked(survey);
    keep_true_secrets(survey, policy);
    guard_found_files(survey, policy);
    keep_pointer_findings(survey);
    survey_settings_authorities(survey);
    survey->agents.sandbox = found_sandbox(survey);
}

bool locate_repository(const char *dir, Repository *repository, Error *error)
{
    AUTO_BUF Buf message = {0};
    put_u32(&message, INSPECT_REPOSITORY);
    put_text(&message, dir);
    Helper helper = {0};
    helper_ask(&helper, "inspect", &message);
    if (!helper_receive(&helper, &message, error))
        return false;
    helper_end(&helper);
    Reader in = reader_of(message.data, message.size);
    AUTO_FREE char *top = get_text(&in);
    AUTO_FREE char *common_dir = get_text(&in);
    *repository = (Repository){0};
    if (!reader_done(&in) || (*top && (*top != '/' || !path_within(dir, top))))
        return fail(error, "the helper inspect gave a damaged answer");
    if (*top)
        *repository = (Repository){.top = take_pointer(&top), .common_dir = take_pointer(&common_dir)};
    return true;
}
