/* The values of the settings that parse_toml found. */
#pragma once

#include "formats/settings.h"

/* False if one table is defined in two ways, such as inline and under a header, which TOML forbids. */
bool toml_is_consistent(const char *text);

/* False if the value is not a boolean. */
bool toml_bool(const Setting *setting, bool *value);

/* `place` is where the string starts in the file's text. */
typedef void TomlStringVisitor(const char *string, const char *place, void *context);

/*
 * Visits a string, or each string of an array, in the `text` that `setting` was parsed from. False for any other value,
 * for a multi-line string, and for an escape other than \" and \\. Some strings may have been visited by then.
 */
bool toml_strings(const char *text, const Setting *setting, TomlStringVisitor *visit, void *context);
