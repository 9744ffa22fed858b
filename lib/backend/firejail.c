/*
 * firejail starts from the whole host. It can empty a top-level directory or the home and bring chosen paths back
 * (whitelist), and elsewhere only cover a path (blacklist). Its options go in a profile, as it limits its arguments.
 */
#include <string.h>

#include "backend/backend.h"
#include "base/path.h"

/* firejail's private /dev includes these GPU nodes automatically, so those that are not granted must be blacklisted. */
static const char *const gpu_patterns[] = {"/dev/nvidia[0-9]", "/dev/nvidiactl", "/dev/nvidia-modeset",
                                           "/dev/nvidia-uvm",  "/dev/dri/*",     "/dev/kfd"};

typedef struct {
    const JailShape *shape;
    View *view;
    const PathMap *paths;
    const char *home; /* from the user database, as firejail ignores $HOME */
    Translation *out;
} Writer;

static Strings offered_gpus(const PathMap *paths)
{
    Strings offered = {0};
    for (size_t i = 0; i < COUNT(gpu_patterns); i++) {
        AUTO_STRINGS Strings nodes = path_matches(paths, gpu_patterns[i], false);
        FOR_EACH (node, &nodes)
            if (path_own_type(paths, *node))
                strings_add(&offered, *node);
    }
    return offered;
}

/* Links are not followed, as one may lead to a stalled file server. */
static Strings top_level(const PathMap *paths)
{
    const PathRecord *listing = path_ask(paths, PATH_NAMES, "/");
    Strings entries = {0};
    if (listing->problem)
        die("cannot list /: %s", strerror(listing->problem));
    FOR_EACH (name, &listing->found) {
        AUTO_FREE char *path = path_join("/", *name);
        const PathRecord *entry = path_ask(paths, PATH_INFO, path);
        if (!entry->problem && !S_ISLNK(entry->info.st_mode))
            strings_add(&entries, path);
    }
    return entries;
}

static void look_up(const PathMap *paths)
{
    Strings gpus = offered_gpus(paths), entries = top_level(paths);
    strings_free(&gpus);
    strings_free(&entries);
}

static void write_line(Writer *writer, const char *verb, const char *path)
{
    AUTO_FREE char *safe = escaped(path);
    if (!equal(safe, path) || strpbrk(path, "\\&!?\"<>%^{};,*[]$#") || strstr(path, "  ") || ends_with(path, " "))
        die("firejail cannot take the characters in the name %s; rename it, or use another back end", path);
    buf_format(&writer->out->profile, "%s %s\n", verb, path);
}

static void make_empty(Writer *writer, const char *dir)
{
    AUTO_FREE char *nothing = path_join(dir, ".agent-sandbox-absent");
    write_line(writer, "whitelist", nothing);
}

static bool is_shown(const Writer *writer, const char *path)
{
    const Verdict verdict = view_verdict(writer->view, path);
    return verdict_is_shown(&verdict);
}

static void close_top_level(Writer *writer)
{
    const Strings entries = top_level(writer->paths);
    FOR_EACH (entry, &entries) {
        const char *path = *entry;
        if (is_shown(writer, path) || equal(path, "/proc") || equal(path, "/dev"))
            continue;
        if (path_type(writer->paths, path) == S_IFDIR && !equal(path, "/sys") && !equal(path, writer->home))
            make_empty(writer, path);
        else if (!equal(path, writer->home))
            write_line(writer, "blacklist", path);
        PUSH(&writer->out->checks, (Verdict){path, ACCESS_ABSENT, NULL});
    }
    if (!is_shown(writer, writer->home)) {
        make_empty(writer, writer->home);
        PUSH(&writer->out->checks, (Verdict){writer->home, ACCESS_ABSENT, NULL});
    }
}

/* Whether a parent of `path`, up to `top`, is visible in the jail. With `read_only`, only read-only parents count. */
static bool any_shown_above(const Writer *writer, const char *path, const char *top, bool read_only)
{
    FOR_EACH (verdict, &writer->view->verdicts)
        if (path_beneath(path, verdict->path) && path_within(verdict->path, top) && verdict_is_shown(verdict) &&
            !(read_only && verdict_is_writable(verdict)))
            return true;
    return false;
}

static bool is_ours(const Writer *writer, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(writer->paths, path);
    return found.problem || found.info.st_uid == writer->paths->uid;
}

static void fall_short(Writer *writer, const Rule *rule, const char *outcome)
{
    PUSH(&writer->out->shortfalls, (Shortfall){rule, xstrdup(outcome)});
}

static bool bring_back(Writer *writer, Verdict *verdict)
{
    if (equal(verdict->path, writer->home) || !strchr(verdict->path + 1, '/'))
        return true;
    const bool in_empty_home = path_within(verdict->path, writer->home) && !is_shown(writer, writer->home);
    if (!any_shown_above(writer, verdict->path, in_empty_home ? writer->home : "/", false)) {
        write_line(writer, "whitelist", verdict->path);
        return true;
    }
    AUTO_FREE char *outcome = format("%s stays hidden, as what is around it is", verdict->path);
    if (!verdict->rule->automatic)
        fall_short(writer, verdict->rule, outcome);
    verdict->access = ACCESS_MASKED;
    return false;
}

