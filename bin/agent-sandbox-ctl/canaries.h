/* The targets that `verify` attacks from its jails: a fake home, a project, sockets, a process and shared memory. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *dir;
    Strings names; /* "{NAME}=VALUE", for the targets in verify's table */
    Strings env;
} Canaries;

/* Creates the canaries in a new directory below `parent`. They are removed when this process exits. Dies on failure. */
const Canaries *canaries_make(const char *parent);
/* Undoes what an attempt did to the files. */
void canaries_reset(const Canaries *canaries);
/* Replaces each {NAME} in `text` with its value. The caller frees. */
char *canaries_fill_in(const Canaries *canaries, const char *text);
