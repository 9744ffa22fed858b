/* Apart from the writing half, so that a program inside links nothing of the Plan. */
#include "plan/sandbox_info.h"

#include "policy/subset.h"

static PathInfo get_path(Reader *in)
{
    PathInfo path = {.path = get_text(in)};
    const uint32_t access = get_u32(in);
    path.access = access <= ACCESS_WRITE ? (Access)access : ACCESS_ABSENT;
    path.why = get_text(in);
    path.by_admin = get_u32(in);
    return path;
}

bool sandbox_info_decode(const Buf *bytes, SandboxInfo *info)
{
    Reader in = reader_of(bytes->data, bytes->size);
    /* Keys go by number, so the table of keys must be the same too. */
    const uint32_t version = get_u32(&in);
    if (version != SANDBOX_INFO_FORMAT || get_u32(&in) != KEY_COUNT)
        return false;
    info->policy = policy_get_subset(&in);
    info->limits = get_u32(&in);
    for (uint32_t left = get_u32(&in); left && !in.failed; left--)
        PUSH(&info->paths, get_path(&in));
    const uint32_t mode = get_u32(&in);
    info->network = (NetworkMode)mode;
    filter_get(&in, &info->filter);
    return reader_done(&in) && mode <= NETWORK_ISOLATED;
}
