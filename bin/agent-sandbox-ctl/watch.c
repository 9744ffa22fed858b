/* The verb watch: the user's side of sandbox-request and of NETWORK_ASK. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/files.h"
#include "choose.h"
#include "explain/network.h"
#include "live.h"
#include "state/live.h"

enum { LOOK_US = 200000 };

/* 0 unless the line is a choice or its letter. "refuse" must not be taken for "run". */
static char choice_in(const char *line)
{
    static const char *const choices[] = {"once", "run", "always", "no"};
    AUTO_FREE char *word = trimmed(line, strcspn(line, "\n"));
    for (size_t i = 0; i < COUNT(choices); i++)
        if (equal(word, choices[i]) || (*word == *choices[i] && !word[1]))
            return *word;
    return 0;
}

/* Discards pending terminal input first, so that earlier keystrokes cannot answer the question. */
static char read_choice(const char *question)
{
    AUTO_FREE char *line = NULL;
    size_t size = 0;
    if (isatty(STDIN_FILENO))
        (void)tcflush(STDIN_FILENO, TCIFLUSH);
    do {
        if (dprintf(STDOUT_FILENO, "%sAllow [o]nce, for this [r]un, [a]lways, or [n]o? ", question) < 0 ||
            getline(&line, &size, stdin) < 0)
            exit(EXIT_SUCCESS);
    } while (!choice_in(line));
    return choice_in(line);
}

static void put_question(const char *id, const char *project, const char *line)
{
    char *target;
    const uint64_t number = strtoull(line, &target, 10);
    AUTO_FREE char *question = format("%s in %s wants %s. ", id, project, ++target);
    AUTO_FREE char *safe = escaped(question);
    const char choice = read_choice(safe);
    AUTO_BUF Buf reason = {0};
    const bool lasts = choice == 'r' || choice == 'a';
    if (lasts ? !set_live_rule(id, CONTROL_ALLOW, target, 0, &reason)
              : !ask_gate(id, choice == 'o' ? CONTROL_YES : CONTROL_NO, target, number, &reason))
        warn("%s", reason.data);
    else if (choice == 'a')
        allow_always(project, &(AccessRequest){access_kind(KEY_NETWORK_BLOCKLIST_EXCEPT), target, NULL});
}

/* Beyond ASCII there are letters that look like others, and marks that reorder or hide text. */
static void add_plainly(Buf *out, const char *text)
{
    buf_text(out, "\"");
    for (const unsigned char *next = (const unsigned char *)text; *next; next++)
        buf_format(out, *next < ' ' || *next > '~' || strchr("\"\\", *next) ? "\\x%02x" : "%c", *next);
    buf_text(out, "\"");
}

/* The rule may say what the host is, such as the cloud's metadata service. */
static void add_present_rule(const char *id, const char *target, Buf *out)
{
    SandboxInfo info = {0};
    AUTO_BUF Buf why = {0};
    if (running_info(id, &info) && !network_why(&info, target, &why))
        buf_format(out, "  %.*s\n", (int)strcspn(why.data, "\n"), why.data);
}

static void show_request(const char *id, const char *project, const AccessRequest *request)
{
    const bool is_host = request->kind->key == KEY_NETWORK_BLOCKLIST_EXCEPT;
    AUTO_FREE char *safe = escaped(project);
    AUTO_BUF Buf text = {0};
    buf_format(&text, "%s\n%s in %s asks to %s ", isatty(STDOUT_FILENO) ? "\a" : "", id, safe, request->kind->wish);
    add_plainly(&text, request->subject);
    buf_text(&text, *request->reason ? "\n  The jail's own words: " : "");
    if (*request->reason)
        add_plainly(&text, request->reason);
    buf_text(&text, "\n");
    if (is_host)
        add_present_rule(id, request->subject, &text);
    buf_text(
        &text,
        is_host ? "  Once lasts until its first connection closes. Always is for all your projects.\n"
                : "  Once lasts until this jail ends, but its Slurm jobs do not get it. Always is for this project.\n");
    print_out(&text);
}

/* The user is asked even if it cannot be granted. A quick refusal would tell the jail that a path does not exist. */
static void put_request(Options *options, const char *id, const char *project, const AccessRequest *request)
{
    show_request(id, project, request);
    if (request->kind->key != KEY_NETWORK_BLOCKLIST_EXCEPT)
        grant(options, id, &(Wish){*request, .is_trial = true});
    const char choice = read_choice("");
    if (choice == 'n') {
        desk_answer(id, request, REQUEST_REFUSED);
        return;
    }
    const int status = grant(options, id, &(Wish){*request, .is_once = choice == 'o'});
    if (choice == 'a' && (!status || status == NEEDS_RELAUNCH))
        allow_always(project, request);
    desk_answer(id, request, status ? REQUEST_FAILED : choice == 'o' ? REQUEST_GRANTED_ONCE : REQUEST_GRANTED);
}

/* One of each kind in a round, so that no jail can keep another waiting. */
static void attend_to(Options *options, const char *id)
{
    AUTO_FREE char *project = NULL;
    AUTO_BUF Buf waiting = {0};
    AUTO_REQUEST AccessRequest request = {0};
    if (!run_launcher(id, &project))
        return;
    AUTO_STRINGS Strings lines = split(ask_gate(id, CONTROL_QUESTIONS, "", 0, &waiting) ? waiting.data : NULL, "\n");
    if (lines.count)
        put_question(id, project, lines.items[0]);
    if (desk_next(id, &request))
        put_request(options, id, project, &request);
}

int verb_watch(int argc, char **argv)
{
    const char *run = take_value(&argc, argv, "--run");
    Strings operands;
    Options options = verb_options(argc, argv, SIZE_MAX, &operands, "watch [RUN]");
    run = operands.count ? operands.items[0] : run;
    AUTO_FREE char *only = run ? chosen_live_run(&options, run) : NULL;
    /* A child that exits would otherwise move our place in a file of answers. */
    setvbuf(stdin, NULL, _IONBF, 0);
    say("waiting for questions from %s; Ctrl-C ends", only ? only : "your jails on this node");
    AUTO_STRINGS Strings elsewhere = only ? (Strings){0} : sessions_elsewhere(NULL);
    FOR_EACH (other, &elsewhere)
        say("to answer the jail %s, run this command there", *other);
    for (; !only || run_is_live(only); usleep(LOOK_US)) {
        AUTO_STRINGS Strings ids = live_runs();
        FOR_EACH (id, &ids)
            if (!only || equal(only, *id))
                attend_to(&options, *id);
    }
    return 0;
}
