/* Every verb that is not "run". */
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
#include "verbs.h"

static int print_help(const char *command, const Verb *verbs)
{
    AUTO_BUF Buf text = {0};
    buf_format(&text, "Usage: %s VERB [OPTION...]\n\n", command);
    for (const Verb *verb = verbs; verb->name; verb++) {
        AUTO_FREE char *usage = format("%s %s", verb->name, verb->usage);
        buf_format(&text, "  %-36s%s\n", usage, verb->help);
    }
    buf_text(&text, "\nListings take --json. Verbs that judge a policy take the options of agent-sandbox.\n");
    print_out(&text);
    return EXIT_SUCCESS;
}

int dispatch(const char *command, const Verb *verbs, int argc, char **argv)
{
    if (argc < 2)
        die("name a verb; see %s --help", command);
    if (equal(argv[1], "--help") || equal(argv[1], "-h"))
        return print_help(command, verbs);
    AUTO_STRINGS Strings names = {0};
    for (const Verb *verb = verbs; verb->name; verb++) {
        if (equal(verb->name, argv[1]))
            return verb->run(argc - 1, argv + 1);
        strings_add(&names, verb->name);
    }
    die("unknown verb '%s'; did you mean %s? See %s --help", argv[1],
        nearest_word(argv[1], (const char *const *)names.items), command);
}

Options verb_options(int argc, char **argv, size_t count, Strings *operands, const char *usage)
{
    Options options = options_parse(argc, argv, false);
    if (options.help) {
        AUTO_BUF Buf text = {0};
        buf_format(&text, "Usage: agent-sandbox-ctl %s [--json] [OPTION...]\n\n", usage);
        options_describe(&text);
        print_out(&text);
        exit(EXIT_SUCCESS);
    }
    if (count != SIZE_MAX && options.input.command.count != count)
        die("usage: agent-sandbox-ctl %s [OPTION...]", usage);
    if (operands)
        *operands = options.input.command;
    options.input.command = (Strings){0};
    return options;
}

const Policy *policy_anywhere(Options *options)
{
    options->input.any_project = true;
    return policy_load(&options->input);
}

const Plan *plan_to_judge(const Options *options)
{
    Request request = request_here(&options->input.command);
    request.only_looking = true;
    return plan_make(policy_load(&options->input), &request);
}

static int verb_serve(int argc, char **argv)
{
    (void)argc;
    argv[0] = helper_path("serve");
    execv(argv[0], argv);
    die_errno("cannot run %s", argv[0]);
}

int main(int argc, char **argv)
{
    static const Verb verbs[] = {
        {"doctor", verb_doctor, "", "what this host supports, and how to mend the rest"},
        {"verify", verb_verify, "", "try each promise in real jails; 1 if one is broken"},
        {"explain", verb_explain, "path|host|env|device X", "the decision and the line behind it; 0 allowed, 1 denied"},
        {"config", verb_config, "show|check|init|registries", "look at, check or start the configuration"},
        {"runs", verb_runs, "[--all]", "this project's runs, or all"},
        {"log", verb_log, "[RUN] [--follow]", "a run's audit trail"},
        {"report", verb_report, "[RUN] [--html]", "what it contacted, submitted, changed and was refused"},
        {"stop", verb_stop, "[RUN]", "end a running jail"},
        {"gc", verb_gc, "", "remove old logs, and what killed runs left"},
        {"allow", verb_allow, "RULE [--run RUN] [--for TIME]", "let a running jail reach a host"},
        {"deny", verb_deny, "RULE [--run RUN] [--for TIME]", "refuse it, and cut its connections"},
        {"watch", verb_watch, "[RUN]", "answer the questions of jails with NETWORK_ASK"},
        {"diff", verb_diff, "[RUN] [PATH...] [--stat]", "what a draft changes: a summary and a patch"},
        {"apply", verb_apply, "[RUN] [PATH...]", "bring it into the project; 1 if there are conflicts"},
        {"discard", verb_discard, "[RUN]", "throw it away"},
        {"accept", verb_accept, "[RUN] [PATH...]", "show, then put back, what the auto-run guard set aside"},
        {"serve", verb_serve, "", "run code that is posted over HTTP, each request in a fresh jail"},
        {0},
    };
    if (argc == 2 && equal(argv[1], "--version")) {
        AUTO_BUF Buf text = {0};
        buf_text(&text, "agent-sandbox-ctl " VERSION "\n");
        print_out(&text);
        return EXIT_SUCCESS;
    }
    return dispatch("agent-sandbox-ctl", verbs, argc, argv);
}
