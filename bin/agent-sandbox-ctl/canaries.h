/* What `verify` tries its jails against: a made-up home, project and neighbours, all of its own. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *dir;
    Strings names; /* "{NAME}=VALUE", for the targets in verify's table */
    Strings env;
} Canaries;

/* In a new directory below `parent`. All of it goes when this process exits. Dies on failure. */
const Canaries *canaries_make(const char *parent);
/* Undoes what an attempt did to the files. */
void canaries_reset(const Canaries *canaries);
/* The caller frees. */
char *canaries_fill_in(const Canaries *canaries, const char *text);
