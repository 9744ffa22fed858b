/* Apart from the writing half, so that a program inside links nothing of the Plan. */
#include "plan/sandbox_info.h"

#include <strings.h>

#include "base/system.h"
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
    filter_get(&in, &info->read_only);
    return reader_done(&in) && mode <= NETWORK_ISOLATED;
}

/* The last entry that holds a path decides, so the new ones only need to be appended. */
static void update_paths(Reader *in, SandboxInfo *info)
{
    for (Reader verdicts = get_bytes(in); !in->failed && verdicts.left && !verdicts.failed;) {
        PathInfo path = get_path(&verdicts);
        path.is_live = true;
        PUSH(&info->paths, path);
    }
}

static void update_host_ports(Reader *in, SandboxInfo *info)
{
    const uint32_t host = get_u32(in), jail = get_u32(in);
    info->has_live_ports = true;
    if (!in->failed)
        PUSH(&info->filter.host_ports, (PortPair){(uint16_t)host, (uint16_t)jail});
}

static void update_rules(Reader *in, SandboxInfo *info)
{
    Filter *filter = &info->filter;
    AUTO_FREE char *text = get_text(in);
    const bool allows = get_u32(in);
    const int64_t until = (int64_t)get_u64(in);
    for (size_t i = filter->live.count; i--;)
        if (strcasecmp(filter->live.items[i]->text, text) == 0)
            filter->live.items[i] = filter->live.items[--filter->live.count];
    if (until > now_ms())
        filter_add_live(filter, text, allows);
}

static void update_entries(Reader *in, SandboxInfo *info)
{
    const uint32_t key = get_u32(in);
    const Entry entry = {get_text(in), {LAYER_OPTION, "by a live grant", 0}};
    if (!in->failed && key < KEY_COUNT)
        PUSH(&info->policy->values[key], entry);
}

void sandbox_info_update(const Buf *updates, SandboxInfo *info)
{
    static void (*const readers[])(Reader *, SandboxInfo *) = {[UPDATE_PATHS] = update_paths,
                                                               [UPDATE_HOST_PORT] = update_host_ports,
                                                               [UPDATE_RULE] = update_rules,
                                                               [UPDATE_ENTRY] = update_entries};
    Reader in = reader_of(updates->data, updates->size);
    for (uint32_t kind; in.left && (kind = get_u32(&in)) < COUNT(readers) && !in.failed;)
        readers[kind](&in, info);
}
