/* Decisions only: nothing here is dialled. */
#include <stdlib.h>

#include "net/filter.h"
#include "net/site_proxy.h"
#include "tap.h"

/* Rules are words: "+" marks an exception, after "^" for an admin's rule or "=" for a shipped one. */
static bool decide(const char *rules, bool proxied, const char *destination, const char *address)
{
    AUTO_STRINGS Strings words = split(rules, " ");
    Filter filter = {0};
    Error error;
    Target target;
    filter_forbid_special_addresses(&filter, proxied);
    FOR_EACH (word, &words) {
        const Rank rank = **word == '^' ? RANK_ADMIN : **word == '=' ? RANK_SHIPPED : RANK_USER;
        const char *text = *word + (rank != RANK_USER);
        if (!filter_add(&filter, text + (*text == '+'), *text == '+', rank, "test", &error))
            die("%s", error.text);
    }
    if (!target_parse(destination, &target) || (address && !address_parse(address, &target.address)))
        die("bad destination %s", destination);
    target.has_address |= address != NULL;
    const bool allowed = filter_decide(&filter, &target).allowed;
    filter_free(&filter);
    return allowed;
}

static bool allows(const char *rules, const char *destination)
{
    return decide(rules, false, destination, NULL);
}

static void test_syntax(void)
{
    static const char *const good[] = {"a.org", "A.org.:80", "10.0.0.0/8",     "10.0.0.0/8:22", "25",      "[::1]:80",
                                       "::1",   "fe80::/10", "[fe80::/10]:22", "fe80::/10:22",  "*.a.org", "*",
                                       "*:80",  "@group",    "0x0.st",         "a.org:123/udp"};
    static const char *const bad[] = {"",       "a.org/path", "https://a.org", "a.org:0",       "a.org:65536",
                                      "a.org:", "0",          "10.0.0.0/33",   "10.0.0.256",    "10.*",
                                      "1.2.3",  "0x7f.1",     "a..org",        "a b",           "[a.org]",
                                      "[::1",   "a.org/udp",  ".a.org",        "10.0.0.1/path", "a.org:80/path",
                                      "@"};
    Error error;
    for (size_t i = 0; i < COUNT(good); i++)
        tap_check(net_rule_valid(good[i], true, &error), good[i], __FILE__, __LINE__);
    for (size_t i = 0; i < COUNT(bad); i++)
        tap_check(!net_rule_valid(bad[i], true, &error), bad[i], __FILE__, __LINE__);
    CHECK(!net_rule_valid("a.org:123/udp", false, &error));
    CHECK(net_port_spec_valid("80", &error) && net_port_spec_valid("8080:80", &error));
    CHECK(!net_port_spec_valid("0", &error) && !net_port_spec_valid("1:2:3", &error));
}

static void test_precedence(void)
{
    CHECK(allows("", "a.org:80"));
    CHECK(allows("a.org +a.org:80", "a.org:80") && !allows("a.org +a.org:80", "a.org:81"));
    CHECK(!allows("+a.org a.org:80", "a.org:80"));
    CHECK(allows("*.a.org:80 +x.a.org", "x.a.org:80"));
    CHECK(allows("*.a.org", "a.org:80") && allows("*.a.org", "xa.org:80") && !allows("*.a.org", "y.x.a.org:80"));
    CHECK(allows("*.org +*.a.org", "x.a.org:80") && !allows("+*.org *.a.org", "x.a.org:80"));
    CHECK(allows("10.0.0.0/8 +10.1.0.0/16", "10.1.2.3:80") && !allows("+10.0.0.0/8 10.1.0.0/16", "10.1.2.3:80"));
    CHECK(decide("*.org +10.0.0.0/8", false, "a.org:80", "10.0.0.1"));
    CHECK(!decide("a.org +10.0.0.0/8", false, "a.org:80", "10.0.0.1"));
    CHECK(allows("::/0", "192.0.2.1:80") && allows("0.0.0.0/0", "[2001:db8::1]:80"));
    CHECK(!allows("a.org +a.org", "a.org:80") && !allows("* +*", "a.org:80"));
    CHECK(allows("=a.org +a.org", "a.org:80") && !allows("=a.org +*.org", "a.org:80"));
    CHECK(!allows("=25 +a.org +*", "a.org:25") && allows("=25 +a.org:25", "a.org:25") && allows("=25 +25", "a.org:25"));
    CHECK(!allows("=25 +25 a.org", "a.org:25"));
    CHECK(!allows("^*.org +a.org:80", "a.org:80") && allows("^*.org ^+a.org", "a.org:80"));
    CHECK(!allows("^25 +a.org:25", "a.org:25") && !allows("^* ^+*.org a.org", "a.org:80"));
    CHECK(!allows("+a.org", "a.org:123/udp") && allows("* +a.org:123/udp", "a.org:123/udp"));
    CHECK(!allows("* +a.org:123/udp", "a.org:123") && !allows("^a.org +a.org:123/udp", "a.org:123/udp"));
}

