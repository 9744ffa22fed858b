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

/* If the word names a proxy and user:password@host follows, appends what leads up to the host. Returns it, or NULL. */
const char *skip_proxy_login(Word word, Buf *out);

/* Whether the word names a secret, whatever its value is. */
bool names_secret(const Policy *policy, Word word);

/* Whether the word is a name such as CENSUS_KEY and the value, which is `length` long, could be that key. */
bool could_be_key(Word word, const char *value, size_t length);

/* NAME="value" is shell, unless it is an argument in other code, as in: Sys.setenv(NAME="value", OTHER="value"). */
bool is_argument(const char *value);

/* Whether the text is a short lower-case word or a small number, such as "name" or "1". */
bool is_short_word(const char *text, size_t length);

/* Whether `text` stands right before the word, in either case. */
bool comes_after(Word word, const char *text);

/* The length of the PEM private key that starts here, or 0. */
size_t private_key_length(const char *text);

/* The quote that is open at `at`, as in: echo "NAME=value", or 0. */
char open_quote(const char *line, const char *at);

/* Of the letters, digits and underscores that start here. */
size_t word_length(const char *text);

/*
 * option_secrets.c: copies the option at `text` with a stand-in for its secret argument. An empty one would shift the
 * other arguments. Returns where to go on, or NULL if there is no such secret.
 */
const char *copy_option(const Policy *policy, const char *command, const char *text, Buf *out);
