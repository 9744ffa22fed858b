/* Reads what a SOURCE_COMMAND has printed. */
#pragma once

#include "base/text.h"

typedef struct {
    char *key;           /* empty if there is none */
    int64_t lifetime_ms; /* -1 if the output does not say */
} Token;

/* The first line, or a JSON object. An object with no token in it is the key itself, on one line. */
Token token_parse(const char *output);
