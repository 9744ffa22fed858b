#include "slurm/fabric.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"

enum { SETTINGS_FORMAT = 1, START_MS = 60000, STOP_MS = FABRIC_DRAIN_MS + 1000 };

bool policy_has_fabric(const Policy *policy)
{
    return policy_choice(policy, KEY_JOB_NETWORK) == JOB_NETWORK_FABRIC &&
           policy_choice(policy, KEY_NETWORK_FILTER_MODE) != NETWORK_OPEN;
}

static void add_route_limits(const Policy *policy, Strings *rules)
{
    static const KeyId limits[] = {KEY_METHODS, KEY_PATHS, KEY_INTERCEPT_HOSTS};
    FOR_EACH (route, &policy->credentials) {
        if (route->objection)
            strings_take(rules, format("%s withheld", route->name));
        for (size_t i = 0; i < COUNT(limits); i++)
            FOR_EACH (entry, &route->values[limits[i]])
                strings_take(rules, format("%s %zu %s", route->name, i, entry->text));
    }
}

/* A restriction's rules are judged apart from the others, so they count even where the block list has the same. */
static void add_host_limits(const Policy *policy, Strings *rules)
{
    FOR_EACH (restriction, &policy->restrictions) {
        AUTO_STRINGS Strings blocked = entries_texts(&restriction->values[KEY_NETWORK_BLOCKLIST]);
        AUTO_STRINGS Strings excepted = entries_texts(&restriction->values[KEY_NETWORK_BLOCKLIST_EXCEPT]);
        AUTO_FREE char *blocks = strings_join(&blocked, " "), *exceptions = strings_join(&excepted, " ");
        AUTO_FREE char *rule = format("%s except %s", blocks, exceptions);
        if (restriction->reason && blocked.count)
            strings_add_once(rules, rule);
    }
}

/*
 * A jail could forward for another one. So two may talk only if they have the same mode and the same rules from the
 * admin, which a node's own files can change. A lock on JOB_PORTS keeps each job to itself.
 */
static uint64_t circle_of(const Policy *policy)
{
    static const KeyId limits[] = {KEY_NETWORK_BLOCKLIST, KEY_NETWORK_READ_ONLY};
    static const KeyId grants[] = {KEY_NETWORK_BLOCKLIST_EXCEPT, KEY_HOST_PORTS};
    if (!policy_has_fabric(policy) || policy_is_closed(policy, KEY_JOB_PORTS))
        return 0;
    AUTO_STRINGS Strings rules = {0};
    for (size_t i = 0; i < COUNT(limits); i++)
        FOR_EACH (entry, policy_list(policy, limits[i])) {
            AUTO_FREE char *rule = format("%zu %s", i, entry->text);
            if (entry_is_admin(entry))
                strings_add_once(&rules, rule);
        }
    for (size_t i = 0; i < COUNT(grants); i++)
        strings_take(&rules, format("locked %zu %d", i, policy_is_closed(policy, grants[i])));
    add_route_limits(policy, &rules);
    add_host_limits(policy, &rules);
    strings_take(&rules, format("mode %d", policy_choice(policy, KEY_NETWORK_FILTER_MODE)));
    strings_sort(&rules);
    AUTO_FREE char *all = strings_join(&rules, "\n");
    return hash_text(HASH_START, all) | 1;
}

/* Under a lock, only the admin's own entries are left. */
static bool may_be_published(const Policy *policy)
{
    bool allowed = !policy_is_closed(policy, KEY_PUBLISH_PORTS);
    FOR_EACH (entry, policy_list(policy, KEY_PUBLISH_PORTS))
        allowed = allowed || names_job_server(entry->text);
    return allowed && policy_choice(policy, KEY_NETWORK_FILTER_MODE) != NETWORK_ISOLATED;
}

static Member describe_self(uint32_t job, uint32_t address, const char *node)
{
    const Interfaces interfaces = host_interfaces();
    Member self = {.address = address, .job = job, .pid = (uint32_t)getpid()};
    (void)snprintf(self.host, sizeof self.host, "%s", host_name());
    (void)snprintf(self.node, sizeof self.node, "%.*s", (int)strcspn(node, ",/"), node);
    for (size_t i = 0; i < interfaces.count; i++)
        self.real[i] = interfaces.items[i].address;
    return self;
}

static void make_secret(char *out)
{
    AUTO_FREE char *secret = random_hex(SECRET_SIZE / 2);
    memcpy(out, secret, SECRET_SIZE + 1);
}

FabricSettings fabric_settings(const Policy *policy, const char *session, uint32_t job, uint32_t address,
                               const char *node)
{
    const bool is_filtered = policy_choice(policy, KEY_NETWORK_FILTER_MODE) == NETWORK_FILTERED;
    FabricSettings settings = {
        .roster = roster_dir(session),
        .self = describe_self(job, address, node),
        .joins = policy_has_fabric(policy),
        .is_filtered = is_filtered,
        .is_published = job && may_be_published(policy),
        .circle = circle_of(policy),
        .answers_names = !is_filtered || policy_bool(policy, KEY_NETWORK_ASK) ||
                         entries_have(policy_list(policy, KEY_NETWORK_BLOCKLIST), "*"),
        .gate_names = is_filtered ? entries_texts(policy_list(policy, KEY_NETWORK_BLOCKLIST_EXCEPT)) : (Strings){0},
    };
    make_secret(settings.contact.call);
    make_secret(settings.contact.reply);
    FOR_EACH (entry, policy_list(policy, KEY_JOB_PORTS)) {
        PortPair pair;
        Error error;
        if (!net_port_spec_parse(entry->text, &pair, &error))
            die("JOB_PORTS: %s", error.text);
        PUSH(&settings.job_ports, pair);
    }
    return settings;
}

