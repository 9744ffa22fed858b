/* agent-sandbox-ctl: the commands other than launching a jail. */
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/library_path.h"
#include "base/system.h"
#include "frontend/frontend.h"
#include "verbs.h"

static int print_help(const char *command, const Verb *verbs)
{
    AUTO_BUF Buf text = {0};
    buf_format(&text, "Usage: %s VERB [OPTION...]\n\n", command);
    for (const Verb *verb = verbs; verb->name; verb++) {
        AUTO_FREE char *usage = format("%s %s", verb->name, verb->usage);
        buf_format(&text, "  %-40s  %s\n", usage, verb->help);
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

Options preview_options(int argc, char **argv, size_t count, Strings *operands, const char *usage)
{
    const char *user = take_value(&argc, argv, "--user"), *host = take_value(&argc, argv, "--host");
    const char *partition = take_value(&argc, argv, "--partition");
    AUTO_FREE char *whole = format("%s [--user NAME] [--host NAME] [--partition NAME]", usage);
    Options options = verb_options(argc, argv, count, operands, whole);
    options.input.as_user = user;
    options.input.as_host = host;
    options.input.as_partition = partition;
    return options;
}

const Policy *policy_anywhere(Options *options)
{
    options->input.any_project = true;
    return policy_load(&options->input);
}

const Plan *plan_to_judge(const Options *options, const char *device)
{
    Request request = request_here(&options->input.command);
    request.only_looking = true;
    request.device = device;
    const Policy *policy = policy_load(&options->input);
    return plan_restricted(policy, &request);
}

int verb_serve(int argc, char **argv)
{
    (void)argc;
    argv[0] = helper_path("serve");
    execv(argv[0], argv);
    die_errno("cannot run %s", argv[0]);
}

int main(int argc, char **argv)
{
    static Verb verbs[] = {
#define VERB(name, usage, help) {#name, verb_##name, usage, help},
#include "verbs.def"
#undef VERB
        {0},
    };
    hide_library_path(argv);
    for (Verb *verb = verbs; verb->name; verb++)
        verb->name = replaced(verb->name, "_", "-");
    if (argc == 2 && equal(argv[1], "--version")) {
        AUTO_BUF Buf text = {0};
        buf_text(&text, "agent-sandbox-ctl " VERSION "\n");
        print_out(&text);
        return EXIT_SUCCESS;
    }
    return dispatch("agent-sandbox-ctl", verbs, argc, argv);
}
