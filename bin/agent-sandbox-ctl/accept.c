/* The accept verb: shows the changes that the auto-run guard set aside, and puts them back. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "guard/client.h"
#include "launch/launch.h"
#include "paths/host.h"
#include "slot_diff.h"
#include "state/find.h"
#include "verbs.h"

/* Someone who has asked for the difference is at the terminal, and needs time to read it. */
enum { ANSWER_S = 20, ANSWER_AFTER_READING_S = 600 };

static bool is_chosen(const char *path, const Strings *wanted)
{
    const PathMap paths = host_path_map();
    FOR_EACH (name, wanted) {
        AUTO_FREE char *whole = absolute_path(*name);
        AUTO_FREE char *real = resolve_path(&paths, whole);
        if (path_within(path, real))
            return true;
    }
    return !wanted->count;
}

static Slots slots_of_run(const char *run_id, const Strings *paths)
{
    Slots all = {0}, chosen = {0};
    slots_set_aside(guard_state_dir(), run_id, &all);
    slots_waiting(guard_state_dir(), NULL, (FileId){0}, &all);
    FOR_EACH (slot, &all)
        if ((!slot->is_waiting || strings_have(&slot->runs, run_id)) && is_chosen(slot->theirs.what.path, paths))
            PUSH(&chosen, *slot);
    return chosen;
}

static Slots waiting_in(const char *project)
{
    Repository repository;
    Error error;
    Slots waiting = {0};
    if (!locate_repository(project, &repository, &error))
        die("%s", error.text);
    /* A repository that a launch may not show, such as one at home, is no owner. */
    const char *const owners[] = {project, repository.common_dir};
    for (size_t i = 0; i < COUNT(owners) && owners[i]; i++) {
        const FileId id = file_id_at(owners[i], S_IFDIR);
        slots_follow_rename(guard_state_dir(), owners[i], id);
        slots_waiting(guard_state_dir(), owners[i], id, &waiting);
    }
    return waiting;
}

/* What is in effect in the project's jails, and what its latest run has set aside. */
static Slots slots_of_project(const char *project, const Strings *paths)
{
    AUTO_STRINGS Strings ids = run_ids();
    const Slots waiting = waiting_in(project);
    Slots chosen = {0};
    const char *newest = "";
    FOR_EACH (slot, &waiting) {
        if (!is_chosen(slot->theirs.what.path, paths))
            continue;
        PUSH(&chosen, *slot);
        newest = strcmp(slot->runs.items[0], newest) > 0 ? slot->runs.items[0] : newest;
    }
    const size_t count = chosen.count;
    for (size_t i = ids.count; i-- && chosen.count == count && strcmp(ids.items[i], newest) >= 0;) {
        Slots aside = {0};
        slots_set_aside(guard_state_dir(), ids.items[i], &aside);
        FOR_EACH (slot, &aside)
            if (!slot->is_retired && equal(slot->project, project) && is_chosen(slot->theirs.what.path, paths))
                PUSH(&chosen, *slot);
    }
    return chosen;
}

/* A run with no log may be known only by its waiting changes. */
static char *named_run(const char *word)
{
    AUTO_STRINGS Strings ids = run_ids();
    Slots waiting = {0};
    slots_waiting(guard_state_dir(), NULL, (FileId){0}, &waiting);
    FOR_EACH (slot, &waiting)
        FOR_EACH (run, &slot->runs)
            strings_add_once(&ids, *run);
    char *id = run_among(&ids, word);
    if (id && !equal(id, word) && exists(word))
        die("%s could be the run %s or a path; write the whole id for the run, or ./%s for the path", word, id, word);
    return id;
}