static void test_special_addresses(void)
{
    static const char *const forbidden[] = {"127.0.0.1",
                                            "127.9.9.9",
                                            "::1",
                                            "0.0.0.0",
                                            "::",
                                            "169.254.169.254",
                                            "169.254.1.1",
                                            "fe80::1",
                                            "fd00:ec2::254",
                                            "100.100.100.200",
                                            "224.0.0.1",
                                            "ff02::1",
                                            "::ffff:127.0.0.1",
                                            "::ffff:169.254.169.254",
                                            "64:ff9b::a9fe:a9fe",
                                            "64:ff9b:1::7f00:1",
                                            "2002:a9fe:a9fe::1",
                                            "::127.0.0.1"};
    static const char *const private[] = {"10.0.0.1",   "172.31.0.1", "192.168.0.1",
                                          "100.64.0.1", "fd12::1",    "2002:a00:1::"};
    for (size_t i = 0; i < COUNT(forbidden); i++)
        tap_check(!decide("+a.org:80 +0.0.0.0/0 +::/0", false, "a.org:80", forbidden[i]), forbidden[i], __FILE__,
                  __LINE__);
    for (size_t i = 0; i < COUNT(private); i++)
        tap_check(decide("", false, "a.org:80", private[i]) &&
                      !decide("+a.org +10.0.0.1", true, "a.org:80", private[i]),
                  private[i], __FILE__, __LINE__);
    CHECK(!allows("", "2130706433:80") && !allows("", "0x7f.1:80") && !allows("+127.0.0.1:80", "127.0.0.1:80"));
    CHECK(!allows("+169.254.0.0/16", "169.254.169.254:80") && allows("+169.254.169.254", "169.254.169.254:80"));
    CHECK(decide("^+10.0.0.0/8", true, "10.0.0.1:80", NULL) && decide("", true, "203.0.113.1:80", NULL));
}

static bool skips_proxy(const char *list, const char *destination)
{
    AUTO_STRINGS Strings entries = split(list, ",");
    Target target;
    return target_parse(destination, &target) && no_proxy_covers(&entries, &target);
}

static void test_site_proxy(void)
{
    SiteProxy proxy;
    Error error;
    CHECK(site_proxy_parse("http://Aladdin:open%20sesame@proxy.org:3128/", &proxy, &error) && proxy.where.port == 3128);
    CHECK_TEXT(proxy.credentials, "QWxhZGRpbjpvcGVuIHNlc2FtZQ==");
    free(proxy.credentials);
    CHECK(!site_proxy_parse("http://user:secret@:1", &proxy, &error) && !strstr(error.text, "secret"));
    CHECK(skips_proxy("a.org", "x.a.org:80") && skips_proxy(".a.org", "a.org:80") &&
          !skips_proxy("a.org", "xa.org:80"));
    CHECK(skips_proxy("*", "a.org:80") && skips_proxy("b,10.0.0.0/8", "10.1.1.1:80") && !skips_proxy("a:81", "a:80"));
}

int main(void)
{
    test_syntax();
    test_precedence();
    test_special_addresses();
    test_site_proxy();
    return tap_done();
}
