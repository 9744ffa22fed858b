#include "remote/protocol.h"

void relay_call_put(Buf *out, const RelayCall *call)
{
    put_u32(out, RELAY_FORMAT);
    put_u32(out, call->kind);
    put_text(out, call->text);
    put_u32(out, call->wants_version_2);
}

bool relay_call_get(Reader *in, RelayCall *call)
{
    const uint32_t version = get_u32(in), kind = get_u32(in);
    *call = (RelayCall){.kind = (CallKind)(kind % CALL_COUNT), .text = get_text(in)};
    call->wants_version_2 = get_u32(in);
    return version == RELAY_FORMAT && kind < CALL_COUNT && reader_done(in);
}

char *how_to_allow(const char *option, const char *value, bool can_ask)
{
    AUTO_FREE char *words = shell_words(WORDS(option, value));
    return can_ask
               ? format("To allow it, start the jail with %s, or ask the user now: sandbox-request %s 'YOUR REASON'",
                        words, words)
               : format("To allow it, start the jail with %s", words);
}
