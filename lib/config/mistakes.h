/* Other languages' syntax in a protective list. Read as a name, it would match nothing and so protect nothing. */
#pragma once

#include "config/keys.h"

typedef enum { GUARDS_NOTHING, GUARDS_PATHS, GUARDS_FILE_NAMES, GUARDS_KINDS_OF_FILE, GUARDS_VARIABLES } Guards;

/* What the entries of a protective list name. */
Guards key_guards(KeyId key);

/* `shape` is as value_split gives it. False, with the right form, for a word that cannot be meant. */
bool mistake_free(KeyId key, const char *word, const char *shape, Error *error);

/* For what is a mistake unless something has that name: the right form, with KEY for the key. Otherwise NULL. */
const char *doubt_value(KeyId key, const char *word, const char *shape);
const char *doubt_header(const Strings *shapes);
