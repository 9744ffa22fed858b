/* Which registries and logins a package manager's settings give. */
#include "credential/registries.h"

#include "tap.h"

#define CONF "[global]\nindex-url = "

typedef struct {
    const char *settings, *variables, *netrc, *expected;
} Case;

static const Case npm_cases[] = {
    {"registry=https://a.test/\n", "", NULL, ""},
    {"//a.test/:_authToken=t\n", "", NULL, "a.test /* Bearer t;"},
    {"\ufeff  //A.test:443/x:_authToken = \"t;u\"  \r\n", "", NULL, "a.test /x/* Bearer t;u;"},
    {"//a.test:8443/[x]/:_authToken=t\\#u # note\n", "", NULL, "a.test:8443 /\\[x]/* Bearer t#u;"},
    {"; //a.test/:_authToken=old\n#//a.test/:_authToken=old\n[part]\n//a.test/:_authToken=t\n", "", NULL, ""},
    {"//a.test/:_authToken=old\n//a.test/:_authToken=t", "", NULL, "a.test /* Bearer t;"},
    {"//a.test/x/:_authToken=t\n//a.test/y/:_authToken=t\n//a.test/z/:_authToken=u\n", "", NULL,
     "a.test /x/* /y/* Bearer t;a.test /z/* Bearer u;"},
    {"//${HOST}/:_authToken=${T}${U?}\n", "HOST=a.test T=t", NULL, "a.test /* Bearer t;"},
    {"//a.test/:_authToken=${T}\n", "", NULL, ""},
    {"//a.test/:_authToken=old\n", "NPM_CONFIG_//a.test/:_authToken=t", NULL, "a.test /* Bearer t;"},
    {"//a.test/:_auth=\"bWU6cD8+dw==\"\n", "", NULL, "a.test /* Basic me:p?>w;"},
    {"//a.test/:username=me\n//a.test/:_password=cHc=\n", "", NULL, "a.test /* Basic me:pw;"},
    {"//a.test/:_password=cHc=\n", "", NULL, ""},
    {"registry=https://a.test/x\n_authToken=t\n", "", NULL, "a.test /x/* Bearer t;"},
    {"@x:registry=https://me:p%40w@a.test/x/\n", "", NULL, "a.test /x/* Basic me:p@w;"},
    {"@x:registry=http://a.test/\n//a.test/:_authToken=t\n", "", NULL, "plain a.test;"},
};

static const Case pip_cases[] = {
    {CONF "https://a.test/simple\n", "", "machine b.test login me password pw", ""},
    {CONF "https://me:p%40w@a.test/x/simple/\n", "", NULL, "a.test /x/* Basic me:p@w;"},
    {CONF "https://t@a.test/x/+simple\n", "", NULL, "a.test /x/* Basic t:;"},
    {"[install]\r\nExtra_Index_URL:\r\n https://me:pw@a.test/x\r\n# note\r\n\r\n\thttps://me:pw@b.test\r\n", "", NULL,
     "a.test /x/* Basic me:pw;b.test /* Basic me:pw;"},
    {CONF "https://me:old@a.test/simple\n", "PIP_INDEX_URL=https://me:pw@a.test/simple", NULL,
     "a.test /* Basic me:pw;"},
    {CONF "https://me@a.test:8443/simple\n", "", "# machine a.test\nmachine a.test\n login me\n password \"#p w\"\n",
     "a.test:8443 /* Basic me:#p w;"},
    {CONF "https://a.test/simple\n", "", "macdef x\nmachine a.test password no\n\ndefault login me password pw",
     "a.test /* Basic me:pw;"},
    {CONF "http://me:pw@a.test/simple\n", "", NULL, "plain a.test;"},
    {"[[index]]\nurl = 'https://b.test'\n[[index]]\nurl = 'https://a.test/simple'\nname = 'my-lab'\n",
     "UV_INDEX_MY_LAB_USERNAME=me UV_INDEX_MY_LAB_PASSWORD=pw", NULL, "a.test /* Basic me:pw;"},
    {"", "UV_INDEX=lab=https://me:pw@a.test/simple", NULL, "a.test /* Basic me:pw;"},
};

static void check(const Case *row, bool is_npm)
{
    AUTO_STRINGS Strings env = split(row->variables, " ");
    const Strings *files = WORDS(row->settings);
    Registries found = is_npm ? npm_registries(files, &env)
                              : python_registries(&(PythonSettings){*files, *files, row->netrc, {0}}, &env);
    AUTO_BUF Buf text = {0};
    buf_text(&text, "");
    FOR_EACH (registry, &found.list) {
        AUTO_FREE char *paths = strings_join(&registry->paths, " ");
        buf_format(&text, "%s %s %s %s;", registry->host, paths, registry->is_basic ? "Basic" : "Bearer",
                   registry->secret);
    }
    FOR_EACH (host, &found.plain_hosts)
        buf_format(&text, "plain %s;", *host);
    CHECK_TEXT(text.data, row->expected);
    registries_free(&found);
}

int main(void)
{
    for (size_t i = 0; i < COUNT(npm_cases); i++)
        check(&npm_cases[i], true);
    for (size_t i = 0; i < COUNT(pip_cases); i++)
        check(&pip_cases[i], false);
    return tap_done();
}
