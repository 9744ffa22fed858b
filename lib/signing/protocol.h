/* What the Survey tells git-signer, and what sign-stub asks it. All three are of one installation. */
#pragma once

#include "base/wire.h"

/* In the run's shared directory: the signer's socket, and how the names of the links to sign-stub begin. */
#define SIGNER_SOCKET_NAME "signer"
#define SIGN_STUB_START "sign-"
/* Git before 2.43 hides what gpg says. So the git stub names a file with this, and prints it after git has ended. */
#define SIGN_MESSAGES_VARIABLE "SANDBOX_SIGN_MESSAGES"
/* Inside, gpg.ssh.defaultKeyCommand gives this, as the user's own command runs outside. */
#define DEFAULT_SSH_KEY "the-users-default-key"

enum { SIGN_OBJECT_MAX = 8 * 1024 * 1024, SIGN_FRAME_MAX = SIGN_OBJECT_MAX + 64 * 1024 };

typedef enum { SIGN_OPENPGP, SIGN_X509, SIGN_SSH, SIGN_FORMAT_COUNT } SignFormat;

typedef struct {
    const char *name;    /* as in gpg.format */
    const char *program; /* git's default */
} SignFormatInfo;
extern const SignFormatInfo sign_formats[SIGN_FORMAT_COUNT];
/* SIGN_FORMAT_COUNT if there is none of that name. */
SignFormat sign_format_named(const char *name);

/* The text of an ssh key that a setting gives literally, or NULL if it names a file. */
const char *literal_ssh_key(const char *setting);

/* How the user signs. An empty text stands for none. */
typedef struct {
    SignFormat format;
    const char *problem; /* why nothing can be signed */
    const char *program;
    const char *key;         /* user.signingkey, with "~" expanded; for gpg, failing that, the committer */
    const char *key_command; /* gpg.ssh.defaultKeyCommand */
    Buf allowed_signers, revoked_keys;
} SignerSettings;

void signer_settings_put(Buf *out, const SignerSettings *settings);
/* What is read lives as long as the process. */
bool signer_settings_get(Reader in, SignerSettings *settings);

typedef enum { ASK_SIGNATURE, ASK_PUBLIC_DATA, ASK_COUNT } SignAsk;

/* The format and the key choose nothing. The signer only refuses if they are not the user's. */
typedef struct {
    SignAsk ask;
    SignFormat format;
    char *key;
    Buf object;
} SignRequest;

void sign_request_put(Buf *out, const SignRequest *request);
/* The caller frees the request, also after a failure. */
bool sign_request_get(Reader *in, SignRequest *request);
void sign_request_free(SignRequest *request);
#define AUTO_SIGN_REQUEST __attribute__((cleanup(sign_request_free)))

/* After SIGN_NOT_OFFERED the stub tries the key in the jail, where the user may have granted it. */
typedef enum { SIGN_DONE, SIGN_NOT_OFFERED, SIGN_REFUSED, SIGN_FAILED } SignOutcome;

typedef struct {
    SignOutcome outcome;
    Error reason;
    Buf data;  /* a signature; or the public key, or ssh's allowed signers */
    Buf extra; /* with public data: the key's id, or ssh's revoked keys */
} SignAnswer;

void sign_answer_put(Buf *out, const SignAnswer *answer);
bool sign_answer_get(Reader in, SignAnswer *answer);
void sign_answer_free(SignAnswer *answer);
#define AUTO_SIGN_ANSWER __attribute__((cleanup(sign_answer_free)))
