/* Writes JSON into a Buf. Commas are put in as needed. Inside an array, and at the top, `key` is NULL. */
#pragma once

#include "base/text.h"

/* `bracket` is '{' or '[' to open, '}' or ']' to close. */
void json_open(Buf *out, const char *key, char bracket);
void json_close(Buf *out, char bracket);

/* Bytes that are not UTF-8 become U+FFFD. A NULL text is written as null. */
void json_text(Buf *out, const char *key, const char *text);
void json_number(Buf *out, const char *key, int64_t value);
void json_bool(Buf *out, const char *key, bool value);
void json_strings(Buf *out, const char *key, const Strings *list);
