/* Planning from a made-up Survey. The kernel kills this process if planning touches a file, a socket or a process. */
#include "plan/plan.h"

#include <seccomp.h>

#include "base/environment.h"
#include "explain/describe.h"
#include "made-up.h"
#include "state/places.h"

#define HOME MADE_UP_HOME
#define PROJECT MADE_UP_PROJECT
#define TREE                                                                                                           \
    "/usr/bin/ /etc/hosts /tmp/ /opt/ours/libexec/ /data/set/ /srv/repo/.git/ " HOME "/.ssh/id " PROJECT               \
    "/.env " PROJECT "/.envrc " PROJECT "/sub/"

/* Each changes the usual Survey in one way. */
typedef void Change(Survey *survey, Policy *policy);

static void with_secret(Survey *survey, Policy *policy)
{
    (void)policy;
    PUSH(&survey->found[FINDING_SECRET], (Finding){PROJECT "/.env", "", 0});
}

static void with_followed_secret(Survey *survey, Policy *policy)
{
    with_secret(survey, policy);
    survey->secrets.top = PROJECT;
    PUSH(&survey->secrets.report.found,
         (FoundSecret){.file = {.path = PROJECT "/.env", .id.inode = 1}, .real = PROJECT "/.env"});
}

static void with_envrc(Survey *survey, Policy *policy)
{
    (void)policy;
    PUSH(&survey->autorun, (AutorunFile){{PROJECT "/.envrc", GUARDED_FILE, NULL}, BUILT_IN});
}

static void with_tracked_envrc(Survey *survey, Policy *policy)
{
    with_envrc(survey, policy);
    PUSH(&survey->found[FINDING_TRACKED], (Finding){PROJECT "/.envrc", "", TRACKED});
}

static void in_worktree(Survey *survey, Policy *policy)
{
    (void)policy;
    survey->repository = (Repository){PROJECT, "/srv/repo/.git/worktrees/p", "/srv/repo/.git", 0};
}

static void without_network_namespace(Survey *survey, Policy *policy)
{
    (void)policy;
    survey->host.facts[FACT_OWN_NETNS] = (Fact){false, "made up", "ask"};
}

static void on_landlock(Survey *survey, Policy *policy)
{
    with_secret(survey, policy);
    survey->backend = &landlock_backend;
    survey->inside = (Inside){"/tmp/ours/run/shared", "/tmp/ours/run/shared/bin"};
    survey->places.tmp_dir = "/tmp/ours/run/tmp";
}

static void with_read_only_agent(Survey *survey, Policy *policy)
{
    PUSH(&policy->agents, (Agent){.name = "made-up", .active = true, .is_command = true});
    survey->agents.sandbox = (InnerSandbox){.limits = ALL_LIMITS, .mode = "read-only", .source = "a test"};
}

static void with_that_and_a_secret(Survey *survey, Policy *policy)
{
    with_read_only_agent(survey, policy);
    with_secret(survey, policy);
}

static void with_key(Survey *survey, Policy *policy)
{
    Credential credential = {.name = "model"};
    PUSH(&credential.values[KEY_SOURCE_VARIABLES], (Entry){"MODEL_KEY", BUILT_IN});
    PUSH(&credential.values[KEY_UPSTREAM], (Entry){"https://model.test", BUILT_IN});
    PUSH(&policy->credentials, credential);
    env_set(&survey->request.env, "MODEL_KEY", "canary");
    env_set(&survey->env.passed, "MODEL_KEY", "canary");
    PUSH(&survey->keys.sources, (KeySource){.credential = policy->credentials.items,
                                            .is_named = true,
                                            .key = "canary",
                                            .stand_in = STAND_IN_MARK "1"});
}

static void as_job(Survey *survey, Policy *policy)
{
    (void)policy;
    static const JobContext job = {.session = "session", .hosts = "10.0.0.1 node\n"};
    survey->request.job = &job;
}

typedef struct {
    const char *title, *admin, *user;
    Change *change;
    const char *shows; /* patterns, between '|', for lines of --dry-run, the variables, the warnings or the refusal */
    const char *never; /* the same, for lines that must not be there */
} Case;

