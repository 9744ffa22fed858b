/* A three-way merge of settings files, key by key. Whatever it does not change keeps its layout and comments. */
#pragma once

#include "formats/settings.h"

typedef struct {
    const Risks *risks;
    bool only_harmless; /* risky settings are not added, changed or removed */
    bool removes_nothing;
    bool overrides;   /* where both sides changed one key, the change is made all the same */
    Strings left_out; /* results: the keys that `only_harmless` held back, */
    size_t conflicts; /* and how many keys both sides changed */
} Merge;

/*
 * Returns `target` with the changes from `base` to `changed`, or NULL if one of them is damaged or ambiguous. The
 * caller frees the text and `left_out`.
 */
char *settings_merge(Merge *merge, const char *base, const char *changed, const char *target);

/* For the two files that do the work. Each of these settings is NULL where that version lacks it. */
typedef struct {
    const Setting *base, *changed, *target;
} Versions;

/* Look-ups are linear, so a hostile file must not have more settings than this in one object. */
enum { MERGED_SETTINGS_MAX = 20000 };

bool same_value(const Setting *a, const Setting *b);
/* Whether the change is one to make, if the target allows it. */
bool merge_wants(Merge *merge, const char *key, Versions versions);
/* The version that a wanted change ends with. */
const Setting *merge_choose(Merge *merge, Versions versions);
char *merge_json(Merge *merge, const char *base, const char *changed, const char *target);
char *merge_lines(Merge *merge, const char *base, const char *changed, const char *target);
