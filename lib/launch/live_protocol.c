#include "launch/live_protocol.h"

void live_grant_put(Buf *out, LiveGrant *grant)
{
    AUTO_BUF Buf planned = {0};
    launch_spec_encode(&grant->planned, &planned);
    put_text(out, grant->text);
    put_u32(out, grant->is_once);
    put_bytes(out, planned.data, planned.size);
    put_strings(out, &grant->paths);
    listeners_put(out, &grant->listeners);
    put_bytes(out, grant->for_jobs.data, grant->for_jobs.size);
}

bool live_grant_get(Reader *in, LiveGrant *grant)
{
    *grant = (LiveGrant){.text = get_text(in)};
    grant->is_once = get_u32(in);
    AUTO_BUF Buf planned = get_buf(in);
    grant->paths = get_strings(in);
    grant->listeners = listeners_get(in);
    grant->for_jobs = get_buf(in);
    return reader_done(in) && launch_spec_decode(&planned, &grant->planned);
}