static void settings_put(Buf *out, const FabricSettings *settings)
{
    AUTO_FREE char *self = member_file("", &settings->self);
    put_u32(out, SETTINGS_FORMAT);
    put_text(out, settings->roster);
    put_text(out, self + strlen("/"));
    buf_add(out, settings->contact.call, SECRET_SIZE);
    buf_add(out, settings->contact.reply, SECRET_SIZE);
    put_u32(out, settings->joins);
    put_u32(out, settings->needs_link);
    put_u32(out, settings->is_filtered);
    put_u32(out, settings->is_published);
    put_u64(out, settings->circle);
    put_u32(out, settings->answers_names);
    put_strings(out, &settings->gate_names);
    FOR_EACH (pair, &settings->job_ports) {
        put_u32(out, pair->host);
        put_u32(out, pair->jail);
    }
}

bool fabric_settings_get(const Buf *bytes, FabricSettings *settings)
{
    Reader in = reader_of(bytes->data, bytes->size);
    if (get_u32(&in) != SETTINGS_FORMAT)
        return false;
    *settings = (FabricSettings){.roster = get_text(&in)};
    AUTO_FREE char *self = get_text(&in);
    const uint8_t *secrets = get_raw(&in, 2 * (size_t)SECRET_SIZE);
    if (!secrets || !member_parse(self, &settings->self))
        return false;
    memcpy(settings->contact.call, secrets, SECRET_SIZE);
    memcpy(settings->contact.reply, secrets + SECRET_SIZE, SECRET_SIZE);
    settings->joins = get_u32(&in);
    settings->needs_link = get_u32(&in);
    settings->is_filtered = get_u32(&in);
    settings->is_published = get_u32(&in);
    settings->circle = get_u64(&in);
    settings->answers_names = get_u32(&in);
    settings->gate_names = get_strings(&in);
    while (in.left && !in.failed) {
        const uint32_t in_job = get_u32(&in), in_submitter = get_u32(&in);
        PUSH(&settings->job_ports, (PortPair){(uint16_t)in_job, (uint16_t)in_submitter});
    }
    return reader_done(&in);
}

/* The socket at which the other relays call, on a port that the kernel chooses. -1 with errno. */
static int open_entrance(uint16_t *port)
{
    SocketAddress place = {.v4.sin_family = AF_INET};
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || listen(fd, SOMAXCONN) < 0 || getsockname(fd, &place.any, &(socklen_t){sizeof place}) < 0)
        return -1;
    *port = socket_address_port(&place);
    return take_fd(&fd);
}

static bool start_relay(FabricSettings *settings, int network, int log, FabricRelay *relay)
{
    AUTO_CLOSE const int entrance = open_entrance(&settings->contact.port);
    int ends[2];
    if (entrance < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    AUTO_CLOSE int ours = ends[0], theirs = ends[1];
    AUTO_BUF Buf bytes = {0};
    settings_put(&bytes, settings);
    AUTO_CLOSE const int file = memory_file(bytes.data, bytes.size);
    AUTO_FREE char *program = helper_path("fabric");
    const int fds[] = {-1, -1, STDERR_FILENO, file, log, theirs, network, entrance};
    const pid_t pid = spawn(&(Spawn){
        .argv = WORDS(program)->items, .fds = fds, .fd_count = COUNT(fds), .own_session = true, .is_shielded = true});
    if (pid > 0)
        *relay = (FabricRelay){.pid = pid, .lifeline = take_fd(&ours)};
    return pid > 0;
}

bool fabric_join(FabricSettings *settings, int network, int log, FabricRelay *relay, Error *error)
{
    AUTO_FRAME Frame report = {0};
    if (!start_relay(settings, network, log, relay) ||
        !frame_receive(relay->lifeline, &report, sizeof error->text, now_ms() + START_MS))
        return fail(error, "its relay did not start: %s", strerror(errno));
    if (report.body.size)
        return fail(error, "%s", report.body.data);
    if (settings->self.job && !settings->joins)
        return true;
    relay->file = member_file(settings->roster, &settings->self);
    return roster_add(relay->file, &settings->contact) ||
           fail(error, "cannot write in %s: %s", settings->roster, strerror(errno));
}

void fabric_leave(FabricRelay *relay)
{
    AUTO_FREE char *file = take_pointer(&relay->file);
    if (file)
        roster_remove(file);
    AUTO_CLOSE const int lifeline = relay->pid ? take_fd(&relay->lifeline) : -1;
    if (lifeline >= 0 && shutdown(lifeline, SHUT_WR) == 0)
        (void)wait_ready(lifeline, POLLIN, now_ms() + STOP_MS);
}
