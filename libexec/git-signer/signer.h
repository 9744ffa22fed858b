/* What the parts of this helper share. */
#pragma once

#include "signing/protocol.h"

typedef struct {
    SignerSettings settings;
    const char *dir; /* private, for the files that ssh-keygen wants */
} Signer;

/* check.c: has a confined child read and check the caller's request. `name` says what the object is. */
bool read_request(int caller, SignRequest *request, Buf *name, Error *error);

/* programs.c: both run the user's program, and give false with the answer's reason. */
bool make_signature(const Signer *signer, const Buf *object, SignAnswer *answer);
bool get_public_data(const Signer *signer, SignAnswer *answer);
