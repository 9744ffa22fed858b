/*
 * Decides on a new connection before the jail's `connect` returns. The kernel hands us its first packet and drops it.
 * We then send that packet again with a mark that says where it goes, or answer it as a closed port would.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "fabric.h"
#include "net/listener.h"
#include "net/netlink.h"

#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>

enum { CLAIM_SECONDS = 5, RECEIVE_BYTES = 8192, QUEUE_BYTES = 4 * 1024 * 1024 };

typedef struct Held {
    Syn syn;
    bool has_peer;
    int connection; /* the jail's, once it has been redirected and accepted; else -1 */
    pthread_cond_t claimed;
    struct Held *next;
} Held;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Held *all_held;
/* Raw sockets, by mark. */
static int senders[MARK_PASS + 1];

static bool subscribe(int socket)
{
    const struct nfulnl_msg_config_mode mode = {.copy_range = htonl(SYN_MAX), .copy_mode = NFULNL_COPY_PACKET};
    Batch batch = {0};
    struct nlmsghdr *request =
        batch_add(&batch, NFNL_SUBSYS_ULOG << 8 | NFULNL_MSG_CONFIG, NLM_F_ACK, sizeof(struct nfgenmsg));
    ((struct nfgenmsg *)mnl_nlmsg_get_payload(request))->res_id = htons(HOLD_GROUP);
    mnl_attr_put_u8(request, NFULA_CFG_CMD, NFULNL_CFG_CMD_BIND);
    mnl_attr_put(request, NFULA_CFG_MODE, sizeof mode, &mode);
    mnl_attr_put_u32(request, NFULA_CFG_QTHRESH, htonl(1));
    (void)set_socket_option(socket, SOL_SOCKET, SO_RCVBUF, QUEUE_BYTES); /* a packet that is lost is sent again */
    return batch_send(socket, &batch);
}

int hold_open(void)
{
    AUTO_CLOSE int socket = socket_inside(AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER, 0);
    for (uint32_t mark = MARK_CARRY; mark <= MARK_PASS; mark++)
        if ((senders[mark] = socket_inside(AF_INET, SOCK_RAW, IPPROTO_RAW, mark)) < 0)
            return -1;
    return socket >= 0 && subscribe(socket) ? take_fd(&socket) : -1;
}

/* If this fails, the jail's kernel sends the packet again. */
static void send_packet(const Syn *packet, uint32_t mark)
{
    const SocketAddress to = socket_address(ipv4_address(packet->destination), 0);
    (void)sendto(senders[mark], packet->bytes, packet->size, 0, &to.any, socket_address_size(&to));
}

/* The kernel may change the source port when it redirects. Any call to the same destination will do as well. */
bool hold_claim(uint32_t address, uint16_t port, int connection)
{
    pthread_mutex_lock(&lock);
    Held *held = all_held;
    while (held &&
           !(held->has_peer && held->connection < 0 && held->syn.destination == address && held->syn.port == port))
        held = held->next;
    if (held) {
        held->connection = connection;
        pthread_cond_signal(&held->claimed);
    }
    pthread_mutex_unlock(&lock);
    return held;
}

static void await_claim(Held *held)
{
    const struct timespec deadline = {.tv_sec = time(NULL) + CLAIM_SECONDS};
    pthread_mutex_lock(&lock);
    held->has_peer = true;
    send_packet(&held->syn, MARK_CARRY);
    while (held->connection < 0 && pthread_cond_timedwait(&held->claimed, &lock, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&lock);
}

/* Frees it, and returns its connection. */
static int release(Held *held)
{
    pthread_mutex_lock(&lock);
    Held **link = &all_held;
    while (*link != held)
        link = &(*link)->next;
    *link = held->next;
    pthread_mutex_unlock(&lock);
    const int connection = held->connection;
    free(held);
    return connection;
}

/* A host's own address that leads to no jail is the gate's to judge, as it is without the fabric. */
static void decide(void *argument)
{
    Held *held = argument;
    Syn syn = held->syn;
    const bool is_local = syn.destination == fabric.self.address && is_listening_inside(syn.port);
    AUTO_CLOSE int peer = is_local ? -1 : call_address(syn.destination, syn.port);
    unfinished++;
    if (peer >= 0)
        await_claim(held);
    const int connection = release(held);
    if (peer < 0 && !is_local && is_on_fabric(syn.destination))
        syn_refuse(&syn);
    if (peer < 0)
        send_packet(&syn, MARK_PASS);
    unfinished--;
    if (connection >= 0)
        relay(connection, take_fd(&peer));
}

/* Returns NULL for a packet that was sent again while we hold the first. */
static Held *hold(const Syn *syn)
{
    pthread_mutex_lock(&lock);
    const Held *same = all_held;
    while (same && (same->syn.sequence != syn->sequence || same->syn.source_port != syn->source_port))
        same = same->next;
    Held *held = same ? NULL : xmalloc(sizeof *held);
    if (held) {
        *held = (Held){.syn = *syn, .connection = -1, .claimed = PTHREAD_COND_INITIALIZER, .next = all_held};
        all_held = held;
    }
    pthread_mutex_unlock(&lock);
    return held;
}

static int take_attribute(const struct nlattr *attribute, void *unused)
{
    (void)unused;
    Syn syn;
    const bool is_syn = mnl_attr_get_type(attribute) == NFULA_PAYLOAD &&
                        syn_parse(mnl_attr_get_payload(attribute), mnl_attr_get_payload_len(attribute), &syn);
    Held *held = is_syn ? hold(&syn) : NULL;
    if (held && !serve_in_thread(decide, held))
        release(held);
    return MNL_CB_OK;
}

static int take_message(const struct nlmsghdr *message, void *unused)
{
    return mnl_attr_parse(message, sizeof(struct nfgenmsg), take_attribute, unused);
}

void hold_take(int socket)
{
    _Alignas(struct nlmsghdr) char bytes[RECEIVE_BYTES];
    const ssize_t size = recv(socket, bytes, sizeof bytes, 0);
    if (size > 0)
        (void)mnl_cb_run(bytes, (size_t)size, 0, 0, take_message, NULL);
}
