/*
 * The monitor is the relay's one unconfined process. It takes a verb and a URL from the relay, checks both against the
 * settings, and only then runs ssh or git. It reads nothing else that comes from the jail.
 */
#pragma once

#include "base/wire.h"
#include "remote/url.h"

typedef enum {
    ASK_COVERS, /* succeeds if GIT_REMOTES covers it */
    ASK_FETCH,  /* these three give ssh's input, output and errors, and then its status in a second frame */
    ASK_FETCH_V2,
    ASK_PUSH,
    ASK_LFS_DOWNLOAD, /* these two give what git-lfs-authenticate prints, and then as ASK_HTTP */
    ASK_LFS_UPLOAD,
    ASK_HTTP,  /* gives the user's http settings for the URL, as KEY=VALUE */
    ASK_LOGIN, /* the same, with "username" and "password" from the credential helper */
    ASK_COUNT
} Ask;

/* Why something was not done. */
typedef struct {
    Error why;
    Error fix;      /* may be empty */
    bool is_policy; /* as opposed to a fault */
} Problem;

typedef struct {
    Strings values;
    int fds[3];  /* -1 unless ssh was started */
    int channel; /* closing it ends that ssh */
} Answer;

/* Before the relay confines itself or starts a thread. */
void monitor_start(void);
/* Whatever the result, the caller frees the answer. */
bool monitor_ask(Ask ask, const Remote *remote, Answer *answer, Problem *problem);
/* Waits for ssh to end. */
int monitor_exit_status(const Answer *answer);
void answer_free(Answer *answer);
#define AUTO_ANSWER __attribute__((cleanup(answer_free)))

/* Both give false. */
bool refuse_remote(const Remote *remote, Problem *problem);
bool refuse_by_policy(Problem *problem);
/* The reason and the fix as one line. The caller frees. */
char *problem_text(const Problem *problem);
