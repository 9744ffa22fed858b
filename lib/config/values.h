/* The values that each type of key takes. */
#pragma once

#include "config/keys.h"

#define QUOTED_PART "\""

/*
 * Splits a value at blanks and commas, minding quotes and a final comment. For each word, `shapes` gets how it was
 * typed, with QUOTED_PART in place of anything in quotes.
 */
bool value_split(KeyId key, const char *text, Strings *words, Strings *shapes, Error *error);

/* The canonical spelling, for the caller to free, or NULL with the reason. */
char *value_check(KeyId key, const char *text, Error *error);

/* A count, bytes, milliseconds, or thousandths of a CPU. Zero and overflow are errors. */
bool value_number(KeyType type, const char *text, uint64_t *number);

/* As it would be written in a file; the caller frees. */
char *value_quoted(const char *text);

/* Whether it is one mail address, with none of the signs that a mailer takes for an option, a route, a file or a pipe.
 */
bool is_plain_address(const char *text);
