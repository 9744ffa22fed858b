/* Secrets in settings that are not shell: INI, YAML, TOML, JSON, XML, properties, and code such as an .Rprofile. */
#pragma once

#include "policy/policy.h"

/* A word in a settings file. */
typedef struct {
    const char *line;  /* where its line starts */
    const char *start; /* where it starts */
    const char *end;
} Word;

/*
 * If the word names a secret and a value follows, appends what follows the word with that value emptied, so that the
 * file stays valid. Returns where to go on, or NULL.
 */
const char *empty_secret_setting(const Policy *policy, Word word, Buf *out);

/* The length of the PEM private key that starts here, or 0. */
size_t private_key_length(const char *text);

/* The quote that is open at `at`, as in: echo "NAME=value", or 0. */
char open_quote(const char *line, const char *at);
