/* The kinds of section, and what each may be called and hold. */
#pragma once

#include "config/keys.h"

/* Frozen policies store these numbers: add only at the end. */
typedef enum {
    SECTION_NONE,
    SECTION_PROJECT,
    SECTION_PROFILE,
    SECTION_GROUP,
    SECTION_CREDENTIAL,
    SECTION_UNIX_GROUP,
    SECTION_USER,
    SECTION_HOST,
    SECTION_PARTITION,
    SECTION_DATA,
} SectionKind;

/* Ignores case. On failure, `error` suggests the closest kind. */
bool section_find(const char *word, SectionKind *kind, Error *error);
/* "[KIND NAME]"; the caller frees. */
char *section_title(SectionKind kind, const char *name);
/* Refuses a name that would match nothing, such as a list of hosts. `words` are those of the header. */
bool section_name_valid(SectionKind kind, const Strings *words, Error *error);

/* Whether it is a [partition] or [data] section. Those can only make a jail stricter. */
bool section_restricts(SectionKind kind);

/* What a key does in such a section. */
typedef enum {
    RESTRICT_NOT, /* it has no stricter value, so it may not be there */
    RESTRICT_HARDEN,
    RESTRICT_CAP,
    RESTRICT_ADD,    /* its entries are added to a list of protections */
    RESTRICT_NARROW, /* the jail keeps only what the list covers */
    RESTRICT_BACKEND,
    RESTRICT_HOSTS,
    RESTRICT_ROUTES,
    RESTRICT_TOOLS,
} Restricting;

Restricting key_restricting(KeyId key);
/* Whether such a section may have that line, and that value in it. */
bool restriction_line_valid(KeyId key, bool adds, bool is_admins, Error *error);
bool restriction_value_valid(KeyId key, const char *value, Error *error);
