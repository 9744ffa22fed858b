/*
 * Carries a LaunchSpec across an exec. Both sides are of one installation, so each record is copied as it lies in
 * memory, followed by what its pointers lead to. Every function here writes or reads, so the two cannot disagree.
 */
#include "launch/spec.h"

#include <string.h>

#include "base/process.h"

typedef struct {
    Buf *out; /* NULL when reading */
    Reader in;
} Codec;

/* The functions below are given a member that has been copied raw, and so already know its size or that it is NULL. */
static void *code_block(Codec *codec, const void *block, size_t size)
{
    if (codec->out)
        buf_add(codec->out, block, size);
    const uint8_t *bytes = codec->out ? NULL : get_raw(&codec->in, size);
    if (!codec->out && !bytes)
        die("the launch spec is cut short. Reinstall agent-sandbox");
    return bytes ? memcpy(xmalloc(size), bytes, size) : (void *)block;
}

/* A list that was read must not be added to. Its zero item at the end is copied too. */
#define CODE_LIST(codec, list)                                                                                         \
    ((list)->items = (list)->count                                                                                     \
                         ? code_block(codec, (list)->items, ((list)->count + 1) * sizeof(__typeof__(*(list)->items)))  \
                         : NULL)

static void code_text(Codec *codec, const char **text)
{
    if (*text && codec->out)
        put_text(codec->out, *text);
    else if (*text)
        *text = get_text(&codec->in);
}

static void code_strings(Codec *codec, Strings *list)
{
    if (codec->out)
        put_strings(codec->out, list);
    else
        *list = get_strings(&codec->in);
}

static void code_buf(Codec *codec, Buf *buf)
{
    if (codec->out)
        put_bytes(codec->out, buf->data, buf->size);
    else
        *buf = get_buf(&codec->in);
}

/* A rule that several operations share is copied for each, without the texts that only the Plan needs. */
static void code_rule(Codec *codec, const Rule **shared)
{
    if (!*shared)
        return;
    Rule *rule = code_block(codec, *shared, sizeof *rule);
    code_text(codec, &rule->source);
    if (!codec->out)
        rule->path = rule->origin.file = rule->why = rule->content = rule->copy = NULL;
    *shared = rule;
}

static void code_verdict(Codec *codec, Verdict *verdict)
{
    code_text(codec, &verdict->path);
    code_rule(codec, &verdict->rule);
}

static void code_op(Codec *codec, Op *op)
{
    code_text(codec, &op->path);
    code_text(codec, &op->source);
    code_text(codec, &op->in_own_dir);
    code_text(codec, &op->own_place);
    code_rule(codec, &op->rule);
}

static void code_watch(Codec *codec, const View *view, Watch *watch)
{
    const size_t index = codec->out && watch->cover ? (size_t)(watch->cover - view->ops.items) : 0;
    code_text(codec, &watch->path);
    code_rule(codec, &watch->rule);
    if (watch->cover)
        watch->cover = view->ops.items + *(const size_t *)code_block(codec, &index, sizeof index);
}

static void code_view(Codec *codec, View *view)
{
    CODE_LIST(codec, &view->verdicts);
    FOR_EACH (verdict, &view->verdicts)
        code_verdict(codec, verdict);
    CODE_LIST(codec, &view->ops);
    FOR_EACH (op, &view->ops)
        code_op(codec, op);
    CODE_LIST(codec, &view->watches);
    FOR_EACH (watch, &view->watches)
        code_watch(codec, view, watch);
    CODE_LIST(codec, &view->firm);
    FOR_EACH (firm, &view->firm)
        code_watch(codec, view, firm);
    code_strings(codec, &view->rules.new_dirs);
    CODE_LIST(codec, &view->rules.new_files);
    FOR_EACH (file, &view->rules.new_files) {
        code_text(codec, &file->path);
        code_text(codec, &file->content);
    }
}

static void code_grants(Codec *codec, Grants *grants)
{
    CODE_LIST(codec, grants);
    FOR_EACH (grant, grants)
        code_text(codec, &grant->path);
}

static void code_backend(Codec *codec, LaunchSpec *spec)
{
    const char *name = codec->out ? spec->backend->name : "";
    code_text(codec, &name);
    spec->backend = backend_named(name);
    code_text(codec, &spec->shape.run_dir);
    code_text(codec, &spec->shape.shared_dir);
    code_text(codec, &spec->shape.account_home);
    code_text(codec, &spec->host.bwrap);
    code_text(codec, &spec->host.firejail);
    code_buf(codec, &spec->translation.profile);
    CODE_LIST(codec, &spec->translation.checks);
    FOR_EACH (check, &spec->translation.checks)
        code_verdict(codec, check);
    code_grants(codec, &spec->translation.grants);
}