static bool accept_one(const Slot *slot)
{
    if (!exists(slot->project)) {
        warn("%s is gone. If you moved the project, run this there with no id; the change to %s is in %s",
             slot->project, slot->theirs.what.path, slot->dir);
        return false;
    }
    Buf request = guard_request(GUARD_ACCEPT);
    put_text(&request, slot->dir);
    put_sample(&request, &slot->theirs);
    const GuardOutcome outcome = guard_call(&request);
    if (outcome.must_retry)
        warn("%s", outcome.why.text);
    return !outcome.must_retry;
}

static int accept_all(const Slots *slots)
{
    size_t accepted = 0;
    FOR_EACH (slot, slots)
        accepted += accept_one(slot);
    say("put back %zu of %zu", accepted, slots->count);
    return accepted != slots->count;
}

static int drop_all(const Slots *slots)
{
    FOR_EACH (slot, slots) {
        if (slot->is_waiting && !slot_retire(guard_state_dir(), slot))
            die_errno("cannot move %s", slot->dir);
        say("the change to %s is in effect nowhere; accept still takes it if you name its run", slot->theirs.what.path);
    }
    return 0;
}

static void show_all(const Slots *slots)
{
    FOR_EACH (slot, slots)
        print_slot(slot);
}

/*
 * The first letter of the answer, or 0 if none comes. What was typed before is thrown away, as is anything that the
 * jail made the terminal send. A program that was killed may have left the terminal in raw mode.
 */
static char read_answer(int seconds)
{
    struct termios modes;
    char line[256];
    if (tcgetattr(STDIN_FILENO, &modes) < 0)
        return 0;
    modes.c_lflag |= ICANON | ECHO | ISIG;
    modes.c_iflag |= ICRNL;
    if (tcsetattr(STDIN_FILENO, TCSAFLUSH, &modes) < 0)
        return 0;
    AUTO_BUF Buf question = {0};
    buf_format(&question,
               "Put them back now? Type y, n, or d to see the difference (no answer in %d s means n): ", seconds);
    print_out(&question);
    const ssize_t size =
        wait_ready(STDIN_FILENO, POLLIN, now_ms() + seconds * 1000L) ? read(STDIN_FILENO, line, sizeof line) : 0;
    if (size <= 0) {
        print_out(&(Buf){(char *)"\n", 1, 0});
        return 0;
    }
    AUTO_FREE char *word = trimmed(line, (size_t)size);
    return !strcasecmp(word, "y") || !strcasecmp(word, "yes")    ? 'y'
           : !strcasecmp(word, "d") || !strcasecmp(word, "diff") ? 'd'
                                                                 : 'n';
}

static int ask(const Slots *slots)
{
    char answer = read_answer(ANSWER_S);
    for (; answer == 'd'; answer = read_answer(ANSWER_AFTER_READING_S))
        show_all(slots);
    if (answer == 'y')
        return accept_all(slots);
    say("they stay set aside");
    return 1;
}

int verb_accept(int argc, char **argv)
{
    const bool only_shows = take_flag(&argc, argv, "--show"), drops = take_flag(&argc, argv, "--drop");
    const bool asks = take_flag(&argc, argv, "--ask");
    Strings words;
    Options options = verb_options(argc, argv, SIZE_MAX, &words, "accept [RUN] [PATH...] [--show | --ask | --drop]");
    if (only_shows + drops + asks > 1)
        die("give only one of --show, --ask and --drop");
    if (!asks) {
        guard_sweep(false);
        rundir_sweep();
    }
    AUTO_FREE char *run_id = words.count ? named_run(words.items[0]) : NULL;
    const Strings paths = {words.items + (run_id != NULL), words.count - (run_id != NULL)};
    const Slots slots =
        run_id ? slots_of_run(run_id, &paths) : slots_of_project(policy_anywhere(&options)->project, &paths);
    if (!slots.count)
        die_with(1, "nothing is set aside for that run, project or path; the warning at the end of a run gives its id");
    if (asks || drops)
        return (asks ? ask : drop_all)(&slots);
    show_all(&slots);
    return only_shows ? 0 : accept_all(&slots);
}
