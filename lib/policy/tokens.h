/* Recognises secrets by their format rather than by their name. Used for both settings files and variables. */
#pragma once

#include "base/text.h"

#define SECRET_REMOVED "removed-by-agent-sandbox"

/* The length of the well-known kind of token that starts at `at` in `text`, or 0. */
size_t token_length(const char *text, const char *at);

/* Copies "://HOST" from `at` in `text`, without a password or conda's /t/TOKEN. Returns where to go on. */
const char *copy_url_host(const char *text, const char *at, Buf *out);

/* A variable's value with no password in its URLs; NULL if it holds any other secret. The caller frees. */
char *value_without_secrets(const char *value);

/* Whether the value is one long random word of letters and digits, or a UUID. */
bool looks_opaque(const char *value);

bool looks_like_path(const char *value);

/* Whether the value is one of the ways to say which key signs: its id, its owner's address, or its public half. */
bool is_public_key_id(const char *value);

/* Whether a random-looking value has a name that suggests a key, such as KAGGLE_KEY or GITHUB_TOKEN_WORK. */
bool is_named_key(const char *name, const char *value);
