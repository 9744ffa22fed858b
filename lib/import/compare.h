/* Compares an imported value with our defaults. */
#pragma once

#include "import/import.h"

typedef enum {
    FATE_KEPT,
    FATE_REDUNDANT, /* a default of ours says the same */
    FATE_LEFT_OUT,  /* a default of ours does better */
    FATE_WEAKENS,   /* kept, as the user chose it */
} Fate;

typedef struct {
    Fate fate;
    char *why; /* in sentences, for the last two; the caller frees */
} Comparison;

Comparison compare_with_defaults(const Import *import, KeyId key, const char *value);

bool has_shipped_entries(const Import *import, KeyId key);
/* The shipped entries of a list of paths, as a user's file would spell them. Missing paths are left out. */
Strings shipped_entries(const Import *import, KeyId key);
