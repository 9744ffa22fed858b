/* A path is tainted if a jail could have written it. Nothing tainted is run, sourced or followed outside a jail. */
#pragma once

#include "paths/map.h"

/*
 * TAINTED_FOR_NOW is a home that this jail may write. No program is run from there while the jail lives, but the user's
 * settings there are still believed at launch, or a writable home would be of no use.
 */
typedef enum { UNTAINTED, TAINTED_FOR_NOW, TAINTED } Taint;

/* Whether a jail could have written `path` or a symlink on the way to it. */
Taint path_taint(const PathMap *map, const char *path);

/* The first link on the way that a jail could have made and that is not known to be the user's, or NULL. */
const char *planted_link(const PathMap *map, const Resolved *path);
/* The first link on the way that lies beneath one of `dirs`, or NULL. */
const char *link_beneath(const Resolved *path, const Strings *dirs);

/* The words of a shell command, roughly. It is enough for finding the files and programs that the command names. */
Strings shell_command_words(const char *command);
/* The path that a word of such a command, or of ssh's settings, stands for in `dir`. The caller frees. */
char *word_as_path(const char *home, const char *dir, const char *word);
/* The first tainted path that a command names if it is run in "/", or NULL. The caller frees. */
char *tainted_in_command(const PathMap *map, const char *home, const char *command);
