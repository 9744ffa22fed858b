#include "slurm/site.h"

#include "base/environment.h"
#include "base/path.h"
#include "policy/policy.h"

enum { SITE_FORMAT = 1 };

const char *const site_copied_variables[] = {
    "HOME",  "USER",       "LOGNAME",           "XDG_CONFIG_HOME", "XDG_STATE_HOME",    "XDG_CACHE_HOME",
    "BWRAP", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT",       "SLURM_SACK_SOCKET", NULL,
};

void site_encode(const Site *site, Buf *out)
{
    put_u32(out, SITE_FORMAT);
    put_bytes(out, site->policy.data, site->policy.size);
    put_text(out, site->session);
    put_text(out, site->state_dir);
    put_text(out, site->cluster);
    put_strings(out, &site->programs);
    put_strings(out, &site->env);
    put_strings(out, &site->toolchain_env);
    put_strings(out, &site->allocation);
    put_strings(out, &site->writable);
    put_u32(out, site->is_job);
    put_u32(out, site->borrowed);
    put_u32(out, site->appends);
    put_strings(out, &site->routes);
    put_strings(out, &site->keys);
    put_text(out, site->jail);
    put_u32(out, site->is_held);
    put_text(out, site->draft);
    put_u32(out, site->has_job_submit);
    put_u32(out, site->has_cli_filter);
}

bool site_decode(const void *bytes, size_t size, Site *site)
{
    Reader in = reader_of(bytes, size);
    if (get_u32(&in) != SITE_FORMAT)
        return false;
    const Reader policy = get_bytes(&in);
    if (!in.failed)
        buf_add(&site->policy, policy.next, policy.left);
    site->session = get_text(&in);
    site->state_dir = get_text(&in);
    site->cluster = get_text(&in);
    site->programs = get_strings(&in);
    site->env = get_strings(&in);
    site->toolchain_env = get_strings(&in);
    site->allocation = get_strings(&in);
    site->writable = get_strings(&in);
    site->is_job = get_u32(&in);
    site->borrowed = get_u32(&in);
    site->appends = get_u32(&in);
    /* A launcher from before an upgrade gives none. */
    if (in.left) {
        site->routes = get_strings(&in);
        site->keys = get_strings(&in);
    }
    site->jail = in.left ? get_text(&in) : site->session;
    site->is_held = in.left && get_u32(&in);
    site->draft = in.left ? get_text(&in) : "";
    site->has_job_submit = in.left && get_u32(&in);
    site->has_cli_filter = in.left && get_u32(&in);
    return reader_done(&in);
}

void site_put_update(Buf *out, const Buf *policy, const Strings *writable)
{
    put_bytes(out, policy->data, policy->size);
    put_strings(out, writable);
}

void site_take_updates(Site *site, Reader in)
{
    while (in.left && !in.failed) {
        const Buf policy = get_buf(&in);
        const Strings writable = get_strings(&in);
        if (!in.failed)
            PUSH(&site->earlier_policies, site->policy);
        site->policy = in.failed ? site->policy : policy;
        site->writable = in.failed ? site->writable : writable;
    }
}

bool site_allocation_has(const Site *site, const char *name, const char *value)
{
    return env_get(&site->allocation, name) && equal(env_get(&site->allocation, name), value);
}

bool site_can_write(const Site *site, const char *path)
{
    bool can = false;
    FOR_EACH (entry, &site->writable)
        if (path_within(path, *entry + 1))
            can = **entry == '+';
    return can;
}

char *slurm_state_dir(void)
{
    AUTO_FREE char *state = user_state_dir();
    return path_join(state, "slurm/v1");
}

bool site_variable(const char *name)
{
    for (const char *const *copied = site_copied_variables; *copied; copied++)
        if (equal(*copied, name))
            return true;
    return equal(name, "PATH") || equal(name, "LD_LIBRARY_PATH") || equal(name, "TZ");
}
