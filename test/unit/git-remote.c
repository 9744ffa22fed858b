// sources: libexec/git-relay/push.c
/* Which remotes and refs the patterns cover, and how the commands of a push are read. */
#include "../../libexec/git-relay/push.h"
#include "remote/url.h"
#include "tap.h"

#define ID "1111111111111111111111111111111111111111"
#define NONE "0000000000000000000000000000000000000000"

static void check_remotes(void)
{
    static const struct {
        const char *pattern, *url;
        bool is_covered;
    } rows[] = {
        {"git@github.com:my-lab/pipeline", "git@github.com:my-lab/pipeline.git", true},
        {"git@github.com:my-lab/pipeline", "ssh://git@github.com/my-lab/pipeline/", true},
        {"git@github.com:my-lab/pipeline", "https://github.com/my-lab/pipeline", false},
        {"git@github.com:my-lab/pipeline", "git@github.com:my-lab/pipeline2", false},
        {"git@github.com:my-lab/pipeline", "ssh://git@github.com:2222/my-lab/pipeline", false},
        {"https://github.com/my-lab/*", "https://ada@GitHub.com:443/my-lab/group/tool.git", true},
        {"https://github.com/my-lab/*", "http://github.com/my-lab/tool", false},
        {"https://github.com/my-lab/*", "https://ada:word@github.com/my-lab/tool", false},
        {"https://github.com/my-lab/*", "https://github.com@other.example/my-lab/tool", false},
        {"https://github.com/my-lab/*", "https://github.com/my-lab/../other/tool", false},
        {"https://github.com/my-lab/*", "https://github.com/my-lab/%2e%2e/other/tool", false},
        {"https://github.com/my-lab/*", "https://github.com/my-lab/tool?x=", false},
        {"https://github.com/my-lab/*", "https://ada%40lab@github.com/my-lab/tool", true},
        {"https://github.com/my-lab/*", "https://ada%0dhost@github.com/my-lab/tool", false},
        {"https://*.example.org/*", "https://other.example/a.example.org/b", false},
        {"ada@server:repos/*", "ssh://ada@server/~/repos/a", true},
        {"ada@server:repos/*", "ada@server:/repos/a", false},
        {"ada@server:repos/*", "bob@server:repos/a", false},
        {"ada@server:*", "ada@server:~bob/a", false},
        {"ada@server:*", "ada@server:--help", false},
        {"ada@server:*", "ada@server:a';id;'", false},
        {"*:*", "-oProxyCommand=id:a", false},
        {"work:*", "WORK:a", false},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        Remote remote;
        const bool is_valid = remote_parse(rows[i].url, &remote, &(Error){0});
        CHECK_ROW(rows[i].url, (is_valid && remote_is_covered(rows[i].pattern, &remote)) == rows[i].is_covered);
    }
}

/* "|" stands for the NUL before the capabilities. */
static bool is_allowed(const char *first, const char *second)
{
    AUTO_BUF Buf bytes = {0};
    AUTO_PUSH Push push = {0};
    buf_format(&bytes, "%04zx%s", strlen(first) + 4, first);
    if (second)
        buf_format(&bytes, "%04zx%s", strlen(second) + 4, second);
    buf_text(&bytes, "0000");
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i] == '|')
            bytes.data[i] = '\0';
    return push_parse(bytes.data, bytes.size, &push) == PARSE_DONE &&
           push_is_allowed(&push, WORDS("agent/*", "refs/tags/rc*"), false, &(Error){0}, &(Error){0});
}

static void check_pushes(void)
{
    static const struct {
        const char *name, *first, *second;
        bool is_allowed;
    } rows[] = {
        {"a branch and a tag", NONE " " ID " refs/heads/agent/a| report-status", ID " " ID " refs/tags/rc1\n", true},
        {"a shallow clone", "shallow " ID "\n", NONE " " ID " refs/heads/agent/a|", true},
        {"a second branch", NONE " " ID " refs/heads/agent/a|", ID " " ID " refs/heads/main", false},
        {"a tag named as a branch", NONE " " ID " refs/tags/agent/a|", NULL, false},
        {"a deletion", ID " " NONE " refs/heads/agent/a|", NULL, false},
        {"dots", NONE " " ID " refs/heads/agent/../main|", NULL, false},
        {"a short name", NONE " " ID " agent/a|", NULL, false},
        {"push options", NONE " " ID " refs/heads/agent/a| push-options", NULL, false},
        {"late capabilities", NONE " " ID " refs/heads/agent/a| push-options", ID " " ID " refs/tags/rc1|", false},
        {"a certificate", "push-cert|", NONE " " ID " refs/heads/agent/a\n", false},
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        CHECK_ROW(rows[i].name, is_allowed(rows[i].first, rows[i].second) == rows[i].is_allowed);
}

int main(void)
{
    check_remotes();
    check_pushes();
    return tap_done();
}
