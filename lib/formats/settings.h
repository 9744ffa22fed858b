/*
 * Other programs' settings files as lists of keys, each with its place in the text, so that one can be taken out and
 * every other byte kept. The text may be hostile.
 */
#pragma once

#include "base/text.h"

typedef enum { SYNTAX_GIT, SYNTAX_JSON, SYNTAX_TOML, SYNTAX_ENV } Syntax;

typedef struct {
    char *key;   /* its parts joined by '/'; a '/' within a part becomes '%' */
    char *value; /* without layout and comments */
    size_t start, end;
    size_t cut_start, cut_end; /* the text to delete to remove it, which may include a comma */
} Setting;
typedef LIST(Setting) Settings;

/* JSON objects are entered only on the way to one of `patterns`. False if the text is damaged. */
bool settings_parse(Syntax syntax, const char *text, const Strings *patterns, Settings *settings);
void settings_free(Settings *settings);
#define AUTO_SETTINGS __attribute__((cleanup(settings_free)))

/*
 * Whether a pattern names the setting or something inside it. The pattern KEY=PATTERN also requires a matching value.
 * The pattern "!" matches any value that has a string starting with "!".
 */
bool setting_matches(const Setting *setting, const Strings *patterns);

/*
 * Returns `text` with every matching setting that is new since `before` restored or removed, and adds their keys to
 * `undone`. Returns NULL if `text` is damaged or has too many such settings. The caller frees.
 */
char *settings_undo(Syntax syntax, const char *before, const char *text, const Strings *patterns, Strings *undone);

/* For the parsers. */
bool parse_git(const char *text, Settings *settings);
bool parse_json(const char *text, const Strings *patterns, Settings *settings);
bool parse_toml(const char *text, Settings *settings);
bool parse_env(const char *text, Settings *settings);
void key_append(Buf *key, const char *part);
bool key_leads_to(const char *key, const Strings *patterns);