static void code_jail(Codec *codec, LaunchSpec *spec)
{
    code_backend(codec, spec);
    code_view(codec, &spec->view);
    code_grants(codec, &spec->confinement.grants);
    code_text(codec, &spec->confinement.nscd_socket);
    code_strings(codec, &spec->command.words);
    code_text(codec, &spec->dir);
    code_strings(codec, &spec->passed_env);
    code_strings(codec, &spec->own_env);
    code_buf(codec, &spec->sandbox_info);
    code_buf(codec, &spec->terms);
    code_text(codec, &spec->note);
    code_text(codec, &spec->resume.start);
    code_text(codec, &spec->resume.command);
    code_text(codec, &spec->farm_dir);
    CODE_LIST(codec, &spec->stubs);
    FOR_EACH (stub, &spec->stubs) {
        code_text(codec, &stub->name);
        code_text(codec, &stub->helper);
    }
}

static void code_service(Codec *codec, ServiceSpec *service)
{
    code_buf(codec, &service->settings);
    code_strings(codec, &service->env);
}

static void code_network(Codec *codec, NetworkSpec *network)
{
    code_service(codec, &network->gate);
    code_service(codec, &network->key_broker);
    CODE_LIST(codec, &network->listeners);
    CODE_LIST(codec, &network->closed);
    CODE_LIST(codec, &network->published);
    CODE_LIST(codec, &network->login_ports);
    CODE_LIST(codec, &network->job_servers);
    code_text(codec, &network->roster);
}

static void code_guard(Codec *codec, GuardPlan *guard)
{
    AUTO_BUF Buf snapshot = {0};
    AUTO_BUF Buf copies = {0};
    if (codec->out) {
        snapshot_encode(&guard->wanted, &snapshot);
        copies_encode(&guard->copies, &copies);
        put_bytes(codec->out, snapshot.data, snapshot.size);
        put_bytes(codec->out, copies.data, copies.size);
    } else {
        guard->wanted = (Snapshot){0};
        const bool has_snapshot = snapshot_decode(get_bytes(&codec->in), &guard->wanted);
        codec->in.failed |= !copies_decode(get_bytes(&codec->in), &guard->copies) || !has_snapshot;
    }
    code_text(codec, &guard->git_dir);
}

static void code_git(Codec *codec, GitPlan *git)
{
    const char **const texts[] = {&git->run_dir,    &git->top,          &git->git_dir,
                                  &git->common_dir, &git->users_ignore, &git->users_attributes};
    for (size_t i = 0; i < COUNT(texts); i++)
        code_text(codec, texts[i]);
    code_text(codec, &git->signing_settings);
}

static void code_secrets(Codec *codec, SecretsSpec *secrets)
{
    code_text(codec, &secrets->top);
    code_buf(codec, &secrets->found);
    code_buf(codec, &secrets->subject);
    code_strings(codec, &secrets->tracked);
}

static void code_spec(Codec *codec, LaunchSpec *spec)
{
    code_text(codec, &spec->run_id);
    code_text(codec, &spec->project);
    code_text(codec, &spec->user_name);
    code_text(codec, &spec->home);
    code_text(codec, &spec->home_dir);
    code_jail(codec, spec);
    code_network(codec, &spec->network);
    code_service(codec, &spec->chaperon);
    code_service(codec, &spec->signer);
    code_service(codec, &spec->user_lookup);
    code_service(codec, &spec->git_relay);
    code_buf(codec, &spec->basis);
    code_secrets(codec, &spec->secrets);
    code_strings(codec, &spec->writable);
    code_guard(codec, &spec->guard);
    code_buf(codec, &spec->logins);
    code_git(codec, &spec->git);
    code_buf(codec, &spec->log.start);
    code_strings(codec, &spec->log.overruled);
    code_text(codec, &spec->log.agent);
    code_text(codec, &spec->draft.dir);
    for (LimitId id = 0; id < LIMIT_COUNT; id++) {
        code_text(codec, &spec->limits[id].key);
        code_text(codec, &spec->limits[id].value);
    }
    code_strings(codec, &spec->scratch_dirs);
    code_text(codec, &spec->cache_dir);
    code_strings(codec, &spec->idle_kept);
    code_text(codec, &spec->bus_proxy);
    code_text(codec, &spec->busctl);
}

void launch_spec_encode(LaunchSpec *spec, Buf *out)
{
    put_text(out, VERSION);
    put_bytes(out, spec, sizeof *spec);
    code_spec(&(Codec){.out = out}, spec);
}

bool launch_spec_decode(const Buf *bytes, LaunchSpec *spec)
{
    Codec codec = {.in = reader_of(bytes->data, bytes->size)};
    AUTO_FREE char *version = get_text(&codec.in);
    const Reader raw = get_bytes(&codec.in);
    if (!equal(version, VERSION) || raw.left != sizeof *spec)
        return false;
    memcpy(spec, raw.next, sizeof *spec);
    code_spec(&codec, spec);
    return reader_done(&codec.in) && spec->backend;
}

bool launch_spec_share_descriptors(const LaunchSpec *spec, bool share)
{
    const int of_draft[] = {spec->draft.real, spec->draft.lock, spec->draft.socket};
    bool is_done = !spec->status_fd || set_inheritable(spec->status_fd, share);
    for (size_t i = 0; spec->draft.dir && i < COUNT(of_draft); i++)
        is_done = is_done && set_inheritable(of_draft[i], share);
    return is_done;
}
