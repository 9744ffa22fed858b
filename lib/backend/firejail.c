/*
 * firejail starts from the whole host. It can empty a top-level directory or the home and bring chosen paths back
 * (whitelist), and elsewhere only cover a path (blacklist). Its orders go in a profile, as it limits its arguments.
 */
#include "backend/firejail.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "backend/backend.h"
#include "base/files.h"
#include "base/glob.h"
#include "base/path.h"
#include "base/system.h"
#include "paths/map.h"
#include "plan/host_paths.h"

void firejail_command(const char *firejail, Strings *argv)
{
    STRINGS_ADD(argv, firejail, "--quiet", "--keep-fd=all", "--caps.drop=all", "--nonewprivs");
}

const char *firejail_mend(const char *output)
{
    if (strstr(output, "invalid --"))
        return "install firejail 0.9.68 or newer";
    if (strstr(output, "not allowed to use"))
        return "ask your admin to add you to /etc/firejail/firejail.users";
    if (*output && outer_sandbox_advice())
        return outer_sandbox_advice();
    return "ask your admin to install the firejail package, setuid as it ships, or use --backend landlock";
}

typedef struct {
    Plan *plan;
    const char *home; /* the account's, which is the one that firejail knows */
    Buf profile;
    LIST(Verdict) checks;
} Orders;

static void order(Orders *orders, const char *verb, const char *path)
{
    AUTO_FREE char *safe = escaped(path);
    if (!equal(safe, path) || strpbrk(path, "\\&!?\"<>%^{};,*[]$#") || strstr(path, "  ") || ends_with(path, " "))
        die("firejail cannot take the characters in the name %s; rename it, or use another back end", path);
    buf_format(&orders->profile, "%s %s\n", verb, path);
}

static void make_empty(Orders *orders, const char *dir)
{
    AUTO_FREE char *nothing = path_join(dir, ".agent-sandbox-absent");
    order(orders, "whitelist", nothing);
}

static bool is_shown(const Orders *orders, const char *path)
{
    const Verdict verdict = view_verdict(&orders->plan->view, path);
    return verdict_is_shown(&verdict);
}

static void close_top_level(Orders *orders)
{
    AUTO_STRINGS Strings names = {0};
    if (!list_dir(AT_FDCWD, "/", &names))
        die_errno("cannot list /");
    FOR_EACH (name, &names) {
        char *path = path_join("/", *name);
        struct stat info;
        if (lstat(path, &info) < 0 || S_ISLNK(info.st_mode) || is_shown(orders, path) || equal(path, "/proc") ||
            equal(path, "/dev"))
            continue;
        if (S_ISDIR(info.st_mode) && !equal(path, "/sys") && !equal(path, orders->home))
            make_empty(orders, path);
        else if (!equal(path, orders->home))
            order(orders, "blacklist", path);
        PUSH(&orders->checks, (Verdict){path, ACCESS_ABSENT, NULL});
    }
    if (!is_shown(orders, orders->home)) {
        make_empty(orders, orders->home);
        PUSH(&orders->checks, (Verdict){orders->home, ACCESS_ABSENT, NULL});
    }
}

/* Whether a directory above it is shown, looking no higher than `top`. */
static bool any_shown_above(const Orders *orders, const char *path, const char *top, bool read_only)
{
    FOR_EACH (verdict, &orders->plan->view.verdicts)
        if (path_beneath(path, verdict->path) && path_within(verdict->path, top) && verdict_is_shown(verdict) &&
            !(read_only && verdict_is_writable(verdict)))
            return true;
    return false;
}

static bool is_ours(const char *path)
{
    struct stat info;
    return lstat(path, &info) < 0 || info.st_uid == getuid();
}