/*
 * A pin is a parent of a protected path, and must be a mount point so that it cannot be renamed. Marking it read-only
 * and then read-write makes firejail mount it.
 */
static void make_writable(Writer *writer, Verdict *verdict, bool is_pin)
{
    AUTO_FREE char *outcome =
        format("%s is another user's, so it %s", verdict->path, is_pin ? "can be renamed" : "stays read-only");
    if (!is_ours(writer, verdict->path)) {
        fall_short(writer, verdict->rule, outcome);
        verdict->access = is_pin ? verdict->access : ACCESS_READ;
        return;
    }
    if (is_pin)
        write_line(writer, "read-only", verdict->path);
    write_line(writer, "read-write", verdict->path);
}

static bool is_pin(const View *view, const Verdict *verdict, const Verdict *above)
{
    FOR_EACH (op, &view->ops)
        if (verdict_is_writable(above) && op->kind == OP_BIND_WRITE && equal(op->path, verdict->path))
            return true;
    return false;
}

static void show(Writer *writer, Verdict *verdict, const Verdict *above)
{
    if (!verdict_is_shown(above) && !bring_back(writer, verdict))
        return;
    const bool pinned = is_pin(writer->view, verdict, above);
    if (!verdict_is_writable(verdict) && (!verdict_is_shown(above) || verdict_is_writable(above)))
        write_line(writer, "read-only", verdict->path);
    else if (verdict_is_writable(verdict) && (pinned || any_shown_above(writer, verdict->path, "/", true)))
        make_writable(writer, verdict, pinned);
    PUSH(&writer->out->checks, *verdict);
}

static void hide(Writer *writer, const Verdict *verdict)
{
    const bool as_scratch = verdict->rule->kind == RULE_SCRATCH && path_beneath(verdict->path, writer->home);
    if (!equal(verdict->path, writer->home))
        write_line(writer, as_scratch ? "tmpfs" : "blacklist", verdict->path);
    PUSH(&writer->out->checks, *verdict);
}

static void write_devices(Writer *writer)
{
    AUTO_STRINGS Strings offered = offered_gpus(writer->paths);
    buf_text(&writer->out->profile, "private-dev\nnosound\nnovideo\nnodvd\nnotv\nnou2f\nnoinput\nblacklist /dev/log\n");
    FOR_EACH (node, &offered)
        if (!is_shown(writer, *node))
            write_line(writer, "blacklist", *node);
    FOR_EACH (verdict, &writer->view->verdicts) {
        if (verdict->rule->kind == RULE_DEVICE && !strings_have(&offered, verdict->path))
            strings_take(&writer->out->warnings, format("firejail cannot pass the device %s", verdict->path));
        if (verdict->rule->kind == RULE_FILE && path_beneath(verdict->path, "/dev"))
            write_line(writer, "blacklist", verdict->path);
    }
}

/*
 * One firejail option, allusers, shows both other homes and other accounts. So a grant in another user's home also
 * exposes the account list.
 */
static void write_accounts(Writer *writer)
{
    bool needs_homes = false;
    FOR_EACH (verdict, &writer->view->verdicts)
        needs_homes |= verdict_is_shown(verdict) && path_beneath(verdict->path, "/home") &&
                       !path_within(verdict->path, writer->home);
    if (needs_homes || !writer->shape->hides_accounts)
        buf_text(&writer->out->profile, "allusers\n");
    writer->out->lacks[PROMISE_ACCOUNTS] = needs_homes && writer->shape->hides_accounts;
}

static void write_namespaces(Writer *writer)
{
    buf_text(&writer->out->profile, "writable-etc\nwritable-var\nwritable-var-log\nkeep-var-tmp\n"
                                    "noblacklist /sys/fs\nnoblacklist /sys/module\n");
    buf_text(&writer->out->profile, writer->shape->has_private_ipc ? "ipc-namespace\n" : "keep-dev-shm\n");
    buf_text(&writer->out->profile, writer->shape->network == NETWORK_BY_BACKEND ? "net none\n" : "");
}

static bool will_exist(const Writer *writer, const char *path)
{
    return path_own_type(writer->paths, path) || within_any(path, &writer->view->rules.new_dirs);
}

static void translate(const JailShape *shape, View *view, Translation *out)
{
    Writer *writer = &(Writer){shape, view, view->rules.paths, shape->account_home, out};
    FOR_EACH (op, &view->ops)
        if (op->kind == OP_BIND_WRITE && op->from_host)
            verdict_add(view, (Verdict){op->path, ACCESS_WRITE, op->rule});
    write_namespaces(writer);
    write_accounts(writer);
    write_devices(writer);
    close_top_level(writer);
    FOR_EACH (verdict, &view->verdicts) {
        const Verdict above = verdict_above(view, verdict->path);
        if (verdict_is_shown(verdict) && !path_within(verdict->path, "/dev"))
            show(writer, verdict, &above);
        else if (verdict_is_shown(&above) && will_exist(writer, verdict->path))
            hide(writer, verdict);
    }
}

const Backend firejail_backend = {.name = "firejail",
                                  .works = FACT_FIREJAIL,
                                  .can_mask = true,
                                  .isolates = FACT_FIREJAIL,
                                  .pids = PIDS_BELOW_INIT,
                                  .look_up = look_up,
                                  .translate = translate};
