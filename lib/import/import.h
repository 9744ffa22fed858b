/* Converts the configuration of the two earlier tools named agent-sandbox. Nothing is executed. */
#pragma once

#include "policy/policy.h"

typedef struct {
    const Policy *ours;       /* what holds without any file of the user's */
    const char *old_defaults; /* the text of import.list */
    const char *file;         /* the one being read */
    bool is_for_site;         /* the result will be an admin's file, read by every user on every node */
    Buf top, sections;        /* the INI text: what applies everywhere must come first */
    Strings under;            /* the headers that the next setting belongs under; none for the top */
    Strings headers;          /* those that have been written; the last is open */
    bool has_entries[KEY_COUNT];
    Strings warnings; /* "FILE:LINE: what" */
    size_t remarks;   /* entries that were left out with only a comment */
    bool lost_protection;
} Import;

void import_shell(Import *import, const char *text);
void import_toml(Import *import, const char *text);
void import_free(Import *import);

/* For import_shell and import_toml. */
typedef struct {
    char *text;
    unsigned line;
} Item;
typedef LIST(Item) Items;
void items_free(Items *items);
#define AUTO_ITEMS __attribute__((cleanup(items_free)))

void import_setting(Import *import, unsigned line, KeyId key, bool adds, const Items *values);
void import_leave_out(Import *import, unsigned line, bool is_protection, const char *why, ...) PRINTF(4, 5);
bool key_protects(KeyId key);
unsigned line_at(const char *text, const char *place);
