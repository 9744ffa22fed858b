/* What the parts of this helper share. It ends soon, so little is freed. */
#pragma once

#include "signing/protocol.h"

/* A command line that git has for gpg, gpgsm or ssh-keygen. */
typedef struct {
    SignFormat format;
    Strings arguments;
} Call;

/* program.c */
/* Runs the program that git would have run without us. `input` is NULL for our own. Gives its exit status. */
int run_program(const Call *call, const Buf *input);
/* SIGN_NOT_OFFERED if this run has no signer. */
SignAnswer ask_signer(const SignRequest *request);
/* The index of the word after that option, or 0. */
size_t value_index(const Call *call, const char *option);

/* verify.c: runs the program with the public data that the signer gives. */
int verify(Call *call);
