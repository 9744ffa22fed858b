#include "base/files.h"
#include "base/json.h"
#include "planner/planner.h"
#include "verbs.h"

static void add_line(Buf *out, FactId id, const Fact *fact)
{
    static const char *const purposes[FACT_COUNT] = {[FACT_BWRAP] = "the strongest back end",
                                                     [FACT_BWRAP_NET] = "the isolated network",
                                                     [FACT_OWN_MOUNTS] =
                                                         "faster launches, and a hard limit on scratch space",
                                                     [FACT_OWN_NETNS] = "the filtered and proxied networks",
                                                     [FACT_NFTABLES] = "filtering on every port",
                                                     [FACT_SECCOMP] = "system call filters",
                                                     [FACT_FIREJAIL] = "the second back end",
                                                     [FACT_LANDLOCK] = "the third back end, and socket scopes",
                                                     [FACT_BROKER] = "sockets and the proxy without namespaces"};
    buf_format(out, "%-8s%-15s%s%s%s\n", fact->works ? "ok" : "missing", fact_names[id], purposes[id],
               *fact->detail ? ": " : "", fact->detail);
    if (!fact->works)
        buf_format(out, "%23s%s\n", "", fact->mend);
}

static void add_object(Buf *out, FactId id, const Fact *fact)
{
    json_open(out, NULL, '{');
    json_text(out, "name", fact_names[id]);
    json_bool(out, "works", fact->works);
    json_text(out, "detail", fact->detail);
    json_text(out, "mend", fact->works ? NULL : fact->mend);
    json_close(out, '}');
}

int verb_doctor(int argc, char **argv)
{
    Options options = verb_options(argc, argv, 0, NULL, "doctor");
    const Host host = plan_survey(policy_anywhere(&options));
    AUTO_BUF Buf out = {0};
    buf_text(&out, options.json ? "[" : "");
    for (FactId id = 0; id < FACT_COUNT; id++)
        (options.json ? add_object : add_line)(&out, id, &host.facts[id]);
    buf_text(&out, options.json ? "]\n" : "");
    print_out(&out);
    const bool has_backend =
        host.facts[FACT_BWRAP].works || host.facts[FACT_FIREJAIL].works || host.facts[FACT_LANDLOCK].works;
    return !(has_backend && host.facts[FACT_SECCOMP].works);
}
