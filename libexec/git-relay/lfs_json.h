/* The messages of the LFS API. Each is built anew from the fields that are known, in both directions. */
#pragma once

#include "base/text.h"

#define LFS_TYPE "application/vnd.git-lfs+json"

enum { LFS_REQUEST_MAX = 256 * 1024 };

typedef struct {
    char *text; /* for the server */
    bool uploads;
    char *ref; /* the full name of the ref that it is for, or NULL */
} LfsRequest;

/* False if the bytes are not such a request. Whatever the result, the caller frees it. */
bool lfs_batch_parse(const Buf *bytes, LfsRequest *request);
/* For the requests about locks. One that would break another person's lock is refused. */
bool lfs_lock_parse(const Buf *bytes, LfsRequest *request);
void lfs_request_free(LfsRequest *request);

/*
 * Is given a transfer as KEY=VALUE: "kind" (download, upload or verify), "href", any number of "header", and for a
 * verification its "body". Returns the address that the jail gets instead, which the caller frees.
 */
typedef char *ActionKeeper(const Strings *action, void *context);

/* The server's answer to a batch without its addresses and tokens, or NULL if it is malformed. The caller frees. */
char *lfs_batch_answer(const Buf *bytes, bool uploads, ActionKeeper *keep, void *context);

/* Appends the "href" and each "header" that git-lfs-authenticate has printed. */
bool lfs_login_parse(const char *text, Strings *values);
/* The explanation in an answer that is not a success, or NULL. The caller frees. */
char *lfs_message(const Buf *bytes);
