/* The commands with which a push begins. They come from the jail, and are passed on only once all have been checked. */
#pragma once

#include "base/text.h"
#include "net/parse.h"

enum { PUSH_HEAD_MAX = 4 * 1024 * 1024 };

typedef struct {
    char *name;
    bool deletes;
} RefUpdate;

/* All zero before the first call of push_parse. */
typedef struct {
    size_t size; /* of what has been parsed */
    LIST(RefUpdate) updates;
    bool wants_report, has_sideband, has_options, is_signed;
} Push;

/* Call it again with the same bytes and more, for as long as it asks for more. */
Parse push_parse(const char *bytes, size_t size, Push *push);
void push_free(Push *push);
#define AUTO_PUSH __attribute__((cleanup(push_free)))

/* A push is refused whole. `why` and `fix` then concern its first refused ref; the fix is empty if there is none. */
bool push_is_allowed(const Push *push, const Strings *branches, bool can_ask, Error *why, Error *fix);
/* What a server would answer to refuse it, with the reason for each ref. */
void push_report(const Push *push, const Strings *branches, bool can_ask, Buf *out);
/* The first few refs, for the log. The caller frees. */
char *push_summary(const Push *push);
