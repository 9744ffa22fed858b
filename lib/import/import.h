/* Converts the configuration of the two earlier tools named agent-sandbox. Nothing is executed. */
#pragma once

#include "config/keys.h"

typedef struct {
    const char *home;    /* what $HOME stands for where our keys do not expand it */
    const char *file;    /* the one being read */
    Buf top, sections;   /* the INI text: what applies everywhere must come first */
    const char *section; /* the header that the next setting belongs under, or NULL */
    Strings headers;     /* those that have been written; the last is open */
    Strings left_out;    /* "FILE:LINE: why" */
    bool lost_protection;
} Import;

void import_shell(Import *import, const char *text);
void import_toml(Import *import, const char *text);
void import_free(Import *import);

/* For those two. */
void import_setting(Import *import, unsigned line, KeyId key, bool adds, const Strings *values);
void import_leave_out(Import *import, unsigned line, bool is_protection, const char *why, ...) PRINTF(4, 5);
bool key_protects(KeyId key);
unsigned line_at(const char *text, const char *place);