static bool bring_back(Orders *orders, Verdict *verdict)
{
    if (equal(verdict->path, orders->home) || !strchr(verdict->path + 1, '/'))
        return true;
    const bool in_empty_home = path_within(verdict->path, orders->home) && !is_shown(orders, orders->home);
    if (!any_shown_above(orders, verdict->path, in_empty_home ? orders->home : "/", false)) {
        order(orders, "whitelist", verdict->path);
        return true;
    }
    AUTO_FREE char *outcome = format("%s stays hidden, as what is around it is", verdict->path);
    if (!verdict->rule->automatic)
        backend_cannot(orders->plan, verdict->rule, outcome);
    verdict->access = ACCESS_MASKED;
    return false;
}

/* A directory on the way to a protected path must be a mount point, which turning it read-only and back makes it. */
static void make_writable(Orders *orders, Verdict *verdict, bool is_pin)
{
    AUTO_FREE char *outcome =
        format("%s is another user's, so it %s", verdict->path, is_pin ? "can be renamed" : "stays read-only");
    if (!is_ours(verdict->path)) {
        backend_cannot(orders->plan, verdict->rule, outcome);
        verdict->access = is_pin ? verdict->access : ACCESS_READ;
        return;
    }
    if (is_pin)
        order(orders, "read-only", verdict->path);
    order(orders, "read-write", verdict->path);
}

static bool is_pin(const View *view, const Verdict *verdict, const Verdict *above)
{
    FOR_EACH (op, &view->ops)
        if (verdict_is_writable(above) && op->kind == OP_BIND_WRITE && equal(op->path, verdict->path))
            return true;
    return false;
}

static void show(Orders *orders, Verdict *verdict, const Verdict *above)
{
    if (!verdict_is_shown(above) && !bring_back(orders, verdict))
        return;
    const bool pinned = is_pin(&orders->plan->view, verdict, above);
    if (!verdict_is_writable(verdict) && (!verdict_is_shown(above) || verdict_is_writable(above)))
        order(orders, "read-only", verdict->path);
    else if (verdict_is_writable(verdict) && (pinned || any_shown_above(orders, verdict->path, "/", true)))
        make_writable(orders, verdict, pinned);
    PUSH(&orders->checks, *verdict);
}

static void hide(Orders *orders, const Verdict *verdict)
{
    const bool as_scratch = verdict->rule->kind == RULE_SCRATCH && path_beneath(verdict->path, orders->home);
    if (!equal(verdict->path, orders->home))
        order(orders, as_scratch ? "tmpfs" : "blacklist", verdict->path);
    PUSH(&orders->checks, *verdict);
}

/* Its private /dev takes in the GPUs by a list of its own, so those that are not granted are covered. */
static void order_devices(Orders *orders)
{
    static const char *const brought_in[] = {"/dev/nvidia[0-9]", "/dev/nvidiactl", "/dev/nvidia-modeset",
                                             "/dev/nvidia-uvm",  "/dev/dri/*",     "/dev/kfd"};
    AUTO_STRINGS Strings offered = {0};
    buf_text(&orders->profile, "private-dev\nnosound\nnovideo\nnodvd\nnotv\nnou2f\nnoinput\nblacklist /dev/log\n");
    for (size_t i = 0; i < COUNT(brought_in); i++) {
        AUTO_STRINGS Strings nodes = expand_glob(brought_in[i]);
        strings_add_all(&offered, nodes.items);
    }
    FOR_EACH (node, &offered)
        if (exists(*node) && !is_shown(orders, *node))
            order(orders, "blacklist", *node);
    FOR_EACH (verdict, &orders->plan->view.verdicts) {
        if (verdict->rule->kind == RULE_DEVICE && !strings_have(&offered, verdict->path))
            plan_warn(orders->plan, "firejail cannot pass the device %s", verdict->path);
        if (verdict->rule->kind == RULE_FILE && path_beneath(verdict->path, "/dev"))
            order(orders, "blacklist", verdict->path);
    }
}

/* It hides the other homes and the other accounts together. */
static void order_accounts(Orders *orders)
{
    bool needs_homes = false;
    FOR_EACH (verdict, &orders->plan->view.verdicts)
        needs_homes |= verdict_is_shown(verdict) && path_beneath(verdict->path, "/home") &&
                       !path_within(verdict->path, orders->home);
    const bool filter = policy_bool(orders->plan->policy, KEY_FILTER_PASSWD);
    if (needs_homes || !filter)
        buf_text(&orders->profile, "allusers\n");
    if (needs_homes && filter)
        backend_cannot_set(orders->plan, KEY_FILTER_PASSWD, PROMISE_ACCOUNTS);
}

