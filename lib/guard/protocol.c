#include "guard/protocol.h"

void put_circumstances(Buf *out, const Circumstances *known)
{
    put_text(out, known->file);
    put_text(out, known->project);
    put_text(out, known->here);
    put_u32(out, known->was_killed);
    put_u32(out, known->ran_here);
}

Circumstances get_circumstances(Reader *in)
{
    Circumstances known = {.file = get_text(in)};
    known.project = get_text(in);
    known.here = get_text(in);
    known.was_killed = get_u32(in);
    known.ran_here = get_u32(in);
    return known;
}
