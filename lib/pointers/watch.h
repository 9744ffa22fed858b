/*
 * A watch is a place in which a jail could leave a pointer, written as KIND:PATH. The path has no symlinks, and
 * scanning it follows none.
 */
#pragma once

#include "base/text.h"

typedef enum {
    WATCH_STATE,      /* the links directly in an agent's state. Only the front end judges these two */
    WATCH_STATE_TREE, /* the links in a directory of that state, such as its skills */
    WATCH_LINKS,      /* the links directly in any other directory */
    WATCH_LINES,      /* each line of a file */
    WATCH_GIT,        /* the lines of a repository's configuration that name a store or hooks */
    WATCH_JSON,       /* the commands in an agent's settings */
    WATCH_TOML,
    WATCH_KIND_COUNT
} WatchKind;

typedef struct {
    char *text; /* a line; a link's path, a newline and its target; or a text of settings_commands */
    char *mark; /* what it is known by if it was planted, also after its directory has been renamed */
    bool is_own;
} Sighting;
typedef LIST(Sighting) Sightings;
void sightings_free(Sightings *sightings);
#define AUTO_SIGHTINGS __attribute__((cleanup(sightings_free)))

/* Adds the commands in a JSON or TOML watch. False if they cannot be told. Only `inspect` may parse such a file. */
typedef bool CommandReader(const char *watch, Strings *commands);
/* A CommandReader that starts `inspect`. */
bool ask_for_commands(const char *watch, Strings *commands);

/* The caller frees. */
char *watch_name(WatchKind kind, const char *path);
/* WATCH_KIND_COUNT for a kind from a later version. */
WatchKind watch_kind(const char *watch);
const char *watch_path(const char *watch);
bool watch_is_of_state(const char *watch);

/* False if something there cannot be read, so that it could hide a pointer. What is absent has none. */
bool watch_scan(const char *watch, CommandReader *reader, Sightings *found);
/* The text of a watched file, which is empty if the file is absent. NULL if it cannot be read. The caller frees. */
char *watch_text(const char *watch);

/* For a link's sighting: its path. The caller frees. */
char *sighted_link(const Sighting *link);
