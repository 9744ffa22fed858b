/* Strings, lists of strings and byte buffers. Every returned `char *` is the caller's to free. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"
#include "base/message.h"

/* These two are inline because a launch calls them many thousands of times. */
static inline bool equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix);
/* Like fnmatch with no flags, but rejects most mismatches faster. */
bool name_matches(const char *pattern, const char *name);
char *format(const char *pattern, ...) PRINTF(1, 2) __attribute__((returns_nonnull));
char *trimmed(const char *text, size_t length);
char *replaced(const char *text, const char *old, const char *new);

char *base64(const char *bytes, size_t size);

/* Digits only, at most `max`. */
bool parse_unsigned(const char *text, uint64_t max, uint64_t *value);

/* The number after `label` on the first line that starts with it; 0 if there is none, or `text` is NULL. */
uint64_t number_after(const char *text, const char *label);

/* Not cryptographic. Start with HASH_START and pass the result back in to hash more. */
#define HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t hash_text(uint64_t hash, const char *text);

/* The candidate with the smallest edit distance to `word`, or NULL. `candidates` ends with NULL. */
const char *nearest_word(const char *word, const char *const *candidates);

/* The length of the valid UTF-8 sequence at the start of a NUL-terminated text, or 0. */
size_t utf8_length(const char *text);

/* Spells control bytes and invalid UTF-8 as \xNN, so that the text is safe on a terminal. */
enum { ESCAPE_GROWTH = 4 };
void escape_into(char *out, const char *text);
char *escaped(const char *text);

/* Owns its strings. Once it has any, `items` ends with NULL, as exec wants. */
typedef LIST(char *) Strings;
void strings_add(Strings *list, const char *text);
void strings_take(Strings *list, char *text);
void strings_add_all(Strings *list, char *const *texts);
#define STRINGS_ADD(list, ...) strings_add_all(list, (char *const *)(const char *const[]){__VA_ARGS__, NULL})
/* A list of those texts, which owns nothing and lives until the end of the block. */
#define WORDS(...) (&(Strings){(char **)(const char *[]){__VA_ARGS__, NULL}, COUNT(((const char *[]){__VA_ARGS__}))})
bool strings_have(const Strings *list, const char *text);
void strings_sort(Strings *list);
/* strings_have, faster, for a list that strings_sort has sorted. */
bool sorted_have(const Strings *sorted, const char *text);
void strings_add_once(Strings *list, const char *text);
char *strings_join(const Strings *list, const char *separator);
/* The words as one line for a shell, quoted where they need it. */
char *shell_words(const Strings *words);
/* Empty pieces are dropped. A NULL text has none. */
Strings split(const char *text, const char *separators);
void strings_free(Strings *list);
#define AUTO_STRINGS __attribute__((cleanup(strings_free)))

/* All zero is empty. After any buf_ call, `data` is followed by a NUL. */
typedef struct {
    char *data;
    size_t size, capacity;
} Buf;
void buf_add(Buf *buf, const void *bytes, size_t size);
void buf_text(Buf *buf, const char *text);
void buf_format(Buf *buf, const char *pattern, ...) PRINTF(2, 3);
/* Hands over the bytes, never NULL, and leaves the buffer empty. */
char *buf_take(Buf *buf);
void buf_free(Buf *buf);
#define AUTO_BUF __attribute__((cleanup(buf_free)))

/* Convert between a list and a sequence of NUL-terminated strings. */
void buf_add_string(Buf *buf, const char *text);
void buf_add_strings(Buf *buf, const Strings *list);
Strings strings_from(const Buf *buf);

/* Appends to `out`. Takes the usual alphabet and that of URLs, with or without padding. */
bool base64_decode(const char *text, Buf *out);