static const Case cases[] = {
    {"by default only the project is writable, and home is temporary", "", "", NULL,
     "writable *" PROJECT " *|private *" HOME " *|read-only */usr *|network: filtered|mail *blocked",
     "* /data*|*.ssh*|warning*"},
    {"a readable home hides its credentials", "", "HOME_ACCESS = read", NULL,
     "read-only *" HOME " *|hidden *" HOME "/.ssh *", ""},
    {"an admin's block beats the user's grant", "EXTRA_BLOCKED_PATHS = /data", "READONLY_MOUNTS += /data/set", NULL,
     "warning*stays hidden*", "read-only */data*"},
    {"a hidden project is refused", "", "EXTRA_BLOCKED_PATHS = " PROJECT, NULL, "*the project * is hidden by*",
     "command*"},
    {"a secret that was found is masked", "", "", with_secret, "hidden *" PROJECT "/.env *", ""},
    {"an untracked file that runs programs is read-only, and compared if its mount goes", "", "", with_envrc,
     "read-only */.envrc *", "writable */.envrc*"},
    {"a tracked one stays writable, and is compared", "", "", with_tracked_envrc, "guarded */.envrc  # file",
     "read-only */.envrc *"},
    {"with the guard off it is neither", "", "AUTORUN_GUARD = off", with_envrc, "command*", "*.envrc*"},
    {"a worktree's repository is writable", "", "", in_worktree, "writable */srv/repo/.git *", ""},
    {"unless the project is read-only", "", "PROJECT_ACCESS = read", in_worktree, "read-only */srv/repo/.git *",
     "writable*"},
    {"nesting is on if nothing is at risk", "NESTED_SANDBOXES = true", "", NULL, "*with nesting", ""},
    {"or if a secret is followed by identity", "NESTED_SANDBOXES = true", "", with_followed_secret,
     "hidden *" PROJECT "/.env *|*with nesting", "warning*NESTED_SANDBOXES*"},
    {"one that cannot be followed switches it off", "NESTED_SANDBOXES = true", "", with_secret,
     "warning*NESTED_SANDBOXES is off*", "*with nesting"},
    {"a user who asks for it is only warned", "", "NESTED_SANDBOXES = true", with_secret,
     "*with nesting|warning*could rename*", ""},
    {"without seccomp an admin's block cannot be kept", "EXTRA_BLOCKED_PATHS = " PROJECT "/sub", "SECCOMP = off", NULL,
     "*with SECCOMP off*", "command*"},
    {"an agent that can nest keeps its own sandbox", "NESTED_SANDBOXES = true", "", with_read_only_agent,
     "writable *" PROJECT " *", ""},
    {"where it cannot, the jail enforces its mode", "NESTED_SANDBOXES = true", "EXTRA_WRITABLE_PATHS = /data",
     with_that_and_a_secret, "read-only *" PROJECT " *|read-only */data *|*and 2 shipped blocks", "writable*"},
    {"a mode that the host lacks falls back to a stricter one", "", "", without_network_namespace,
     "network: proxied|https_proxy=http://127.0.0.1:*", ""},
    {"or stops the launch", "", "NETWORK_FILTER_FALLBACK = strict", without_network_namespace, "*cannot be had here*",
     "command*"},
    {"an admin's block list rules out the open network", "NETWORK_BLOCKLIST += a.test", "NETWORK_FILTER_MODE = open",
     NULL, "network: filtered", ""},
    {"a brokered key is replaced by its stand-in", "", "", with_key, "brokered *model *|MODEL_KEY=" STAND_IN_MARK "1",
     "*canary*"},
    {"also if its route is refused", "NETWORK_BLOCKLIST += model.test", "", with_key,
     "warning*will not serve*|MODEL_KEY=" STAND_IN_MARK "1", "*canary*|brokered*"},
    {"an admin's block on a variable holds for SANDBOX_ENV", "BLOCKED_ENV_VARS += A", "SANDBOX_ENV = A=1 B=2", NULL,
     "B=2|warning*overruled*", "A=1"},
    {"without remapping, variables lead to our directories", "", "SANDBOX_ENV = N=" JAIL_RUN_DIR "/note.md",
     on_landlock,
     "HOME=/tmp/ours/run/home|PATH=/tmp/ours/run/shared/bin:*|N=/tmp/ours/run/shared/note.md|lacks *project-secrets*",
     ""},
    {"but the user's command is left as it is", "", "", on_landlock, "command *cat " JAIL_RUN_DIR "/note.md", ""},
    {"a back end that cannot keep an admin's rule is refused", "FILTER_PASSWD = true", "", on_landlock,
     "*cannot be enforced by landlock*", "command*"},
    {"a limit applies to a launch", "", "MEMORY_LIMIT = 1G", NULL, "limit *1G*", ""},
    {"and not to a job, which gets its nodes' names", "", "MEMORY_LIMIT = 1G", as_job,
     "* /etc/hosts  # the job's nodes*", "limit*"},
};

