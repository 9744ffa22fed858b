#include "signing/protocol.h"

#include <stdlib.h>

const SignFormatInfo sign_formats[SIGN_FORMAT_COUNT] = {
    [SIGN_OPENPGP] = {"openpgp", "gpg"}, [SIGN_X509] = {"x509", "gpgsm"}, [SIGN_SSH] = {"ssh", "ssh-keygen"}};

SignFormat sign_format_named(const char *name)
{
    SignFormat found = 0;
    while (found < SIGN_FORMAT_COUNT && !equal(name, sign_formats[found].name))
        found++;
    return found;
}

const char *literal_ssh_key(const char *setting)
{
    return starts_with(setting, "key::") ? setting + strlen("key::") : starts_with(setting, "ssh-") ? setting : NULL;
}

static void put_buf(Buf *out, const Buf *buf)
{
    put_bytes(out, buf->data ? buf->data : "", buf->size);
}

/* A number that is not below `count` fails the reader. */
static uint32_t get_choice(Reader *in, uint32_t count)
{
    const uint32_t value = get_u32(in);
    in->failed |= value >= count;
    return in->failed ? 0 : value;
}

void signer_settings_put(Buf *out, const SignerSettings *settings)
{
    put_u32(out, settings->format);
    put_text(out, settings->problem);
    put_text(out, settings->program);
    put_text(out, settings->key);
    put_text(out, settings->key_command);
    put_buf(out, &settings->allowed_signers);
    put_buf(out, &settings->revoked_keys);
}

bool signer_settings_get(Reader in, SignerSettings *settings)
{
    settings->format = (SignFormat)get_choice(&in, SIGN_FORMAT_COUNT);
    settings->problem = get_text(&in);
    settings->program = get_text(&in);
    settings->key = get_text(&in);
    settings->key_command = get_text(&in);
    settings->allowed_signers = get_buf(&in);
    settings->revoked_keys = get_buf(&in);
    return reader_done(&in);
}

void sign_request_put(Buf *out, const SignRequest *request)
{
    put_u32(out, request->ask);
    put_u32(out, request->format);
    put_text(out, request->key ? request->key : "");
    put_buf(out, &request->object);
}

bool sign_request_get(Reader *in, SignRequest *request)
{
    request->ask = (SignAsk)get_choice(in, ASK_COUNT);
    request->format = (SignFormat)get_choice(in, SIGN_FORMAT_COUNT);
    request->key = get_text(in);
    request->object = get_buf(in);
    return reader_done(in);
}

void sign_request_free(SignRequest *request)
{
    free(take_pointer(&request->key));
    buf_free(&request->object);
}

void sign_answer_put(Buf *out, const SignAnswer *answer)
{
    put_u32(out, answer->outcome);
    put_text(out, answer->reason.text);
    put_buf(out, &answer->data);
    put_buf(out, &answer->extra);
}

bool sign_answer_get(Reader in, SignAnswer *answer)
{
    answer->outcome = (SignOutcome)get_choice(&in, SIGN_FAILED + 1);
    AUTO_FREE char *reason = get_text(&in);
    fail(&answer->reason, "%s", reason);
    answer->data = get_buf(&in);
    answer->extra = get_buf(&in);
    return reader_done(&in);
}

void sign_answer_free(SignAnswer *answer)
{
    buf_free(&answer->data);
    buf_free(&answer->extra);
}
