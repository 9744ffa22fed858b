#include "frontend/nested.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/trail.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "frontend/terms.h"
#include "state/places.h"

/* The kernel allows 32 user namespaces within each other, and a jail takes up to three. */
enum { DEPTH_MAX = 8 };

/* A wrapper that clears the environment wipes the trail too, so nothing would show that it goes round in circles. */
static bool keeps_trail(void)
{
    return env_nonempty("SANDBOX_RUN_ID");
}

/* The jail's own command leaves no trail unless it has a stub, so that one is made up from the terms. */
static bool comes_from_own_command(const Strings *terms, Trail *inherited, Strings *command)
{
    const char *word = term(terms, "command");
    Trail trail = trail_parse(term(terms, "trail"));
    trail.starts = inherited->starts;
    if (inherited->is_returning && trail_is_for(inherited, word) && strchr(word, '/') == NULL) {
        trail.file_count = inherited->file_count;
        memcpy(trail.files, inherited->files, sizeof trail.files);
    }
    const Trail empty = {0};
    AUTO_FREE char *file = trail_untried(&empty, word);
    if (!file)
        return false;
    trail_add_file(&trail, file);
    AUTO_STRINGS Strings words = {0};
    strings_add_all(&words, command->items);
    if (!trail_comes_back(&trail, &words))
        return false;
    /* Otherwise it is a real script that runs a part of itself in a jail. */
    AUTO_FREE char *next = trail_untried(&trail, words.items[0]);
    if (!next && !trail.is_unchanged)
        return false;
    *inherited = trail;
    strings_free(command);
    strings_add_all(command, words.items);
    return true;
}

static bool comes_from_wrapper(const Strings *terms, Trail *trail, Strings *command)
{
    return trail_comes_back(trail, command) || comes_from_own_command(terms, trail, command);
}

/* A wrapper that a shell in the jail has started has no trail yet. It is run once more, with one. */
static bool is_behind_wrapper(const char *word)
{
    Trail trail = {0};
    AUTO_FREE char *first = strchr(word, '/') ? NULL : trail_untried(&trail, word);
    if (first)
        trail_add_file(&trail, first);
    AUTO_FREE char *next = trail.is_script ? trail_untried(&trail, word) : NULL;
    AUTO_FREE char *text = next ? read_text(AT_FDCWD, first) : NULL;
    return text && strstr(text, "agent-sandbox");
}

/* The stub of an agent or of tmux, which adds the profile's arguments, or NULL. */
static char *stub_for(const char *word)
{
    AUTO_FREE char *stubs = jail_file("bin");
    AUTO_FREE char *link = path_join(stubs, path_name(word));
    AUTO_FREE char *target = read_link(AT_FDCWD, link);
    return target && equal(path_name(target), "agent-stub") ? take_pointer(&link) : NULL;
}

static _Noreturn void run_here(Trail trail, const Strings *command, bool is_wrapped)
{
    const char *word = command->items[0];
    AUTO_FREE char *stub = stub_for(word);
    if (!is_wrapped) {
        trail = (Trail){.starts = trail.starts};
        trail_set_command(&trail, &(Command){.words = *command});
        trail.is_returning = true;
    }
    if (!stub && trail_is_for(&trail, word))
        trail_exec(&trail, trail_choose(&trail, word), &(Command){.words = *command});
    /* The stub chooses the file, also if a launcher such as env comes first. */
    trail_export(&trail);
    execvp(stub ? stub : word, command->items);
    die_with(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s in the jail: %s", word,
             strerror(errno));
}

void run_if_jailed(Strings *command)
{
    AUTO_STRINGS Strings terms = terms_of_this_jail();
    if (!terms.count || !keeps_trail())
        return;
    Trail trail = trail_parse(env_nonempty(TRAIL_VARIABLE));
    const bool is_wrapped = comes_from_wrapper(&terms, &trail, command);
    run_here(trail, command, is_wrapped);
}

static bool can_nest(const Strings *terms)
{
    return terms_have(terms, "backend", "bwrap") && (terms_have(terms, keys[KEY_NESTED_SANDBOXES].name, "true") ||
                                                     terms_have(terms, keys[KEY_SECCOMP].name, "off"));
}

/* In another directory an agent gets a jail with that as its project, if one can be had. */
static bool is_meant_for_this_jail(const Strings *terms, const char *word)
{
    return (terms_have(terms, "agent", path_name(word)) && (is_in_start_dir(terms) || !can_nest(terms))) ||
           is_behind_wrapper(word);
}

static bool asks_for(const Options *options, KeyId key, const char *value)
{
    const char *asked = env_nonempty(keys[key].name);
    FOR_EACH (setting, &options->input.settings.assignments)
        if (setting->key == key && setting->values.count)
            asked = setting->values.items[0].text;
    return asked && equal(asked, value);
}

static void check_room(const Strings *terms, const Options *options)
{
    if (terms_depth(terms) >= DEPTH_MAX)
        die("this would be a jail inside %d others. If a wrapper starts agent-sandbox again and again, have it "
            "name the real program by its full path",
            DEPTH_MAX);
    /* Landlock needs no namespace, but a directory in /tmp, which a jail of its own kind does not give it. */
    if (terms_have(terms, "backend", "landlock") ||
        (!can_nest(terms) && !asks_for(options, KEY_SANDBOX_BACKEND, "landlock")))
        warn("this is already a jail, and it does not allow nested sandboxes. Run the command as it is, or start "
             "agent-sandbox outside");
}

void settle_nesting(Options *options, const Strings *invocation)
{
    AUTO_STRINGS Strings terms = terms_of_this_jail();
    if (!terms.count && unsetenv(TRAIL_VARIABLE) < 0)
        die_errno("cannot remove " TRAIL_VARIABLE);
    if (!terms.count || options->dry_run)
        return;
    Strings *command = &options->input.command;
    Trail trail = trail_parse(env_nonempty(TRAIL_VARIABLE));
    const bool may_stay = command->count && !options->status_fd && keeps_trail();
    const bool is_wrapped = may_stay && comes_from_wrapper(&terms, &trail, command);
    const bool belongs_here = is_wrapped || (may_stay && is_meant_for_this_jail(&terms, command->items[0]));
    const char *lacking = terms_lack(&terms, options, invocation);
    if (belongs_here && !lacking) {
        if (!is_in_start_dir(&terms) && !asks_for(options, KEY_SANDBOX_QUIET, "true"))
            say("already in a jail, whose project is %s; %s runs in it", term(&terms, "project"), command->items[0]);
        run_here(trail, command, is_wrapped);
    }
    if (is_wrapped && !can_nest(&terms))
        die("%s was not started, because its wrapper asks for %s. This jail was started without that, and allows no "
            "jail inside it. Start the wrapper outside, or give this jail the same option",
            command->items[0], lacking);
    check_room(&terms, options);
    trail.is_unchanged = false;
    if (is_wrapped)
        trail_export(&trail);
}
