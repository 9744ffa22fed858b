/* What a user asked for and an admin's rule refused, in parts, for the log. The user is told by a warning. */
#pragma once

#include "config/reader.h"

typedef struct {
    const char *key;
    Entry asked;      /* its text is NULL if the user emptied the key. It may hold a secret */
    const char *rule; /* in words */
    Origin origin;    /* the admin's line */
    bool is_blocked;  /* the setting stands, but a block covers its path */
} Overruled;
typedef LIST(Overruled) OverruledList;
