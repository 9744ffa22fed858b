#include "net/control.h"

void control_put(Buf *out, ControlVerb verb, const char *text, uint64_t number)
{
    put_u32(out, verb);
    put_text(out, text);
    put_u64(out, number);
}
