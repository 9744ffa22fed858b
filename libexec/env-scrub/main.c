/* Applies the policy's rules for variables to a whole environment. The front end does not repeat that work. */
#include <unistd.h>

#include "base/environment.h"
#include "base/helper.h"
#include "policy/subset.h"
#include "policy/variable_rules.h"
#include "seccomp/offline.h"

static const char usage[] = "Usage: env-scrub [OPTION...] -- PROGRAM [ARG...]\n"
                            "Removes secrets from the environment, then runs PROGRAM, which must be given as a path.\n"
                            "  --unset NAME      remove a variable\n"
                            "  --block PATTERN   remove those that match; a final /i ignores case\n"
                            "  --set NAME=VALUE  set one afterwards\n"
                            "With no arguments, it takes a policy's rules and an environment from agent-sandbox, and "
                            "answers with the result.\n";

/* A variable that only loses a password counts as removed, and its cleaned form is listed apart. */
static void answer_request(void)
{
    confine_to_reading();
    Reader in = helper_request();
    const Policy *policy = policy_get_subset(&in);
    const Strings given = get_strings(&in);
    if (!reader_done(&in))
        die("env-scrub: the request is damaged");
    Strings passed = {0}, removed = {0}, cleaned = {0};
    FOR_EACH (assignment, &given) {
        char *admitted = variable_admitted(policy, *assignment, VARIABLE_EXPORTED);
        const bool is_whole = admitted && equal(admitted, *assignment);
        if (admitted)
            strings_take(is_whole ? &passed : &cleaned, admitted);
        if (!is_whole)
            strings_take(&removed, env_name(*assignment));
    }
    AUTO_BUF Buf answer = {0};
    put_strings(&answer, &passed);
    put_strings(&answer, &removed);
    put_strings(&answer, &cleaned);
    helper_reply(&answer);
}

static void block(Strings *env, const char *pattern)
{
    AUTO_STRINGS Strings names = {0};
    FOR_EACH (assignment, env)
        strings_take(&names, env_name(*assignment));
    FOR_EACH (name, &names)
        if (env_pattern_matches(pattern, *name))
            env_unset(env, *name);
}

static _Noreturn void run_program(char *const *words)
{
    Strings env = env_current(), assignments = {0};
    for (; *words && !equal(*words, "--"); words += 2) {
        const char *option = words[0], *value = words[1];
        if (value && equal(option, "--unset"))
            env_unset(&env, value);
        else if (value && equal(option, "--block"))
            block(&env, value);
        else if (value && equal(option, "--set"))
            strings_add(&assignments, value);
        else
            die("env-scrub: %s is unknown or lacks its value; see --help", option);
    }
    if (!*words || !*++words)
        die("env-scrub: name a program after --; see --help");
    FOR_EACH (assignment, &assignments)
        env_put(&env, *assignment);
    execve(words[0], words, env.count ? env.items : (char *const[]){NULL});
    die_errno("cannot run %s", words[0]);
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    if (argc > 1)
        run_program(argv + 1);
    answer_request();
    return 0;
}