static void order_namespaces(Orders *orders)
{
    const Plan *plan = orders->plan;
    buf_text(&orders->profile, "writable-etc\nwritable-var\nwritable-var-log\nkeep-var-tmp\n"
                               "noblacklist /sys/fs\nnoblacklist /sys/module\n");
    buf_text(&orders->profile, policy_bool(plan->policy, KEY_PRIVATE_IPC) ? "ipc-namespace\n" : "keep-dev-shm\n");
    buf_text(&orders->profile, plan->network.means == NETWORK_BY_BACKEND ? "net none\n" : "");
}

static void settle_firejail(Plan *plan)
{
    if (!policy_bool(plan->policy, KEY_PRIVATE_TMP))
        die("firejail cannot share /tmp and still hide other jails' files in it; set PRIVATE_TMP = true");
    Orders *orders = xmalloc(sizeof *orders);
    *orders = (Orders){.plan = plan, .home = resolve(plan->policy->user.account_home).path};
    plan->backend_details = orders;
    in_place_settle(plan, true);
    backend_warn_of_automounts(plan, false);
    FOR_EACH (op, &plan->view.ops)
        if (op->kind == OP_BIND_WRITE && op->from_host)
            verdict_add(&plan->view, (Verdict){op->path, ACCESS_WRITE, op->rule});
    order_namespaces(orders);
    order_accounts(orders);
    order_devices(orders);
    close_top_level(orders);
    FOR_EACH (verdict, &plan->view.verdicts) {
        const Verdict above = verdict_above(&plan->view, verdict->path);
        if (verdict_is_shown(verdict) && !path_within(verdict->path, "/dev"))
            show(orders, verdict, &above);
        else if (verdict_is_shown(&above) && (exists(verdict->path) || within_any(verdict->path, &plan->view.new_dirs)))
            hide(orders, verdict);
    }
}

static void expect_all(const Plan *plan, const Orders *orders, JailSpec *spec)
{
    backend_expect_namespace(spec, "pid");
    backend_expect_namespace(spec, "mnt");
    if (policy_bool(plan->policy, KEY_PRIVATE_IPC))
        backend_expect_namespace(spec, "ipc");
    FOR_EACH (check, &orders->checks) {
        const bool shown = check->rule && verdict_is_shown(check);
        const bool read_only = shown && !verdict_is_writable(check);
        /* It replaces some of the system's directories on its own account, so those need only be read-only. */
        if (read_only && check->rule->automatic)
            PUSH(&spec->checks, (MountCheck){.path = check->path, .read_only = true});
        else if (exists(check->path))
            backend_expect_file(spec, check->path, shown, is_dir(check->path), read_only);
    }
}

static void start_firejail(BackendStart *start)
{
    const Plan *plan = start->plan;
    const Orders *orders = plan->backend_details;
    AUTO_FREE char *profile = path_join(plan->run_dir, "firejail.profile");
    if (!replace_file(AT_FDCWD, profile, orders->profile.data, orders->profile.size, S_IRUSR | S_IWUSR))
        die_errno("cannot write %s", profile);
    expect_all(plan, orders, start->spec);
    strings_take(&start->argv, helper_path("env-scrub"));
    STRINGS_ADD(&start->argv, "--set", FIREJAIL_VARIABLE, "--");
    firejail_command(plan->host.firejail, &start->argv);
    strings_take(&start->argv, format("--profile=%s", profile));
}

const Backend firejail_backend = {.name = "firejail",
                                  .works = FACT_FIREJAIL,
                                  .isolates = FACT_FIREJAIL,
                                  .pids = PIDS_BELOW_INIT,
                                  .in_place = true,
                                  .settle = settle_firejail,
                                  .start = start_firejail,
                                  .mend = firejail_mend};
