/* `trust`: the user vouches for pointers that a jail could have written. */
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "pointers/record.h"
#include "verbs.h"

/* A link that is named stands for itself, and so does one that leads to a settings file. */
static Strings names_of(const char *operand)
{
    AUTO_FREE char *path = absolute_path(operand);
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FREE char *dir = realpath(parent, NULL);
    AUTO_FREE char *real = realpath(path, NULL);
    Strings names = {0};
    if (!dir || !real)
        die_errno("cannot find %s", operand);
    strings_take(&names, path_join(dir, path_name(path)));
    strings_add(&names, real);
    return names;
}

static size_t trust_watch(Record *record, const char *watch, const Strings *names)
{
    AUTO_SIGHTINGS Sightings found = record_trust(record, watch, names);
    FOR_EACH (sighting, &found) {
        AUTO_FREE char *linked = replaced(sighting->text, "\n", " -> ");
        AUTO_FREE char *text = replaced(linked, "\t", " ");
        if (watch_kind(watch) <= WATCH_LINKS)
            say("trusted the link %s", text);
        else
            say("trusted in %s: %s", watch_path(watch), text);
    }
    return found.count;
}

int verb_trust(int argc, char **argv)
{
    Strings operands = {0};
    verb_options(argc, argv, SIZE_MAX, &operands, "trust PATH");
    if (operands.count != 1)
        die("name one link, settings file or directory; see --help");
    AUTO_STRINGS Strings names = names_of(operands.items[0]);
    AUTO_FREE char *state = user_state_dir();
    Record record = record_open(state, NULL, ask_for_commands);
    AUTO_STRINGS Strings watches = record_watches(&record, WORDS("/"));
    size_t count = 0;
    FOR_EACH (watch, &watches)
        count += trust_watch(&record, *watch, &names);
    if (!record_store(state, &record.changes))
        die_errno("nothing was trusted, as %s cannot be written", state);
    if (!count)
        say("no launch has doubted a link or setting in %s", operands.items[0]);
    return 0;
}
