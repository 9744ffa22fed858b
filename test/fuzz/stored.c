// libs: -Wl,--wrap=exit,--wrap=sources_read_site
/* What our programs store or tell one another. The first byte chooses the format. */
#include <string.h>

#include "base/system.h"
#include "credential/settings.h"
#include "guard/snapshot.h"
#include "jail/protocol.h"
#include "net/settings.h"
#include "once.h"
#include "policy/internal.h"
#include "slurm/site.h"
#include "slurm/ticket.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A policy is thawed on a host with no configuration. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void __wrap_sources_read_site(Sources *sources);
void __wrap_sources_read_site(Sources *sources)
{
    (void)sources;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* Each reads `in`, and if it is whole writes it again. */
static bool copy_spec(const Buf *in, Buf *out)
{
    JailSpec spec = {0};
    return spec_decode(in, &spec) && (spec_encode(&spec, out), true);
}

static bool copy_snapshot(const Buf *in, Buf *out)
{
    Snapshot snapshot = {0};
    return snapshot_decode(reader_of(in->data, in->size), &snapshot) && (snapshot_encode(&snapshot, out), true);
}

static bool copy_site(const Buf *in, Buf *out)
{
    Site site = {0};
    return site_decode(in->data, in->size, &site) && (site_encode(&site, out), true);
}

static bool copy_payload(const Buf *in, Buf *out)
{
    Reader reader = reader_of(in->data, in->size);
    Payload payload = {0};
    payload_decode(&reader, &payload);
    return reader_done(&reader) && (payload_encode(&payload, out), true);
}

static bool copy_broker_settings(const Buf *in, Buf *out)
{
    BrokerSettings settings;
    return broker_settings_get(in, &settings) && (broker_settings_put(out, &settings), true);
}

static bool copy_gate_settings(const Buf *in, Buf *out)
{
    GateSettings settings;
    if (!gate_settings_get(in->data, in->size, &settings))
        return false;
    gate_settings_begin(out, &settings);
    gate_settings_end(out, &settings.listeners, settings.is_locked);
    return true;
}

static bool copy_policy(const Buf *in, Buf *out)
{
    policy_freeze(policy_thaw(in->data, in->size), out);
    return true;
}

static bool (*const formats[])(const Buf *in, Buf *out) = {
    copy_spec, copy_snapshot, copy_site, copy_payload, copy_broker_settings, copy_gate_settings, copy_policy};

/* What was read and written once must come through a second time unchanged. */
static void copy_twice(const uint8_t *data, size_t size)
{
    Buf in = {0}, first = {0}, second = {0};
    buf_add(&in, data + 1, size - 1);
    bool (*const copy)(const Buf *, Buf *) = formats[data[0] % COUNT(formats)];
    if (copy(&in, &first) &&
        (!copy(&first, &second) || first.size != second.size || memcmp(first.data, second.data, first.size) != 0))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    (void)current_user();
    (void)prefix_dir();
    if (size)
        run_once(copy_twice, data, size);
    return 0;
}
