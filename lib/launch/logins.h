/* What logins.c shares with its two parts. */
#pragma once

#include "launch/steps.h"

/* A login file during the run. An absent or unreadable file has an empty text. */
typedef struct {
    LoginFile file;
    char *real, *shown; /* the texts that were last dealt with; `shown` only if a route keeps the file outside */
    char *clean;        /* the last text without a stand-in */
    int64_t empty_since;
    char *warning; /* for the end of the run */
    char *news;    /* likewise, but no later round takes it back */
} LoginState;

typedef enum { RUN_STARTING, RUN_GOING, RUN_ENDED } RunStage;

/* logins.c. The caller frees the text. */
char *login_text(const char *path);
bool ask_login_helper(const Buf *request, Buf *answer, Error *error);
void log_login(const Launch *launch, const LoginFile *file, const char *action, const char *detail);

/* login_undo.c: takes a stand-in that the jail has saved out of the real file again. */
void undo_stand_ins(const Launch *launch, LoginState *state, RunStage stage);

/* login_sync.c: keeps the stand-in login file in step with the real one. */
void sync_kept_login(const Launch *launch, LoginState *state, RunStage stage);