static Survey made_up_survey(const Policy *policy)
{
    const int home_access = policy_choice(policy, KEY_HOME_ACCESS);
    static const Fact works = {true, "", ""};
    Survey survey = {.request = {.dir = PROJECT, .env_is_ours = true},
                     .paths = made_up_paths(TREE),
                     .places = {.run_id = "run",
                                .runtime_dir = "/tmp/ours",
                                .run_dir = "/tmp/ours/run",
                                .shared_dir = "/tmp/ours/run/shared",
                                .farm_start = "/tmp/ours/farm",
                                .home = HOME,
                                .account_home = HOME,
                                .home_dir = home_access == HOME_TMPWRITE ? "/tmp/ours/run/home" : NULL,
                                .cache_dir = HOME "/.cache/ours/p",
                                .prefix = "/opt/ours"},
                     .host = {.bwrap = "/usr/bin/bwrap", .landlock_abi = 6},
                     .backend = &bwrap_backend,
                     .first_choice = &works,
                     .inside = {JAIL_RUN_DIR, JAIL_BIN_DIR},
                     .agents = {.note_template = "a note", .tmux_conf = ""},
                     .system = {.host_name = "node", .mail_text = ""}};
    for (FactId id = 0; id < FACT_COUNT; id++)
        survey.host.facts[id] = works;
    STRINGS_ADD(&survey.request.command, "cat", JAIL_RUN_DIR "/note.md");
    strings_add(&survey.places.installed, "/opt/ours/libexec");
    strings_add(&survey.paths.tainted, PROJECT);
    strings_add(&survey.writable, PROJECT);
    return survey;
}

static struct {
    const Policy *policy;
    Survey survey;
} inputs[COUNT(cases)];

static Buf described;

static void plan_and_describe(const void *number)
{
    const size_t i = *(const size_t *)number;
    const Plan *plan = plan_make(inputs[i].policy, &inputs[i].survey);
    plan_describe(plan, &described);
    const Strings env = environment_list(&plan->env);
    FOR_EACH (assignment, &env)
        buf_format(&described, "%s\n", *assignment);
    FOR_EACH (warning, &plan->notices.warnings)
        buf_format(&described, "warning %s\n", *warning);
}

static char *outcome_of(size_t i)
{
    char *refusal = refusal_of(plan_and_describe, &i);
    return refusal ? refusal : buf_take(&described);
}

static size_t count_matched(const Strings *patterns, const Strings *lines)
{
    size_t matched = 0;
    FOR_EACH (pattern, patterns) {
        bool is_there = false;
        FOR_EACH (line, lines)
            is_there |= fnmatch(*pattern, *line, 0) == 0;
        matched += is_there;
    }
    return matched;
}

static void check(size_t i)
{
    const char *outcome = outcome_of(i);
    const Strings lines = split(outcome, "\n"), shows = split(cases[i].shows, "|"), never = split(cases[i].never, "|");
    /* Planning again gives the same, so the first time changed neither input. */
    if (!CHECK_ROW(cases[i].title, count_matched(&shows, &lines) == shows.count && !count_matched(&never, &lines) &&
                                       equal(outcome, outcome_of(i))))
        FOR_EACH (line, &lines)
            printf("# %s\n", *line);
}

static bool forbid_looking_around(void)
{
    AUTO_STRINGS Strings calls =
        split("open openat openat2 stat lstat statx access faccessat faccessat2 readlink readlinkat "
              "getdents64 getcwd mkdir mkdirat socket connect execve fork uname",
              " ");
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    bool is_built = filter != NULL;
    FOR_EACH (call, &calls) {
        const int number = seccomp_syscall_resolve_name(*call);
        is_built = is_built && (number < 0 || seccomp_rule_add(filter, SCMP_ACT_TRAP, number, 0) == 0);
    }
    /* libc makes stat with this call, and fstat too. Only fstat has AT_EMPTY_PATH. */
    return is_built &&
           seccomp_rule_add(filter, SCMP_ACT_TRAP, SCMP_SYS(newfstatat), 1,
                            SCMP_A3(SCMP_CMP_MASKED_EQ, AT_EMPTY_PATH, 0)) == 0 &&
           seccomp_load(filter) == 0;
}

int main(void)
{
    for (size_t i = 0; i < COUNT(cases); i++) {
        Policy *policy = made_up_policy(cases[i].admin, cases[i].user);
        inputs[i].policy = policy;
        inputs[i].survey = made_up_survey(policy);
        if (cases[i].change)
            cases[i].change(&inputs[i].survey, policy);
    }
    CHECK(forbid_looking_around());
    for (size_t i = 0; i < COUNT(cases); i++)
        check(i);
    return tap_done();
}
