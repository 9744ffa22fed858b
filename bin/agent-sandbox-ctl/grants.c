/* The verbs allow, deny and watch, which talk to running gates. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "config/values.h"
#include "net/control.h"
#include "records.h"
#include "state/find.h"
#include "state/live.h"

enum { ANSWER_MS = 10000, LOOK_US = 200000 };

#define ALWAYS_FILE "conf.d/allowed-hosts.ini"

/* Appends the gate's reply, or the reason for a failure, to `text`. */
static bool ask_gate(const char *id, ControlVerb verb, const char *rule, uint64_t number, Buf *text)
{
    AUTO_FREE char *path = live_run_file(id, CONTROL_SOCKET_NAME);
    AUTO_CLOSE const int gate = unix_connect(path);
    AUTO_BUF Buf request = {0};
    AUTO_FRAME Frame answer = {0};
    put_u32(&request, verb);
    put_text(&request, rule);
    put_u64(&request, number);
    if (gate < 0 || !frame_send(gate, &request, NULL, 0, now_ms() + ANSWER_MS) ||
        !frame_receive(gate, &answer, CONTROL_FRAME_MAX, now_ms() + ANSWER_MS)) {
        buf_text(text, gate < 0 ? "its network is open or isolated, so it has no gate" : "its gate does not answer");
        return false;
    }
    Reader in = reader_of(answer.body.data, answer.body.size);
    const bool done = get_u32(&in);
    AUTO_FREE char *said = get_text(&in);
    buf_text(text, said);
    return done;
}

/* Loads the rule as part of a policy, so that a host group is expanded to its members. */
static Entries rules_of(const Options *options, ControlVerb verb, const char *rule)
{
    const KeyId key = verb == CONTROL_ALLOW ? KEY_NETWORK_BLOCKLIST_EXCEPT : KEY_NETWORK_BLOCKLIST;
    const Origin origin = {LAYER_OPTION, "the rule", 0};
    Options with_rule = *options;
    Entries rules = {0};
    Error error;
    if (!config_add_value(key, rule, origin, &with_rule.input.settings, &error))
        die("%s", error.text);
    const Policy *policy = policy_anywhere(&with_rule);
    FOR_EACH (entry, policy_list(policy, key))
        if (entry->origin.file == origin.file)
            PUSH(&rules, *entry);
    if (!rules.count)
        die_with(1, "the admin's policy does not let you change %s", keys[key].name);
    return rules;
}

static int change_rule(int argc, char **argv, ControlVerb verb, const char *usage)
{
    const char *run = take_value(&argc, argv, "--run"), *time = take_value(&argc, argv, "--for");
    Strings operands;
    Options options = verb_options(argc, argv, 1, &operands, usage);
    uint64_t duration = 0;
    if (time && (!value_number(TYPE_TIME, time, &duration) || !duration))
        die("--for takes a time such as 90s, 10m or 1:30:00, not '%s'", time);
    AUTO_FREE char *id = chosen_live_run(&options, run);
    const Entries rules = rules_of(&options, verb, operands.items[0]);
    FOR_EACH (rule, &rules) {
        AUTO_BUF Buf reason = {0};
        if (!ask_gate(id, verb, rule->text, duration, &reason))
            die_with(1, "%s is not changed for %s: %s", id, rule->text, reason.data);
    }
    say("%s is %s in %s %s%s", operands.items[0], verb == CONTROL_ALLOW ? "allowed" : "refused", id,
        time ? "for " : "until it ends", time ? time : "");
    return 0;
}

int verb_allow(int argc, char **argv)
{
    return change_rule(argc, argv, CONTROL_ALLOW, "allow RULE [--run RUN] [--for TIME]");
}

int verb_deny(int argc, char **argv)
{
    return change_rule(argc, argv, CONTROL_DENY, "deny RULE [--run RUN] [--for TIME]");
}

static void allow_always(const char *target)
{
    AUTO_FREE char *config = user_config_dir();
    AUTO_FREE char *path = path_join(config, ALWAYS_FILE);
    AUTO_FREE char *dir = path_parent(path);
    AUTO_FREE char *line = format("NETWORK_BLOCKLIST_EXCEPT += %s\n", target);
    AUTO_CLOSE const int file =
        make_dirs(dir, S_IRWXU) ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
    if (file < 0 || !write_all(file, line, strlen(line)))
        warn("cannot write %s, so it is allowed for this run only", path);
}

/* Discards pending terminal input first, so that earlier keystrokes cannot answer the question. */
static char read_choice(const char *id, const char *target)
{
    AUTO_FREE char *project = NULL;
    AUTO_FREE char *question =
        format("%s in %s wants %s.", id, run_launcher(id, &project) && project ? project : "?", target);
    AUTO_FREE char *safe = escaped(question);
    char line[64];
    if (isatty(STDIN_FILENO))
        (void)tcflush(STDIN_FILENO, TCIFLUSH);
    do {
        if (dprintf(STDOUT_FILENO, "%s Allow [o]nce, for this [r]un, [a]lways, or [n]o? ", safe) < 0 ||
            !fgets(line, sizeof line, stdin))
            exit(EXIT_SUCCESS);
    } while (!strchr("oran", *line));
    return *line;
}

static void put_question(const char *id, const char *line)
{
    char *target;
    const uint64_t number = strtoull(line, &target, 10);
    const char choice = read_choice(id, ++target);
    AUTO_BUF Buf reason = {0};
    const bool lasts = choice == 'r' || choice == 'a';
    if (!ask_gate(id,
                  lasts           ? CONTROL_ALLOW
                  : choice == 'o' ? CONTROL_YES
                                  : CONTROL_NO,
                  target, lasts ? 0 : number, &reason))
        warn("%s", reason.data);
    else if (choice == 'a')
        allow_always(target);
}

int verb_watch(int argc, char **argv)
{
    Strings operands;
    Options options = verb_options(argc, argv, SIZE_MAX, &operands, "watch [RUN]");
    AUTO_FREE char *only = operands.count ? chosen_live_run(&options, operands.items[0]) : NULL;
    say("waiting for questions from %s; Ctrl-C ends", only ? only : "your jails on this node that have NETWORK_ASK");
    for (; !only || run_is_live(only); usleep(LOOK_US)) {
        AUTO_STRINGS Strings ids = live_runs();
        FOR_EACH (id, &ids) {
            AUTO_BUF Buf waiting = {0};
            AUTO_STRINGS Strings lines = split(
                (!only || equal(only, *id)) && ask_gate(*id, CONTROL_QUESTIONS, "", 0, &waiting) ? waiting.data : NULL,
                "\n");
            if (lines.count)
                put_question(*id, lines.items[0]);
        }
    }
    return 0;
}
