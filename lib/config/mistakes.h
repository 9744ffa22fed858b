/*
 * Detects shell, JSON or regex syntax in a protective list. Taken literally, such an entry would match nothing and so
 * protect nothing.
 */
#pragma once

#include "config/keys.h"

typedef enum { GUARDS_NOTHING, GUARDS_PATHS, GUARDS_FILE_NAMES, GUARDS_KINDS_OF_FILE, GUARDS_VARIABLES } Guards;

/* What the entries of a protective list name. */
Guards key_guards(KeyId key);

/* Returns false, with advice in `error`, if the word is certainly a mistake. `shape` comes from value_split. */
bool mistake_free(KeyId key, const char *word, const char *shape, Error *error);

/*
 * These return advice if the text is a mistake unless a file or variable really has that name, and otherwise NULL. In
 * the advice, KEY is a placeholder for the key's name.
 */
const char *doubt_value(KeyId key, const char *word, const char *shape);
const char *doubt_header(const Strings *shapes);
