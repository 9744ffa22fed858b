/*
 * Other programs' settings files as lists of keys, each with its place in the text, so that one can be taken out and
 * every other byte kept. The text may be hostile.
 */
#pragma once

#include "base/text.h"

typedef enum { SYNTAX_GIT, SYNTAX_JSON, SYNTAX_TOML, SYNTAX_ENV } Syntax;

/* The header that a setting stands under, such as [core]. All zero before the first. */
typedef struct {
    size_t start, end;
    size_t key_length; /* that much of the setting's key comes from the header */
} Table;

typedef struct {
    char *key;   /* its parts joined by '/'; a '/' within a part becomes '%' */
    char *value; /* without layout and comments */
    size_t start, end;
    size_t cut_start, cut_end; /* the text to delete to remove it, which may include a comma */
    size_t value_start;        /* only in JSON */
    Table table;               /* only in TOML and git's syntax */
} Setting;
typedef LIST(Setting) Settings;

/*
 * JSON objects are entered only on the way to one of `patterns`. False if the text is damaged, or if such a key is
 * there twice, because programs differ in which of the two they use.
 */
bool settings_parse(Syntax syntax, const char *text, const Strings *patterns, Settings *settings);
void settings_free(Settings *settings);
#define AUTO_SETTINGS __attribute__((cleanup(settings_free)))

/*
 * Whether a pattern names the setting or something inside it. The pattern KEY=PATTERN also requires a matching value.
 * The pattern "!" matches any value that has a string starting with "!". A pattern whose first part is two stars
 * matches at any depth.
 */
bool setting_matches(const Setting *setting, const Strings *patterns);
/* Whether one of them has that key and value. */
bool settings_have(const Settings *settings, const Setting *wanted);

/* The settings of one file that run programs. */
typedef struct {
    Syntax syntax;
    Strings patterns;
    Settings accepted; /* these match, but the user has allowed them */
} Risks;

/*
 * Returns `text` with every risky setting that is new since `before` restored or removed, and adds their keys to
 * `undone`. Returns NULL if `text` is damaged, has too many such settings, or has reordered them so that another one
 * counts. The caller frees.
 */
char *settings_undo(const Risks *risks, const char *before, const char *text, Strings *undone);

/* For the parsers. */
bool parse_git(const char *text, Settings *settings);
bool parse_json(const char *text, const Strings *patterns, Settings *settings);
/* The members of one object, or the elements of one array, whose keys are empty. `close` is where its last bracket is.
 */
bool parse_json_level(const char *text, Settings *settings, size_t *close);
bool parse_toml(const char *text, Settings *settings);
bool parse_env(const char *text, Settings *settings);
void key_append(Buf *key, const char *part);
/* Whether a pattern names that key or an object around it, whatever the value. */
bool key_is_named(const char *key, const Strings *patterns);
/* The same, but a pattern that asks for a certain value counts too. */
bool key_has_pattern(const char *key, const Strings *patterns);
bool key_leads_to(const char *key, const Strings *patterns);
