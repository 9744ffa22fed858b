#include "draft/request.h"

void draft_request_put(Buf *out, const DraftRequest *request)
{
    put_text(out, request->store.dir);
    put_text(out, request->store.project);
    put_text(out, request->run_id);
    put_u32(out, request->wants_copy);
    if (request->resumed)
        put_text(out, request->resumed);
}

bool draft_request_get(Reader in, DraftRequest *request)
{
    request->store.dir = get_text(&in);
    request->store.project = get_text(&in);
    request->run_id = get_text(&in);
    request->wants_copy = get_u32(&in);
    request->resumed = in.left ? get_text(&in) : NULL;
    return reader_done(&in);
}
